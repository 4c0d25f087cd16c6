package feed_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/route/feed"
)

// family makes t, its parent p and its grandparent g, with the actions of t's key and p's.
func family(own, parents string) string {
	return `CREATE TABLE {db}.g (id INT PRIMARY KEY, note INT);
		CREATE TABLE {db}.p (id INT PRIMARY KEY, note INT, FOREIGN KEY (id) REFERENCES {db}.g (id) ` + parents + `);
		CREATE TABLE {db}.t (id INT PRIMARY KEY, v INT, CONSTRAINT own FOREIGN KEY (v) REFERENCES {db}.p (id) ` + own + `);
		INSERT INTO {db}.g (id) VALUES (1), (2), (3); INSERT INTO {db}.p (id) VALUES (1), (2); INSERT INTO {db}.t VALUES (1, 1), (2, 2)`
}

const (
	familyRow = `CONCAT('{"id":', id, ',"v":', IFNULL(v, 'null'), '}')`
	cascade   = "ON DELETE CASCADE ON UPDATE CASCADE"
)

var sweeping = route.Spec{SweepOnGap: true}

// owes reports whether what is committed so far has made a snapshot due, or begun one after the first.
func (r *rig) owes() bool {
	r.t.Helper()
	r.settle()
	note := r.await("the note", func(route.Stored) bool { return true }).Note
	return note.Doubted || note.Sweep.Number > 1
}

func TestACascadeIsFollowedOnEveryServer(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		r := newRig(t, server, family(cascade, cascade))
		r.start(feed.Config{Spec: sweeping, Snapshot: true})
		sweep := r.awaitSnapshot()
		r.exec("UPDATE {db}.g SET note = 1; UPDATE {db}.p SET note = 1; INSERT INTO {db}.p (id) VALUES (3)")
		if r.owes() {
			t.Fatal("a snapshot follows changes that cannot cascade")
		}
		r.exec("UPDATE {db}.g SET id = 7 WHERE id = 1; DELETE FROM {db}.g WHERE id = 2")
		owes, logged := r.owes(), strings.HasPrefix(server.Version(), "9")
		if owes == logged {
			t.Fatalf("a snapshot is due: %t", owes)
		}
		if owes {
			sweep = r.awaitSweep(2)
		}
		r.wantCopy(sweep, familyRow)
	})
}

func TestWhichChangesMayCascade(t *testing.T) {
	t.Parallel()
	const addKey = "ALTER TABLE t DROP FOREIGN KEY own, ADD CONSTRAINT later FOREIGN KEY (v) REFERENCES p (id) ON DELETE SET NULL"
	for name, c := range map[string]struct {
		own, parents string
		config       feed.Config
		writes       string
		want         bool
	}{
		"a delete that sets NULL":      {"ON DELETE SET NULL", "", feed.Config{}, "DELETE FROM p", true},
		"the same, two levels up":      {"ON DELETE SET NULL", "ON DELETE CASCADE", feed.Config{}, "DELETE FROM g", true},
		"an update, two levels up":     {"ON UPDATE SET NULL", cascade, feed.Config{}, "UPDATE g SET id = 9 WHERE id = 1", true},
		"an update, logged in part":    {"ON UPDATE CASCADE", cascade, feed.Config{}, "SET binlog_row_image = MINIMAL; UPDATE g SET id = 9 WHERE id = 1", true},
		"a REPLACE":                    {"ON DELETE SET NULL", "", feed.Config{}, "REPLACE INTO p VALUES (1, 5)", true},
		"a prepared delete":            {"ON DELETE SET NULL", "", feed.Config{}, "XA START '{db}'; DELETE FROM p; XA END '{db}'; XA PREPARE '{db}'; XA COMMIT '{db}'", true},
		"a level that refuses":         {"ON DELETE SET NULL", "", feed.Config{}, "DELETE FROM g WHERE id = 3", false},
		"a column that is left out":    {"ON DELETE SET NULL", "", feed.Config{Columns: []string{"id"}}, "DELETE FROM p", false},
		"a session without the checks": {"ON DELETE SET NULL", "", feed.Config{}, "SET foreign_key_checks = 0; DELETE FROM p", false},
		"a parent's index":             {"ON UPDATE CASCADE", "", feed.Config{}, "ALTER TABLE p ADD extra INT FIRST, ADD INDEX (note); UPDATE p SET note = 1", false},
		"a key that is added":          {"", "", feed.Config{}, addKey + "; DELETE FROM p", true},
		"a key that came and went":     {"", "", feed.Config{}, "LOCK TABLES t WRITE, p WRITE; " + addKey + "; DELETE FROM p; ALTER TABLE t DROP FOREIGN KEY later; UNLOCK TABLES", true},
		"a parent's key that is added": {"ON DELETE SET NULL", "", feed.Config{}, "ALTER TABLE p ADD FOREIGN KEY (note) REFERENCES g (id) ON DELETE CASCADE", true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, stacktest.MySQL(t), family(c.own, c.parents))
			r.start(c.config)
			r.settle()
			r.session("USE {db}; " + c.writes)
			if got := r.owes(); got != c.want {
				t.Errorf("a snapshot is due: %t", got)
			}
		})
	}
}

func TestAKeyThatWasDroppedMeanwhileMayHaveCascaded(t *testing.T) {
	t.Parallel()
	r := newRig(t, stacktest.MySQL(t), family("ON DELETE SET NULL", ""))
	r.start(feed.Config{})
	r.settle()
	r.stop()
	r.exec("DELETE FROM {db}.p; ALTER TABLE {db}.t DROP FOREIGN KEY own")
	r.resume()
	if !r.owes() {
		t.Error("no snapshot is due")
	}
}

func TestACascadeThatRemovesRowsNeedsConsent(t *testing.T) {
	t.Parallel()
	r := newRig(t, stacktest.MySQL(t), family("ON UPDATE CASCADE", cascade)+`;
		CREATE TABLE {db}.tree (id INT PRIMARY KEY, up INT, FOREIGN KEY (up) REFERENCES {db}.tree (id) ON DELETE CASCADE)`)
	for table, config := range map[string]feed.Config{"p": {}, "tree": {}, "t": {Key: []string{"v"}}} {
		config.Table = cdc.Table{Schema: r.name, Name: table}
		if err := feed.New(config, feed.Origin{}, r.db).Work.Verify(t.Context(), false); !errors.As(err, new(feed.Unfollowed)) {
			t.Errorf("%s: got %v", table, err)
		}
	}

	r.start(feed.Config{Snapshot: true})
	r.awaitSnapshot()
	r.exec("ALTER TABLE {db}.t DROP FOREIGN KEY own, ADD CONSTRAINT later FOREIGN KEY (v) REFERENCES {db}.p (id) ON DELETE CASCADE; DELETE FROM {db}.g WHERE id = 1")
	r.awaitObstacle("through foreign key later, and this server does not log that: set on_gap: sweep")
	r.start(feed.Config{Spec: sweeping})
	r.wantCopy(r.awaitSweep(2), familyRow)
}
