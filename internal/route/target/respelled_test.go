package target

import (
	"testing"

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
