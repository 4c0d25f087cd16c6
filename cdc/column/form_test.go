package column

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"
)

// forms is a value's text and JSON. Either may be an error, in angle brackets.
type forms struct{ text, json string }

var (
	nullForms   = forms{"<NULL>", "null"}
	absentForms = forms{"<absent>", "<absent>"}
)

// prefix is in every buffer that is appended to. It ends in a space, which trimming must not take.
const prefix = `"prefix\ `

func imageForms(row *Row, i int) forms {
	return forms{appended(row.AppendText([]byte(prefix), i)), appended(row.AppendJSON([]byte(prefix), i))}
}

func queryForms(c *Column, raw []byte) forms {
	return forms{appended(c.AppendQueryText([]byte(prefix), raw)), appended(c.AppendQueryJSON([]byte(prefix), raw))}
}

func appended(out []byte, err error) string {
	value, kept := strings.CutPrefix(string(out), prefix)
	switch {
	case !kept || err != nil && value != "":
		return fmt.Sprintf("<the buffer was spoiled: %q, %v>", out, err)
	case err == nil:
		return value
	}
	for name, known := range map[string]error{"NULL": errNull, "absent": errAbsent, "malformed": errMalformed, "character": errCharacter} {
		if errors.Is(err, known) {
			return "<" + name + ">"
		}
	}
	return "<" + err.Error() + ">"
}

func number(text string) forms { return forms{text, text} }

func quotedText(text string) forms { return forms{text, `"` + text + `"`} }

func TestExactForms(t *testing.T) { forEachServer(t, testExactForms) }

