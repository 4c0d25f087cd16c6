package column

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
)

// generator makes random values for one type of column.
type generator struct {
	definition string
	// value returns an SQL expression. Without strict mode, the server clips it to the column.
	value func(r random) string
	// printed is an expression in which the server itself prints the text form of column @.
	printed string
	// bare is true if the JSON form is the text without quotes.
	bare bool
}

// exactDouble reaches the test in binary. As text it would lose digits.
const exactDouble = "@ - 0e0"

type random struct{ *rand.Rand }

func pick[T any](r random, from ...T) T { return from[r.IntN(len(from))] }

// generatorGroups returns every type and character set, in groups that each fit one table.
func generatorGroups(d *database) map[string][]generator {
	groups := map[string][]generator{"numbers": numberGenerators(), "times": timeGenerators(), "others": otherGenerators()}
	if d.mariaDB() {
		groups["identifiers"], groups["extensions"] = identifierGenerators(), extensionGenerators()
	} else {
		groups["documents"] = documentGenerators()
	}
	if d.is("9") {
		vector := func(r random) string {
			return "STRING_TO_VECTOR('[" + r.decimal(9, 3) + "1" + pick(r, "", ", 0", ", 1, 0") + "]')"
		}
		groups["others"] = append(groups["others"], generator{"VECTOR(3)", vector, "LOWER(HEX(@))", false})
	}
	for i, name := range slices.Sorted(maps.Keys(charsets)) {
		if name != "binary" && (name != "gb18030" || !d.mariaDB()) {
			group := fmt.Sprint("text", i/13)
			groups[group] = append(groups[group], textGenerators(name)...)
		}
	}
	return groups
}

func numberGenerators() []generator {
	var all []generator
	for name, bits := range map[string]int{"TINYINT": 8, "SMALLINT": 16, "MEDIUMINT": 24, "INT": 32, "BIGINT": 64} {
		unsigned := func(r random) string { return fmt.Sprint(r.bits(bits)) }
		signed := func(r random) string { return fmt.Sprint(pick[int64](r, 0, -1) ^ int64(r.bits(bits-1))) }
		all = append(all,
			generator{name, signed, "@", bits < 64},
			generator{name + " UNSIGNED", unsigned, "@", bits < 64},
			generator{name + " ZEROFILL", unsigned, "@ + 0", bits < 64})
	}
	for _, bits := range []int{1, 7, 8, 9, 32, 33, 63, 64} {
		all = append(all, generator{fmt.Sprintf("BIT(%d)", bits), func(r random) string { return fmt.Sprint(r.bits(bits)) }, "CAST(@ AS UNSIGNED)", bits <= 32})
	}
	sizes := [][2]int{{1, 0}, {9, 0}, {18, 9}, {65, 0}, {65, 30}, {30, 30}}
	for digits := 1; digits <= 9; digits++ {
		sizes = append(sizes, [2]int{2*digits + 9, digits}, [2]int{digits, digits})
	}
	for _, size := range sizes {
		value := func(r random) string { return r.decimal(size[0]-size[1], size[1]) }
		all = append(all, generator{fmt.Sprintf("DECIMAL(%d,%d)", size[0], size[1]), value, "@", false})
	}
	slices.SortFunc(all, func(a, b generator) int { return strings.Compare(a.definition, b.definition) })
	return append(all,
		generator{"DECIMAL(12,2) ZEROFILL", func(r random) string { return r.decimal(10, 2) }, "@ + 0", false},
		generator{"FLOAT", random.float, exactDouble, true},
		generator{"FLOAT(9,3) UNSIGNED", random.float, exactDouble, true},
		generator{"DOUBLE", random.float, exactDouble, true},
		generator{"DOUBLE(20,4) ZEROFILL", random.float, exactDouble, true},
		generator{"YEAR", func(r random) string { return fmt.Sprint(pick(r, 0, 1901, 2155, 1901+r.IntN(255))) }, "@ + 0", true},
		generator{"INT UNSIGNED", func(r random) string { return fmt.Sprint(r.bits(32)) }, "@", true})
}

