package catalog

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/cdc/internal/statement"
)

// generator writes DDL, most of which the server accepts.
type generator struct {
	*rand.Rand
	server  *statement.Server
	mode    string          // the session's
	charset string          // the session's
	columns []column.Column // of the table that is altered
	// odd is set on writing something that may make the layout unknown.
	odd bool
	// defaulted is set on giving the table a default collation. A second is odd.
	defaulted bool
}

// pick chooses among options that are separated by bars, and gives "" if the server has none of them.
// An option may start with marks and a colon: ! if it is odd, and then one that [has] knows.
func (g *generator) pick(options string) string {
	list := strings.Split(options, "|")
	for _, i := range g.Perm(len(list)) {
		marks, rest, marked := strings.Cut(list[i], ":")
		if !marked || strings.Trim(marks, "!MY8N") != "" {
			return list[i]
		}
		if has(g.server, strings.Trim(marks, "!")) {
			g.odd = g.odd || marks[0] == '!'
			return rest
		}
	}
	return ""
}

// has reads a mark: M for MariaDB, Y for MySQL, 8 for MySQL 8 and later, N for all but 5.7, and none for all.
func has(server *statement.Server, mark string) bool {
	modern, mariaDB := server.Version >= 80000, server.MariaDB
	return map[string]bool{"": true, "M": mariaDB, "Y": !mariaDB, "8": modern && !mariaDB, "N": modern}[mark]
}

// maybe picks an option one time in n, with a space before it.
func (g *generator) maybe(n int, options string) string {
	if g.IntN(n) > 0 {
		return ""
	}
	return " " + g.pick(options)
}

func (g *generator) several(most int, one func() string) string {
	list := make([]string, 1+g.IntN(most))
	for i := range list {
		list[i] = one()
	}
	return strings.Join(list, g.pick(", |,|,\n| /* , */ , |, -- ,\n"))
}

// foreign returns text that the session's character set holds. In most, a second byte is a backslash or a backquote.
func (g *generator) foreign() string {
	return map[string]string{"latin1": "é", "euckr": "이체", "sjis": "表チ", "gbk": "乗乣", "gb18030": "乗乣", "big5": "功亡", "utf8mb4": "é이", "utf8": "é이"}[g.charset]
}

func (g *generator) newName() string {
	if g.IntN(12) == 0 {
		name := g.pick("`select`|`a b`|`x``y`|`primary`|1st|status|comment|after|`first`|date|$x|`,`|~|`~`")
		return strings.ReplaceAll(name, "~", g.foreign())
	}
	return fmt.Sprintf(g.pick("c%d|`c%d`|C%d"), g.IntN(150))
}

func (g *generator) oldName() string {
	if len(g.columns) == 0 || g.IntN(30) == 0 {
		g.odd = true // it may be a column that the same statement adds
		return g.newName()
	}
	name := g.columns[g.IntN(len(g.columns))].Name
	if g.IntN(8) == 0 {
		name = strings.ToUpper(name)
	}
	return column.QuoteName(name)
}

const (
	charsets   = "utf8mb4|utf8|utf8mb3|latin1|'latin1'|`euckr`|ASCII|sjis|utf8mb4|!:ucs2|!:utf32|!:binary"
	collations = "utf8mb4_bin|utf8mb4_general_ci|'utf8mb4_unicode_ci'|utf8_bin|UTF8_unicode_ci|latin1_general_cs|euckr_bin|" +
		"8:utf8mb4_0900_ai_ci|8:utf8mb4_0900_bin|M:utf8mb4_uca1400_ai_ci|M:utf8mb4_nopad_bin|!M:uca1400_as_cs|!:`binary`"
	paired = "utf8mb4 COLLATE utf8mb4_unicode_520_ci|utf8 COLLATE utf8_general_ci|latin1 COLLATE latin1_bin|" +
		"utf8mb4 COLLATE utf8mb4_general_ci|8:utf8mb4 COLLATE utf8mb4_0900_ai_ci|M:utf8 COLLATE uca1400_ai_ci|!:latin1 COLLATE DEFAULT"
)

func (g *generator) encoding() string {
	switch g.IntN(9) {
	case 0:
		return g.maybe(1, "CHARACTER SET |CHARSET |CHAR SET ") + g.pick(charsets) + g.maybe(4, "BINARY")
	case 1:
		return " COLLATE " + g.pick(collations)
	case 2:
		return " CHARACTER SET " + g.pick(paired)
	case 3:
		return g.maybe(1, "BINARY|ASCII|UNICODE|BYTE|BINARY ASCII|ASCII BINARY|BINARY CHARSET latin1|!:BINARY COLLATE utf8mb4_general_ci")
	}
	return ""
}

