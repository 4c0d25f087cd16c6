package target

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

// sample is a column's type with three distinct values, as SQL.
type sample struct {
	kind   string
	values [3]string
}

// samplesOf returns the types that a primary key may have, and the others.
func samplesOf(server *stack.MySQL) (keys, others []sample) {
	keys = []sample{
		{"TINYINT", [3]string{"-128", "0", "127"}},
		{"MEDIUMINT(8) ZEROFILL", [3]string{"0", "7", "16777215"}},
		{"BIGINT UNSIGNED", [3]string{"0", "18446744073709551614", "18446744073709551615"}},
		{"DECIMAL(65,30)", [3]string{"-0.000000000000000000000000000001", "0", "99999999999999999999999999999999999.999999999999999999999999999999"}},
		{"FLOAT", [3]string{"0.1", "-3.402823466e38", "1.17549435e-38"}},
		{"DOUBLE", [3]string{"0.1", "1.7976931348623157e308", "1e21"}},
		{"BIT(1)", [3]string{"0", "1", "0"}},
		{"BIT(64)", [3]string{"0", "49", "18446744073709551615"}},
		{"YEAR", [3]string{"0", "1901", "2155"}},
		{"CHAR(4) CHARSET latin1", [3]string{"''", "'é€'", "' a'"}},
		{"VARCHAR(4) CHARSET euckr", [3]string{"'한글'", "'a '", "''"}},
		{"VARCHAR(4) CHARSET utf16", [3]string{"'😀'", "'a'", "''"}},
		{"ENUM('2','1','é')", [3]string{"'1'", "'2'", "'é'"}},
		{"BINARY(3)", [3]string{"X'00'", "X'ff00'", "X'272020'"}},
		{"VARBINARY(3)", [3]string{"''", "X'00'", "X'ff20'"}},
		{"TIMESTAMP(3) DEFAULT CURRENT_TIMESTAMP(3) ON UPDATE CURRENT_TIMESTAMP(3)", [3]string{"0", "'2026-03-01 09:00:00'", "'2038-01-19 03:14:07.120'"}},
		{"DATETIME(6)", [3]string{"0", "'2026-02-30 00:00:00'", "'9999-12-31 23:59:59.999999'"}},
		{"DATE", [3]string{"0", "'2026-00-00'", "'1000-01-01'"}},
		{"TIME(2)", [3]string{"'-838:59:59'", "'-00:00:00.10'", "'00:00:00'"}},
	}
	others = []sample{
		{"FLOAT(7,2)", [3]string{"0.1", "99999.99", "-1"}},
		{"SET('2','b','é')", [3]string{"''", "'2'", "'2,b,é'"}},
		{"TEXT", [3]string{`'''); DELETE FROM copy; -- \\'`, `'\0\n\Z"?%s\\u0041😀 '`, "'null'"}},
		{"BLOB", [3]string{"''", "X'00ff275c'", "REPEAT('x', 60000)"}},
		{"JSON", [3]string{`'{"a": [1.5, null, 18446744073709551615], "''": "\\\\😀"}'`, `'"text"'`, "'false'"}},
		{"JSON NOT NULL", [3]string{"'null'", "'[]'", "'-7'"}},
		{"GEOMETRY", [3]string{"POINT(1, 2)", "ST_GeomFromText('POINT(3 4)', 4326)", "ST_GeomFromText('LINESTRING(0 0,1 1)')"}},
	}
	switch server.Version() {
	case stack.MariaDB, stack.MariaDB11:
		keys = append(keys, sample{"INET4", [3]string{"'0.0.0.0'", "'192.0.2.1'", "'192.0.2.0'"}}, sample{"INET6", [3]string{"'::'", "'2001:db8::1'", "'::ffff:192.0.2.1'"}},
			sample{"UUID", [3]string{"'123e4567-e89b-12d3-a456-426614174000'", "'00000000-0000-0000-0000-000000000000'", "'f23e4567-e89b-42d3-a456-426614174000'"}})
	case "9":
		others = append(others, sample{"VECTOR(2)", [3]string{"TO_VECTOR('[1,2]')", "TO_VECTOR('[0.1]')", "TO_VECTOR('[-1,0]')"}})
	}
	return keys, others
}

// spread returns the samples as columns, and each row's values with a leading comma.
func spread(samples []sample) (columns, names string, rows [3]string) {
	for i, s := range samples {
		columns, names = columns+fmt.Sprintf(", c%d %s", i, s.kind), names+fmt.Sprintf(", c%d", i)
		for n, value := range s.values {
			rows[n] += ", " + value
		}
	}
	return columns, names, rows
}

func TestEveryTypeIsCopiedAsItIs(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		keys, others := samplesOf(server)
		columns, _, rows := spread(append(keys, others...))
		m := newMirror(t, server, "id INT AUTO_INCREMENT PRIMARY KEY"+columns)
		for n := range 2 { // the second round gives each row another's values
			m.exec(fmt.Sprintf("REPLACE INTO source VALUES (0%s), (1%s), (2%s); REPLACE INTO source (id, c%d) VALUES (3, '1')", rows[n], rows[n+1], rows[(n+2)%3], len(keys)+5))
			m.takes(each(put, n, m.rows("source"))...)
			m.has(m.rows("source")...)
		}
	})
}

