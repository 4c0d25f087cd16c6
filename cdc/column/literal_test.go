package column

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// hostileTexts would end or bend a quoted string under some SQL mode or character set.
var hostileTexts = []string{
	"", "a", "A", "'", "''", `"`, "`", `\`, `\\`, `\'`, `\' OR 1=1 -- x`, `" OR ""="`, "'; DROP TABLE t; #", "a\x00b", "\n\x1a", "%", "_", "?", "/*",
}

// TestLiteralFindsItsRowByIndex writes each value through Literal, and then looks it up through Literal.
// Neighbouring values are ones that an inexact comparison would confuse.
func TestLiteralFindsItsRowByIndex(t *testing.T) { forEachServer(t, testLiteralFindsItsRowByIndex) }

func testLiteralFindsItsRowByIndex(t *testing.T, d *database) {
	type literalCase struct {
		definition string
		values     []string
	}
	cases := []literalCase{
		{"BIGINT UNSIGNED", []string{"0", "9007199254740992", "9007199254740993", "18446744073709551614", "18446744073709551615"}},
		{"BIGINT", []string{"-9223372036854775808", "-9223372036854775807", "0", "9223372036854775807"}},
		{"TINYINT", []string{"-128", "0", "127"}},
		{"BIT(64)", []string{"0", "1", "49", "18446744073709551614", "18446744073709551615"}},
		{"DECIMAL(65,30)", []string{"-0." + strings.Repeat("0", 29) + "1", "0." + strings.Repeat("0", 30), strings.Repeat("9", 35) + "." + strings.Repeat("9", 30), strings.Repeat("9", 35) + "." + strings.Repeat("9", 29) + "8"}},
		{"DECIMAL(30,0)", []string{"1", "100000000000000000000000000001", "100000000000000000000000000002"}},
		{"VARCHAR(20) COLLATE utf8mb4_bin", append([]string{"😀", "😁", "1", "01", "1.0"}, hostileTexts...)},
		{"VARCHAR(20) COLLATE utf8mb3_general_ci", []string{"a", "b", "한"}},
		{"VARCHAR(20) COLLATE latin1_bin", append([]string{"é", "€"}, hostileTexts...)},
		{"VARCHAR(20) COLLATE euckr_korean_ci", []string{"홍길동", "홍길순", "똠"}},
		{"VARCHAR(20) COLLATE gbk_bin", append([]string{"縗", "縗' OR 1=1 -- "}, hostileTexts...)},
		{"VARCHAR(20) COLLATE cp932_bin", append([]string{"表", "表'"}, hostileTexts...)},
		{"CHAR(20) COLLATE utf16le_bin", append([]string{"😀"}, hostileTexts...)},
		{"CHAR(20) COLLATE utf32_bin", []string{"", "a", "😀"}},
		{"TEXT COLLATE ucs2_bin", []string{"", "a", "한"}},
		{"ENUM('2', '1', 'it''s', '준비', '😀')", []string{"1", "2", "it's", "준비", "😀"}},
		{"ENUM('대기', '준비', 'a') CHARACTER SET euckr", []string{"대기", "준비", "a"}},
		{"ENUM('a', 'A', '1') CHARACTER SET binary", []string{"a", "A", "1"}},
		{"ENUM('a', 'b', '1') CHARACTER SET utf16", []string{"a", "b", "1"}},
		{"BINARY(2)", []string{"0000", "6100", "6120", "4100", "275c"}},
		{"VARBINARY(2)", []string{"", "00", "61", "6100", "6120", "ff27"}},
		{"BLOB", []string{"", "00", "ff"}},
		{"DATE", []string{"0001-01-01", "2024-02-29", "9999-12-31", "0000-00-00"}},
		{"DATETIME", []string{"2026-03-01 00:00:00", "2026-03-01 00:00:01", "0000-00-00 00:00:00"}},
		{"DATETIME(6)", []string{"9999-12-31 23:59:59.999998", "9999-12-31 23:59:59.999999", "0000-00-00 00:00:00.000000"}},
	}
	if d.mariaDB() {
		cases = append(cases,
			literalCase{"UUID", []string{"00000000-0000-0000-0000-000000000000", "123e4567-e89b-12d3-a456-426614174000", "123e4567-e89b-42d3-a456-426614174020",
				"123e4567-e89b-72d3-0456-426614174000", "123e4567-e89b-82d3-8156-426614174000", "123e4567-e89b-82d3-0056-426614174000", "ffffffff-ffff-ffff-ffff-ffffffffffff"}},
			literalCase{"INET4", []string{"0.0.0.0", "192.0.2.0", "192.0.2.32"}},
			literalCase{"INET6", []string{"::", "::c000:200", "::ffff:192.0.2.0", "2001:db8::", "2001:db8:0:1:1:1:1:1"}})
	} else {
		cases = append(cases, literalCase{"VARCHAR(20) COLLATE gb18030_bin", []string{"张", "😀", "\uFFFD"}})
	}
	if !d.is("5.7") {
		cases = append(cases,
			literalCase{"VARCHAR(20) COLLATE " + choose(d.mariaDB(), "utf8mb4_nopad_bin", "utf8mb4_0900_bin"), append([]string{"a "}, hostileTexts...)},
			literalCase{"CHAR(20) COLLATE " + choose(d.mariaDB(), "utf8mb4_uca1400_as_cs", "utf8mb4_0900_as_cs"), []string{"a", "A", "á", " a"}})
	}
	writer := d.with(t, "sql_mode='STRICT_ALL_TABLES,NO_BACKSLASH_ESCAPES,ANSI_QUOTES'")
	readers := map[string]*database{
		"default": d,
		"awkward": d.with(t, "sql_mode='TRADITIONAL,NO_BACKSLASH_ESCAPES,ANSI_QUOTES'; charset=gbk"),
		"lax":     d.with(t, "sql_mode=''; charset=latin1"),
	}
	for _, c := range cases {
		t.Run(c.definition, func(t *testing.T) {
			key := choose(strings.HasPrefix(c.definition, "TEXT") || c.definition == "BLOB", "v(9)", "v")
			d.run(t, "DROP TABLE IF EXISTS t; CREATE TABLE t (id INT PRIMARY KEY, v "+c.definition+", seen INT DEFAULT 0, KEY v ("+key+"))")
			column := &d.load(t, "t").Columns[1]
			var literals, tuples []string
			for id, value := range c.values {
				literal, err := column.Literal(value)
				must(t, err)
				literals, tuples = append(literals, literal), append(tuples, fmt.Sprintf("(%d, %s)", id, literal))
			}
			writer.run(t, "INSERT INTO t (id, v) VALUES "+strings.Join(tuples, ", "))
			for session, reader := range readers {
				if others := reader.query(t, "SELECT id FROM t WHERE v NOT IN ("+strings.Join(literals[1:], ", ")+")"); len(others) != 1 || string(others[0][0]) != "0" {
					t.Errorf("%s session: a list of all literals but the first leaves the rows %s", session, others)
				}
				cheap := column.Result()
				for _, row := range reader.query(t, "SELECT "+column.Select()+", "+cheap.Select+" FROM t") {
					want, _, _ := column.AppendExactQueryJSON(nil, row[0], nil)
					got, _, err := cheap.AppendExactJSON(nil, append([]byte(cheap.Tag), row[1]...), nil)
					if err != nil || string(got) != string(want) {
						t.Errorf("%s session: a Result gives %s, %v, want %s", session, got, err, want)
					}
				}
				for id, literal := range literals {
					query := "SELECT id, " + column.Select() + " FROM t WHERE v = " + literal
					rows := reader.query(t, query)
					if len(rows) != 1 || string(rows[0][0]) != fmt.Sprint(id) || queryForms(column, rows[0][1]).text != c.values[id] {
						t.Errorf("%s session: %s finds %q, want row %d with %q", session, literal, rows, id, c.values[id])
					}
					result, err := reader.ExecContext(t.Context(), "UPDATE t SET seen = seen + 1 WHERE v = "+literal)
					if err != nil {
						t.Errorf("%s session: an update by %s: %v", session, literal, err)
					} else if n, _ := result.RowsAffected(); n != 1 {
						t.Errorf("%s session: %s updates %d rows", session, literal, n)
					}
					if plan := reader.query(t, "EXPLAIN "+choose(d.is("9"), "FORMAT=TRADITIONAL ", "")+query)[0]; !slices.ContainsFunc(plan, func(v []byte) bool { return string(v) == "ref" }) {
						t.Errorf("%s session: %s does not use the index: %.200s", session, literal, plan)
					}
				}
			}
		})
	}
}

