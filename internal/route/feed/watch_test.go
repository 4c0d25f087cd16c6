package feed_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/follow"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/route/feed"
)

func TestWhichDDLIsFollowedByASnapshot(t *testing.T) {
	t.Parallel()
	const columns = `(id INT PRIMARY KEY, n SMALLINT, d DECIMAL(8,2), f FLOAT, s VARCHAR(9), e ENUM('a','b'), b BINARY(2), at DATETIME(3),
		g INT AS (n + 1), other INT) CHARACTER SET utf8mb4`
	named := []string{"id", "n", "d", "f", "s", "e", "b", "at", "g"}
	cases := []struct {
		alter   string
		columns []string
		want    bool
	}{
		{"ADD created_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP", nil, true},
		{"DROP other, ADD other INT DEFAULT 3", nil, true},
		{"MODIFY n BIGINT", named, true},
		{"MODIFY n SMALLINT NOT NULL", named, true},
		{"MODIFY d DECIMAL(8,1)", named, true},
		{"MODIFY f FLOAT(5,1)", named, true},
		{"MODIFY s VARCHAR(3)", named, true},
		{"MODIFY e ENUM('a','B')", named, true},
		{"MODIFY b BINARY(3)", named, true},
		{"MODIFY at DATETIME", named, true},
		{"MODIFY g INT AS (n + 2)", named, true},
		{"MODIFY n TINYINT", []string{"id", "g"}, true},
		{"MODIFY id INT AUTO_INCREMENT", named, true},
		{"CONVERT TO CHARACTER SET latin1", named, true},
		{"DROP PRIMARY KEY, ADD PRIMARY KEY (id, other)", named, true},
		{"RENAME COLUMN d TO other, RENAME COLUMN other TO d", nil, true},
		{"DROP d, RENAME COLUMN other TO d", named, true},
		{"DROP d; ALTER TABLE {t} RENAME COLUMN other TO d", named, true},

		{"ADD INDEX (s), ADD UNIQUE (n), COMMENT 'orders', ALTER n SET DEFAULT 3, ENGINE = InnoDB", nil, false},
		{"MODIFY s VARCHAR(20) COLLATE utf8mb4_bin COMMENT 'wider' FIRST, MODIFY n INT, MODIFY e ENUM('a','b','c'), MODIFY d DECIMAL(9,2)", nil, false},
		{"DROP other, RENAME COLUMN id TO number", nil, false},
		{"ADD created_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP, MODIFY other TEXT", named, false},
		{"MODIFY n TINYINT", []string{"id", "s"}, false},
	}
	r := newRig(t, stacktest.MySQL(t), "DO 0")
	feeds := make([]feed.Config, len(cases))
	for i, c := range cases {
		feeds[i].Name, feeds[i].Columns = fmt.Sprint("t", i, "x"), c.columns
		r.exec("CREATE TABLE {db}." + feeds[i].Name + columns)
	}
	r.start(feeds...)
	r.settle()
	before := make([]route.Stored, len(cases))
	for i := range cases {
		before[i] = r.stored(i)
	}
	for i, c := range cases {
		r.exec(strings.ReplaceAll("ALTER TABLE {t} "+c.alter, "{t}", "{db}."+feeds[i].Name))
	}
	r.settle()
	for i, c := range cases {
		if note := r.stored(i).Note; (note.Doubted || note.Sweep.Number > 0) != c.want {
			t.Errorf("after %s, a snapshot is due: %t", c.alter, !c.want)
		}
		if r.commandDoubts(i, before[i]) != c.want {
			t.Errorf("after %s, a command expects a snapshot: %t", c.alter, !c.want)
		}
	}
}

func TestACommandExpectsTheSnapshotThatAChangeOfKeysBrings(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ create, alter string }{
		"a dropped cascade": {family(cascade, ""), "DROP FOREIGN KEY own"},
		"another stand-in":  {"CREATE TABLE {db}.t (id INT NOT NULL, v INT NOT NULL, UNIQUE KEY first (id))", "DROP KEY first, ADD UNIQUE (v)"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, stacktest.MySQL(t), c.create)
			r.start(feed.Config{Spec: sweeping})
			r.settle()
			r.stop()
			r.exec("ALTER TABLE {db}.t " + c.alter)
			if !r.commandDoubts(0, r.stored(0)) {
				t.Error("it expects none")
			}
		})
	}
}

