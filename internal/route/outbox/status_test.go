package outbox_test

import (
	"strings"
	"testing"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/route/outbox"
)

// The application holds the second of three rows, and asks for the first while the outbox waits.
// That deadlocks if the outbox holds the first.
func TestStatusesAreKeptWithoutDeadlockingTheApplication(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := newFixtureOn(t, server, statusColumns)
		contend := func(first, second string, letGo func()) {
			t.Helper()
			application := f.open("SELECT 1 FROM {table} WHERE id = " + second + " FOR UPDATE")
			letGo()
			stacktest.Eventually(t, "the outbox to wait for a row", func() bool {
				return f.query(`SELECT COUNT(*) FROM information_schema.PROCESSLIST
					WHERE INFO LIKE 'SELECT CAST%{name}%LOCK IN SHARE MODE' AND INFO NOT LIKE '% DESC %'`) != "0"
			})
			stacktest.Exec(t, application, f.sql("SELECT 1 FROM {table} WHERE id = "+first+" FOR UPDATE"))
			must(t, application.Commit())
		}
		f.exec("INSERT INTO {table} (id, message_id) VALUES (1, 'a'), (2, 'b'), (3, 'c')")
		contend("1", "2", f.launch)
		f.awaitRows("status", "DONE DONE DONE")

		// The outbox takes the first message alone, and the rest gather behind it.
		f.broker.down.Store(true)
		f.exec("INSERT INTO {table} (id, message_id, status) VALUES (4, 'd', NULL)")
		f.awaitObstacle("cannot reach Kafka")
		f.exec("INSERT INTO {table} (id, message_id, message_type) VALUES (5, 'e', DEFAULT), (6, 'f', DEFAULT), (7, 'g', '" + secret + " type')")
		contend("5", "6", func() { f.broker.down.Store(false) })
		f.awaitRows("status", "DONE DONE DONE DONE DONE DONE FAILED")
		f.wantRows("CONCAT(sent_at IS NOT NULL, failed_at IS NOT NULL, remark IS NOT NULL, IFNULL(failures, 0))", "1000 1000 1000 1000 1000 1000 0111")
		f.awaitPublished("a", "b", "c", "d", "e", "f")
		f.awaitFree()
	})
}

func TestAStatusMayBeAnEnumOrAnInteger(t *testing.T) {
	for definition, statuses := range map[string]outbox.Statuses{
		"ENUM('bad', 'sent', 'new')": {Waiting: "new", Done: "sent", Failed: "bad", Excluded: "lacking"},
		"TINYINT":                    {Waiting: "0", Done: "1", Failed: "-1", Excluded: "9"},
	} {
		t.Run(definition, func(t *testing.T) {
			f := newFixture(t, plainColumns+", status "+definition+" DEFAULT '"+statuses.Waiting+"'")
			f.config.Columns.Status, f.config.Statuses = "status", statuses
			f.exec(inserting("swept") + "INSERT INTO {table} (message_id, status) VALUES ('old', '" + statuses.Done + "')")
			f.start()
			f.exec("INSERT INTO {table} (message_id, message_type) VALUES ('no-type', NULL), ('logged', DEFAULT)")
			f.awaitRows("status", strings.Join([]string{statuses.Done, statuses.Done, statuses.Failed, statuses.Done}, " "))
			f.awaitPublished("swept", "logged")
		})
	}
}

func TestAnExcludedRowIsNeitherPublishedNorChanged(t *testing.T) {
	f := newFixture(t, statusColumns)
	const exclude = "UPDATE {table} SET status = 'EXCLUDED' WHERE message_id = "
	f.exec("INSERT INTO {table} (message_id, status) VALUES ('before-the-start', 'EXCLUDED')")
	f.start()
	f.exec("INSERT INTO {table} (message_id, status) VALUES ('at-insert', 'excluded')")
	f.exec("BEGIN;" + inserting("same-transaction") + exclude + "'same-transaction'; COMMIT")
	f.insert("a")
	f.awaitRows("status", "EXCLUDED excluded EXCLUDED DONE")

	f.broker.down.Store(true)
	f.insert("in-an-outage", "b")
	f.awaitObstacle("cannot reach Kafka")
	f.exec(exclude + "'in-an-outage'")
	f.broker.down.Store(false)
	f.awaitRows("status", "EXCLUDED excluded EXCLUDED DONE EXCLUDED DONE")
	f.awaitPublished("a", "b")

	f.broker.refuse(kafka.NotEnoughReplicas)
	f.insert("on-its-way")
	f.awaitObstacle("Not Enough Replicas")
	f.exec(exclude + "'on-its-way'")
	f.broker.refuse(0)
	f.awaitSaved()
	f.wantRows("status", "EXCLUDED excluded EXCLUDED DONE EXCLUDED DONE EXCLUDED")
}

func TestARowThatTookAnIdIsNotMarkedForTheMessageBeforeIt(t *testing.T) {
	f := newFixture(t, statusColumns)
	f.start()
	f.broker.refuse(kafka.NotEnoughReplicas)
	f.insert("first")
	f.awaitObstacle("Not Enough Replicas")
	f.exec("REPLACE INTO {table} (id, message_id) VALUES (1, 'second')")
	f.broker.spared.Store(1)
	f.awaitPublished("first")
	stacktest.Eventually(t, "the next batch", func() bool { return f.broker.spared.Load() < 0 })
	f.wantRows("status", "WAITING")
	f.broker.refuse(0)
	f.awaitRows("status", "DONE")
	f.awaitPublished("first", "second")
}

func TestAnUnknownStatusIsAWarningUntilItsRowHasAnother(t *testing.T) {
	f := newFixture(t, statusColumns)
	f.start()
	f.exec("INSERT INTO {table} (message_id, status) VALUES ('held', '" + secret + "'), ('a', '')")
	f.awaitRows("status", secret+" DONE")
	if s := f.route.Tracker.Standing(); !strings.Contains(s.Notice, "none of the outbox's four") || s.Subject != "row 1" {
		t.Errorf("the route stands %+v", s)
	}
	f.exec("UPDATE {table} SET status = 'WAITING' WHERE id = 1")
	f.awaitPublished("a", "held")
	if notice := f.route.Tracker.Standing().Notice; notice != "" {
		t.Errorf("the notice stays: %s", notice)
	}
}
