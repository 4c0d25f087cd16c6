package feed

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/table"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/position"
)

// swapTime is how long a table may be missing before anyone is told, since some tools swap it in two steps.
const swapTime = 2 * time.Second

var errBack = errors.New("the table is back, so the feed reads its keys")

// watch has a snapshot follow whatever changes the table without a row event, and parks the feed where none can.
// A command that reads the log is told instead, by the same judgeDDL and judgeKeys.
type watch struct {
	*reader
	// missingAt is nil unless the table was gone when its keys were to be read. It is the binlog's end then.
	missingAt *position.Position
	// inputs is that of keys.
	inputs []string
}

func (w *watch) altered(a cdc.Alteration) error {
	if err := w.reader.altered(a); err != nil {
		return err
	}
	if a.Missing {
		if err := w.awaitTable(); err != nil {
			return err
		}
	}
	w.judgeDDL(a)
	return nil
}

func (w *watch) judgeDDL(a cdc.Alteration) {
	if w.rewrites(a) {
		w.runner.Doubt(w.ctx, "DDL may have changed its rows")
	}
}

// noteMissing lets the feed publish what the binlog still has of a table that is gone.
func (w *watch) noteMissing(ctx context.Context) error {
	conn, err := w.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	end, err := position.Current(ctx, conn)
	w.missingAt = &end
	return err
}

// passed parks the feed at the end of that, if no statement has done so. The table's keys are unknown, so the reading then begins anew.
func (w *watch) passed(at position.Position) error {
	if w.missingAt == nil || !at.Reached(*w.missingAt) {
		return w.reader.passed(at)
	}
	if err := w.awaitTable(); err != nil {
		return err
	}
	w.runner.Doubt(w.ctx, "the table was gone")
	return errBack
}

// awaitTable parks the feed until a table has the name again.
func (w *watch) awaitTable() error {
	began := time.Now()
	var missing bool
	return w.await(func(ctx context.Context) error {
		for {
			tx, err := w.table.Begin(ctx, sql.LevelDefault)
			missing = table.IsMissing(err)
			switch {
			case err == nil:
				tx.Release()
				return nil
			case !missing:
				return err
			case time.Since(began) > swapTime:
				return fmt.Errorf("%s was renamed away, or may no longer be read: the feed is parked until the table is back; "+
					"to follow it under another name, correct the feed's table and give the feed a new name", w.Table)
			}
			route.Pause(ctx, pauseAtRow)
		}
	}, func(error) bool { return missing })
}

// rewritesInput takes any column for an input if one of those had another name at the statement.
func (w *watch) rewritesInput(a cdc.Alteration) bool {
	return slices.ContainsFunc(w.inputs, func(name string) bool {
		return slices.Contains(a.Rewritten, name) || len(a.Rewritten) > 0 && !has(a.After, name)
	})
}

// rewrites reports whether a statement may have changed a value that the feed publishes, or what names a row.
func (w *watch) rewrites(a cdc.Alteration) bool {
	if a.Before == nil || a.After == nil || a.Rekeyed || w.rewritesInput(a) || blursNames(a) {
		return true
	}
	s, err := w.bind(a.After, nil)
	if err != nil { // a column may have another name than in the configuration
		return len(a.Rewritten) > 0
	}
	if _, err := w.bind(a.Before, nil); err != nil { // a name in the configuration may have passed to another column
		return true
	}
	return overlaps(a.After, slices.Concat(s.fields.columns, s.key.columns, s.id.columns), slices.Concat(a.Rewritten, a.Replaced))
}

// blursNames reports whether a column was dropped or renamed while one had the former name of another.
// A target that is behind can then no longer tell which of the two an older record means by that name.
func blursNames(a cdc.Alteration) bool {
	var shared, lost bool
	for _, c := range a.Before.Columns {
		shared = shared || slices.ContainsFunc(a.Former[c.Name], func(name string) bool { return has(a.Before, name) })
		lost = lost || !has(a.After, c.Name)
	}
	return shared && lost
}

func has(layout *column.Layout, name string) bool {
	_, found := layout.Find(name)
	return found
}