func timeGenerators() []generator {
	all := []generator{{"DATE", func(r random) string { return "'" + r.date() + "'" }, "@", false}}
	for scale := range 7 {
		all = append(all,
			generator{fmt.Sprintf("DATETIME(%d)", scale), random.dateTime, "@", false},
			generator{fmt.Sprintf("TIME(%d)", scale), random.time, "@", false},
			generator{fmt.Sprintf("TIMESTAMP(%d) NULL", scale), random.timestamp, "IF(@ = 0, @, CONCAT(REPLACE(@, ' ', 'T'), 'Z'))", false})
	}
	return all
}

func otherGenerators() []generator {
	var all []generator
	for _, name := range []string{"BINARY(0)", "BINARY(5)", "BINARY(255)", "VARBINARY(255)", "VARBINARY(256)", "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB"} {
		all = append(all, generator{name, random.binary, "LOWER(HEX(@))", false})
	}
	for _, name := range []string{"CHAR(0)", "CHAR(63)", "CHAR(64)", "CHAR(128)", "CHAR(255)", "VARCHAR(63)", "VARCHAR(64)", "TINYTEXT", "MEDIUMTEXT", "LONGTEXT"} {
		all = append(all, generator{name, random.text, "@", false})
	}
	for _, count := range []int{1, 255, 256} {
		all = append(all, generator{"ENUM(" + labelList(count) + ")", func(r random) string { return fmt.Sprint(pick(r, count, r.IntN(count+1))) }, "@", false})
	}
	for _, count := range []int{1, 8, 9, 17, 25, 32, 33, 64} {
		all = append(all, generator{"SET(" + labelList(count) + ")", func(r random) string { return fmt.Sprint(r.bits(count)) }, "@", false})
	}
	for _, shape := range []string{
		"POINT(# #)", "LINESTRING(# #, 1 2)", "POLYGON((0 0, # #, 1 1, 0 0))", "MULTIPOINT(# #)", "MULTILINESTRING((# #, 1 2))",
		"MULTIPOLYGON(((0 0, # #, 1 1, 0 0)))", "GEOMETRYCOLLECTION(POINT(# #))",
	} {
		value := func(r random) string {
			return fmt.Sprintf("ST_GeomFromText('%s', %d)", strings.ReplaceAll(shape, "#", r.decimal(1, 4)), pick(r, 0, 4326))
		}
		name, _, _ := strings.Cut(shape, "(")
		all = append(all, generator{name, value, "LOWER(HEX(@))", false})
	}
	return append(all,
		generator{"GEOMETRY", func(r random) string { return "POINT(1, " + r.decimal(3, 3) + ")" }, "LOWER(HEX(@))", false},
		generator{"ENUM('a', 'B') CHARACTER SET binary", func(r random) string { return fmt.Sprint(r.IntN(3)) }, "@", false})
}

func documentGenerators() []generator {
	document := generator{"JSON", func(r random) string { return "CAST(" + r.document(3) + " AS JSON)" }, "@", true}
	floats := generator{"JSON", func(r random) string { return "JSON_ARRAY(" + r.float() + ", " + r.float() + ", " + r.float() + ")" }, "@", true}
	return []generator{document, document, document, document, floats}
}

func identifierGenerators() []generator {
	bytes := func(n int) func(r random) string {
		return func(r random) string {
			value := make([]byte, n)
			for i := range value {
				value[i] = pick(r, 0, 0, ' ', 0xFF, byte(r.Uint32()), byte(r.Uint32()))
			}
			clear(value[pick(r, n, n, r.IntN(n)):])
			return fmt.Sprintf("X'%x'", value)
		}
	}
	// MariaDB stores the UUIDs of versions 1 to 5 with their groups in reverse.
	versioned := func(r random) string {
		return fmt.Sprintf("'%08x-%04x-%x%03x-%04x-%012x'", r.bits(32), r.bits(16), r.IntN(8), r.bits(12), 0x8000|r.bits(14), r.bits(48))
	}
	mapped := func(r random) string { return fmt.Sprintf("'::%s192.0.2.%d'", pick(r, "", "ffff:"), r.bits(8)) }
	return []generator{
		{"UUID", bytes(16), "@", false}, {"UUID", versioned, "@", false},
		{"INET4", bytes(4), "@", false}, {"INET6", bytes(16), "@", false}, {"INET6", mapped, "@", false},
	}
}

