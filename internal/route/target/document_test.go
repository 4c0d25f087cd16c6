package target

import (
	"encoding/hex"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/table"
)

var (
	documentSeed  = flag.Uint64("document.seed", 1, "the seed of the random documents")
	documentCount = flag.Int("document.count", 80, "how many there are for each server")
)

// mariaDBDepth is about how deeply MariaDB lets a document nest.
const mariaDBDepth = 29

// typedColumns give a document the types that no expression has.
const (
	typedColumns = "stamp TIMESTAMP(6) NULL, zero TIMESTAMP NULL, year YEAR, bit BIT(1), bits BIT(12), wide BIT(64), fixed BINARY(16), var VARBINARY(9), " +
		"tiny TINYBLOB, blob2 BLOB, medium MEDIUMBLOB, long2 LONGBLOB, single FLOAT, money DECIMAL(18,2), plus INT UNSIGNED, label ENUM('a'), place POINT"
	typedValues = "'2026-03-01 10:00:00.5', 0, 2026, 1, 2049, 18446744073709551615, X'00ff27', '', X'ff', REPEAT(X'5c00', 90), '', 'a', 0.1, 5, 7, 'a', POINT(1.5, 2)"
)

// document is SQL that makes one, and an expression for each of its parts, given one for the whole.
type document struct {
	sql   string
	parts func(whole string) []string
}

type author struct {
	*rand.Rand
	mariaDB bool
}

func (a author) oneOf(choices ...string) string { return choices[a.IntN(len(choices))] }

func (a author) digits(most int) string {
	digits := []byte(strconv.Itoa(1 + a.IntN(9)))
	for range a.IntN(most) {
		digits = append(digits, byte('0'+a.IntN(10)))
	}
	return string(digits)
}

// number is one of JSON, and of SQL.
func (a author) number() string {
	sign := a.oneOf("", "", "-")
	switch a.IntN(6) {
	case 0:
		return sign + a.digits(24)
	case 1:
		return sign + a.digits(30) + "." + a.digits(25) + a.oneOf("", "0", "00")
	case 2:
		return sign + a.digits(7) + "." + a.oneOf("0", "00", "5", "90", "99", a.digits(7))
	case 3:
		return sign + strconv.FormatFloat(math.Float64frombits(a.Uint64N(0x7FE<<52)), 'e', -1, 64)
	case 4:
		return sign + strconv.FormatFloat(a.Float64()*math.Pow10(a.IntN(24)-6), 'e', a.IntN(18), 64)
	}
	return sign + a.oneOf("0", "0.0", "0e0", "1e0", "1e15", "5e-324", "4294967295", "4294967296", "9223372036854775807", "9223372036854775808", "18446744073709551615")
}

func (a author) text() string {
	return a.oneOf("", "null", "é😀", "a'b\"c\\", "\x00\x1f\n", "1.0]", "2026-03-01", "10:00:00.000000", "2026-03-01 10:00:00.000000", "base64:type15:YQ==")
}

func (a author) scalar() string {
	switch kind := a.IntN(10); {
	case kind < 4:
		return a.number()
	case kind < 5:
		return table.Text(a.text())
	case kind < 6:
		return fmt.Sprintf("CAST('%s%d:59:58.%d' AS TIME(6))", a.oneOf("", "-"), a.IntN(838), a.IntN(1000))
	case kind < 8:
		name, _, _ := strings.Cut(a.oneOf(strings.Split(typedColumns, ", ")...), " ")
		if !a.mariaDB {
			return name
		}
	}
	simple := []string{"NULL", "TRUE", "FALSE", "1/3", "CAST(5 AS DECIMAL(9,0))", "CAST(5 AS UNSIGNED)", "CAST(4294967296 AS SIGNED)", "DATE '2026-03-01'",
		"CAST('0000-00-00' AS DATE)", "CAST('2026-02-30 01:02:03.4' AS DATETIME(1))", "TIMESTAMP '9999-12-31 23:59:59.999999'"}
	if !a.mariaDB {
		simple = append(simple, "X'CAFE'", "_binary 'a'", "UNHEX('00FF')", "b'101'")
	}
	return a.oneOf(simple...)
}

