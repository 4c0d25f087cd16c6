package column

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var (
	paritySeed = flag.Uint64("parity.seed", 1, "the seed of TestParity's values")
	parityRows = flag.Int("parity.rows", 60, "the number of rows in each of TestParity's tables")
)

// awkwardSession has the settings that change how a plain SELECT shows a value.
const awkwardSession = "time_zone='-09:30'; character_set_results='latin1'; sql_mode='ANSI,TRADITIONAL,NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH'"

// TestParity compares the binlog, a query and a prepared query with the server's own printing.
func TestParity(t *testing.T) { forEachServer(t, testParity) }

func testParity(t *testing.T, d *database) {
	stream := uint64(d.metadata(t))
	for table, generators := range generatorGroups(d) {
		t.Run(table, func(t *testing.T) {
			checkParity(t, d, table, generators, random{rand.New(rand.NewPCG(*paritySeed, stream))})
		})
	}
}

func checkParity(t *testing.T, d *database, table string, generators []generator, r random) {
	definitions, printed := []string{"id INT PRIMARY KEY"}, []string{"id"}
	for i, g := range generators {
		name := fmt.Sprint("c", i)
		definitions = append(definitions, name+" "+g.definition)
		printed = append(printed, strings.ReplaceAll(choose(g.printed == exactDouble, g.printed, "CAST("+g.printed+" AS CHAR)"), "@", name))
	}
	var tuples []string
	for id := range *parityRows {
		values := []string{strconv.Itoa(id)}
		for _, g := range generators {
			values = append(values, choose(r.IntN(12) == 0, "NULL", g.value(r)))
		}
		tuples = append(tuples, "("+strings.Join(values, ", ")+")")
	}
	writer := d.with(t, "time_zone='+00:00'; sql_mode='ALLOW_INVALID_DATES'")
	writer.run(t, "CREATE TABLE "+table+" ("+strings.Join(definitions, ", ")+")")
	events := writer.logged(t, "INSERT INTO "+table+" VALUES "+strings.Join(tuples, ", "))
	wants := writer.query(t, "SELECT "+strings.Join(printed, ", ")+" FROM "+table+" WHERE id >= ? ORDER BY id", 0)

	reader := d.with(t, awkwardSession)
	layout := reader.load(t, table)
	images := readRows(t, layout, events)
	queried := reader.query(t, selectAll(layout, table)+" ORDER BY id")
	prepared := reader.query(t, selectAll(layout, table)+" WHERE id >= ? ORDER BY id", 0)
	if len(images) != *parityRows || len(wants) != *parityRows {
		t.Fatalf("%d rows were inserted, %d logged and %d selected", *parityRows, len(images), len(wants))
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
	if c.Kind() == KindJSON {
		want = documentTokens.ReplaceAllStringFunc(want, evenToken)
	}
	if bare {
		return got == forms{want, want} && json.Valid([]byte(want))
	}
	var text string
	return got.text == want && json.Unmarshal([]byte(got.json), &text) == nil && text == want
}