func (g *generator) label() string {
	label := g.pick(`'#'|'#'|'#'|'#'|'#  '|' #'|'it''s#'|!:'a\\b#'|!:'#\n\t\Z\r\b'|!:'#\0'|!:'\%\_\q#'|!:"q""#"|'/*#*/'|'(#)'|'-- #'|!:'#~'|!:'#?'|!:'#😀'|!:'~\\#'|` +
		`!:0x41#|!:X'42#20'|!:b'01000011'|!:0b1000100|!:x'c3a9#'|''`)
	return strings.NewReplacer("#", fmt.Sprint(10+g.IntN(90)), "~", g.foreign()).Replace(label)
}

// dataType returns a type, and attributes that suit it.
func (g *generator) dataType() (string, string) {
	sign := func() string { return g.maybe(3, "UNSIGNED|SIGNED|ZEROFILL|UNSIGNED ZEROFILL") }
	switch g.IntN(12) {
	case 0, 1:
		return g.pick("INT|int|INTEGER|TINYINT|SMALLINT|MEDIUMINT|BIGINT|INT1|INT2|INT3|INT4|INT8|MIDDLEINT") + g.maybe(3, "(1)|(11)") + sign(),
			"DEFAULT 0|DEFAULT '1'|DEFAULT +1|DEFAULT TRUE|DEFAULT 0x01|DEFAULT b'1'|N:DEFAULT (1 + 2)|UNIQUE|UNIQUE KEY|" +
				"AUTO_INCREMENT UNIQUE|SERIAL DEFAULT VALUE|!M:DEFAULT 1 + 2|M:DEFAULT abs(-1)"
	case 2:
		return g.pick("DECIMAL|DEC(5)|NUMERIC(12,2)|FIXED(65, 30)|DECIMAL(0)|DECIMAL(0,0)|FLOAT|FLOAT(24)|FLOAT(25)|FLOAT(30,2)|FLOAT4|FLOAT4(53)|"+
			"FLOAT8|DOUBLE|DOUBLE PRECISION|DOUBLE(10,2)|REAL|REAL(30,2)") + sign(), "DEFAULT 1.5|DEFAULT .5|DEFAULT 1e-2|DEFAULT -0.0|DEFAULT 1."
	case 3:
		return g.pick("BOOL|BOOLEAN|BIT|BIT(9)|BIT(64)|!:BIT(0)|YEAR|YEAR(4)|YEAR UNSIGNED|SERIAL|JSON|JSON|GEOMETRY|POINT|LINESTRING|POLYGON|MULTIPOINT|" +
			"MULTILINESTRING|MULTIPOLYGON|GEOMETRYCOLLECTION|8:GEOMCOLLECTION|8:POINT SRID 4326|M:POINT REF_SYSTEM_ID=4|8:VECTOR|8:VECTOR(3)|M:UUID|M:INET4|M:INET6"), "COMMENT ''"
	case 4:
		return g.pick("DATE|TIME|TIME(3)|DATETIME|DATETIME(6)|DATETIME(0)"), "DEFAULT '2020-01-01'|DEFAULT DATE '2020-01-01'"
	case 5:
		return g.pick("TIMESTAMP|timestamp|TIMESTAMP(0)|TIMESTAMP(3)"),
			"DEFAULT CURRENT_TIMESTAMP|DEFAULT NOW() ON UPDATE NOW()|DEFAULT '2020-01-01' ON UPDATE CURRENT_TIMESTAMP|DEFAULT NOW(3)"
	case 6:
		return g.pick("BINARY|BINARY(16)|BINARY(0)|VARBINARY(300)|TINYBLOB|BLOB|!:BLOB(0)|BLOB(255)|BLOB(256)|BLOB(65536)|BLOB(16777216)|MEDIUMBLOB|LONGBLOB|" +
			"LONG VARBINARY|NCHAR|NCHAR(3) BINARY|NATIONAL CHAR(4)|NVARCHAR(5)|NATIONAL VARCHAR(6)|NCHAR VARCHAR(7)|NATIONAL CHARACTER VARYING(8)|NCHAR VARYING(9)|" +
			"NCHAR(2) COLLATE utf8_bin|!:VARBINARY(70000)|M:BLOB COMPRESSED|M:VARBINARY(255) COMPRESSED"), "DEFAULT x''|DEFAULT _binary ''|DEFAULT N''"
	case 7:
		return g.pick("TINYTEXT|TEXT|TEXT|!:TEXT(0)|TEXT(63)|TEXT(64)|TEXT(86)|TEXT(255)|TEXT(20000)|TEXT(65535)|TEXT(6000000)|MEDIUMTEXT|LONGTEXT|LONG|"+
			"LONG VARCHAR|LONG CHAR VARYING|M:TEXT COMPRESSED|M:TEXT(255) COMPRESSED=zlib") + g.encoding(), "N:DEFAULT ('a,b')"
	case 8, 9:
		return g.pick("ENUM(|enum (|SET(") + g.several(3, g.label) + ")" + g.encoding(), "COMMENT 'NOT NULL'"
	}
	return g.pick("CHAR|CHAR(0)|CHAR(10)|CHARACTER(255)|VARCHAR(20)|varchar(255)|VARCHAR(0)|CHAR VARYING(30)|CHARACTER VARYING(40)|VARCHARACTER(5)|"+
			"!:VARCHAR(20000)|M:VARCHAR(100) COMPRESSED") + g.encoding(),
		"DEFAULT ''|DEFAULT 'a' 'b'|DEFAULT _latin1'a'|DEFAULT _latin1 0x61|DEFAULT _utf8 X'61'|DEFAULT ','|DEFAULT '' COLLATE utf8mb4_bin"
}

