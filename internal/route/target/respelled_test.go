package target

import (
	"fmt"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestADocumentThatIsOnlySpelledAnewIsWritten(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"5.7", "8.4"} {
		m := newMirror(t, stacktest.SharedMySQL(t, version, false), "id INT PRIMARY KEY, doc JSON, n DOUBLE AS (doc->'$.n') STORED NOT NULL")
		for n, step := range []struct{ number, types, want string }{
			{"2", "", "INTEGER"},
			{"2.00", "", "DECIMAL"},
			{"1.5", "", "DOUBLE"},
			{"1.5", "d", "DECIMAL"},
			{"1.5", "", "DOUBLE"},
		} {
			row := `{"id":1,"doc":{"n":` + step.number + `}}`
			if step.types != "" {
				row += `,"exact":{"before":{},"after":{"doc":{"types":"` + step.types + `"}}}`
			}
			m.takes(put(n+1, row))
			equal(t, version+" after "+row, m.selected("copy", "JSON_TYPE(doc->'$.n'), JSON_LENGTH(doc)", "TRUE"), step.want+"|1")
		}
	}
}

func TestManyDocumentsAreSpelledAnewAndDeletedInFewRoundTrips(t *testing.T) {
	t.Parallel()
	const count = 450
	server := stacktest.MySQL(t)
	m := newMirror(t, server, "id INT, part INT, doc JSON, PRIMARY KEY (id, part)")
	proxy, err := stack.StartProxy(server.Addr())
	must(t, err)
	defer proxy.Close()
	m.DSN.Addr = proxy.Addr()
	m.open(m.MySQL)
	rows := func(number string) (all []string) {
		for id := range count {
			all = append(all, fmt.Sprintf(`{"id":%d,"part":1,"doc":{"n":%s}}`, id, number))
		}
		return all
	}
	m.takes(each(put, 1, rows("19.9"))...)
	before := proxy.RoundTrips()
	m.takes(each(put, 2, rows("19.90"))...)
	equal(t, "documents", m.selected("copy", "COUNT(*)", `CAST(doc AS CHAR) = '{"n": 19.90}'`), fmt.Sprint(count))
	m.takes(each(gone, 3, rows("19.90"))...)
	m.has()
	if trips := proxy.RoundTrips() - before; trips > count/3 {
		t.Errorf("%d rows took %d round trips", count, trips)
	}
}