func testExactForms(t *testing.T, d *database) {
	badCharacter := forms{"<character>", "<character>"}
	type formCase struct {
		definition, value string
		want              forms
	}
	cases := []formCase{
		{"BIGINT UNSIGNED", "18446744073709551615", quotedText("18446744073709551615")},
		{"BIGINT", "-9223372036854775808", quotedText("-9223372036854775808")},
		{"INT UNSIGNED", "4294967295", number("4294967295")},
		{"MEDIUMINT", "-8388608", number("-8388608")},
		{"INT(6) ZEROFILL", "42", number("42")},
		{"BOOLEAN", "TRUE", number("1")},
		{"INT", "NULL", nullForms},
		{"DECIMAL(18,2)", "10500", quotedText("10500.00")},
		{"DECIMAL(18,2)", "-0.05", quotedText("-0.05")},
		{"DECIMAL(18,2)", "-0.001", quotedText("0.00")},
		{"DECIMAL(30,0)", "1000000000000000000000000001", quotedText("1000000000000000000000000001")},
		{"FLOAT", "0.1", number("0.1")},
		{"FLOAT", "16777216", number("16777216")},
		{"FLOAT", "1e-6", number("0.000001")},
		{"DOUBLE", "1e21", number("1e+21")},
		{"DOUBLE", "1e-7", number("1e-7")},
		{"FLOAT", "-1e-300", number("0")},
		{"DOUBLE", "-1.2345678901234567e-14", number("-1.2345678901234567e-14")},
		{"BIT(32)", "b'101'", number("5")},
		{"BIT(64)", "~0", quotedText("18446744073709551615")},
		{"YEAR", "2026", number("2026")},
		{"YEAR", "0", number("0")},

		{"BINARY(4)", "X'AB00'", quotedText("ab000000")},
		{"BINARY(4)", "''", quotedText("00000000")},
		{"BINARY(2)", "X'2020'", quotedText("2020")},
		{"VARBINARY(4)", "X'AB00'", quotedText("ab00")},
		{"BLOB", "''", quotedText("")},
		{"POINT", "POINT(1, 2)", quotedText("000000000101000000000000000000f03f0000000000000040")},

		{"TIMESTAMP", "'2026-03-02 00:30:00'", quotedText("2026-03-01T15:30:00Z")},
		{"TIMESTAMP(3)", "'2026-03-02 00:30:00.12'", quotedText("2026-03-01T15:30:00.120Z")},
		{"TIMESTAMP(6)", "'2038-01-19 12:14:07.999999'", quotedText("2038-01-19T03:14:07.999999Z")},
		{"TIMESTAMP", "0", quotedText("0000-00-00 00:00:00")},
		{"TIMESTAMP(3)", "0", quotedText("0000-00-00 00:00:00.000")},
		{"DATETIME", "'2026-03-02 00:30:00'", quotedText("2026-03-02 00:30:00")},
		{"DATETIME(2)", "0", quotedText("0000-00-00 00:00:00.00")},
		{"DATE", "0", quotedText("0000-00-00")},
		{"DATE", "'2026-00-00'", quotedText("2026-00-00")},
		{"TIME", "'-838:59:59'", quotedText("-838:59:59")},
		{"TIME(1)", "'-00:00:00.1'", quotedText("-00:00:00.1")},

		{"VARCHAR(20)", `'a"\\\n\0<😀 '`, forms{"a\"\\\n\x00<😀 ", `"a\"\\\n\u0000<😀 "`}},
		{"CHAR(8)", "' a  '", quotedText(" a")},
		{"CHAR(8)", "''", quotedText("")},
		{"VARCHAR(8) CHARACTER SET euckr", "_euckr X'C8ABB1E6B5BF'", quotedText("홍길동")},
		{"VARCHAR(8) CHARACTER SET latin1", "_latin1 X'636166E9803A'", quotedText("café€:")},
		{"VARCHAR(8) CHARACTER SET utf16", "'\uFFFD😀'", quotedText("\uFFFD😀")},
		{"VARCHAR(8) CHARACTER SET cp1251", "_cp1251 X'98'", badCharacter},
		{"VARCHAR(8) CHARACTER SET ucs2", "_ucs2 X'D800'", badCharacter},

		{"ENUM('DELAY', 'PREPARATION')", "'PREPARATION'", quotedText("PREPARATION")},
		{"ENUM('DELAY', 'PREPARATION')", "'neither'", quotedText("")},
		{"ENUM('2', '1')", "'1'", quotedText("1")},
		{`ENUM('x', 'a'',''b\\"\n')`, "2", forms{"a','b\\\"\n", `"a','b\\\"\n"`}},
		{"ENUM('대기', '준비') CHARACTER SET euckr", "2", quotedText("준비")},
		{"ENUM('?', '😀')", "2", quotedText("😀")},
		{"SET('a', 'b', 'c')", "'c,a'", quotedText("a,c")},
		{"SET('a', 'b', 'c')", "''", quotedText("")},
		{"SET('', 'b')", "3", quotedText("b")},
		{"SET('a', '', 'c')", "7", quotedText("a,,c")},
	}
	onMariaDB := []formCase{
		{"JSON", `'{"b":1.0,  "a":2}'`, forms{`{"b":1.0,  "a":2}`, `"{\"b\":1.0,  \"a\":2}"`}},
		{"UUID", "'123E4567E89B12D3A456426614174000'", quotedText("123e4567-e89b-12d3-a456-426614174000")},
		{"INET4", "'192.0.2.0'", quotedText("192.0.2.0")},
		{"INET6", "'2001:DB8:0:0::'", quotedText("2001:db8::")},
		{"YEAR(2)", "26", number("2026")},
		{"YEAR(2)", "3000", number("0")},
	}
	onMySQL := []formCase{
		{"VARCHAR(8) CHARACTER SET gb18030", "'\uFFFD'", quotedText("\uFFFD")},
		{"JSON", `'["1.0", "\\u001f\\"1.0]", 1.0, 1.01]'`, number(`["1.0", "\u001f\"1.0]", 1, 1.01]`)},
		{"JSON", "CAST(1.0 AS JSON)", number("1")},
		{"JSON", `'{"bb":[1,2.50,null,true],"a":"é\\n"}'`, number(`{"a": "é\n", "bb": [1, 2.5, null, true]}`)},
		{"JSON", "'null'", number("null")},
		{"JSON NOT NULL", "NULL", number("null")},
		{"JSON", "'[18446744073709551615, 1e15, 1e-16, 100.0]'", number("[18446744073709551615, 1e15, 1e-16, 100]")},
		{"JSON", "JSON_ARRAY(10500.00, DATE '2026-03-01', X'CAFE')", number(`[10500.00, "2026-03-01", "base64:type` + choose(d.is("5.7"), "16", "15") + `:yv4="]`)},
		{"JSON", "CONCAT(REPEAT('[', 100), REPEAT(']', 100))", number(strings.Repeat("[", 100) + strings.Repeat("]", 100))},
	}
	if d.mariaDB() {
		cases = append(cases, onMariaDB...)
	} else {
		cases = append(cases, onMySQL...)
	}
	var definitions, values []string
	for i, c := range cases {
		definitions = append(definitions, fmt.Sprintf("c%d %s", i, c.definition))
		values = append(values, c.value)
	}
	d = d.with(t, "time_zone='+09:00'; sql_mode=''")
	d.run(t, "CREATE TABLE t ("+strings.Join(definitions, ", ")+")")
	events := d.logged(t, "INSERT IGNORE INTO t VALUES ("+strings.Join(values, ", ")+")")
	layout := d.load(t, "t")
	image, queried := readRows(t, layout, events)[0], d.query(t, selectAll(layout, "t"))[0]
	for i, c := range cases {
		if got := imageForms(image, i); got != c.want {
			t.Errorf("%s %s from the binlog is %q, want %q", c.definition, c.value, got, c.want)
		}
		if got := queryForms(&layout.Columns[i], queried[i]); got != c.want {
			t.Errorf("%s %s from a query is %q, want %q", c.definition, c.value, got, c.want)
		}
	}
}

func TestAppendStringRepairsInvalidText(t *testing.T) {
	got := appended(AppendString([]byte(prefix), []byte("a\xff\xfe\"\x1f")), nil)
	if want := "\"a\uFFFD\\\"\\u001f\""; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestEachByteAtEachPlaceIsPlainOrNot(t *testing.T) {
	for size := 1; size <= 20; size++ {
		for at := range size {
			for b := range 256 {
				text := bytes.Repeat([]byte("#"), size)
				text[at] = byte(b)
				if want := b < 0x80 && escapes[b] == ""; isPlain(text) != want {
					t.Fatalf("isPlain(%q) is %v", text, !want)
				}
			}
		}
	}
}