func (g *generator) definition() string {
	dataType, suitable := g.dataType()
	if g.IntN(15) == 0 {
		g.odd = g.odd || strings.HasPrefix(strings.ToUpper(dataType), "TIMESTAMP")
		return dataType + g.maybe(2, "GENERATED ALWAYS") + " AS (NULL)" + g.maybe(2, "VIRTUAL|STORED|M:PERSISTENT") + g.maybe(3, "Y:NOT NULL|Y:NULL|COMMENT 'x'")
	}
	attributes := []string{
		g.maybe(2, "NOT NULL|NOT NULL|not null|NULL|DEFAULT NULL|NULL NOT NULL|NOT NULL NULL|/*!50100 NOT NULL */|/*!99999 NOT NULL */|"+
			"/*!80000 NOT NULL*/|/*M!100100 NOT NULL */|/*M!999999 NOT NULL */|/*! NOT*/ NULL|/* NOT NULL */|# NOT NULL\n"),
		g.maybe(3, suitable),
		g.maybe(5, "COMMENT 'a, (b'|COMMENT '"+g.foreign()+"'|N:INVISIBLE|8:VISIBLE|8:/*!80023 INVISIBLE */|Y:COLUMN_FORMAT FIXED|Y:STORAGE DISK|8:ENGINE_ATTRIBUTE ''"),
		g.maybe(30, "PRIMARY KEY|KEY"),
	}
	g.Shuffle(len(attributes), func(i, j int) { attributes[i], attributes[j] = attributes[j], attributes[i] })
	text := dataType + strings.Join(attributes, "")
	g.odd = g.odd || strings.Contains(text, "SERIAL") || strings.Contains(text, "AUTO_INCREMENT") || strings.Count(text, "COLLATE") > 1
	return text + g.maybe(15, "CHECK (1 IS NOT NULL)|8:CONSTRAINT CHECK (1 > 0) NOT ENFORCED|REFERENCES parent (id) ON DELETE SET NULL ON UPDATE NO ACTION")
}

func (g *generator) key(name func() string) string {
	return g.maybe(3, "CONSTRAINT|CONSTRAINT pk") + " PRIMARY KEY" + g.maybe(6, "USING BTREE|named") +
		" (" + g.several(2, func() string { return name() + g.maybe(8, "(1)|DESC|ASC") }) + ")" + g.maybe(6, "USING BTREE|COMMENT 'x'")
}

func (g *generator) option() string {
	n := g.IntN(6)
	if n < 3 {
		g.odd, g.defaulted = g.odd || g.defaulted, true
	}
	switch n {
	case 0:
		return g.pick("DEFAULT CHARSET=|CHARACTER SET |DEFAULT CHARACTER SET = ") + g.pick(charsets+"|!:DEFAULT")
	case 1:
		return g.pick("COLLATE=|DEFAULT COLLATE ") + g.pick(collations)
	case 2:
		return "CHARSET " + g.pick(paired)
	}
	return g.pick("ENGINE=InnoDB|ENGINE 'InnoDB'|ENGINE=MyISAM|COMMENT 'DROP c1'|COMMENT='x' ROW_FORMAT=DYNAMIC|AUTO_INCREMENT=5|STATS_PERSISTENT=DEFAULT|M:`PAGE_COMPRESSED`='OFF'")
}