// extensionGenerators returns the rest of what only MariaDB has.
func extensionGenerators() []generator {
	repeated := func(value func(random) string) func(random) string {
		return func(r random) string { return fmt.Sprintf("REPEAT(%s, %d)", value(r), pick(r, 1, 1, 9, 300)) }
	}
	all := []generator{
		{"JSON", func(r random) string { return "JSON_ARRAY(" + r.text() + ", 1.0)" }, "@", false},
		{"YEAR(2)", func(r random) string { return fmt.Sprint(pick(r, 1, 1901+r.IntN(255), 3000)) }, "YEAR(@) % 1900 + IF(YEAR(@) > 1900, 1900, 0)", true},
		{"VARCHAR(20) COLLATE utf8mb4_uca1400_ai_ci", random.text, "@", false},
		{"ENUM('a', 'é') COLLATE utf16_uca1400_as_cs", func(r random) string { return fmt.Sprint(r.IntN(3)) }, "@", false},
	}
	for _, name := range []string{"VARBINARY(254)", "VARBINARY(255)", "TINYBLOB", "BLOB", "LONGBLOB"} {
		all = append(all, generator{name + " COMPRESSED", repeated(random.binary), "LOWER(HEX(@))", false})
	}
	for _, name := range []string{"VARCHAR(0) COMPRESSED", "VARCHAR(500) COMPRESSED", "MEDIUMTEXT COMPRESSED", "TEXT COMPRESSED CHARACTER SET utf16"} {
		all = append(all, generator{name, repeated(random.text), "@", false})
	}
	return all
}

func textGenerators(name string) []generator {
	value := func(r random) string { return "CONVERT(" + r.text() + " USING " + name + ")" }
	number := func(r random) string { return fmt.Sprint(r.IntN(4)) }
	suffix, printed := " CHARACTER SET "+name, "CONVERT(@ USING utf8mb4)"
	return []generator{
		{"CHAR(20)" + suffix, value, printed, false},
		{"VARCHAR(100)" + suffix, value, printed, false},
		{"TEXT" + suffix, value, printed, false},
		// MySQL 5.7 garbles labels that a ucs2 and a utf16 column have in common.
		{"ENUM('" + name + "', 'b c', 'it''s')" + suffix, number, printed, false},
		{"SET('" + name + "', 'y z')" + suffix, number, printed, false},
	}
}

func labelList(count int) string {
	labels := make([]string, count)
	for i := range labels {
		labels[i] = fmt.Sprintf("'é%d'", i)
	}
	return strings.Join(labels, ",")
}

// bits returns a number of up to n bits, and often an extreme.
func (r random) bits(n int) uint64 {
	return pick(r, 0, math.MaxUint64, r.Uint64(), r.Uint64(), r.Uint64()>>r.IntN(n)) >> (64 - n)
}

func (r random) digits(n int) string {
	alphabet := pick(r, "0", "9", "0001", "0123456789", "0123456789")
	digits := make([]byte, n)
	for i := range digits {
		digits[i] = alphabet[r.IntN(len(alphabet))]
	}
	return string(digits)
}

func (r random) decimal(whole, scale int) string {
	return pick(r, "0", "-0") + r.digits(pick(r, whole, r.IntN(whole+1))) + "." + r.digits(scale)
}

func (r random) float() string {
	power := math.Pow10(r.IntN(50) - 25)
	f := pick(r, 0, power, r.Float64()*power, r.Float64()*power, float64(r.IntN(1000))*power,
		math.Float64frombits(r.Uint64N(math.Float64bits(math.MaxFloat64))), pick(r, math.MaxFloat64, math.SmallestNonzeroFloat64))
	return fmt.Sprintf("%s%.17e", pick(r, "", "-"), f)
}

