package outbox_test

import (
	"testing"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/follow"
	"github.com/binlane/binlane/internal/route"
)

func set(id, assignments string) string {
	return "UPDATE {table} SET " + assignments + " WHERE message_id = '" + id + "';"
}

func excluded(id string) string { return inserting(id) + set(id, "status = 'EXCLUDED'") }

func deleted(id string) string { return "DELETE FROM {table} WHERE message_id = '" + id + "';" }

func TestAMessageThatWasExcludedIsNotPublishedWhateverBecameOfItsRow(t *testing.T) {
	f := newFixture(t, statusColumns)
	f.start()
	f.exec("BEGIN;" + excluded("at once") + deleted("at once") + inserting("a") + "COMMIT")
	f.awaitPublished("a")
	f.stop()
	down, err := cdc.Now(t.Context(), f.host.Source, f.dsn, f.config.Table)
	must(t, err)

	f.exec(excluded("truncated") + "TRUNCATE {table}")
	f.exec(inserting("b") + deleted("b"))
	f.exec(excluded("deleted") + deleted("deleted"))
	f.exec(excluded("archived") + set("archived", "status = 'OLD'"))
	f.exec(inserting("moved") + set("moved", "status = 'EXCLUDED', id = 1000"))
	f.exec(excluded("reused") + set("reused", "status = 'WAITING', message_id = 'c'"))
	f.exec(excluded("mended") + set("mended", "status = 'WAITING', payload = 'right'"))
	f.exec("INSERT INTO {table} (id, message_id) VALUES (77, 'd');" + deleted("d") + "INSERT INTO {table} (id, message_id) VALUES (77, 'same id');" + set("same id", "status = 'EXCLUDED'"))
	f.insert("last")
	f.start()
	f.awaitPublished("a", "b", "c", "mended", "d", "last")
	for _, r := range f.broker.records(f.topic(kind)) {
		if r.ID == "mended" && r.Value != "right" {
			t.Errorf("the payload that was excluded is published: %q", r.Value)
		}
	}

	f.awaitSaved()
	replayed, err := f.host.Replay(t.Context(), f.route, route.Rereading{Span: follow.Span{From: down}}, true)
	if err != nil || replayed.Published != 5 {
		t.Errorf("a replay would publish %d messages, want 5: %v", replayed.Published, err)
	}
}

// The route reads no delete, so it passes one that was made while the table did not fit.
func TestAnExclusionCountsBehindAChangeThatCannotBeRead(t *testing.T) {
	f := newFixture(t, statusColumns)
	f.start()
	f.insert("a")
	f.awaitRows("status", "DONE")
	f.awaitSaved()
	f.stop()
	f.exec(inserting("excluded") + "ALTER TABLE {table} DROP payload;" + deleted("a") + "ALTER TABLE {table} ADD payload TEXT")
	f.exec(set("excluded", "status = 'EXCLUDED'") + deleted("excluded") + inserting("last"))
	f.start()
	f.awaitPublished("a", "last")
}

func TestAnExclusionCountsWithoutWholeRowsIfTheKeyIsTheMessageID(t *testing.T) {
	f := newFixture(t, statusColumns)
	f.config.Columns.MessageID = "id"
	f.start()
	f.stop()
	f.insert("excluded", "last")
	f.exec("SET binlog_row_image = MINIMAL;" + set("excluded", "status = 'EXCLUDED'") + deleted("excluded") + "SET binlog_row_image = FULL")
	f.start()
	f.awaitPublished("2")
}

// A message that waits for Kafka has its place in one server's log, and its exclusion in another's.
func TestAnExclusionCountsAcrossAFailover(t *testing.T) {
	t.Parallel()
	pair := stacktest.OwnPair(t, "8.4")
	proxy, err := stack.StartProxy(pair.Primary.Addr())
	must(t, err)
	t.Cleanup(func() { _ = proxy.Close() })
	f := newFixtureOn(t, pair.Primary, statusColumns)
	f.dsn.Addr = proxy.Addr()
	f.start()
	f.insert("a")
	f.awaitRows("status", "DONE")
	f.broker.down.Store(true)
	f.insert("excluded")
	f.awaitObstacle("cannot reach Kafka")

	pair.Promote()
	proxy.Lead(pair.Replica.Addr())
	proxy.Cut()
	f.db = stacktest.Open(t, pair.Replica)
	f.exec(set("excluded", "status = 'EXCLUDED'") + deleted("excluded") + inserting("last"))
	f.broker.down.Store(false)
	f.awaitPublished("a", "last")
	f.awaitFree()
}

// A batch waits for the lookout to reach the log's end, which need not be that of a transaction.
func TestABatchIsPublishedWhenTheLogEndsInANewFile(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := newFixtureOn(t, server, statusColumns)
		f.start()
		f.broker.down.Store(true)
		f.exec(excluded("excluded") + deleted("excluded") + inserting("a") + "FLUSH BINARY LOGS")
		f.broker.down.Store(false)
		f.awaitPublished("a")
	})
}
