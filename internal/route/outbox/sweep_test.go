package outbox_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/route/outbox"
)

// fill inserts rows with the ids and message ids from 1 on. They are not logged, since every test's reader would have to pass them.
func (f *fixture) fill(count int, status string) {
	f.exec(`SET sql_log_bin = 0, cte_max_recursion_depth = 100000;
		INSERT INTO {table} (id, message_id, status)
		WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < ` + strconv.Itoa(count) + `) SELECT n, n, ` + status + ` FROM s;
		SET sql_log_bin = 1`)
}

func TestTheFirstSweepFindsWhatWaitsAndGoesOnAfterARestart(t *testing.T) {
	f := newFixture(t, statusColumns)
	// More than one chunk has none that waits.
	const rows, early, late = 45_000, 40, 44_900
	f.fill(rows, "IF(n <= "+strconv.Itoa(early)+" OR n > "+strconv.Itoa(late)+", 'WAITING', 'DONE')")
	var want []string
	for n := 1; n <= rows; n++ {
		if n <= early || n > late {
			want = append(want, strconv.Itoa(n))
		}
	}
	application := f.open("SELECT 1 FROM {table} WHERE id = 44950 FOR UPDATE")
	f.launch()
	stacktest.Eventually(t, "the sweep to reach the locked row", func() bool { return slices.Equal(f.stored().Note.Sweep.After, []string{"44949"}) })
	f.stop()
	must(t, application.Commit())

	// Were these swept, the second would come first.
	f.exec(inserting("deleted") + "DELETE FROM {table} WHERE message_id = 'deleted';" + inserting("kept"))
	f.start()
	f.awaitPublished(append(want, "deleted", "kept")...)
	f.awaitSaved()
	if waiting := f.query("SELECT COUNT(*) FROM {table} WHERE status <> 'DONE'"); waiting != "0" {
		t.Errorf("%s rows are not done", waiting)
	}
	if sweep := f.stored().Note.Sweep; sweep.Rows != int64(len(want)) {
		t.Errorf("the sweep sent %d rows, want %d", sweep.Rows, len(want))
	}
}

func TestWhatIsCommittedOnceARouteHasBegunIsNotSwept(t *testing.T) {
	f := newFixture(t, statusColumns)
	f.insert("old")
	must(t, f.begin())
	f.exec(inserting("deleted") + "DELETE FROM {table} WHERE message_id = 'deleted';" + inserting("kept"))
	f.start()
	f.awaitPublished("old", "deleted", "kept")
}

func TestASweepWaitsForARowThatWasLoggedBeforeThePosition(t *testing.T) {
	t.Parallel()
	// The server is not the other tests', whose routes would all hold the prepared transaction.
	f := newFixtureOn(t, stacktest.SharedMySQL(t, "8.0", false), statusColumns)
	session, err := f.db.Conn(t.Context())
	must(t, err)
	defer session.Close()
	stacktest.Exec(t, session, f.sql("XA START '{name}';"+inserting("prepared")+"XA END '{name}'; XA PREPARE '{name}'"))
	f.insert("committed")
	f.launch()
	stacktest.Eventually(t, "the sweep to wait or end", func() bool {
		sweep := f.stored().Note.Sweep
		return f.route.Tracker.Standing().Obstacle != "" || sweep.Number == 1 && !sweep.Open
	})
	stacktest.Exec(t, session, f.sql("XA COMMIT '{name}'"))
	f.awaitPublished("committed", "prepared")
	f.awaitFree()
}

func TestADeposedTurnCannotSaveOverASweep(t *testing.T) {
	f := newFixture(t, plainColumns)
	f.config.Existing = outbox.Skip
	f.insert("before-the-start")
	f.start()
	f.awaitSaved()
	_, err := f.host.Sweep(t.Context(), f.route, false)
	must(t, err)
	f.insert("new") // gives the old runner something to save
	f.awaitSaved()
	if sweep := f.stored().Note.Sweep; sweep.Number != 1 {
		t.Fatalf("the stored sweep is %+v", sweep)
	}
	stacktest.Eventually(t, "the old row", func() bool { return slices.Contains(f.published(), "before-the-start") })
}

// partial logs an insert without its payload.
const partial = "SET binlog_row_image = MINIMAL; INSERT INTO {table} (message_id) VALUES ('partial'); SET binlog_row_image = FULL"

func TestAGapParksOnlyItsRouteUntilASweep(t *testing.T) {
	f := newFixture(t, statusColumns)
	f.exec("CREATE TABLE {name}.other LIKE {table}")
	other := f.config
	other.Name, other.Table.Name, other.Topic = "other", "other", f.topic("other")
	f.others = append(f.others, other)
	f.start()

	// What came before the gap is published first, since no sweep would find it.
	f.broker.refuse(kafka.NotEnoughReplicas)
	f.exec("BEGIN;" + inserting("deleted") + "DELETE FROM {table}; COMMIT;" + partial)
	f.awaitObstacle("Not Enough Replicas")
	f.stop()
	if f.stored().Gap != nil {
		t.Error("the gap was recorded ahead of a message")
	}
	f.broker.refuse(0)
	f.start()
	f.awaitObstacle("binlane route sweep events")
	f.insert("after")
	f.exec("INSERT INTO {name}.other (message_id) VALUES ('elsewhere')")
	f.broker.await(other.Topic, 1)
	f.awaitPublished("deleted")
	if got := f.host.Health.Obstacles(); len(got) != 1 || !strings.HasPrefix(got[0], "route events: gap at") {
		t.Errorf("the obstacles are %q", got)
	}

	for _, dryRun := range []bool{true, false} {
		if gap, err := f.host.Sweep(t.Context(), f.route, dryRun); err != nil || gap == nil || gap.Cause != "partial_image" {
			t.Fatalf("the sweep clears %+v: %v", gap, err)
		}
	}
	f.awaitPublished("deleted", "partial", "after")
	f.awaitRows("status", "DONE DONE")
	f.awaitFree()
}

func TestARouteMaySweepAtAGapByItself(t *testing.T) {
	f := newFixture(t, plainColumns)
	f.config.SweepOnGap = true
	f.start()
	f.exec(partial)
	f.awaitSweep(1)
	f.insert("after")
	f.awaitPublished("partial", "after")
	f.awaitFree()
	if got := strings.Count(f.log.String(), "sweeping the table"); got != 1 {
		t.Errorf("the log tells of %d sweeps", got)
	}
}
