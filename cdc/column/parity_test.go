package column

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var (
	paritySeed   = flag.Uint64("parity.seed", 1, "the seed of TestParity's values")
	parityRows   = flag.Int("parity.rows", 60, "the number of rows in each of TestParity's tables")
	parityTables = flag.Int("parity.tables", 8, "the number of TestParity's tables with random columns")
)

// awkwardSession has the settings that change how a plain SELECT shows a value.
const awkwardSession = "time_zone='-09:30'; character_set_results='latin1'; sql_mode='ANSI,TRADITIONAL,NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH'"

// TestParity compares the binlog, a query and a prepared query with the server's own printing.
func TestParity(t *testing.T) { forEachServer(t, testParity) }

func testParity(t *testing.T, d *database) {
	logs := d.metadata(t)
	r := random{rand.New(rand.NewPCG(*paritySeed, uint64(logs)))}
	check := func(table string, generators []generator, rows int) {
		r := random{rand.New(rand.NewPCG(r.Uint64(), 0))} // so that a table can be run alone
		t.Run(table, func(t *testing.T) {
			layout, m := checkParity(t, d, table, generators, rows, r)
			checkLayoutOf(t, d, layout, m, logs == fullMetadata && !slices.ContainsFunc(layout.Columns, func(c Column) bool {
				return c.Kind() == KindUUID || c.Kind() == KindAddress
			}))
		})
	}
	groups, rows := generatorGroups(d), *parityRows
	if !d.is("8.4") || logs == fullMetadata {
		rows = (rows + 2) / 3
	}
	names := slices.Sorted(maps.Keys(groups))
	for _, table := range names {
		check(table, groups[table], rows)
	}
	// A map's optional metadata is encoded in ways that depend on the mix and the order of the columns.
	for i := range *parityTables {
		generators := make([]generator, 1+r.IntN(16))
		for n := range generators {
			generators[n] = pick(r, groups[pick(r, pick(r, names...), "others")]...)
		}
		if d.is("5.7") { // see textGenerators
			slices.SortFunc(generators, func(a, b generator) int { return strings.Compare(a.definition, b.definition) })
			generators = slices.CompactFunc(generators, func(a, b generator) bool { return a.definition == b.definition })
		}
		check(fmt.Sprint("mixed", i), generators, 3)
	}
}

// randomTable returns the SQL for a table's columns, an id and one for each generator, and for its rows.
func randomTable(generators []generator, rows int, r random) (definitions, tuples string) {
	definitions = "id INT PRIMARY KEY"
	for i, g := range generators {
		definitions += fmt.Sprintf(", c%d %s", i, g.definition)
	}
	var all []string
	for id := range rows {
		values := []string{strconv.Itoa(id)}
		for _, g := range generators {
			values = append(values, choose(r.IntN(12) == 0, "NULL", g.value(r)))
		}
		all = append(all, "("+strings.Join(values, ", ")+")")
	}
	return definitions, strings.Join(all, ", ")
}

// checkParity makes a table with a column for each generator, and returns its layout and its map.
func checkParity(t *testing.T, d *database, table string, generators []generator, rows int, r random) (*Layout, TableMap) {
	printed := []string{"id"}
	for i, g := range generators {
		printed = append(printed, strings.ReplaceAll(choose(g.printed == exactDouble, g.printed, "CAST("+g.printed+" AS CHAR)"), "@", fmt.Sprint("c", i)))
	}
	definitions, tuples := randomTable(generators, rows, r)
	writer := d.with(t, "time_zone='+00:00'; sql_mode='ALLOW_INVALID_DATES'")
	if d.mariaDB() {
		writer.run(t, "SET column_compression_zlib_wrap = "+pick(r, "ON", "OFF"))
	}
	writer.run(t, "CREATE TABLE "+table+" ("+definitions+")")
	events := writer.logged(t, "INSERT INTO "+table+" VALUES "+tuples)
	wants := writer.query(t, "SELECT "+strings.Join(printed, ", ")+" FROM "+table+" WHERE id >= ? ORDER BY id", 0)

	reader := d.with(t, strings.Replace(awkwardSession, "ANSI", choose(d.mariaDB(), "ORACLE,EMPTY_STRING_IS_NULL", "ANSI"), 1))
	layout := reader.load(t, table)
	images := readRows(t, layout, events)
	queried := reader.query(t, selectAll(layout, table)+" ORDER BY id")
	prepared := reader.query(t, selectAll(layout, table)+" WHERE id >= ? ORDER BY id", 0)
	if len(images) != rows || len(wants) != rows {
		t.Fatalf("%d rows were inserted, %d logged and %d selected", rows, len(images), len(wants))
	}
	for n, g := range generators {
		i := n + 1
		c := &layout.Columns[i]
		for id, image := range images {
			got := imageForms(image, i)
			if query, statement := queryForms(c, queried[id][i]), queryForms(c, prepared[id][i]); query != got || statement != got {
				t.Errorf("row %d, %.50s:\n  binlog %.400q\n   query %.400q\nprepared %.400q", id, g.definition, got, query, statement)
				break
			}
			if want := wants[id][i]; !agrees(t, got, want, c, g.bare) {
				t.Errorf("row %d, %.50s: the forms are %.400q, but the server prints %.400q", id, g.definition, got, want)
				break
			}
		}
	}
	return layout, events[0].Map
}

var documentTokens = regexp.MustCompile(`"(\\.|[^"\\])*"|[0-9.e-]+`)

// evenToken makes the two changes by which a document's form differs from some server's printing.
func evenToken(token string) string {
	return strings.TrimSuffix(strings.ReplaceAll(strings.ReplaceAll(token, "\n", `\n`), "\x1f", `\u001f`), ".0")
}

func agrees(t *testing.T, got forms, printed []byte, c *Column, bare bool) bool {
	if printed == nil {
		return got == nullForms
	}
	want := string(printed)
	if c.Kind() == KindFloat {
		// The server has the exact value, and encoding/json has JavaScript's notation.
		f, err := strconv.ParseFloat(want, 64)
		must(t, err)
		if f == 0 {
			f = 0 // without a sign
		}
		var number any = f
		if c.Type == "float" {
			number = float32(f)
		}
		encoded, err := json.Marshal(number)
		must(t, err)
		want = string(encoded)
	}
	if c.Kind() == KindAddress {
		want = netip.MustParseAddr(want).String() // MariaDB's notation is not always the standard one
	}
	if c.Kind() == KindJSON {
		want = documentTokens.ReplaceAllStringFunc(want, evenToken)
	}
	if bare {
		return got == forms{want, want} && json.Valid([]byte(want))
	}
	var text string
	return got.text == want && json.Unmarshal([]byte(got.json), &text) == nil && text == want
}
