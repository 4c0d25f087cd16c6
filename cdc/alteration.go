package cdc

import (
	"cmp"
	"time"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/cdc/internal/catalog"
	"github.com/binlane/binlane/cdc/internal/statement"
	"github.com/binlane/binlane/position"
)

// Alteration is what one statement did to a followed table.
type Alteration struct {
	Table Table
	// At is where the statement begins in the log.
	At position.Position
	// GTID and CommittedAt are as in a Transaction.
	GTID        string
	CommittedAt time.Time
	// Before and After are nil where the table is missing, or its layout not yet known.
	Before, After *column.Layout
	// Former has the last few earlier names of Before's columns, as [LayoutAt] gives them.
	Former map[string][]string
	// Replaced has the names, present or former, of Before's columns that now stand for other data or for none.
	Replaced []string
	// Rewritten has the names of After's columns whose values may be new, or have another form. It says nothing unless both layouts are known.
	Rewritten []string
	// Rekeyed means that the primary key has other columns. It too needs both layouts.
	Rekeyed bool
	// Emptied means that rows may have gone without being logged, as by TRUNCATE.
	Emptied bool
	// Missing means that no table has the name now, since it was dropped or renamed away.
	Missing bool
}

// catalog returns the tables as they are at this point of the open group.
func (f *follower) catalog() *catalog.Catalog { return cmp.Or(f.work.catalog, f.known.Catalog) }

// define follows a statement. What it changes counts once the group has ended.
func (f *follower) define(s *statement.Statement) error {
	next := f.catalog().Clone()
	effects, changed := next.Apply(s, f.source.server)
	for _, effect := range effects {
		delete(f.sketches, effect.Table)
		if effect.Swapped {
			if err := f.swap(&effect, next); err != nil {
				return err
			}
			changed = true
		} else if effect.Filled {
			return f.layoutGap(effect.Table, "%s was given rows that are not in the log: by a query, a tablespace or a partition",
				Table(effect.Table))
		}
		// Prepared rows keep their table from changing, unless the server lost that lock with their session.
		if effect.Reshapes && f.holdsRowsOf(effect.Table) {
			return f.layoutGap(effect.Table, "%s was changed while an XA transaction on it was prepared", Table(effect.Table))
		}
		if effect.Reshapes {
			if err := f.verifyOrder(effect.Table); err != nil {
				return err
			}
		}
		if f.reader.Altered == nil || !effect.Reshapes && !effect.Emptied {
			continue
		}
		if err := f.reader.Altered(Alteration{
			Table: Table(effect.Table), At: f.place(), GTID: f.group.id.String(), CommittedAt: f.group.committedAt.UTC(),
			Before: layoutOf(effect.Before), After: layoutOf(effect.After), Former: formerOf(effect.Before),
			Replaced: effect.Fresh, Rewritten: effect.Rewritten, Rekeyed: effect.Rekeyed, Emptied: effect.Emptied, Missing: effect.Missing,
		}); err != nil {
			return err
		}
	}
	if changed {
		f.work.catalog = next
	}
	return f.reviewParents(s)
}

func layoutOf(table *catalog.Table) *column.Layout {
	if table == nil {
		return nil
	}
	return table.Layout
}

func formerOf(table *catalog.Table) map[string][]string {
	if table == nil {
		return nil
	}
	return table.Former
}

func (f *follower) holdsRowsOf(table statement.Name) bool {
	for _, p := range f.prepared {
		holds := false
		err := p.rows.each(func(event rowsEvent) bool {
			holds = f.tables.shapes[event.shape].table == Table(table)
			return !holds
		})
		if holds || err != nil {
			return true
		}
	}
	return false
}

func (f *follower) layoutGap(table statement.Name, format string, args ...any) *Gap {
	gap := f.gap(CauseLayout, format, args...)
	gap.Tables = []Table{Table(table)}
	return gap
}