// body is what follows the name in a CREATE TABLE.
func (g *generator) body() string {
	var names []string
	text := "(" + g.several(4, func() string {
		names = append(names, g.newName())
		return names[len(names)-1] + " " + g.definition()
	})
	name := func() string { return names[g.IntN(len(names))] }
	switch g.IntN(4) {
	case 0:
		text += "," + g.key(name)
	case 1:
		text += ", id INT, KEY (id), CONSTRAINT FOREIGN KEY (id) REFERENCES parent (id), CHECK (1 > 0)"
	case 2:
		text += ", id INT, id2 BIGINT, PRIMARY KEY (id2, id)"
	}
	text += ")"
	for range g.IntN(3) {
		text += " " + g.option()
	}
	if strings.Contains(text, "id2") {
		text += g.maybe(4, "PARTITION BY HASH (id) PARTITIONS 2|/*!50100 PARTITION BY LIST (id) (PARTITION p VALUES IN (1), PARTITION q VALUES IN (2)) */")
	}
	return text
}

func (g *generator) place() string {
	if g.IntN(4) == 0 {
		return " AFTER " + g.oldName()
	}
	return g.maybe(5, "FIRST")
}

func (g *generator) anyName() string {
	if g.IntN(5) == 0 {
		return g.oldName()
	}
	return g.newName()
}

func (g *generator) clause() string {
	word := func() string { return g.maybe(2, "COLUMN") }
	ifExists := func() string { return g.maybe(3, "M:IF EXISTS|") + " " }
	switch n := g.IntN(24); {
	case n < 4:
		return "ADD" + word() + g.maybe(3, "M:IF NOT EXISTS|") + " " + g.anyName() + " " + g.definition() + g.place()
	case n < 5:
		return "ADD" + word() + " (" + g.several(2, func() string { return g.newName() + " " + g.definition() }) + ")"
	case n < 8:
		return "DROP" + word() + ifExists() + g.oldName() + g.maybe(9, "RESTRICT|CASCADE")
	case n < 11:
		return "MODIFY" + word() + ifExists() + g.oldName() + " " + g.definition() + g.place()
	case n < 13:
		return "CHANGE" + word() + ifExists() + g.oldName() + " " + g.anyName() + " " + g.definition() + g.place()
	case n < 14 && g.server.Version >= 80000:
		return "RENAME COLUMN" + ifExists() + g.oldName() + " TO " + g.anyName()
	case n < 16:
		a, b := g.oldName(), g.oldName()
		return strings.NewReplacer("<a>", a, "<b>", b).Replace(g.pick("CHANGE <a> <b> INT, CHANGE <b> <a> DATE|N:RENAME COLUMN <a> TO <b>, RENAME COLUMN <b> TO <a>|" +
			"DROP <a>, ADD <a> INT|ADD <a> INT FIRST, DROP <a>|DROP <a>, CHANGE <b> <a> INT|ADD <a> INT FIRST, CHANGE <a> moved INT|" +
			"ADD later INT, MODIFY <a> INT AFTER later|MODIFY <a> INT AFTER <b>, MODIFY <b> INT FIRST|DROP PRIMARY KEY, MODIFY <a> INT"))
	case n < 18:
		return g.pick("ADD|DROP PRIMARY KEY, ADD") + g.key(g.oldName)
	case n < 19:
		return g.pick("DROP PRIMARY KEY|DROP INDEX `PRIMARY`|DROP KEY `primary`|N:DROP CONSTRAINT `PRIMARY`|M:DROP INDEX IF EXISTS `PRIMARY`|M:DROP CONSTRAINT IF EXISTS `PRIMARY`")
	case n < 20:
		return "CONVERT TO CHARACTER SET " + g.pick(charsets+"|"+paired)
	case n < 22:
		return g.option()
	}
	return strings.ReplaceAll(g.pick("ADD INDEX (<a>)|ADD UNIQUE KEY (<a>)|ADD CONSTRAINT UNIQUE (<a>)|8:ADD INDEX ((<a> IS NULL))|ADD CHECK (1 IN (1, 2))|FORCE|"+
		"ALGORITHM=COPY|LOCK=SHARED|ALTER <a> DROP DEFAULT|ALTER COLUMN <a> SET DEFAULT 1|8:ALTER <a> SET INVISIBLE|DISABLE KEYS|ORDER BY <a>|RENAME TO t"), "<a>", g.oldName())
}

