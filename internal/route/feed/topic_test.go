package feed_test

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/internal/route"
)

// record has only its key if it is a tombstone.
type record struct{ key, value, op, version, before, after string }

func (r record) String() string {
	return strings.TrimSpace(strings.Join([]string{r.key, r.op, r.before, r.after}, " "))
}

func (r record) epoch() string { return r.version[:13] }

func (r *rig) fetched() (fetched []topic.Record) {
	r.t.Helper()
	t := topic.Topic{Kafka: r.kafka, Name: r.name}
	var ends []int64
	stacktest.Eventually(r.t, "the topic", func() bool {
		var err error
		ends, err = t.Ends(r.t.Context(), 1)
		return err == nil
	})
	for int64(len(fetched)) < ends[0] {
		_, err := t.Fetch(r.t.Context(), topic.Fetch{From: int64(len(fetched)), Wait: time.Second}, func(m topic.Record) error {
			fetched = append(fetched, m)
			return nil
		})
		must(r.t, err)
	}
	return fetched
}

func (r *rig) records() (records []record) {
	r.t.Helper()
	for _, m := range r.fetched() {
		v := gjson.GetManyBytes(m.Value, "op", "version", "before", "after")
		records = append(records, record{string(m.Key), string(m.Value), v[0].Str, v[1].Str, v[2].Raw, v[3].Raw})
	}
	return records
}

func (r *rig) awaitRecords(count int) (records []record) {
	r.t.Helper()
	stacktest.Eventually(r.t, "records", func() bool { records = r.records(); return len(records) >= count })
	return records
}

// want compares records with lines of a key, an op, and the rows before and after, and has their versions rise.
func (r *rig) want(records []record, lines ...string) {
	r.t.Helper()
	var got []string
	var newest string
	for _, one := range records {
		got = append(got, one.String())
		if one.value == "" {
			continue
		}
		if one.version < newest || one.version == newest && one.op != "r" || !gjson.Valid(one.value) {
			r.t.Errorf("after the version %s comes %s", newest, one.value)
		}
		newest = one.version
	}
	if !slices.Equal(got, lines) {
		r.t.Errorf("the records are\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(lines, "\n"))
	}
}

// wantTable holds the topic to all that a consumer may rely on. The table t has the columns id, v and n, of
// which n rises with each update. Unless exact is set, only updates of v are published.
func (r *rig) wantTable(sweep route.Sweep, exact bool) {
	r.t.Helper()
	view := func(row string) string {
		if exact || row == "null" {
			return row
		}
		return gjson.Get(row, "{id,v}").Raw
	}
	inOrder, byVersion, seen := map[string]record{}, map[string]record{}, map[[2]string]record{}
	for _, one := range r.settle() {
		inOrder[one.key] = one
		if first, repeated := seen[[2]string{one.key, one.version}]; repeated {
			if first.after != one.after || one.op != "r" && first.value != one.value {
				r.t.Fatalf("%s\nis repeated as\n%s", first.value, one.value)
			}
			continue
		}
		was, known := byVersion[one.key]
		seen[[2]string{one.key, one.version}], byVersion[one.key] = one, one
		if !known {
			continue
		}
		from := one.before
		if one.op == "r" {
			from = one.after
		}
		follows := view(from) == view(was.after) && gjson.Get(from, "n").Int() >= gjson.Get(was.after, "n").Int()
		if one.version < was.version || one.epoch() == was.epoch() && !follows {
			r.t.Fatalf("%s\nis followed by\n%s", was.value, one.value)
		}
	}

	var table []string
	for _, row := range r.rows(countedRow) {
		table = append(table, view(row))
	}
	slices.Sort(table)
	for how, replayed := range map[string]map[string]record{"in order": inOrder, "by versions": byVersion} {
		var got []string
		for one := range maps.Values(replayed) {
			if one.op != "d" {
				got = append(got, view(one.after))
			}
		}
		slices.Sort(got)
		if !slices.Equal(got, table) {
			r.t.Errorf("replayed %s, the topic lacks %v and has %v too", how, without(table, got), without(got, table))
		}
	}
	for _, one := range byVersion {
		if one.op != "d" && one.version <= sweep.Since {
			r.t.Errorf("a copy would drop %s, whose version %s is not past %s", one.after, one.version, sweep.Since)
		}
	}
}

const countedRow = `CONCAT('{"id":', id, ',"v":', v, ',"n":', n, '}')`

// rows returns an expression's values in the table t, sorted.
func (r *rig) rows(expression string) (all []string) {
	r.t.Helper()
	rows, err := r.db.Query(r.sql("SELECT " + expression + " FROM {db}.t"))
	must(r.t, err)
	defer rows.Close()
	for rows.Next() {
		var row string
		must(r.t, rows.Scan(&row))
		all = append(all, row)
	}
	must(r.t, rows.Err())
	slices.Sort(all)
	return all
}

func without(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(one string) bool { return slices.Contains(some, one) })
}
