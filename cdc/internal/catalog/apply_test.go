package catalog

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

const (
	simple      = "CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT); "
	partitioned = "CREATE TABLE t (id INT PRIMARY KEY) PARTITION BY LIST (id) (PARTITION p VALUES IN (1), PARTITION q VALUES IN (2), PARTITION r VALUES IN (3)); "
	longName    = "t123456789_123456789_123456789_123456789_123456789_123456789_12"
)

// A story is steps on lines of their own. Each is SQL, and then perhaps an arrow and the last effect
// that it must have. The bench compares every known layout with the server's.
var stories = []struct{ name, only, table, steps string }{
	{name: "neutral", steps: simple + `
		ALTER TABLE t ADD INDEX i (a), COMMENT 'DROP a', ENGINE=InnoDB, ALTER b SET DEFAULT 1, DEFAULT CHARSET latin1 => known
		DROP INDEX i ON t => known
		CREATE UNIQUE INDEX i USING BTREE ON t (a) => known
		TRUNCATE TABLE t => known emptied
		DROP INDEX ` + "`PRIMARY`" + ` ON t => known reshapes
		CREATE TABLE other LIKE t; ALTER TABLE other ADD t INT; DROP TABLE other; CREATE VIEW v AS SELECT * FROM t => none
		DROP SCHEMA $s => unknown reshapes emptied
		CREATE SCHEMA IF NOT EXISTS $s; USE $s; CREATE TABLE IF NOT EXISTS t (a TEXT) => known reshapes`},
	{name: "names", steps: simple + `
		ALTER TABLE t CHANGE a b INT, CHANGE b a INT => known reshapes fresh=b,a a<b b<a
		ALTER TABLE t DROP a, ADD a INT => known reshapes fresh=a b<a
		ALTER TABLE t CHANGE b c INT => known reshapes c<a,b
		ALTER TABLE t CHANGE c A2 INT, CHANGE a A INT => known reshapes A2<a,b,c
		ALTER TABLE t DROP a2 => known reshapes fresh=a2,b,c`},
	{name: "partitions", steps: partitioned + `CREATE TABLE x (id INT PRIMARY KEY)
		ALTER TABLE t TRUNCATE PARTITION p, q => known emptied
		ALTER TABLE t EXCHANGE PARTITION p WITH TABLE x => known emptied filled
		ALTER TABLE t DROP PARTITION p, q => known emptied
		ALTER TABLE t ADD PARTITION (PARTITION p VALUES IN (1), PARTITION q VALUES IN (2)) => known
		ALTER TABLE t REORGANIZE PARTITION p, q INTO (PARTITION s VALUES IN (1, 2)) => known emptied
		CREATE TABLE y LIKE t; ALTER TABLE t REMOVE PARTITIONING => known
		ALTER TABLE y EXCHANGE PARTITION r WITH TABLE t => known emptied filled
		ALTER TABLE t ADD a INT NOT NULL PARTITION BY HASH (id) => known reshapes`},
	{name: "conversions", only: "M", steps: partitioned + `
		ALTER TABLE t CONVERT PARTITION p TO TABLE x => known emptied
		ALTER TABLE t CONVERT TABLE x TO PARTITION p VALUES IN (1) => known filled
		ALTER IGNORE TABLE t ADD UNIQUE (id) => known emptied
		CREATE OR REPLACE TABLE t (a INT) => known reshapes emptied
		RENAME TABLE IF EXISTS nothing TO t => known
		CREATE OR REPLACE SCHEMA $s => unknown reshapes emptied`},
	{name: "gh-ost", steps: simple + `ALTER TABLE t CHANGE a payer INT
		create /* gh-ost */ table _t_ghc (id INT); create /* gh-ost */ table $s._t_gho like $s.t => none
		alter /* gh-ost */ table _t_gho CHANGE payer sender BIGINT AFTER b; alter table _t_gho DROP b; alter table _t_gho ADD b INT => none
		create table _t_del (id int auto_increment primary key) comment='ghost-cut-over-sentry'; drop table if exists _t_del => none
		rename table t to _t_del, _t_gho to t => known reshapes fresh=b sender<a,payer
		drop table if exists _t_ghc; drop table if exists _t_del => none
		CREATE TABLE _t_gho LIKE t; ALTER TABLE _t_gho DROP b, ADD b DATE; ALTER TABLE t RENAME _t_20260101120000_del => unknown reshapes
		ALTER TABLE _t_gho RENAME t => known reshapes fresh=b sender<a,payer`},
	{name: "pt-online-schema-change", steps: simple + `ALTER TABLE t CHANGE a payer INT
		CREATE TABLE __t_new (id int(11) NOT NULL, payer int(11) DEFAULT NULL, b int, PRIMARY KEY (id)) ENGINE=InnoDB DEFAULT CHARSET=latin1 => none
		ALTER TABLE __t_new CHANGE b payee INT, ADD note TEXT => none
		CREATE TRIGGER pt_osc_del AFTER DELETE ON t FOR EACH ROW DELETE IGNORE FROM __t_new WHERE id <=> OLD.id => none
		RENAME TABLE t TO _t_old, __t_new TO t => known reshapes payee<b payer<a
		DROP TABLE IF EXISTS _t_old => none
		CREATE TABLE _t_new LIKE t; DROP TABLE t => unknown reshapes emptied
		RENAME TABLE _t_new TO t => known reshapes payee<b payer<a`},
	{name: "shadows from before the catalog", table: longName, steps: `CREATE TABLE ` + longName + ` (a INT)
		SET sql_log_bin = 0; CREATE TABLE _` + longName[:59] + `_gho (b INT); CREATE TABLE __` + longName[:62] + ` (c INT); SET sql_log_bin = 1
		RENAME TABLE ` + longName + ` TO x, _` + longName[:59] + `_gho TO ` + longName + ` => unknown reshapes
		RENAME TABLE ` + longName + ` TO y, __` + longName[:62] + ` TO ` + longName + ` => unknown reshapes`},
	{name: "strangers", table: "transfers", steps: `CREATE TABLE transfers (a INT); CREATE TABLE x (b INT)
		RENAME TABLE transfers TO away => unknown reshapes
		RENAME TABLE away TO further; ALTER TABLE further CHANGE a c INT => none
		RENAME TABLE further TO transfers => known reshapes fresh=c c<a
		RENAME TABLE x TO transfers_x => none
		RENAME TABLE transfers TO y, transfers_x TO transfers => unknown reshapes filled
		CREATE TABLE new_transfers (d INT); RENAME TABLE transfers TO z, new_transfers TO transfers => known reshapes`},
	{name: "many namesakes", steps: simple + `CREATE TABLE _t_gho LIKE t
		CREATE TABLE t1 (a INT); CREATE TABLE t2 (a INT); CREATE TABLE t3 (a INT); CREATE TABLE t4 (a INT); CREATE TABLE t5 (a INT) => none
		RENAME TABLE t TO _t_del, _t_gho TO t => known reshapes
		RENAME TABLE t TO x, t1 TO t => unknown reshapes filled`},
	{name: "statement format", steps: simple + `SET binlog_format = STATEMENT
		CREATE TEMPORARY TABLE t (z INT); DROP TABLE t => none
		CREATE TEMPORARY TABLE t (z INT); ALTER TABLE t ADD y INT => unknown reshapes
		DROP TEMPORARY TABLE t; DROP TABLE t; CREATE TABLE t SELECT 1 AS a => unknown reshapes filled`},
	{name: "temporary tables in row format", steps: simple + `
		CREATE TEMPORARY TABLE t (z INT); ALTER TABLE t ADD y INT; TRUNCATE t; DROP TABLE t => none
		CREATE TEMPORARY TABLE x (z CHAR) CHARSET latin1; ALTER TABLE t ADD c INT => known reshapes
		DROP TABLE t; CREATE TABLE t LIKE x; DROP TEMPORARY TABLE x => unknown reshapes`},
	{name: "what the server writes", steps: `CREATE TABLE t (a CHAR) CHARSET latin1 SELECT 1 AS b => known reshapes
		SET sql_mode = ANSI; DROP TABLE t; CREATE TABLE t (a CHAR) CHARSET latin1 SELECT 1 AS b => unknown reshapes
		SET sql_mode = NO_BACKSLASH_ESCAPES; DROP TABLE t; CREATE TABLE t (a ENUM('\')) SELECT 1 AS b => unknown reshapes`},
	{name: "two phases", only: "M", steps: simple + `INSERT INTO t VALUES (1, 1, 1), (2, 1, 1); SET binlog_alter_two_phase = ON
		ALTER TABLE t ADD c INT, ADD UNIQUE (a) => fails none
		ALTER TABLE t CHANGE a b INT, CHANGE b a INT => known reshapes fresh=b,a a<b b<a
		SET binlog_alter_two_phase = OFF`},
	{name: "periods", only: "M", steps: `CREATE TABLE t (a DATE NOT NULL, b DATE NOT NULL)
		ALTER TABLE t MODIFY a DATE => known reshapes
		ALTER TABLE t ADD PERIOD FOR p (a, b) => known reshapes
		load
		ALTER TABLE t MODIFY a DATE => unknown reshapes`},
	{name: "generated key", only: "8", steps: `SET sql_generate_invisible_primary_key = ON, show_gipk_in_create_table_and_information_schema = OFF
		CREATE TABLE t (a INT) => known reshapes
		ALTER TABLE t DROP PRIMARY KEY, DROP my_row_id, ADD PRIMARY KEY (a) => known reshapes fresh=my_row_id
		DROP TABLE t; CREATE TABLE t SELECT 1 AS a => known reshapes
		ALTER TABLE t ADD b INT FIRST => unknown reshapes
		SET sql_generate_invisible_primary_key = OFF; DROP TABLE t; CREATE TABLE t_plain (a CHAR) CHARSET latin1; SET sql_generate_invisible_primary_key = ON
		CREATE TABLE t LIKE t_plain => known reshapes
		ALTER TABLE t ADD b INT, FORCE => known reshapes
		SET sql_generate_invisible_primary_key = OFF`},
	{name: "modes that rename types", only: "M", steps: simple + `SET sql_mode = MSSQL
		ALTER TABLE [t] ADD [c d] INT => known reshapes
		SET sql_mode = ORACLE
		ALTER TABLE t ADD e DATE => known reshapes`},
	{name: "labels", steps: `CREATE TABLE t (a ENUM('a\\b\n\t\Z\%', 'it''s', "\"", 0x41, b'1000010')) => known reshapes
		DROP TABLE t; CREATE TABLE t (a ENUM('대기 ', '완료') CHARSET euckr, b SET(X'E9', 'x') CHARSET latin1, c ENUM('é')) => known reshapes
		ALTER TABLE t ADD d ENUM('대기') CHARSET latin1 => unknown reshapes
		DROP TABLE t; CREATE TABLE x (a ENUM('😀', 'b')); CREATE TABLE t SELECT * FROM x => unknown reshapes`},
	{name: "a name in euckr", table: "이체", steps: `names euckr
		CREATE TABLE 이체 (금액 INT) => known reshapes
		ALTER TABLE 이체 ADD 상태 ENUM('대기') => known reshapes
		DROP TABLE 이체
		CREATE TABLE 이체 SELECT 1 AS 금액`},
	{name: "a name that the server may have written in UTF-8", table: "é", steps: `CREATE TABLE é (a INT)
		names latin1
		DROP TABLE é
		CREATE TABLE é SELECT 1 AS é
		names utf8mb4
		DROP TABLE é; CREATE TABLE é (a INT)
		names latin1
		ALTER` + "\u00a0" + `TABLE` + "\u00a0" + `é ADD b INT => known reshapes`},
}

