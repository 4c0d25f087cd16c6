package statement

import (
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The numbers of some collations.
const (
	utf8mb4 = 45
	sjis    = 13
	euckr   = 19
	hp8     = 6
)

func newServer(mariaDB bool, version int) *Server {
	return &Server{MariaDB: mariaDB, Version: version, byID: map[int]Collation{
		utf8mb4: {Charset: "utf8mb4"}, sjis: {Charset: "sjis"}, euckr: {Charset: "euckr"}, hp8: {Charset: "hp8"},
	}}
}

var mysql, mariaDB = newServer(false, 80402), newServer(true, 101119)

// logged is a statement with db as its default schema. It is from MySQL and in UTF-8 unless it says otherwise.
type logged struct {
	sql       string
	server    *Server
	mode      sqlMode
	collation byte
	variables string // more of them
}

func (l logged) body() []byte {
	if l.collation == 0 {
		l.collation = utf8mb4
	}
	variables := binary.LittleEndian.AppendUint64([]byte{codeMode}, uint64(l.mode))
	variables = append(variables, codeCatalog, 3, 's', 't', 'd', codeCharsets, l.collation, 0, l.collation, 0, utf8mb4, 0)
	variables = append(variables, l.variables...)
	body := binary.LittleEndian.AppendUint16([]byte{8: 2, 10: 0}, uint16(len(variables)))
	return slices.Concat(body, variables, []byte("db\x00"+l.sql))
}

func (l logged) parse(t testing.TB) *Statement {
	t.Helper()
	if l.server == nil {
		l.server = mysql
	}
	s, err := Parse(l.body(), l.server, l.server.Version)
	if err != nil {
		t.Fatalf("%s: %v", l.sql, err)
	}
	return &s
}

func plain(statements ...string) (list []logged) {
	for _, sql := range statements {
		list = append(list, logged{sql: sql})
	}
	return list
}

var kinds = map[Kind][]logged{
	Begin:    plain("BEGIN"),
	Commit:   plain("COMMIT", "COMMIT /* added */"),
	Rollback: plain("ROLLBACK"),
	Write: append(plain("update t set a = 1", "/* GRANT */ DELETE FROM t", "-- COMMIT\n# BEGIN\nINSERT INTO t VALUES ()",
		"/*!50000 REPLACE */ t VALUES ()", "/*!90000 GRANT /* nested */ GRANT */ DELETE FROM t", "/*M!100000 GRANT */ DELETE FROM t",
		"WITH c AS (SELECT 1) UPDATE t SET a = 1", "SELECT `db`.`f`()", "DO f()", "SOMETHING NEW", "(SELECT f())",
		"CREATE TABLE t AS (SELECT f())", "CREATE TABLE t TABLE v", "CREATE TEMPORARY TABLE IF NOT EXISTS t VALUES ROW(f())",
		"CREATE TABLE t AS VALUES (f())", "ANALYZE UPDATE t SET a = 1", "SET STATEMENT a = (1), b = 'FOR' FOR DELETE FROM t"),
		logged{sql: `CREATE TABLE t COMMENT 'a\' SELECT f()`, mode: modeNoBackslashEscapes},
		logged{sql: "CREATE TABLE t COMMENT '\xff\x95\\' SELECT f()", collation: sjis},
		logged{sql: "/*!50700 GRANT */ /*M!101119 DELETE */ /*M!101120 GRANT */ FROM t", server: mariaDB}),
	Definition: append(plain("CREATE TABLE `t` (`select` INT REFERENCES s.select (a)) START TRANSACTION",
		`CREATE TABLE t (a INT) COMMENT 'a\' SELECT '' SELECT'`, "CREATE TABLE t (a INT) PARTITION BY LIST (a) (PARTITION p VALUES IN (1))",
		"ALTER ONLINE IGNORE TABLE t FORCE", "RENAME TABLES a TO b", "DROP SCHEMA s", "CREATE UNIQUE INDEX i ON t (a)", "TRUNCATE t"),
		logged{sql: "ALTER TABLE t FORCE", server: mariaDB, variables: "\x82\x04\x01\x00\x00\x00\x00\x00\x00\x00"}),
	Program: plain("CREATE DEFINER=`root`@`%` TRIGGER x AFTER INSERT ON t FOR EACH ROW DELETE FROM u", "CREATE OR REPLACE VIEW v AS SELECT 1",
		"ALTER ALGORITHM=UNDEFINED DEFINER='a'@'b' SQL SECURITY DEFINER VIEW v AS SELECT 1", "CREATE DEFINER=`role` FUNCTION f()",
		"CREATE DEFINER=CURRENT_USER() PROCEDURE p()", "CREATE DEFINER=a@127.0.0.1 PACKAGE BODY p", "DROP TRIGGER x", "DROP SEQUENCE s",
		"/*!50003 CREATE*/ /*!50017 DEFINER=a@db.example*/ /*!50003 TRIGGER x */"),
	Other: append(plain("", "# Dummy event replacing event type 160", "/* marker */", "ALTER USER u IDENTIFIED BY 'x'", "RENAME USER t TO u",
		"GRANT SELECT ON t TO u", "OPTIMIZE TABLE t", "ANALYZE TABLE t", "SET PASSWORD FOR u = 'x'", "XA END X'61',X'',1",
		"CREATE DEFINER=`a`@`b` EVENT e ON SCHEDULE EVERY 1 DAY DO DROP TABLE t"),
		logged{sql: "ALTER TABLE t FORCE", server: mariaDB, variables: "\x82\x02"},
		logged{sql: "ALTER TABLE t FORCE", server: mariaDB, variables: "\x82\x08\x01\x00\x00\x00\x00\x00\x00\x00"}),
}

func TestKinds(t *testing.T) {
	for want, list := range kinds {
		for _, l := range list {
			if got := l.parse(t).Kind; got != want {
				t.Errorf("%q is of kind %d, want %d", l.sql, got, want)
			}
		}
	}
}

func TestNames(t *testing.T) {
	const id = "X'61',X'',1"
	for sql, want := range map[string]Statement{
		"SAVEPOINT `a``b`": {Kind: Savepoint, Name: "a`b"}, "ROLLBACK TO `to`": {Kind: RollbackTo, Name: "to"},
		"SAVEPOINT `あ`": {Kind: Savepoint, Name: "あ"}, "XA START " + id: {Kind: Begin, Name: id},
		"XA COMMIT " + id: {Kind: XACommit, Name: id}, "XA ROLLBACK " + id: {Kind: XARollback, Name: id},
	} {
		if got := (logged{sql: sql, collation: sjis}).parse(t); got.Kind != want.Kind || got.Name != want.Name {
			t.Errorf("%s is of kind %d and named %q", sql, got.Kind, got.Name)
		}
	}
}

func TestBeginAndCommitAllocateNothing(t *testing.T) {
	for _, l := range plain("BEGIN", "COMMIT") {
		body := l.body()
		if count := testing.AllocsPerRun(10, func() { _, _ = Parse(body, mysql, mysql.Version) }); count != 0 {
			t.Errorf("%s allocates %v times", l.sql, count)
		}
	}
}

func TestDamagedEvents(t *testing.T) {
	bodies := [][]byte{logged{variables: "\x0c\x02a\x00b"}.body(), logged{variables: "\x0b\x01a"}.body(), logged{variables: "\x12\x01"}.body()}
	whole := logged{}.body()
	for length := range whole {
		bodies = append(bodies, whole[:length])
	}
	for _, body := range bodies {
		if _, err := Parse(body, mysql, mysql.Version); err == nil {
			t.Errorf("%q was accepted", body)
		}
	}
}

func TestAccessed(t *testing.T) {
	for variables, want := range map[string][]string{"\x0b\x01u\x01h\x0c\x02a\x00bc\x00\x0d123": {"a", "bc"}, "\x0c\xfe": nil, "": nil, "\x63\x0c\x01a\x00": nil} {
		if got, complete := (logged{sql: "DO f()", variables: variables}).parse(t).Accessed(); !slices.Equal(got, want) || complete != (want != nil) {
			t.Errorf("%q gives %q, %t", variables, got, complete)
		}
	}
}

func TestTargets(t *testing.T) {
	// After a plus there may be more.
	for sql, want := range map[string]string{
		"INSERT LOW_PRIORITY IGNORE INTO s.t SELECT * FROM u": "s.t", "REPLACE `t`(a) VALUES (1)": "db.t", "INSERT s.1e1 SET a = 1": "s.1e1",
		"UPDATE IGNORE t AS x USE INDEX (a, b) SET a = (SELECT 1 FROM u), b = 2": "db.t",
		"DELETE QUICK FROM s.t PARTITION (p, q) ORDER BY a, b":                   "s.t",
		"CREATE TABLE IF NOT EXISTS t SELECT * FROM u":                           "db.t", "CREATE TEMPORARY TABLE t SELECT f()": "", "SELECT f()": "", "DO f()": "",
		"UPDATE a, s.b SET x = 1": "+db.a s.b", "UPDATE a JOIN (s.b, c) ON CAST(x AS CHAR CHARACTER SET ascii) JOIN d SET x = 1": "+db.a s.b db.c db.d",
		"UPDATE (a) SET x = 1": "+db.a", "DELETE x.* FROM s.a x WHERE 1": "+s.a", "DELETE FROM x USING s.a x": "+s.a", "DELETE quick FROM quick": "+db.quick",
		"WITH c AS (SELECT 1) UPDATE t SET a = 1": "uncertain", "LOAD DATA INFILE 'x' INTO TABLE t": "uncertain", "INSERT INTO `\xff` SET a = 1": "uncertain",
	} {
		tables, certain := logged{sql: sql}.parse(t).Targets()
		var got []string
		for _, table := range tables {
			got = append(got, table.Schema+"."+table.Name)
		}
		if !certain {
			got = []string{"uncertain"}
		}
		want, more := strings.CutPrefix(want, "+")
		if more {
			got = slices.DeleteFunc(slices.Compact(got), func(name string) bool { return !slices.Contains(strings.Fields(want), name) })
			got = slices.Compact(got)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s writes %q, want %s", sql, got, want)
		}
	}
}

func spell(words iter.Seq[Word]) []string {
	var list []string
	for word := range words {
		if word.Call {
			word.Text += "("
		}
		list = append(list, word.Text)
	}
	return list
}

func TestWords(t *testing.T) {
	l := logged{sql: "SELECT 1e3f (), `a``b`.2c, 1.5g(), 0x1F, 0xG, 'no', \"no\", \xc0\xcc /* no */ /*!50000 yes*/ 2*/*no*/3", collation: euckr}
	if diff := cmp.Diff([]string{"SELECT", "f(", "a`b", "2c", "g(", "0xG", "이", "yes"}, spell(l.parse(t).Words())); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]string{"UPDATE", "t", "SET", "a", "f("}, spell(Words(`UPDATE "t" SET a = f('no', '') -- no`))); diff != "" {
		t.Error(diff)
	}
	// These are as information_schema shows them.
	for _, body := range []string{`'it's', g(), 'it's'`, `'a\', g(), 'b\'`, `'it\'s', g(), 'it\'s'`, `''', g(), '''`, `'a' #', g()`, `"a"b", g(), "a"b"`} {
		if got := spell(Words(body)); !slices.Contains(got, "g(") {
			t.Errorf("%s has only %q", body, got)
		}
	}
}

