package feed_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/route/feed"
)

const (
	keyed   = "CREATE TABLE {db}.t (id INT PRIMARY KEY, a INT, b INT)"
	keyless = "CREATE TABLE {db}.t (id INT, a INT, b INT)"
)

func TestChanges(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		table, writes string
		config        feed.Config
		want          []string
	}{
		"each op, and nothing that is rolled back": {
			keyed, `INSERT INTO t VALUES (1, 2, NULL); BEGIN; DELETE FROM t; ROLLBACK; BEGIN; UPDATE t SET a = 3; DELETE FROM t; COMMIT`,
			feed.Config{},
			[]string{`{"id":1} c null {"id":1,"a":2,"b":null}`, `{"id":1} u {"id":1,"a":2,"b":null} {"id":1,"a":3,"b":null}`, `{"id":1} d {"id":1,"a":3,"b":null} null`},
		},
		"columns and rename": {
			keyed, `INSERT INTO t VALUES (1, 2, 3)`,
			feed.Config{Columns: []string{"b", "id"}, Rename: map[string]string{"id": "number", "b": `"b"`}},
			[]string{`{"number":1} c null {"\"b\"":3,"number":1}`},
		},
		"when_changed, of a column that is left out": {
			keyed, `INSERT INTO t VALUES (1, 2, NULL); UPDATE t SET a = 3; UPDATE t SET b = 0; UPDATE t SET a = 4; DELETE FROM t`,
			feed.Config{Columns: []string{"a"}, WhenChanged: []string{"b"}},
			[]string{`{"id":1} c null {"a":2}`, `{"id":1} u {"a":3} {"a":3}`, `{"id":1} d {"a":4} null`},
		},
		"a changed primary key, with tombstones": {
			keyed, `INSERT INTO t VALUES (1, 2, 3); UPDATE t SET id = 4; DELETE FROM t`,
			feed.Config{Columns: []string{"id"}, WhenChanged: []string{"b"}, Tombstones: true},
			[]string{`{"id":1} c null {"id":1}`, `{"id":1} d {"id":1} null`, `{"id":1}`, `{"id":4} c null {"id":4}`, `{"id":4} d {"id":4} null`, `{"id":4}`},
		},
		"a key of its own": {
			keyed, `INSERT INTO t VALUES (1, 2, 3); UPDATE t SET a = 4; UPDATE t SET id = 5`,
			feed.Config{Columns: []string{"id"}, Key: []string{"b", "a"}},
			[]string{
				`{"b":3,"a":2} c null {"id":1}`, `{"b":3,"a":2} d {"id":1} null`, `{"b":3,"a":4} c null {"id":1}`,
				`{"b":3,"a":4} d {"id":1} null`, `{"b":3,"a":4} c null {"id":5}`,
			},
		},
		"no primary key": {
			keyless, `INSERT INTO t VALUES (1, 2, 3); UPDATE t SET id = 4; UPDATE t SET a = NULL`,
			feed.Config{Columns: []string{"id"}, Key: []string{"a"}},
			[]string{`{"a":2} c null {"id":1}`, `{"a":2} u {"id":1} {"id":4}`, `{"a":2} d {"id":4} null`, `{"a":null} c null {"id":4}`},
		},
		"all columns follow ALTERs": {
			keyed, `INSERT INTO t VALUES (1, 2, 3); ALTER TABLE t ADD c TEXT FIRST, DROP a; INSERT INTO t VALUES ('x', 2, 3);
				ALTER TABLE t CHANGE b d BIGINT; DELETE FROM t WHERE id = 1`,
			feed.Config{},
			[]string{`{"id":1} c null {"id":1,"a":2,"b":3}`, `{"id":2} c null {"c":"x","id":2,"b":3}`, `{"id":1} d {"c":null,"id":1,"d":"3"} null`},
		},
		"named columns keep their names, in the key too": {
			keyed, `INSERT INTO t VALUES (1, 2, 3); ALTER TABLE t CHANGE id number INT, CHANGE a c INT FIRST, DROP b; UPDATE t SET c = 4`,
			feed.Config{Columns: []string{"id", "a"}},
			[]string{`{"id":1} c null {"id":1,"a":2}`, `{"id":1} u {"id":1,"a":2} {"id":1,"a":4}`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, stacktest.MySQL(t), c.table)
			r.start(c.config)
			r.session("USE {db}; " + c.writes)
			r.want(r.settle(), c.want...)
		})
	}
}

func TestATableThatDoesNotFitIsRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t, stacktest.MySQL(t), keyless+"; CREATE TABLE {db}.sets (id SET('a') PRIMARY KEY)")
	for _, c := range []struct {
		table  string
		config feed.Config
		want   string
	}{
		{"t", feed.Config{}, "is NOT NULL: add one, or name"},
		{"t", feed.Config{Key: []string{"a"}, Snapshot: true}, "which a snapshot needs"},
		{"t", feed.Config{Key: []string{"a"}, WhenChanged: []string{"c"}}, "no column c: correct when_changed"},
		{"t", feed.Config{Key: []string{"a"}, Rename: map[string]string{"a": "b"}}, "would have one name"},
		{"sets", feed.Config{Snapshot: true}, "which is a SET"},
	} {
		c.config.Table = cdc.Table{Schema: r.name, Name: c.table}
		if err := feed.New(c.config, feed.Origin{}, r.db).Work.Verify(t.Context(), c.config.Snapshot); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestAGapParksTheFeedUntilASweep(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		writes string
		cause  cdc.Cause
	}{
		"TRUNCATE":         {"TRUNCATE t; INSERT INTO t VALUES (1, 3, 0)", cdc.CauseLayout},
		"a partial image":  {"SET binlog_row_image = MINIMAL; UPDATE t SET a = 3", cdc.CausePartialImage},
		"a dropped column": {"ALTER TABLE t DROP a; UPDATE t SET b = 1; ALTER TABLE t ADD a INT DEFAULT 3", cdc.CauseLayout},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, stacktest.MySQL(t), keyed)
			r.start(feed.Config{Columns: []string{"a"}})
			r.session("USE {db}; INSERT INTO t VALUES (1, 2, 0); " + c.writes)
			if gap := r.await("a gap", func(s route.Stored) bool { return s.Gap != nil || len(r.records()) > 1 }).Gap; gap == nil || gap.Cause != string(c.cause) {
				t.Fatalf("the gap is %v, and the records are %v", gap, r.records())
			}
			r.want(r.records(), `{"id":1} c null {"a":2}`)

			r.sweep()
			since := r.awaitSnapshot().Since
			r.exec("UPDATE {db}.t SET a = 4")
			records := r.settle()
			r.want(records, `{"id":1} c null {"a":2}`, `{"id":1} r null {"a":3}`, `{"id":1} u {"a":3} {"a":4}`)
			if records[0].epoch() == records[1].epoch() || records[0].version >= since || since >= records[1].version {
				t.Errorf("the sweep began at %s, between %s and %s", since, records[0].version, records[1].version)
			}
		})
	}
}

func TestAMistypedColumnLosesNoChange(t *testing.T) {
	t.Parallel()
	r := newRig(t, stacktest.MySQL(t), keyed)
	r.start(feed.Config{})
	r.start(feed.Config{Spec: route.Spec{SweepOnGap: true}, Columns: []string{"aa"}})
	r.exec("INSERT INTO {db}.t VALUES (1, 2, 0); DELETE FROM {db}.t")
	r.await("the mistake", func(s route.Stored) bool {
		return s.Gap != nil || strings.Contains(r.host.Routes[0].Tracker.Standing().Obstacle, "no column aa: correct columns")
	})
	r.start(feed.Config{Columns: []string{"a"}})
	r.want(r.settle(), `{"id":1} c null {"a":2}`, `{"id":1} d {"a":2} null`)
}

func TestARowPastTheLimitParksTheFeedUnlessItsColumnIsLeftOut(t *testing.T) {
	t.Parallel()
	r := newRig(t, stacktest.MySQL(t), "CREATE TABLE {db}.t (id INT PRIMARY KEY, a LONGBLOB)")
	r.start(feed.Config{})
	r.exec("INSERT INTO {db}.t VALUES (1, REPEAT('x', 4 << 20))")
	r.await("the refusal", func(s route.Stored) bool { return s.Note.Refused != nil })
	if s := r.host.Routes[0].Tracker.Standing(); !strings.Contains(s.Obstacle, "more than 4 MB") || s.Subject != `row {"id":1}` {
		t.Errorf("the feed stands at %+v", s)
	}
	r.start(feed.Config{Columns: []string{"id"}})
	r.want(r.settle(), `{"id":1} c null {"id":1}`)
}

