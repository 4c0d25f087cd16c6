package cdc_test

import (
	"fmt"
	"testing"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestStatementsAboutOtherThingsAreNoGap(t *testing.T) {
	withAndWithoutGTIDs(t, func(t *testing.T, f *fixture) {
		user, elsewhere := stacktest.Name(t), stacktest.Name(t)
		f.exec(
			"INSERT INTO ours VALUES (1, 'a')",
			"CREATE TABLE copy SELECT * FROM ours",
			"CREATE TABLE words AS SELECT id, 'select' AS `select` FROM ours",
			"CREATE TABLE plain (n INT) ENGINE = MyISAM",
			"CREATE TABLE nothing SELECT * FROM ours WHERE FALSE",
			"CREATE TABLE twin LIKE ours",
			"CREATE TABLE IF NOT EXISTS ours (n INT)",
			"CREATE TABLE odd (n INT INVISIBLE, p POINT, k TEXT CHARACTER SET euckr DEFAULT ('a'), o INT REFERENCES ours (id)) COMMENT 'select'",
			"CREATE TABLE parts (n INT) PARTITION BY LIST (n) (PARTITION a VALUES IN (1))",
			"INSERT INTO parts VALUES (1)",
			"ALTER TABLE other ADD ours INT, COMMENT 'ALTER TABLE ours'",
			"/* ours */ RENAME TABLE twin TO ours2, copy TO twin",
			"TRUNCATE twin", "DROP TABLE twin, ours2",
			"CREATE TEMPORARY TABLE ours (n INT)", "INSERT INTO ours VALUES (9)", "DROP TABLE ours",
			"CREATE SCHEMA "+elsewhere, "CREATE TABLE "+elsewhere+".ours (n INT)", "DROP SCHEMA "+elsewhere,
			"ALTER SCHEMA "+f.ours.Schema+" CHARACTER SET latin1",
			"CREATE USER "+user+" IDENTIFIED BY '"+secret+"'", "SET PASSWORD FOR "+user+" = '"+secret+"2'",
			"GRANT SELECT ON ours TO "+user, "REVOKE SELECT ON ours FROM "+user, "SET DEFAULT ROLE NONE TO "+user,
			"RENAME USER "+user+" TO "+user+"2", "DROP USER "+user+"2", "FLUSH PRIVILEGES",
			"CREATE VIEW seen AS SELECT * FROM ours", "ALTER VIEW seen AS SELECT id FROM ours", "DROP VIEW seen",
			"CREATE PROCEDURE p() BEGIN DELETE FROM ours; COMMIT; END", "DROP PROCEDURE p",
			"CREATE EVENT e ON SCHEDULE EVERY 1 YEAR DISABLE DO DELETE FROM ours",
			"CREATE TRIGGER copies AFTER INSERT ON other FOR EACH ROW INSERT INTO ours VALUES (NEW.id, 'trigger')",
			"INSERT INTO other (id) VALUES (2)", "DROP TRIGGER copies",
			"ANALYZE TABLE ours", "OPTIMIZE TABLE ours", "REPAIR TABLE plain",
			"CREATE INDEX next ON ours ((id + 1))", "INSERT INTO ours VALUES (3, 'c')", "DROP INDEX next ON ours",
			"SET sql_mode = NO_BACKSLASH_ESCAPES", `CREATE TABLE paths (p CHAR(9) DEFAULT 'C:\' COMMENT 'select one')`,
			"SET sql_mode = ANSI_QUOTES", `CREATE TABLE quoted ("a\" INT, "select" INT)`,
		)
		r := f.read(f.start).yields("+1,a", "+2,trigger", "+3,c")
		equal(t, "last checkpoint", r.latest().Position, *f.end())
	})
}

func TestGapsInTheLog(t *testing.T) {
	const (
		asStatement = "SET binlog_format = STATEMENT;"
		deleting    = "CREATE FUNCTION f() RETURNS INT DETERMINISTIC BEGIN DELETE FROM ours; RETURN 1; END"
	)
	cases := []struct {
		name, before, sql string
		cause             cdc.Cause
	}{
		{"update", asStatement, "UPDATE ours SET note = '" + secret + "'", cdc.CauseStatement},
		{"update of several tables", asStatement, "UPDATE other RIGHT JOIN ours USING (id) SET ours.note = '" + secret + "'", cdc.CauseStatement},
		{"function", asStatement + deleting, "DO f()", cdc.CauseStatement},
		{"view of a function", asStatement + deleting + "; CREATE VIEW v AS SELECT f() AS n", "INSERT INTO other SELECT n, '" + secret + "' FROM v", cdc.CauseStatement},
		{"trigger of a table that is gone", asStatement + "CREATE TRIGGER t AFTER INSERT ON other FOR EACH ROW DELETE FROM ours",
			"INSERT INTO other VALUES (1, 'x'); DROP TABLE other", cdc.CauseStatement},
		{"swap", "", "RENAME TABLE other TO spare, ours TO other, spare TO ours", cdc.CauseLayout},
		{"unlogged alter", "SET sql_log_bin = 0; ALTER TABLE ours ADD n INT FIRST; SET sql_log_bin = 1",
			"INSERT INTO ours VALUES (7, 8, '" + secret + "')", cdc.CauseLayout},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			server := stacktest.MySQL(t)
			f := newFixture(t, server)
			f.exec("INSERT INTO ours VALUES (1, 'a')", "INSERT INTO ours VALUES (2, 'b');"+c.before)
			at := f.end()
			f.exec(c.sql)

			r := f.read(f.start)
			gap := wantGap(t, r.err, c.cause)
			equal(t, "transactions", r.changes(), []string{"+1,a", "+2,b"})
			equal(t, "At", gap.At, *at)
			equal(t, "Tables", gap.Tables, []cdc.Table{f.ours})
			equal(t, "last position", r.latest().Position, *at)
			wantGap(t, f.read(r.latest()).err, c.cause)
		})
	}
}

func TestPositionInsideATransactionIsAGap(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	f.exec("BEGIN; INSERT INTO ours VALUES (1, 'a'); INSERT INTO ours VALUES (2, 'b'); COMMIT", "INSERT INTO ours VALUES (3, 'c')")

	rows, err := f.db.QueryContext(t.Context(),
		fmt.Sprintf("SHOW BINLOG EVENTS IN '%s' FROM %d LIMIT 1, 6", f.start.Position.File, f.start.Position.Offset))
	must(t, err)
	defer rows.Close()
	var offsets []uint64
	for rows.Next() {
		var offset uint64
		var skip any
		must(t, rows.Scan(&skip, &offset, &skip, &skip, &skip, &skip))
		offsets = append(offsets, offset, offset+3)
	}
	must(t, rows.Err())
	equal(t, "offsets to try", len(offsets), 12)

	for _, offset := range offsets {
		inside := f.start
		inside.Position.Offset = offset
		r := f.read(inside)
		wantGap(t, r.err, cdc.CauseUnreadable)
		equal(t, "commits and checkpoints", len(r.commits)+len(r.progress), 0)
	}
}

func TestOffsetThatTheProtocolCannotHoldIsRefused(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	f.exec("INSERT INTO ours VALUES (1, 'a')")
	f.start.Position.Offset += 1 << 32
	wantGap(t, follow(t, cdc.Reader{Server: f.server}, f.start).wait().err, cdc.CauseUnreadable)
}