func TestStories(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		b := newBench(t, server)
		for _, story := range stories {
			if !has(b.server, story.only) {
				continue
			}
			if story.table == "" {
				story.table = "t"
			}
			b.reset(story.table)
			for step := range strings.Lines(story.steps) {
				b.tell(story.name, strings.TrimSpace(step))
			}
		}
	})
}

func (b *bench) tell(story, step string) {
	b.t.Helper()
	if charset, ok := strings.CutPrefix(step, "names "); ok {
		b.names(charset)
		return
	}
	if step == "load" {
		b.catalog.Set(b.name, b.truth)
		return
	}
	text, want, _ := strings.Cut(step, " => ")
	want, fails := strings.CutPrefix(want, "fails ")
	if err := b.send(text); (err != nil) != fails {
		b.fail("%s: the error is %v", story, err)
	}
	if got := describe(b.follow()); want != "" && got != want {
		b.fail("%s: the effect is %q, want %q", story, got, want)
	}
}

// describe puts the last effect into words.
func describe(effects []Effect) string {
	if len(effects) == 0 {
		return "none"
	}
	e := effects[len(effects)-1]
	var words []string
	say := func(condition bool, word string) {
		if condition {
			words = append(words, word)
		}
	}
	say(e.After != nil, "known")
	say(e.After == nil, "unknown")
	say(e.Reshapes, "reshapes")
	say(e.Emptied, "emptied")
	say(e.Filled, "filled")
	say(e.Fresh != nil, "fresh="+strings.Join(e.Fresh, ","))
	if e.After != nil {
		for _, name := range slices.Sorted(maps.Keys(e.After.Former)) {
			say(true, fmt.Sprintf("%s<%s", name, strings.Join(e.After.Former[name], ",")))
		}
	}
	return strings.Join(words, " ")
}