func TestChanges(t *testing.T) {
	in := func(name string) Name { return Name{"db", name} }
	opaque := Alteration{Opaque: true}
	for l, want := range map[logged][]Change{
		{sql: "ALTER TABLE`s.x`.`t``` FORCE"}:                  {AlterTable{Table: Name{"s.x", "t`"}}},
		{sql: `ALTER TABLE "t\" FORCE`, mode: modeANSIQuotes}:  {AlterTable{Table: in(`t\`)}},
		{sql: "ALTER /* x */ TABLE /*!80000 이체 */ FORCE;"}:     {AlterTable{Table: in("이체")}},
		{sql: "ALTER TABLE `\x83``.t FORCE", collation: sjis}:  {AlterTable{Table: Name{"チ", "t"}}},
		{sql: "TRUNCATE \xff", collation: hp8}:                 {AlterTable{in("\uFFFD"), Alteration{Emptied: true, Truncated: true}}, Garbled{}},
		{sql: "ALTER TABLE a NEW THING (1, 2), RENAME TO s.b"}: {AlterTable{in("a"), opaque}, RenameTable{From: in("a"), To: Name{"s", "b"}}},
		{sql: "ALTER TABLE a ADD b NEWTYPE"}:                   {AlterTable{in("a"), Alteration{Edits: []Edit{{New: "b"}}}}},
		{sql: "ALTER TABLE a ADD b INT NEWTHING"}:              {AlterTable{in("a"), Alteration{Edits: []Edit{{New: "b"}}}}},
		{sql: "ALTER TABLE a ADD b TIMESTAMP"}:                 {AlterTable{in("a"), Alteration{Edits: []Edit{{New: "b"}}}}}, // the event does not say what that means
		{sql: "ALTER TABLE a ADD b NEWTYPE DEFAULT first"}:     {AlterTable{in("a"), Alteration{Edits: []Edit{{New: "b"}}}}},
		{sql: "ALTER TABLE a ADD b NEWTYPE(1, 2) AFTER c"}:     {AlterTable{in("a"), Alteration{Edits: []Edit{{New: "b", After: "c"}}}}},
		{sql: "ALTER TABLE a ADD b NEWTYPE PRIMARY KEY"}:       {AlterTable{in("a"), opaque}},
		{sql: "ALTER TABLE a ADD SYSTEM VERSIONING"}:           {AlterTable{in("a"), opaque}},
		{sql: "ALTER TABLE a DROP SYSTEM VERSIONING"}:          {AlterTable{in("a"), opaque}},
		{sql: "ALTER TABLE a IMPORT TABLESPACE"}:               {AlterTable{in("a"), Alteration{Filled: true}}},
		{sql: "RENAME TABLES a WAIT 1 TO s.b, `to` TO .c"}:     {RenameTable{From: in("a"), To: Name{"s", "b"}}, RenameTable{From: in("to"), To: in("c")}},
		{sql: "DROP TABLE IF EXISTS `a`,`s`.`b` /* x */"}:      {DropTable{in("a")}, DropTable{Name{"s", "b"}}},
		{sql: "DROP /*!40005 TEMPORARY */ TABLE IF EXISTS t"}:  nil,
		{sql: "CREATE TEMPORARY TABLE t (a INT)"}:              nil,
		{sql: "DELETE FROM t"}:                                 nil,
	} {
		if diff := cmp.Diff(want, slices.Collect(l.parse(t).Changes())); diff != "" {
			t.Errorf("%s (-want +got):\n%s", l.sql, diff)
		}
	}
}

func TestSame(t *testing.T) {
	folding := &Server{FoldCase: true}
	if ours := (Name{"s", "t"}); !mysql.Same(ours, ours) || mysql.Same(ours, Name{"s", "T"}) || !folding.Same(ours, Name{"S", "T"}) || folding.Same(ours, Name{"z", "t"}) {
		t.Error("names are not compared as lower_case_table_names says")
	}
}

func FuzzParse(f *testing.F) {
	for _, list := range kinds {
		for _, l := range list {
			f.Add(l.sql, uint64(l.mode), l.collation, l.variables, l.server == mariaDB)
		}
	}
	f.Fuzz(func(t *testing.T, text string, mode uint64, collation byte, variables string, isMariaDB bool) {
		server := map[bool]*Server{false: mysql, true: mariaDB}[isMariaDB]
		for _, body := range [][]byte{[]byte(text), logged{text, server, sqlMode(mode), collation, variables}.body()} {
			if s, err := Parse(body, server, server.Version); err == nil {
				s.Accessed()
				s.Targets()
				_, _ = spell(s.Words()), slices.Collect(s.Changes())
			}
		}
		spell(Words(text))

		read := func(sql string) *Statement { return logged{sql: sql, server: server, mode: sqlMode(mode)}.parse(t) }
		if read("UPDATE "+text).Kind != Write {
			t.Error("an UPDATE is not a write")
		}
		if !strings.Contains(text, " (\n  ") && read("/* DROP TABLE t */ "+text).Kind != read(text).Kind {
			t.Error("a comment changed the kind")
		}
		if name := strings.ToValidUTF8(text, ""); len(name) <= longestName {
			got := slices.Collect(read(fmt.Sprintf("DROP TABLE `%s`.`%[1]s`", strings.ReplaceAll(name, "`", "``"))).Changes())
			if diff := cmp.Diff([]Change{DropTable{Name{name, name}}}, got); diff != "" {
				t.Error(diff)
			}
		}
	})
}
