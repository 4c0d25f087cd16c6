package column

import (
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestSelectFollowsAnAlteredColumn(t *testing.T) {
	forEachServer(t, testSelectFollowsAnAlteredColumn)
}

func testSelectFollowsAnAlteredColumn(t *testing.T, d *database) {
	for _, c := range []struct{ loaded, altered, value, want string }{
		{"VARCHAR(9) CHARACTER SET latin1", "VARCHAR(9) CHARACTER SET euckr", "'한'", "한"},
		{"VARCHAR(9) CHARACTER SET latin1", "VARCHAR(9)", "'😀'", "😀"},
		{"VARCHAR(9)", "VARCHAR(9) CHARACTER SET latin1", "'é'", "é"},
		{"VARCHAR(9)", "VARCHAR(9) CHARACTER SET cp1251", "_cp1251 X'98'", "<character>"},
		{"ENUM('a', 'b')", "ENUM('c', 'a')", "'c'", "c"},
		{"DECIMAL(5,1)", "DECIMAL(9,3)", "1.125", "1.125"},
		{"TIMESTAMP", "TIMESTAMP(2)", "FROM_UNIXTIME(1772379000.25)", "2026-03-01T15:30:00.25Z"},
		{"INT", "DECIMAL(5,2)", "1.5", "<malformed>"},
		{"FLOAT", "DOUBLE", "0.1", "<malformed>"},
		{"DATE", "DATETIME", "'2026-03-01 15:30:00'", "<malformed>"},
		{"JSON", "TEXT", "'{'", choose(d.mariaDB(), "{", "<malformed>")},
	} {
		d.run(t, "DROP TABLE IF EXISTS t; CREATE TABLE t (v "+c.loaded+")")
		layout := d.load(t, "t")
		d.run(t, "ALTER TABLE t MODIFY v "+c.altered+"; INSERT INTO t VALUES ("+c.value+")")
		if got := queryForms(&layout.Columns[0], d.query(t, selectAll(layout, "t"))[0][0]).text; got != c.want {
			t.Errorf("%s altered to %s gives %q, want %q", c.loaded, c.altered, got, c.want)
		}
	}
}

// MySQL's string functions return NULL for a result beyond max_allowed_packet.
func TestSelectNeverGivesNullForALargeValue(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"5.7", "8.4", stack.MariaDB} {
		t.Run(version, func(t *testing.T) {
			testSelectNeverGivesNull(t, newDatabase(t, stacktest.OwnMySQL(t, stack.MySQLOptions{Version: version})))
		})
	}
}

func testSelectNeverGivesNull(t *testing.T, d *database) {
	d.run(t, `CREATE TABLE t (a LONGTEXT, b LONGTEXT CHARACTER SET latin1, c LONGBLOB, d JSON);
		INSERT INTO t SELECT v, v, v, JSON_QUOTE(v) FROM (SELECT REPEAT('x', 40000) AS v) AS large;
		SET GLOBAL max_allowed_packet = 32768`)
	layout := d.load(t, "t")
	raws := d.with(t, "").query(t, selectAll(layout, "t"))[0]
	if d.mariaDB() {
		// In this mode CONCAT skips what is NULL.
		raws = append(raws, d.with(t, "sql_mode='ORACLE'").query(t, selectAll(layout, "t"))[0]...)
	}
	for i, raw := range raws {
		c := &layout.Columns[i%len(layout.Columns)]
		if got, err := c.AppendQueryJSON(nil, raw); err != nil {
			wantError(t, err, "raise max_allowed_packet")
		} else if want := `"` + strings.Repeat(choose(c.Kind() == KindBinary, "78", "x"), 40000) + `"`; string(got) != want && string(got) != `"\"`+want[1:len(want)-1]+`\""` {
			t.Errorf("a large %s is read as %d bytes: %.50s", c.Type, len(got), got)
		}
	}
}