func (g *generator) clauses() string {
	text := g.several(1+g.IntN(3), g.clause)
	// Servers differ on how CONVERT TO goes together with other clauses, and on two clauses about one column.
	tangled := strings.Contains(text, "CONVERT") && (strings.Contains(text, ",") || slices.ContainsFunc(g.columns, func(c column.Column) bool { return c.Labels != nil || c.Length > 10000 }))
	tangled = tangled || g.server.MariaDB && slices.ContainsFunc(g.columns, func(c column.Column) bool {
		return strings.Count(strings.ToUpper(text), strings.ToUpper(column.QuoteName(c.Name))) > 2
	})
	g.odd = g.odd || tangled || g.columns[0].Name == "my_row_id" // which the server may keep first
	return text + g.maybe(30, "PARTITION BY KEY () PARTITIONS 2|REMOVE PARTITIONING")
}

// script returns statements that change t, or that are about something else.
func (g *generator) script() []string {
	g.defaulted = false
	g.odd = g.mode == "ANSI" // in which the server leaves options out of what it writes
	table := g.pick("t|`t`|$s.t|`$s` . `t`")
	switch n := g.IntN(30); {
	case g.columns == nil:
		return []string{"CREATE TABLE" + g.maybe(3, "IF NOT EXISTS") + " " + table + " " + g.body()}
	case n < 2 || len(g.columns) > 12:
		return []string{g.pick("DROP TABLE t|DROP TABLE IF EXISTS other, t")}
	case n < 3:
		return []string{g.pick("M:CREATE OR REPLACE TABLE|CREATE TABLE IF NOT EXISTS") + " t " + g.body()}
	case n < 4:
		// What the server writes for a SELECT may be in either character set, and has its labels escaped in any mode.
		g.odd = g.odd || !strings.HasPrefix(g.charset, "utf8") || strings.Contains(g.mode, "BACKSLASH")
		return []string{"CREATE TABLE t_next " + g.pick("LIKE t|(LIKE t)|SELECT * FROM t|(extra INT) AS SELECT *, 'a' b FROM t"), "RENAME TABLE t TO gone, t_next TO t", "DROP TABLE gone"}
	case n < 6:
		return []string{"CREATE TABLE _t_gho LIKE t", "ALTER TABLE _t_gho " + g.clauses(), "RENAME TABLE t TO _t_del, _t_gho TO t", "DROP TABLE _t_del"}
	case n < 7:
		return []string{"ALTER TABLE t RENAME away", "ALTER TABLE away " + g.clauses(), "ALTER TABLE away ADD back" + fmt.Sprint(g.Uint32()) + " INT, RENAME AS t"}
	case n < 8:
		return []string{g.pick("TRUNCATE t|DROP INDEX `PRIMARY` ON t|CREATE INDEX i ON t (" + g.oldName() + ")|DROP INDEX i ON t|OPTIMIZE TABLE t|" +
			"ALTER SCHEMA $s CHARSET latin1|ALTER DATABASE COLLATE utf8mb4_bin|ALTER SCHEMA $s DEFAULT CHARACTER SET = utf8mb4")}
	}
	return []string{g.pick("ALTER|alter|ALTER /* x */|M:SET STATEMENT lock_wait_timeout=9 FOR ALTER") + " TABLE " + table + " " + g.clauses()}
}

// settings returns a SET of what bears on the meaning of DDL.
func (g *generator) settings() string {
	g.mode = g.pick("|STRICT_ALL_TABLES|ANSI|ANSI_QUOTES|REAL_AS_FLOAT|NO_BACKSLASH_ESCAPES")
	return "SET sql_mode = '" + g.mode + "', explicit_defaults_for_timestamp = " + g.pick("ON|OFF") +
		g.maybe(1, "|8:, default_collation_for_utf8mb4 = utf8mb4_general_ci|8:, default_collation_for_utf8mb4 = utf8mb4_0900_ai_ci|"+
			"8:, sql_generate_invisible_primary_key = ON|8:, sql_generate_invisible_primary_key = OFF|M:, binlog_alter_two_phase = ON|M:, binlog_alter_two_phase = OFF")
}