func TestEveryTypeServesInAKey(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		keys, _ := samplesOf(server)
		for _, some := range [][]sample{keys[:10], keys[10:]} {
			columns, names, rows := spread(some)
			m := newMirror(t, server, "v INT"+columns+", PRIMARY KEY ("+names[2:]+")")
			for n := range 2 {
				m.exec(fmt.Sprintf("REPLACE INTO source VALUES (%d%s), (%[1]d%[3]s), (%[1]d%[4]s)", n, rows[0], rows[1], rows[2]))
				m.takes(each(put, n, m.rows("source"))...)
				m.has(m.rows("source")...)
			}
			all := m.rows("source")
			m.takes(gone(2, all[0]))
			m.has(all[1:]...)
			must(t, m.prune(t.Context(), version(3), nil))
			m.has()
		}
	})
}

// Several keys of one column make a list, which a server compares in other ways than a single value.
func TestEveryTypeServesInAListOfKeys(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		keys, _ := samplesOf(server)
		m := newMirror(t, server, "id INT PRIMARY KEY")
		for n, key := range keys {
			m.exec(fmt.Sprintf("DROP TABLE source, copy; CREATE TABLE source (id %s PRIMARY KEY) CHARSET utf8mb4; CREATE TABLE copy LIKE source; "+
				"REPLACE INTO source VALUES (%s); INSERT INTO copy SELECT * FROM source", key.kind, strings.Join(key.values[:], "), (")))
			m.origin.askedAt = time.Time{}
			all := m.rows("source")
			m.takes(each(gone, n, all[1:])...)
			m.has(all[0])
			m.takes(each(gone, n, all)...)
			m.has()
		}
	})
}

func TestSpellingsOfOneKeyAreOneRow(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		collations := []string{"utf8mb4_unicode_ci", "utf8mb4_bin", "latin1_german2_ci"}
		switch server.Version() {
		case "5.7":
		case stack.MariaDB, stack.MariaDB11:
			collations = append(collations, "utf8mb4_uca1400_nopad_ai_ci")
		default:
			collations = append(collations, "utf8mb4_0900_ai_ci")
		}
		long := strings.Repeat("x", 210)
		spellings := []string{"", " ", "a", "A", "a  ", "ä", "ae", "äa", "äb", "ß", "ss", long + "a", long + "A", long + "b"}
		for _, collation := range collations {
			m := newMirror(t, server, "k VARCHAR(250) COLLATE "+collation+" PRIMARY KEY")
			var history []*record
			for n, spelling := range spellings {
				m.exec("REPLACE INTO source VALUES ('" + spelling + "')")
				row := fmt.Sprintf(`{"k":%q}`, spelling)
				history = append(history, gone(2*n, row), put(2*n+1, row))
			}
			for n := range history {
				m.takes(history[len(history)-1-n])
			}
			m.has(m.rows("source")...)
		}
	})
}

func TestAValueThatDoesNotFitIsRefusedAndNeverCut(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		m := newMirror(t, server, "id INT PRIMARY KEY, tiny TINYINT, money DECIMAL(4,1), single FLOAT, word VARCHAR(3) CHARSET latin1, label ENUM('a','b'), labels SET('a','b'), "+
			"bytes BINARY(2), at DATETIME(1), day DATE, span TIME, stamp TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP, document JSON, "+
			"fixed CHAR(3), rounded FLOAT(5,1), year YEAR, short TINYTEXT")
		for _, field := range []string{
			`"tiny":128`, `"tiny":"s3cret"`, `"money":"1.25"`, `"single":0.123456789012`, `"single":1e39`, `"single":"0); s3cret"`, `"word":"s3cret"`, `"word":"ab  "`, `"word":"한"`,
			`"label":"s3cret"`, `"label":"2"`, `"labels":"a,s3cret"`, `"labels":"3"`, `"bytes":"00"`, `"bytes":"00'; s3cret"`, `"at":"2026-03-01 10:00:00.25"`, `"at":"s3cret"`,
			`"day":"2026-03-01 10:00:00"`, `"span":"10:00:00.5"`, `"stamp":"2026-03-01T10:00:00.5Z"`, `"stamp":null`,
			`"fixed":"a "`, `"rounded":1.25`, `"year":5`, `"label":"A"`, `"labels":"A"`, `"short":"` + strings.Repeat(" ", 256) + `"`,
		} {
			r := put(1, `{"id":1,`+field+`}`)
			m.deliver(t.Context(), []*record{r})
			if !isRefusal(r.err) {
				t.Fatalf("%s gave %v, and the copy has %s", field, r.err, m.rows("copy"))
			}
			says(t, r.err, "refuses a row")
		}
		m.has()
	})
}

func TestAnotherUniqueKeyNeverUpdatesTheWrongRow(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		for _, key := range []string{"id INT PRIMARY KEY", "id INT AUTO_INCREMENT PRIMARY KEY"} {
			m := newMirror(t, server, key+", mail VARCHAR(9) UNIQUE, v INT")
			first, second := `{"id":1,"mail":"s3cret","v":1}`, `{"id":2,"mail":"s3cret","v":2}`
			m.takes(put(1, first))
			early := m.fails(put(3, second), "collides", true)
			m.has(first)
			m.takes(gone(2, first), early)
			m.has(second)
		}
	})
}
