package feed_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/route/feed"
)

// asDebezium has what Debezium 3.7.1 published for each value, with decimal.handling.mode=string.
var asDebezium = [][3]string{
	{"BOOLEAN", "TRUE", "1"},
	{"INT UNSIGNED", "4294967295", "4294967295"},
	{"BIGINT", "-9223372036854775808", "-9223372036854775808"},
	{"BIGINT UNSIGNED", "9007199254740993", "9007199254740993"},
	{"BIGINT", "NULL", "null"},
	{"DECIMAL(12,3)", "-10500.5", `"-10500.500"`},
	{"FLOAT", "0.1", "0.1"},
	{"BIT(1)", "1", "true"},
	{"BIT(1)", "0", "false"},
	{"BIT(9)", "258", `"AgE="`},
	{"BIT(64)", "0x0102030405060708", `"CAcGBQQDAgE="`},
	{"YEAR", "2026", "2026"},
	{"VARCHAR(10)", `'é"'`, `"é\""`},
	{"SET('a','b')", "'a,b'", `"a,b"`},
	{"BINARY(3)", "0x0102", `"AQIA"`},
	{"BLOB", "0xfbff00", `"+/8A"`},
	{"BLOB", "''", `""`},
	{"JSON", `'{"a": [1, 2.5, "x y"], "b": null}'`, `"{\"a\":[1,2.5,\"x y\"],\"b\":null}"`},
	{"JSON", "'null'", `"null"`},
	{"GEOMETRY", "ST_GeomFromText('POINT(1 2)', 3857)", `{"wkb":"AQEAAAAAAAAAAADwPwAAAAAAAABA","srid":3857,"extensions":null}`},
	{"GEOMETRY", "ST_GeomFromText('POINT(1 2)')", `{"wkb":"AQEAAAAAAAAAAADwPwAAAAAAAABA","srid":null,"extensions":null}`},
	{"DATE", "'2026-03-01'", "20513"},
	{"DATE", "'1969-12-31'", "-1"},
	{"DATE", "'1500-01-01'", "-171664"},
	{"DATE", "'2026-00-00'", "null"},
	{"DATE NOT NULL", "'0000-00-00'", "0"},
	{"TIME", "'-838:59:59'", "-3020399000000"},
	{"TIME(6)", "'15:30:00.000123'", "55800000123"},
	{"TIME(6)", "'-00:00:01.5'", "-1500000"},
	{"DATETIME", "'2026-03-01 15:30:00'", "1772379000000"},
	{"DATETIME", "0", "null"},
	{"DATETIME NOT NULL", "0", "0"},
	{"DATETIME(3)", "'1969-12-31 23:59:59.5'", "-500"},
	{"DATETIME(4)", "'2026-03-01 15:30:00.1234'", "1772379000123400"},
	{"DATETIME(6)", "'9999-12-31 23:59:59.999999'", "253402300799999999"},
	{"TIMESTAMP(3) NULL", "'2026-03-01 15:30:00.12'", `"2026-03-01T15:30:00.120Z"`},
	{"TIMESTAMP NULL", "0", "null"},
	{"TIMESTAMP NOT NULL", "0", `"1970-01-01T00:00:00Z"`},
}

func TestValuesAsDebeziumWritesThem(t *testing.T) {
	t.Parallel()
	var columns, values, fields []string
	for i, c := range asDebezium {
		columns, values, fields = append(columns, fmt.Sprintf("c%d %s", i, c[0])), append(values, c[1]), append(fields, fmt.Sprintf(`"c%d":%s`, i, c[2]))
	}
	r := newRig(t, stacktest.MySQL(t), "CREATE TABLE {db}.t (id BIGINT PRIMARY KEY, "+strings.Join(columns, ", ")+")")
	r.start(feed.Config{DebeziumValues: true})
	r.session("SET time_zone = '+00:00', sql_mode = ''; INSERT INTO {db}.t VALUES (1, " + strings.Join(values, ", ") + ")")
	r.settle()
	r.sweep()
	r.awaitSnapshot()
	row := `{"id":1,` + strings.Join(fields, ",") + "}"
	r.want(r.records(), `{"id":1} c null `+row, `{"id":1} r null `+row)
}