func TestSweepOnGap(t *testing.T) {
	t.Parallel()
	r := newRig(t, stacktest.MySQL(t), keyed)
	r.start(feed.Config{Spec: route.Spec{SweepOnGap: true}, Columns: []string{"a"}})
	r.session("USE {db}; INSERT INTO t VALUES (1, 2, 0); SET binlog_row_image = MINIMAL; UPDATE t SET a = 3")
	r.awaitSnapshot()
	r.exec("DELETE FROM {db}.t")
	r.want(r.settle(), `{"id":1} c null {"a":2}`, `{"id":1} r null {"a":3}`, `{"id":1} d {"a":3} null`)
}

func TestARepeatHasTheSameBytesOrANewEpoch(t *testing.T) {
	t.Parallel()
	r := newRig(t, stacktest.MySQL(t), keyed)
	r.start(feed.Config{})
	r.exec("INSERT INTO {db}.t VALUES (0, 0, 0)")
	epoch := r.awaitRecords(1)[0].epoch()
	if stored := r.await("the state", func(route.Stored) bool { return true }); stored.Note.Epoch != gjson.Parse(epoch).Int() {
		t.Fatalf("a record has the epoch %s, and the state %d", epoch, stored.Note.Epoch)
	}
	r.settle()
	crash := r.remember()
	r.session(`USE {db}; INSERT INTO t VALUES (1, 0, 0), (2, 0, 0); FLUSH BINARY LOGS;
		XA START '{db}'; UPDATE t SET id = 3, a = 1 WHERE id = 2; XA END '{db}'; XA PREPARE '{db}'; XA COMMIT '{db}'`)
	first := r.settle()[1:]
	if len(first) != 4 || gjson.Get(first[3].value, "source.row").Int() != 1 {
		t.Fatalf("the records are %#v", first)
	}

	crash()
	r.start(feed.Config{})
	if again := r.settle()[5:]; !slices.Equal(again, first) {
		t.Fatalf("%#v\nis repeated as\n%#v", first, again)
	}

	for _, config := range []feed.Config{{Columns: []string{"id"}}, {WhenChanged: []string{"a"}}} {
		crash()
		before := r.records()
		r.start(config)
		if newest, next := before[len(before)-1], r.settle()[len(before)]; next.epoch() <= newest.epoch() {
			t.Errorf("under %+v, the version %s is followed by %s", config, newest.version, next.version)
		}
	}
}

func TestEachTurnHasAGreaterNumberWhateverTheStateOrTheClock(t *testing.T) {
	t.Parallel()
	r := newRig(t, stacktest.MySQL(t), keyed+"; INSERT INTO {db}.t VALUES (0, 0, 0)")
	var count int
	var last int64
	grew := func(after string) {
		t.Helper()
		r.awaitRecords(count + 1)
		head, _ := feed.ReadHead(r.fetched()[count], r.name, cdc.Table{Schema: r.name, Name: "t"})
		stored := r.await("the state", func(route.Stored) bool { return true })
		if head.Turn <= last || head.Turn > stored.Note.Turn {
			t.Fatalf("after turn %d and %s, a record has %d and the state %d", last, after, head.Turn, stored.Note.Turn)
		}
		last = head.Turn
		r.awaitSnapshot()
		r.settle()
	}
	r.start(feed.Config{Snapshot: true})
	grew("the first start")

	const ahead = 1 << 50
	for _, stored := range []int64{0, ahead} {
		r.stop()
		count = len(r.fetched())
		r.note(func(n *route.Note) { n.Turn = stored })
		last = max(last, stored)
		r.resume()
		r.exec("UPDATE {db}.t SET a = a + 1")
		grew(fmt.Sprint("a state with ", stored))
	}
}

func TestReadHead(t *testing.T) {
	t.Parallel()
	r := newRig(t, stacktest.MySQL(t), keyed)
	r.start(feed.Config{})
	r.exec("INSERT INTO {db}.t VALUES (0, 0, 0)")
	made, table := r.awaitRecords(1)[0], cdc.Table{Schema: r.name, Name: "t"}
	if head, ours := feed.ReadHead(r.fetched()[0], r.name, table); !ours || head.Op != feed.OpCreate || head.Version != made.version {
		t.Errorf("got %v, %t for %s", head, ours, made.value)
	}
	for _, part := range []string{`"name":"`, `"db":"`, `"table":"`, `"version":"`} {
		if _, ours := feed.ReadHead(topic.Record{Value: []byte(strings.Replace(made.value, part, part+"0", 1))}, r.name, table); ours {
			t.Errorf("a record with another %s passes for the feed's", part)
		}
	}
}
