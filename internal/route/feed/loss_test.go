package feed_test

import (
	"testing"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/route/feed"
)

func TestAFeedWhoseTopicIsDeletedPublishesItsChangesAndItsRowsAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, stacktest.MySQL(t), "CREATE TABLE {db}.t (id INT PRIMARY KEY, v INT, n INT); INSERT INTO {db}.t VALUES (1, 0, 0), (2, 0, 0)")
	r.start(feed.Config{Snapshot: true})
	r.awaitSnapshot()
	r.exec("DELETE FROM {db}.t WHERE id = 2")
	deleted := r.awaitRecords(3)[2]
	r.stop()
	stacktest.DeleteTopic(t, stacktest.Kafka(t).Addr(), r.name)

	r.resume()
	gap := r.await("a gap", func(s route.Stored) bool { return s.Gap != nil }).Gap
	if gap.Cause != "topic" {
		t.Fatalf("the gap is %+v", gap)
	}
	r.sweep()
	sweep := r.awaitSnapshot()
	if again := r.awaitRecords(2)[0]; again.String() != deleted.String() || again.version != deleted.version {
		t.Errorf("the delete came as %v at %s, and first as %v at %s", again, again.version, deleted, deleted.version)
	}
	r.wantTable(sweep, true)
	if loss := r.await("the note", func(route.Stored) bool { return true }).Note.Loss; loss.Number != 1 || sweep.Number != 2 {
		t.Errorf("the targets are told of %+v, and of snapshot %d", loss, sweep.Number)
	}
}