func (r *rig) stored(n int) route.Stored {
	stored, err := route.Load(r.t.Context(), r.state, r.name, r.host.Routes[n].Name)
	must(r.t, err)
	return stored
}

// commandDoubts reads a feed's log as tail and verify do, and reports whether rows may have changed unlogged.
func (r *rig) commandDoubts(n int, from route.Stored) (doubts bool) {
	one := r.host.Routes[n]
	end, err := r.host.Binlog(one).End(r.t.Context())
	must(r.t, err)
	asked := route.Rereading{Span: follow.Span{From: from.Checkpoint, Until: &end}, Note: from.Note, Unlogged: func(string) { doubts = true }}
	must(r.t, r.host.Tail(r.t.Context(), one, asked, func(*route.Message) error { return nil }))
	return doubts
}

func TestANewColumnsDefaultReachesTheOldRows(t *testing.T) {
	t.Parallel()
	r := newRig(t, stacktest.MySQL(t), counted(3))
	r.start(feed.Config{Snapshot: true})
	r.awaitSnapshot()
	r.exec("ALTER TABLE {db}.t DROP n, ADD created_at DATETIME DEFAULT CURRENT_TIMESTAMP")
	r.wantCopy(r.awaitSweep(2), `CONCAT('{"id":', id, ',"v":', v, ',"created_at":"', created_at, '"}')`)
}

// A target that is behind would take the dropped column's values for those of the column that had its name first.
func TestASnapshotFollowsTheEndOfANameThatTwoColumnsHad(t *testing.T) {
	t.Parallel()
	r := newRig(t, stacktest.MySQL(t), counted(3))
	r.start(feed.Config{Snapshot: true})
	r.awaitSnapshot()
	r.exec("ALTER TABLE {db}.t RENAME COLUMN n TO m; ALTER TABLE {db}.t ADD n INT")
	r.awaitSweep(2)
	r.exec("ALTER TABLE {db}.t DROP n")
	r.wantCopy(r.awaitSweep(3), `CONCAT('{"id":', id, ',"v":', v, ',"m":', m, '}')`)
}

func TestReorganizingAListOfPartitionsIsAGap(t *testing.T) {
	t.Parallel()
	r := newRig(t, stacktest.MySQL(t), `CREATE TABLE {db}.t (id INT PRIMARY KEY, v INT) PARTITION BY LIST (id) (PARTITION p VALUES IN (1, 2));
		INSERT INTO {db}.t VALUES (1, 1), (2, 2)`)
	r.start(feed.Config{Spec: sweeping, Snapshot: true})
	r.awaitSnapshot()
	r.exec("ALTER TABLE {db}.t REORGANIZE PARTITION p INTO (PARTITION q VALUES IN (1))")
	if left := r.rows("id"); len(left) != 1 {
		t.Fatalf("the server has kept the rows %v", left)
	}
	r.wantCopy(r.awaitSweep(2), familyRow)
}

func TestATableThatIsRenamedAwayParksTheFeedUntilItIsBack(t *testing.T) {
	t.Parallel()
	const sameTable = "DELETE FROM former WHERE id = 2; RENAME TABLE former TO t"
	for name, c := range map[string]struct {
		stopped    bool
		away, back string
	}{
		"the same table":     {false, "RENAME TABLE t TO former", sameTable},
		"a new table":        {true, "ALTER TABLE t RENAME TO former", "CREATE TABLE t LIKE former; INSERT INTO t (id) VALUES (9)"},
		"a swap in 2 steps":  {false, "CREATE TABLE _t_gho LIKE t; INSERT INTO _t_gho SELECT * FROM t; RENAME TABLE t TO _t_del", "RENAME TABLE _t_gho TO t"},
		"an unlogged rename": {true, "SET sql_log_bin = 0; RENAME TABLE t TO former", sameTable},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, stacktest.MySQL(t), counted(3))
			r.start(feed.Config{Snapshot: true})
			r.awaitSnapshot()
			if c.stopped {
				r.stop()
			}
			more := r.session("USE {db}; " + bump(1) + "; " + c.away)
			if c.stopped {
				r.resume()
			}
			r.awaitObstacle(r.name + ".t was renamed away")
			r.awaitRecords(4)
			more(c.back)
			r.wantCopy(r.awaitSweep(2), countedRow)
			if why := r.host.Routes[0].Tracker.Standing().Obstacle; why != "" {
				t.Errorf("the feed is still held up: %s", why)
			}
		})
	}
}
