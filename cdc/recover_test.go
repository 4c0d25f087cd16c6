package cdc_test

import (
	"bytes"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

// In each of these the table's creation is not in the log, as on a server that has run for years.
func TestLayoutsOfThePast(t *testing.T) {
	const swap = "ALTER TABLE ours CHANGE note payee LONGTEXT, CHANGE payee note LONGTEXT, MODIFY id BIGINT"
	begin := func(t *testing.T) *fixture {
		f := newFixture(t, stacktest.MySQL(t))
		f.ours.Name = "old"
		f.exec("SET sql_log_bin = 0; CREATE TABLE old (id INT PRIMARY KEY, note LONGTEXT); SET sql_log_bin = 1")
		f.start = f.now()
		f.exec("INSERT INTO old VALUES (1, 'a')")
		return f
	}
	on := func(statement string) string { return strings.Replace(statement, "ours", "old", 1) }

	t.Run("added columns and indexes are undone", func(t *testing.T) {
		f := begin(t)
		f.exec("ALTER TABLE old ADD payee LONGTEXT AFTER id", "INSERT INTO old VALUES (2, 'p', 'b')", "CREATE INDEX i ON old (note(5))")
		f.from(f.start.Position.String()).yields("+1,a", "+2,p,b")
	})
	t.Run("other changes are not guessed at", func(t *testing.T) {
		f := begin(t)
		f.exec("ALTER TABLE old ADD payee LONGTEXT", "INSERT INTO old VALUES (2, 'b', 'p')", on(swap))
		usable := f.end()
		f.exec("INSERT INTO old VALUES (3, 'p', 'c')")
		r := f.from(f.start.Position.String())
		if gap := wantGap(t, r.err, cdc.CauseLayout); len(r.commits) > 0 || !strings.HasSuffix(gap.Detail, "usable position is "+usable.String()) {
			t.Errorf("got %d commits and %v, want none and %s", len(r.commits), r.err, usable)
		}
		f.from(usable.String()).yields("+3,p,c")
	})
	t.Run("the history outlasts a new start", func(t *testing.T) {
		f := begin(t)
		before := f.start.Position.String()
		f.start = f.now() // the first row is from before binlane
		f.exec("ALTER TABLE old ADD payee LONGTEXT")
		middle := f.end()
		f.exec("INSERT INTO old VALUES (2, 'b', 'p')", on(swap), "INSERT INTO old VALUES (3, 'p', 'c')")
		known, err := cdc.Remember(f.now(), f.read(f.start).latest())
		must(t, err)
		for written, want := range map[string][]string{before: {"+1,a", "+2,b,p", "+3,p,c"}, middle.String(): {"+2,b,p", "+3,p,c"}} {
			from, err := f.locate(written, known)
			must(t, err)
			f.read(from).yields(want...)
		}
	})
	t.Run("the way back to a prepare takes one search for each layout", func(t *testing.T) {
		f := begin(t)
		f.exec(strings.Repeat("UPDATE old SET note = UUID();", 20), "ALTER TABLE old ADD n INT")
		f.prepare("'held'", "INSERT INTO old VALUES (2, 'b', 3)")
		from, err := f.locate(f.end().String(), f.start)
		must(t, err)
		from.Prepared = &f.start.Position
		f.exec("XA COMMIT 'held'")
		var dumps atomic.Int32
		f.spy(func(data []byte) {
			if bytes.HasSuffix(data, []byte(from.Position.File)) {
				dumps.Add(1)
			}
		})
		f.read(from).yields("+2,b,3")
		if dumps.Load() > 5 {
			t.Errorf("the log was opened %d times", dumps.Load())
		}
	})
	t.Run("full metadata tells", func(t *testing.T) {
		f := begin(t)
		f.exec("SET GLOBAL binlog_row_metadata = FULL")
		defer f.exec("SET GLOBAL binlog_row_metadata = DEFAULT")
		from := f.end()
		f.exec("INSERT INTO old VALUES (2, 'b')", "ALTER TABLE old DROP note")
		f.from(from.String()).yields("+2,b")
	})
}

func TestTheHistoryIsBounded(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	labels := func(count int) (list string) {
		for i := range count {
			list += fmt.Sprintf(",'%0200d'", i)
		}
		return list[1:]
	}
	f.exec("ALTER TABLE ours ADD wide ENUM('" + strings.Repeat("0", 200) + "')")
	for i := range 12 {
		f.exec("ALTER TABLE ours MODIFY wide ENUM(" + labels(200+i) + ")")
	}
	if size := len(f.read(f.start).yields().latest().Layouts); size < 200<<10 || size > 310<<10 {
		t.Errorf("the layouts take %d KB, want 256 KB of history and the present one", size>>10)
	}
}