func TestLiteralAcceptsOtherSpellings(t *testing.T) {
	for _, c := range []struct {
		column     Column
		text, want string
	}{
		{Column{Type: "int"}, "007", "7"},
		{Column{Type: "decimal", Length: 5, Scale: 2}, "-01.5000", "-1.50"},
		{Column{Type: "decimal", Length: 5, Scale: 2, Unsigned: true}, "-0", "0.00"},
		{Column{Type: "binary", Length: 1}, "AB", "_binary X'ab'"},
		{Column{Type: "datetime", Scale: 3}, "2026-03-01 15:30:00", "TIMESTAMP '2026-03-01 15:30:00.000'"},
		{Column{Type: "enum", Charset: "ascii", Collation: "ascii_general_ci", Labels: []string{"A"}}, "a", "_ascii X'41' COLLATE `ascii_general_ci`"},
	} {
		if got, err := c.column.Literal(c.text); got != c.want || err != nil {
			t.Errorf("%s %q gives %s, %v, want %s", c.column.Type, c.text, got, err, c.want)
		}
	}
}

func TestLiteralRefusesWhatTheColumnCannotHold(t *testing.T) {
	t.Parallel()
	cases := []struct {
		definition, want string
		values           []string
	}{
		{"TINYINT", "from -128 to 127", []string{"128", "-129", "", "1.0", "1e1", " 1", "0x1", "1 OR 1", "1_0"}},
		{"MEDIUMINT UNSIGNED", "from 0 to 16777215", []string{"-1", "16777216"}},
		{"BIGINT UNSIGNED", "from 0 to 18446744073709551615", []string{"18446744073709551616"}},
		{"BIGINT", "to 9223372036854775807", []string{"9223372036854775808"}},
		{"BIT(3)", "from 0 to 7", []string{"8"}},
		{"DECIMAL(5,2)", "fits DECIMAL(5,2)", []string{"1000", "0.001", "1e2", "", "-", "1.", "1.2.3", "1 OR 1"}},
		{"DECIMAL(5,2) UNSIGNED", "UNSIGNED", []string{"-0.01"}},
		{"VARCHAR(2)", "longer", []string{"abc", "ab ", "😀😀😀"}},
		{"TINYTEXT", "longer", []string{strings.Repeat("é", 128)}},
		{"CHAR(5) COLLATE utf8mb4_nopad_bin", "ends in a space", []string{"a ", " "}},
		{"VARCHAR(9)", "not valid UTF-8", []string{"\xbf' OR 1"}},
		{"VARCHAR(9) CHARACTER SET ascii", "no code", []string{"é"}},
		{"VARCHAR(9) CHARACTER SET latin1", "no code", []string{"한"}},
		{"VARCHAR(9) CHARACTER SET utf8mb3", "no code", []string{"😀"}},
		{"VARCHAR(9) CHARACTER SET ucs2", "no code", []string{"😀"}},
		{"VARCHAR(9) CHARACTER SET cp932", "more than one", []string{"髙"}},
		{"UUID", "not a UUID", []string{"", "123e4567e89b12d3a456426614174000", "{123e4567-e89b-12d3-a456-426614174000}", "123e4567-e89b-12d3-a456-42661417400'"}},
		{"UUID", "version and variant", []string{"123e4567-e89b-82d3-0156-426614174000", "123e4567-e89b-f2d3-8056-426614174000"}},
		{"INET4", "IPv4", []string{"::1", "192.0.2", "192.0.2.256"}},
		{"INET6", "IPv6", []string{"192.0.2.1", "fe80::1%'", ""}},
		{"ENUM('a', 'b') COLLATE utf8mb4_bin", "none of the labels", []string{"A", "1", "", "c"}},
		{"BINARY(2)", "4 hex digits", []string{"ab", "abcdef"}},
		{"VARBINARY(2)", "pairs of hex digits", []string{"a", "zz", "' OR 1"}},
		{"VARBINARY(2)", "longer", []string{"abcdef"}},
		{"DATE", "YYYY-MM-DD", []string{"2026-3-1", "2026-13-01", "2026-03-01 00:00:00", "2026-03-01'"}},
		{"DATE", "calendar", []string{"2026-02-30", "2026-00-00", "0000-02-29"}},
		{"DATETIME(1)", "at most 1 fractional", []string{"2026-03-01", "2026-03-01 24:00:00", "2026-03-01 00:00:00.01"}},
		{"DOUBLE", "cannot be compared", []string{"1"}},
		{"TIMESTAMP NULL", "cannot be compared", []string{"2026-03-01T15:30:00Z"}},
		{"SET('a')", "cannot be compared", []string{"a"}},
		{"POINT", "cannot be compared", []string{"00"}},
	}
	var definitions []string
	for i, c := range cases {
		definitions = append(definitions, fmt.Sprintf("c%d %s", i, c.definition))
	}
	d := sharedMariaDB(t) // it has the most types
	d.run(t, "CREATE TABLE t ("+strings.Join(definitions, ", ")+")")
	layout := d.load(t, "t")
	for i, c := range cases {
		for _, value := range c.values {
			if literal, err := layout.Columns[i].Literal(value); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s %q gives %s, %v, want an error with %q", c.definition, value, literal, err, c.want)
			}
		}
	}
}
