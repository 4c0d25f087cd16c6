package feed_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/route/feed"
)

// Each key has an order in its index that its text lacks, or values that a double cannot tell apart.
var awkwardKeys = map[string]struct {
	columns string
	row     func(i int) string
}{
	"composite": {"a INT, b VARCHAR(9), c DECIMAL(30,2), PRIMARY KEY (b, a, c)", func(i int) string {
		return fmt.Sprintf("%d, 'k%d', 1234567890123456789012345.%02d", i%7-3, i%3, i)
	}},
	"folded": {"a VARCHAR(9) CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci PRIMARY KEY", func(i int) string {
		return fmt.Sprintf("'%s%d'", []string{"a", "B", "é", "Z", "''", "_"}[i%6], i)
	}},
	"latin": {"a CHAR(9) CHARACTER SET latin1 PRIMARY KEY", func(i int) string {
		return fmt.Sprintf("'%s%d'", []string{"å", "Z", "ü", "a"}[i%4], i)
	}},
	"labels": {"a ENUM('z', '3', 'a', '1'), b INT, PRIMARY KEY (a, b)", func(i int) string { return fmt.Sprintf("%d, %d", i%4+1, i) }},
	"moments": {"a TIMESTAMP(3) NOT NULL DEFAULT '2001-01-01' PRIMARY KEY", func(i int) string {
		return fmt.Sprintf("'2026-10-25 00:00:00' + INTERVAL %d MICROSECOND", i*250_000)
	}},
	"times": {"a TIME(1) PRIMARY KEY", func(i int) string { return fmt.Sprintf("'%d:00:00.5'", 3*i-150) }},
	"bytes": {"a BINARY(3), b VARBINARY(3), PRIMARY KEY (a, b)", func(i int) string {
		return fmt.Sprintf("X'%02x', X'%s'", i/3*7, []string{"", "00", "20"}[i%3])
	}},
	"descending": {"a INT, b INT, PRIMARY KEY (a, b DESC)", func(i int) string { return fmt.Sprintf("%d, %d", i%3, i) }},
	"prefixes": {"a TEXT, b INT, PRIMARY KEY (a(2), b)", func(i int) string {
		return fmt.Sprintf("'%s%d', %d", []string{"a", "aa", "B", "bb"}[i%4], i%7, -i)
	}},
	"parted": {"a VARCHAR(9), b INT, PRIMARY KEY (a(2) DESC, b)) PARTITION BY HASH (b) (PARTITION x, PARTITION y", func(i int) string {
		return fmt.Sprintf("'%s%d', %d", []string{"a", "aa", "B", "bb"}[i%4], i%7, i/2*3+i%2)
	}},
	"listed": {
		"a TEXT, b FLOAT, c TIME(1), d ENUM('z', '1'), e BIT(3), f DECIMAL(30,2), g BINARY(3), h DATE, i YEAR, j FLOAT(5,1), PRIMARY KEY (a(2), b, c, d, e, f, g, h, i, j)",
		func(i int) string {
			return fmt.Sprintf("'%s', %d.1, '-1:00:00.5', %d, 5, 1234567890123456789012345.%02d, X'01', '2026-10-25', 0, 0.1", []string{"", "é ", "a%b"}[i%3], i, i%2+1, i)
		},
	},
	"stand_in": {"n INT UNIQUE, a INT NOT NULL, b CHAR(3) NOT NULL, UNIQUE KEY `b, (a)` (b, a)", func(i int) string {
		return fmt.Sprintf("NULL, %d, 'k%d'", -i, i%3)
	}},
	"huge":   {"a BIGINT UNSIGNED PRIMARY KEY", func(i int) string { return fmt.Sprint(math.MaxUint64 - uint64(i)) }},
	"floats": {"a FLOAT PRIMARY KEY", func(i int) string { return fmt.Sprintf("%d.1", i-50) }},
}

func TestASnapshotGoesByAnyKey(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		const rows = 100 // three pages
		r := newRig(t, server, "DO 0")
		var feeds []feed.Config
		for name, key := range awkwardKeys {
			r.exec("CREATE TABLE {db}." + name + " (" + key.columns + "); INSERT INTO {db}." + name + " VALUES " + values(rows, key.row))
			config := feed.Config{Snapshot: true}
			config.Name = name
			feeds = append(feeds, config)
		}
		r.start(feeds...)
		r.awaitSnapshot()
		// A window knows a row by its key, so the binlog and a query must spell that alike.
		for name := range awkwardKeys {
			r.exec("DELETE FROM {db}." + name)
		}
		keys := map[string][]string{}
		for _, one := range r.settle() {
			kind := gjson.Get(one.value, "source.table").Str + " " + one.op
			keys[kind] = append(keys[kind], one.key)
		}
		for name := range awkwardKeys {
			read, deleted := keys[name+" r"], keys[name+" d"]
			slices.Sort(read)
			slices.Sort(deleted)
			if len(read) != rows || !slices.Equal(read, deleted) {
				t.Errorf("%s: %d rows were read, without %v and with %v", name, len(read), without(deleted, read), without(read, deleted))
			}
		}
	})
}

func TestAUniqueKeyStandsInForAPrimaryKey(t *testing.T) {
	t.Parallel()
	r := newRig(t, stacktest.MySQL(t), "CREATE TABLE {db}.t (id INT NOT NULL, v INT NOT NULL, UNIQUE KEY first (id)); INSERT INTO {db}.t VALUES (1, 5)")
	r.start(feed.Config{Snapshot: true, Columns: []string{"v"}})
	r.awaitSnapshot()
	r.exec("UPDATE {db}.t SET v = 6; UPDATE {db}.t SET id = 2")
	r.settle()
	r.exec("ALTER TABLE {db}.t DROP KEY first, ADD UNIQUE (v)")
	r.awaitSweep(2)
	r.want(r.settle(), `{"id":1} r null {"v":5}`, `{"id":1} u {"v":5} {"v":6}`, `{"id":1} d {"v":6} null`, `{"id":2} c null {"v":6}`, `{"v":6} r null {"v":6}`)
}

func TestAUniqueKeyThatChangesWhileTheFeedIsStoppedParksNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ alter, lastKey string }{
		"a new column":     {"ADD code INT NOT NULL DEFAULT 7, DROP KEY first, ADD UNIQUE (code)", `{"code":7}`},
		"a renamed column": {"RENAME COLUMN id TO code", `{"code":1}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, stacktest.MySQL(t), "CREATE TABLE {db}.t (id INT NOT NULL, v INT, UNIQUE KEY first (id)); INSERT INTO {db}.t VALUES (1, 5)")
			r.start(feed.Config{Columns: []string{"v"}})
			r.settle()
			r.stop()
			r.exec("UPDATE {db}.t SET v = 6; ALTER TABLE {db}.t " + c.alter + "; UPDATE {db}.t SET v = 7")
			r.resume()
			r.want(r.settle()[:2], `{"id":1} u {"v":5} {"v":6}`, c.lastKey+` u {"v":6} {"v":7}`)
		})
	}
}