func (r random) date() string {
	return pick(r, "0000-00-00", "9999-12-31", fmt.Sprintf("%04d-%02d-%02d", r.IntN(10000), r.IntN(13), r.IntN(32)),
		fmt.Sprintf("%04d-%02d-%02d", 1900+r.IntN(200), 1+r.IntN(12), 1+r.IntN(28)))
}

func (r random) clock(hours int) string {
	return pick(r, "00:00:00", fmt.Sprintf("%02d:59:59", hours), fmt.Sprintf("%02d:%02d:%02d", r.IntN(hours), r.IntN(60), r.IntN(60))) + "." + r.digits(6)
}

func (r random) dateTime() string { return "'" + r.date() + " " + r.clock(23) + "'" }

func (r random) time() string { return "'" + pick(r, "", "-") + r.clock(838) + "'" }

func (r random) timestamp() string {
	return pick(r, "0", fmt.Sprintf("FROM_UNIXTIME(%d.%s)", r.bits(31), r.digits(6)), fmt.Sprintf("FROM_UNIXTIME(%d.%s)", r.Int32(), r.digits(6)))
}

func (r random) binary() string {
	value := make([]byte, pick(r, 0, r.IntN(8), r.IntN(300)))
	for i := range value {
		value[i] = pick(r, 0, ' ', byte(r.Uint32()))
	}
	return fmt.Sprintf("_binary X'%x'", value)
}

// scripts has some characters of every character set.
var scripts = [][2]rune{
	{0, 0x7F}, {0x20, 0x7E}, {' ', ' '}, {0x80, 0x17F}, {0x391, 0x3C9}, {0x401, 0x451}, {0x531, 0x586}, {0x5D0, 0x64A}, {0x10D0, 0x10F5}, {0xE01, 0xE3A}, {0x2010, 0x2030},
	{0x3041, 0x30F6}, {0x4E00, 0x9FA5}, {0xAC00, 0xD7A3}, {0xFF61, 0xFF9F}, {0xFFFE, 0xFFFF}, {0x1F600, 0x1F64F},
}

func (r random) unicode() string {
	text := make([]rune, pick(r, 0, r.IntN(8), r.IntN(25), r.IntN(120)))
	for i := range text {
		script := pick(r, scripts...)
		text[i] = script[0] + r.Int32N(script[1]-script[0]+1)
	}
	return string(text) + pick(r, "", "", "  ")
}

func (r random) text() string { return fmt.Sprintf("_utf8mb4 X'%x'", r.unicode()) }

// document returns an SQL expression that can stand in a JSON document.
func (r random) document(depth int) string {
	if depth > 0 && r.IntN(3) > 0 {
		var items []string
		object := r.IntN(2) == 0
		for range r.IntN(5) {
			if object {
				items = append(items, r.text())
			}
			items = append(items, r.document(depth-1))
		}
		if r.IntN(60) == 0 {
			// Beyond 64 KB, a container has wider offsets and inlines more of its numbers.
			items = append(items, "'large'", "REPEAT('x', 66000)")
		}
		return choose(object, "JSON_OBJECT(", "JSON_ARRAY(") + strings.Join(items, ", ") + ")"
	}
	if depth == 3 {
		quoted, _ := json.Marshal(r.unicode()) // a string always encodes
		return fmt.Sprintf("_utf8mb4 X'%x'", quoted)
	}
	switch bits := pick(r, 15, 16, 31, 32, 63); r.IntN(7) {
	case 0:
		return pick(r, "NULL", "TRUE", "FALSE", r.binary())
	case 1:
		return fmt.Sprintf("%s%d", pick(r, "", "-"), r.bits(bits))
	case 2:
		return fmt.Sprintf("CAST(%d AS UNSIGNED)", r.bits(bits+1))
	case 3:
		return r.float()
	case 4:
		return r.decimal(r.IntN(30), r.IntN(30))
	case 5:
		return pick(r, "CAST("+r.dateTime()+" AS DATETIME(6))", "CAST("+r.dateTime()+" AS DATE)", "CAST("+r.time()+" AS TIME(6))")
	default:
		return r.text()
	}
}
