package target

import (
	"fmt"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func bothTablesAreAlteredWhileStopped(t *testing.T, shared *Target) {
	t.Parallel()
	c := newChain(t, shared, stacktest.MySQL(t), "id INT PRIMARY KEY, total INT NOT NULL, a INT, old INT")
	both := func(change string) { c.exec("ALTER TABLE source " + change + "; ALTER TABLE copy " + change) }
	c.start()
	c.awaitSnapshot()
	c.stop()
	c.exec("INSERT INTO source VALUES (1, 10, 11, 12), (2, 20, 21, 22)")
	both("RENAME COLUMN total TO sum, RENAME COLUMN id TO number")
	c.exec("INSERT INTO source VALUES (3, 30, 31, 32); DELETE FROM source WHERE number = 2")
	both("RENAME COLUMN sum TO amount")
	c.exec("INSERT INTO source VALUES (4, 40, 41, 42)")
	c.start()
	c.awaitEqual("number, amount, a, old")
	sweep, err := c.target.sweep(t.Context())
	must(t, err)
	equal(t, "the snapshots, which would hide a fault", sweep.Number, 1)

	// The copy may be renamed later than the source.
	c.exec("ALTER TABLE source RENAME COLUMN a TO b; UPDATE source SET b = 0, amount = 0")
	c.awaitEqual("number, amount")
	c.exec("ALTER TABLE copy RENAME COLUMN a TO b")
	c.awaitEqual("number, b")

	c.stop()
	c.exec("INSERT INTO source VALUES (5, 50, 51, 52)")
	both("DROP old, ADD added INT NOT NULL")
	c.exec("INSERT INTO source VALUES (6, 60, 61, 62)")
	c.start()
	c.awaitEqual("number, amount, b, added")
}

func aColumnTakesAnothersName(t *testing.T, shared *Target) {
	t.Parallel()
	c := newChain(t, shared, stacktest.MySQL(t), "id INT PRIMARY KEY, a INT, new_a INT, b INT, new_b INT")
	replace := func(table, name string) {
		c.exec(fmt.Sprintf("ALTER TABLE %s DROP %s; ALTER TABLE %[1]s RENAME COLUMN new_%[2]s TO %[2]s", table, name))
	}
	c.start()
	c.awaitSnapshot()
	c.stop()
	c.exec("INSERT INTO source VALUES (1, 10, 11, 12, 13)")
	replace("source", "a")
	replace("copy", "a")
	c.exec("INSERT INTO source VALUES (2, 21, 22, 23)")
	c.start()
	c.awaitEqual("id")
	c.has(c.rows("source")...)

	// The copy is altered after more writes.
	replace("source", "b")
	c.exec("UPDATE source SET b = -b; INSERT INTO source VALUES (3, 31, 33)")
	c.awaitEqual("id, b")
	replace("copy", "b")
	c.has(c.rows("source")...)

	c.stop()
	c.exec("INSERT INTO source VALUES (4, 41, 43)")
	for _, table := range []string{"source", "copy"} {
		c.exec("ALTER TABLE " + table + " RENAME COLUMN a TO b, RENAME COLUMN b TO a")
	}
	c.start()
	c.awaitEqual("id, a, b")
}

func TestAFieldGoesToTheColumnThatItBecame(t *testing.T) {
	t.Parallel()
	// b became c, then a became b, and then another a was added.
	o := &Origin{Fields: []Field{{Name: "a"}, {Name: "b", former: []string{"a"}}, {Name: "c", former: []string{"b"}}}}
	for _, c := range [][2][]string{{{"a", "B", "gone"}, {"b", "c", ""}}, {{"a", "c"}, {"b", "c"}}, {{"b", "c"}, {"b", "c"}}, {{"a", "b", "c"}, {"a", "b", "c"}}} {
		got := make([]string, len(c[0]))
		for n, f := range o.fieldsOf(c[0]) {
			if f != nil {
				got[n] = f.Name
			}
		}
		equal(t, fmt.Sprint("the fields of ", c[0]), got, c[1])
	}
}

func TestACopyThatWouldMergeOrMisreadRowsIsRefusedWithTheCause(t *testing.T) {
	t.Parallel()
	m := newMirror(t, stacktest.MySQL(t), "k VARCHAR(9) COLLATE utf8mb4_0900_as_cs PRIMARY KEY, v INT NOT NULL, b BLOB")
	rows := []string{`{"k":"a","v":1,"b":"00"}`, `{"k":"A","v":1,"b":"01"}`, `{"k":"a ","v":1,"b":"02"}`}
	for definition, cause := range map[string]string{
		"k VARCHAR(9) COLLATE utf8mb4_0900_ai_ci PRIMARY KEY, v INT, b BLOB": "collation utf8mb4_0900_ai_ci",
		"k VARCHAR(9) COLLATE utf8mb4_bin PRIMARY KEY, v INT, b BLOB":        "collation utf8mb4_bin",
		"k INT PRIMARY KEY, v INT, b BLOB":                                   "change the values of a varchar",
		"k VARBINARY(9) PRIMARY KEY, v INT, b BLOB":                          "change the values of a varchar",
		"k VARCHAR(9), v INT PRIMARY KEY, b BLOB":                            "not unique in the feed's table",
		"k VARCHAR(9) COLLATE utf8mb4_0900_bin PRIMARY KEY, v INT, b TEXT":   "change the values of a blob",
		"k VARCHAR(9) COLLATE utf8mb4_0900_bin UNIQUE, v INT, b BLOB":        "no unique key whose columns are NOT NULL",
	} {
		m.exec("DROP TABLE copy; CREATE TABLE copy (" + definition + ")")
		m.fails(put(1, rows[0]), cause, false)
		m.has()
	}
	for n, key := range []string{"COLLATE utf8mb4_0900_bin PRIMARY KEY", "COLLATE utf8mb4_0900_as_cs NOT NULL UNIQUE"} {
		m.exec("DROP TABLE copy; CREATE TABLE copy (k VARCHAR(9) " + key + ", v INT, b BLOB)")
		m.takes(each(put, 2+2*n, rows)...)
		m.takes(gone(3+2*n, rows[0]))
		m.has(rows[1], rows[2])
	}
}
