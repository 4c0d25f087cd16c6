package outbox_test

import (
	"fmt"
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

// Such a session logs only the row's key, and the columns that it sets.
func TestAnExclusionCountsWithoutWholeRows(t *testing.T) {
	t.Parallel()
	for name, alter := range map[string]string{
		"the id":         "COMMENT ''",
		"the message id": "DROP PRIMARY KEY, ADD UNIQUE (id), ADD PRIMARY KEY (message_id)",
		"another column": "MODIFY id BIGINT NOT NULL, DROP PRIMARY KEY, ADD UNIQUE (id), ADD n INT AUTO_INCREMENT PRIMARY KEY",
		"a stand-in":     "DROP PRIMARY KEY, ADD UNIQUE (id)",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, statusColumns)
			f.exec("ALTER TABLE {table} " + alter)
			insert := func(id int, message string) string {
				return fmt.Sprintf("INSERT INTO {table} (id, message_id) VALUES (%d, '%s');", id, message)
			}
			minimal := func(statements string) string {
				return "SET binlog_row_image = MINIMAL;" + statements + "SET binlog_row_image = FULL;"
			}
			exclude := func(message string) string { return minimal(set(message, "status = 'EXCLUDED'") + deleted(message)) }

			f.exec(insert(1, "swept"))
			f.start()
			f.awaitPublished("swept")
			f.stop()
			f.exec(insert(2, "excluded") + exclude("excluded"))
			f.exec(insert(3, "a") + minimal(deleted("a")) + insert(3, "same id") + exclude("same id"))
			f.exec(insert(4, "rewritten") + minimal(set("rewritten", "message_id = 'rewritten', status = 'EXCLUDED'")+deleted("rewritten")))
			f.exec(insert(5, "b") + minimal(set("b", "message_id = 'other', status = 'OLD'")) + exclude("other"))
			f.exec(insert(6, "mended") + minimal(set("mended", "status = 'EXCLUDED'")) + set("mended", "status = 'WAITING'"))
			f.exec(insert(7, "last"))
			f.start()
			f.awaitPublished("swept", "a", "b", "mended", "last")
		})
	}
}

// The update is one that the route cannot read, and the sweep is still open when the lookout comes to it.
func TestAnExclusionWithoutWholeRowsSparesTheRowsFormerMessage(t *testing.T) {
	f := newFixture(t, statusColumns)
	f.insert("swept")
	must(t, f.begin())
	f.exec(inserting("a") + "SET binlog_row_image = MINIMAL;" + set("a", "message_id = 'other'") + set("other", "status = 'EXCLUDED'") + "SET binlog_row_image = FULL")
	f.launch()
	f.awaitPublished("swept", "a")
}

func TestASweptRowsExclusionCountsWithoutWholeRows(t *testing.T) {
	f := newFixture(t, statusColumns)
	f.insert("excluded", "a")
	f.broker.down.Store(true)
	f.launch()
	f.awaitObstacle("cannot reach Kafka")
	f.exec("SET binlog_row_image = MINIMAL;" + set("excluded", "status = 'EXCLUDED'") + deleted("excluded") + "SET binlog_row_image = FULL")
	f.broker.down.Store(false)
	f.awaitPublished("a")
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