// document is made by functions, or else is JSON for the parser.
func (a author) document(depth int, parsed bool) document {
	if !parsed && a.IntN(5) == 0 {
		d := a.document(depth, true)
		d.sql = "JSON_EXTRACT(" + table.Text(d.sql) + ", '$')"
		return d
	}
	if depth == 0 || a.IntN(4) == 0 {
		d := document{a.scalar(), func(whole string) []string { return []string{whole} }}
		if parsed {
			d.sql = a.oneOf(a.number(), a.number(), strconv.Quote(a.oneOf("é", "2026-03-01", `"\`)), "null", "true")
		}
		return d
	}
	isObject := a.IntN(2) == 0
	names := []string{"a", "", "a.b[0] *", `"\`, "é😀"}
	a.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	var items []string
	var members []func(string) []string
	for n, name := range names[:a.IntN(len(names))] {
		member, steps := a.document(depth-1, parsed), []string{fmt.Sprintf("$[%d]", n)}
		switch {
		case isObject && parsed:
			member.sql = strconv.Quote(name) + ":" + member.sql
		case isObject:
			member.sql = table.Text(name) + "," + member.sql
		}
		if isObject && name == "" { // which sorts first, and has no path in MySQL 5.7
			steps = []string{"$.*", "$[0]"}
		} else if isObject {
			steps = []string{"$." + strconv.Quote(name)}
		}
		items = append(items, member.sql)
		members = append(members, func(whole string) []string {
			for _, step := range steps {
				whole = "JSON_EXTRACT(" + whole + ", " + table.Text(step) + ")"
			}
			return member.parts(whole)
		})
	}
	form := map[[2]bool]string{{true, true}: "{%s}", {false, true}: "[%s]", {true, false}: "JSON_OBJECT(%s)", {false, false}: "JSON_ARRAY(%s)"}
	return document{fmt.Sprintf(form[[2]bool{isObject, parsed}], strings.Join(items, ",")), func(whole string) []string {
		parts := []string{whole}
		for _, member := range members {
			parts = append(parts, member(whole)...)
		}
		return parts
	}}
}

func (a author) documents() (all []document) {
	at := func(sql string, paths ...string) {
		all = append(all, document{sql, func(whole string) (parts []string) {
			for _, path := range paths {
				parts = append(parts, "JSON_EXTRACT("+whole+", '"+path+"')")
			}
			return parts
		}})
	}
	for _, scalar := range []string{"99999999999999.99", "19.90", "1.0", "1e0", "NULL", "CAST('831:59:58' AS TIME(6))"} {
		at("JSON_OBJECT('amount', "+scalar+")", "$.amount")
		at(scalar, "$")
	}
	depth := 98
	if a.mariaDB {
		depth = mariaDBDepth
	}
	at(strings.Repeat("JSON_ARRAY(", depth)+"19.90"+strings.Repeat(")", depth), "$"+strings.Repeat("[0]", depth))
	for column := range strings.SplitSeq(typedColumns, ", ") {
		if name, _, _ := strings.Cut(column, " "); !a.mariaDB {
			at("JSON_ARRAY("+name+")", "$[0]")
		}
	}
	for range *documentCount {
		all = append(all, a.document(3, false))
	}
	return all
}

func everyDocumentArrivesAsItWas(t *testing.T, shared *Target, server *stack.MySQL) {
	c := newChain(t, shared, server, "id INT PRIMARY KEY, doc JSON, round INT")
	c.exec("CREATE TABLE typed (" + typedColumns + "); INSERT INTO typed VALUES (" + typedValues + ")")
	documents := author{rand.New(rand.NewPCG(*documentSeed, 0)), strings.HasPrefix(server.Version(), "mariadb")}.documents()
	c.start()
	c.awaitSnapshot()
	statements := "INSERT INTO source VALUES (-1, NULL, 1)"
	for id, d := range documents {
		statements += fmt.Sprintf("; INSERT INTO source SELECT %d, JSON_EXTRACT(JSON_ARRAY(%s), '$[0]'), 1 FROM typed", id, d.sql)
	}
	c.exec(statements)
	for _, from := range []string{"the binlog", "a snapshot"} {
		if from == "a snapshot" {
			c.exec("UPDATE copy SET doc = '0', round = 0")
			c.sweep()
		}
		c.awaitEqual("id, round, doc IS NULL")
		for id, d := range documents {
			list, where := "JSON_TYPE("+strings.Join(d.parts("doc"), "), JSON_TYPE(")+"), doc", fmt.Sprint("id = ", id)
			if got, want := c.selected("copy", list, where), c.selected("source", list, where); got != want {
				t.Errorf("from %s, %.500s gave\n%s, want\n%s", from, d.sql, got, want)
			}
		}
	}

	// A record says the same from both, with the digits that the server prints.
	seen := map[string]string{}
	for _, r := range c.published() {
		says := gjson.GetBytes(r.Value, "after").Raw + gjson.GetBytes(r.Value, "exact").Raw
		if first, again := seen[string(r.Key)]; again && first != says {
			t.Errorf("the binlog gave\n%s, and a snapshot\n%s", first, says)
		}
		seen[string(r.Key)] = says
	}
	if !strings.HasPrefix(server.Version(), "mariadb") {
		equal(t, "a record", seen[`{"id":4}`], `{"id":4,"doc":{"amount": 1.0},"round":1}{"before":{},"after":{"doc":{"types":"d"}}}`)
		equal(t, "a record", seen[`{"id":6}`], `{"id":6,"doc":{"amount": 1.0},"round":1}`)
	}
}

// documentsCross compares what each server prints, since MariaDB's JSON is text.
func documentsCross(t *testing.T, shared *Target, from, to string) {
	t.Parallel()
	const columns = "id INT PRIMARY KEY, doc JSON"
	c := newChain(t, shared, stacktest.SharedMySQL(t, from, false), columns)
	far := newMirror(t, stacktest.SharedMySQL(t, to, false), columns)
	c.into = far
	c.exec("CREATE TABLE typed (" + typedColumns + "); INSERT INTO typed VALUES (" + typedValues + ")")
	statements := "INSERT INTO source VALUES (-1, NULL)"
	for id, d := range (author{rand.New(rand.NewPCG(*documentSeed, 1)), from == stack.MariaDB}).documents() {
		if to != stack.MariaDB || strings.Count(d.sql, "JSON_ARRAY(") < mariaDBDepth {
			statements += fmt.Sprintf("; INSERT INTO source SELECT %d, JSON_EXTRACT(JSON_ARRAY(%s), '$[0]') FROM typed", id, d.sql)
		}
	}
	c.start()
	c.awaitSnapshot()
	c.exec(statements)
	c.awaitEqual("id, doc IS NULL")
	got := strings.Split(far.selected("copy", "id, HEX(doc)", "id >= 0"), "\n")
	for n, line := range strings.Split(c.selected("source", "id, HEX(doc)", "id >= 0"), "\n") {
		if to == stack.MariaDB {
			equal(t, "the text", got[n], line)
		} else {
			equal(t, "the document", meaning(t, got[n]), meaning(t, line))
		}
	}
}

// meaning takes an id and a document in hex. It returns each part by its path, without what MySQL's JSON does not
// keep of text: spaces, the order of members, and the spelling of an escape or of a number with an exponent.
func meaning(t *testing.T, line string) map[string]string {
	id, encoded, _ := strings.Cut(line, "|")
	text, err := hex.DecodeString(encoded)
	must(t, err)
	parts := map[string]string{}
	var walk func(path string, part gjson.Result)
	walk = func(path string, part gjson.Result) {
		switch {
		case part.Type == gjson.JSON:
			parts[path] = part.Raw[:1]
			for name, member := range part.ForEach {
				walk(path+"."+strconv.Quote(name.String()), member)
			}
		case part.Type == gjson.String:
			parts[path] = strconv.Quote(part.Str)
		case part.Type == gjson.Number && column.ImpliedType(part.Raw) == column.ScalarDouble:
			parts[path] = fmt.Sprint("the double ", part.Num)
		case part.Raw == "-0":
			parts[path] = "0" // a whole number has only one zero
		default:
			parts[path] = part.Raw
		}
	}
	walk(id, gjson.ParseBytes(text))
	return parts
}

func TestFromTheSourceToTheCopy(t *testing.T) {
	t.Parallel()
	shared := newState(t)
	for name, test := range map[string]func(*testing.T, *Target, *stack.MySQL){
		"every document arrives as it was":      everyDocumentArrivesAsItWas,
		"what a lenient session left is copied": whatALenientSessionLeftIsCopied,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) { test(t, shared, server) })
		})
	}
	t.Run("both tables are altered while binlane is stopped", func(t *testing.T) { bothTablesAreAlteredWhileStopped(t, shared) })
	t.Run("a column takes another's name", func(t *testing.T) { aColumnTakesAnothersName(t, shared) })
	t.Run("a consumer of 42b3e96 gets the same records", func(t *testing.T) { recordsAreAsReleased(t, shared) })
	t.Run("documents go to MariaDB", func(t *testing.T) { documentsCross(t, shared, "8.4", stack.MariaDB) })
	t.Run("documents come from MariaDB", func(t *testing.T) { documentsCross(t, shared, stack.MariaDB, "8.4") })
}

func TestJSONGoesBetweenADocumentAndText(t *testing.T) {
	t.Parallel()
	m := newMirror(t, stacktest.MySQL(t), "id INT PRIMARY KEY, a JSON, b LONGTEXT")
	m.exec("ALTER TABLE copy MODIFY a LONGTEXT, MODIFY b JSON")
	null := put(1, `{"id":3,"a":null,"b":"null"},"exact":{"after":{"a":{"types":"n"}}}`)
	m.takes(put(1, `{"id":1,"a":"text","b":" {\"n\": 99999999999999.99, \"m\": [19.90, 1E2]}\n"}`), put(1, `{"id":2,"a":null,"b":null}`), null)
	equal(t, "the copy", m.selected("copy", "a, b", "TRUE"), `"text"|{"m": [19.90, 100.0], "n": 99999999999999.99}`+"\nNULL|NULL\nnull|null")
	m.fails(put(2, `{"id":1,"a":1,"b":"s3cret"}`), "is JSON, and the value is not", true)
}

func TestADocumentThatTheServerCannotMakeIsRefused(t *testing.T) {
	t.Parallel()
	m := newMirror(t, stacktest.MySQL(t), "id INT PRIMARY KEY, a JSON")
	m.fails(put(1, `{"id":1,"a":"base64:type13:MjAyMA=="},"exact":{"after":{"a":{"types":"o"}}}`), "make the column a LONGTEXT", true)
	m.fails(put(1, `{"id":1,"a":"s3cret"},"exact":{"after":{"a":{"types":"d"}}}`), "damaged", true)
	m.fails(put(1, `{"id":1,"a":"s3cret'"},"exact":{"after":{"a":{"types":"D"}}}`), "refuses a row", true)
	m.has()
}
