package column

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"
)

// TestDecoderAgreesWithGoMySQL has both decode the rows that a server logs for random tables.
func TestDecoderAgreesWithGoMySQL(t *testing.T) {
	t.Parallel()
	const columns = 12
	d := sharedDatabase(t).with(t, "time_zone='+00:00'; sql_mode='ALLOW_INVALID_DATES'")
	r := random{rand.New(rand.NewPCG(*paritySeed, 0))}
	// The library gives a document's decimals, times and binaries forms of its own.
	document := func(r random) string {
		return fmt.Sprintf("JSON_OBJECT(%s, JSON_ARRAY(%s, %d, %s, NULL, TRUE))", r.text(), r.text(), r.bits(63), r.float())
	}
	all := slices.Concat(numberGenerators(), timeGenerators(), otherGenerators(), []generator{{definition: "JSON", value: document}})
	r.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	for n, generators := range slices.Collect(slices.Chunk(all, columns)) {
		table := fmt.Sprint("t", n)
		definitions, tuples := randomTable(generators, *parityRows/2, r)
		d.run(t, "CREATE TABLE "+table+" ("+definitions+")")
		layout := d.load(t, table)
		for _, e := range d.logged(t, fmt.Sprintf("INSERT INTO %[1]s VALUES %[2]s; UPDATE %[1]s SET id = id + 1000000; DELETE FROM %[1]s", table, tuples)) {
			count := uint64(len(e.Map.Types))
			theirs := replication.RowsEvent{
				Table: &replication.TableMapEvent{ColumnCount: count, ColumnType: e.Map.Types, ColumnMeta: e.Map.Meta}, ColumnCount: count, ColumnBitmap1: e.Images[0].Present,
			}
			must(t, theirs.DecodeData(0, e.Data))
			ours := readRows(t, layout, []event{e})
			if len(ours) != len(theirs.Rows) {
				t.Fatalf("%s: %d images, and the library has %d", definitions, len(ours), len(theirs.Rows))
			}
			for image, row := range ours {
				for i, value := range theirs.Rows[image] {
					if got := imageForms(row, i); !agreesWithLibrary(t, got, reflect.ValueOf(value), &layout.Columns[i]) {
						t.Fatalf("%+v: got %.300q, and the library has %#.300v", layout.Columns[i], got, value)
					}
				}
			}
		}
	}
}

// agreesWithLibrary adds what the library leaves to its caller: signs, labels, padding and zones.
func agreesWithLibrary(t *testing.T, got forms, value reflect.Value, c *Column) bool {
	if !value.IsValid() {
		return got == nullForms
	}
	want := fmt.Sprint(value)
	switch c.Kind() {
	case KindInteger:
		if c.Unsigned {
			want = fmt.Sprint(uint64(value.Int()) << (64 - 8*fixedSizes[c.storage().log]) >> (64 - 8*fixedSizes[c.storage().log]))
		}
	case KindBit:
		want = fmt.Sprint(uint64(value.Int()))
	case KindFloat:
		number, err := strconv.ParseFloat(got.text, value.Type().Bits())
		return err == nil && number == value.Float()
	case KindEnum:
		want = append([]string{""}, c.Labels...)[value.Int()]
	case KindSet:
		var members []string
		for i, label := range c.Labels {
			if value.Int()>>i&1 != 0 {
				members = append(members, label)
			}
		}
		want = strings.Join(members, ",")
	case KindText:
		want = fmt.Sprintf("%s", value)
	case KindBinary:
		want = fmt.Sprintf("%x", value)
		if c.Type == "binary" {
			want += strings.Repeat("0", 2*c.Length-len(want))
		}
	case KindTime:
		if c.Scale > 0 && !strings.Contains(want, ".") {
			want += "." + strings.Repeat("0", c.Scale)
		}
	case KindTimestamp:
		if local, err := time.ParseInLocation(time.DateTime, want, time.Local); err == nil {
			ours, err := time.Parse(time.RFC3339, got.text)
			return err == nil && ours.Local().Format(time.DateTime+".000000") == local.Format(time.DateTime+".000000")
		}
	case KindJSON:
		var ours, theirs any // a document has no fixed shape
		must(t, json.Unmarshal([]byte(got.json), &ours))
		must(t, json.Unmarshal([]byte(want), &theirs))
		return reflect.DeepEqual(ours, theirs)
	}
	return got.text == want
}
