package cdc

import (
	"cmp"
	"slices"

	"github.com/binlane/binlane/cdc/internal/catalog"
	"github.com/binlane/binlane/cdc/internal/statement"
	"github.com/binlane/binlane/position"
)

// Doubt is a transaction that may have changed rows which the log does not show, though all that follows
// can be read: a statement about another table that cannot be proved harmless, or a swap of a followed table.
type Doubt struct {
	// Gap says where and why. Return it to end the reading there.
	Gap *Gap
	// Copy means that the table was swapped for a migration's copy of it, or for itself.
	Copy bool
	// Checksum means that it only wrote to a table like pt-table-checksum's, and the account cannot see that this has no trigger.
	Checksum bool
	// From is the checkpoint just before the transaction, from which another Reader can look ahead.
	From position.Checkpoint
}

// doubt notes a doubt about the open group, for its commit. It returns the gap if the reader takes no doubts.
func (f *follower) doubt(d Doubt) error {
	switch was := f.work.rows.doubt; {
	case f.reader.Doubted == nil && d.Copy:
	case f.reader.Doubted == nil:
		return d.Gap
	case was == nil:
		d.Gap.Tables = f.tables.names()
		f.work.rows.doubt = &d
	default:
		was.Copy, was.Checksum = was.Copy && d.Copy, was.Checksum && d.Checksum
	}
	return nil
}

// raise hands a doubt over as the open group's.
func (f *follower) raise(d Doubt) error {
	d.Gap.At, d.From = f.place(), f.checkpoint()
	return f.reader.Doubted(d)
}

// swap follows another table taking a followed one's name. It completes the effect with both layouts, by which
// a caller can tell whether ids kept their form. Where one stays unknown, only a migration's copy is let in.
func (f *follower) swap(effect *catalog.Effect, next *catalog.Catalog) (err error) {
	if f.reader.Doubted != nil {
		effect.Before = cmp.Or(effect.Before, f.known.last(effect.Table))
	}
	if f.reader.Doubted != nil && effect.After == nil {
		if effect.After, _, err = f.fromLater(effect.Table, f.placeAfter()); err != nil {
			return err
		}
		next.Set(effect.Table, effect.After)
	}
	gap := f.layoutGap(effect.Table, "another table took the place of %s, and the log does not show its rows", Table(effect.Table))
	if effect.Filled && (effect.Before == nil || effect.After == nil) {
		return gap
	}
	return f.doubt(Doubt{Gap: gap, Copy: !effect.Filled})
}

// last returns a table as it was when it was last known, or nil.
func (l *layouts) last(table statement.Name) *catalog.Table {
	for _, s := range slices.Backward(l.History) {
		if s.Table == table && s.To != nil {
			return s.Was
		}
	}
	return nil
}
