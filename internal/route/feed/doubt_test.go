package feed_test

import (
	"testing"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/route/feed"
)

func TestASwapIsFollowedByASnapshot(t *testing.T) {
	t.Parallel()
	r := newRig(t, stacktest.MySQL(t), keyed)
	r.start(feed.Config{Columns: []string{"a"}})
	r.session(`USE {db}; CREATE TABLE t_new LIKE t; INSERT INTO t_new VALUES (1, 2, 0); RENAME TABLE t TO former, t_new TO t;
		INSERT INTO t VALUES (2, 3, 0); DELETE FROM t WHERE id = 2`)
	r.await("a snapshot", func(s route.Stored) bool { return s.Note.Sweep.Number == 1 && !s.Note.Sweep.Open })
	r.want(r.settle(), `{"id":2} c null {"a":3}`, `{"id":2} d {"a":3} null`, `{"id":1} r null {"a":2}`)
}

func TestACopyOfATableThatCannotBeSweptOwesNoSnapshot(t *testing.T) {
	t.Parallel()
	r := newRig(t, stacktest.MySQL(t), "CREATE TABLE {db}.t (id INT NOT NULL, a INT)")
	r.start(feed.Config{Key: []string{"id"}, Columns: []string{"a"}})
	r.session("USE {db}; CREATE TABLE t_new LIKE t; RENAME TABLE t TO former, t_new TO t; INSERT INTO t VALUES (2, 3)")
	r.want(r.settle(), `{"id":2} c null {"a":3}`)
	if r.await("the note", func(route.Stored) bool { return true }).Note.Doubted {
		t.Error("a snapshot is due, and can never be taken")
	}
}
