package feed

import (
	"context"
	"database/sql"
	"errors"
	"slices"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/table"
	"github.com/binlane/binlane/internal/route"
)

// keys is what a feed must know of its table beside the layouts, which is all that is followed through the binlog.
// So it is read from the table as it is now, and again after any DDL.
type keys struct {
	// unique names the columns of the row key, unless that is a primary key.
	unique     []string
	hasPrimary bool
	// inputs names the columns that the feed's generated ones are computed from.
	inputs []string
	cascades
}

// readKeys needs no table that fits the configuration, since the binlog may still have changes from when it did.
func (f *feed) readKeys(ctx context.Context) (k keys, err error) {
	tx, err := f.table.Begin(ctx, sql.LevelDefault)
	if err != nil {
		return k, err
	}
	tx.Release()
	k.unique, k.hasPrimary = uniqueNames(tx.Layout, tx.RowKey), len(tx.Layout.Key) > 0
	s, err := f.fit(tx.Layout, k.unique, nil)
	if err != nil {
		s = nil
	} else {
		for _, i := range tx.Inputs.Of(s.needed) {
			k.inputs = append(k.inputs, tx.Layout.Columns[i].Name)
		}
	}
	k.cascades, err = f.readCascades(ctx, tx, s)
	return k, err
}

func uniqueNames(layout *column.Layout, key dbserver.RowKey) (names []string) {
	if len(layout.Key) > 0 {
		return nil
	}
	for _, part := range key.Parts {
		names = append(names, layout.Columns[part.Column].Name)
	}
	return names
}

// bind takes the transaction that a layout of the binlog belongs to.
func (r *reader) bind(layout *column.Layout, logged *cdc.Transaction) (*shape, error) {
	note := r.runner.Note()
	s, err := r.fit(layout, note.Unique, logged)
	if err != nil && note.FormerUnique != nil { // the change may be from before the table had its key's columns
		if former, misfit := r.fit(layout, note.FormerUnique, logged); misfit == nil {
			return former, nil
		}
	}
	return s, err
}

// parents reads the keys, and parks the feed while it refuses them.
func (w *watch) parents(added bool) ([]cdc.Parent, error) {
	var k keys
	err := w.await(func(ctx context.Context) (err error) {
		if k, err = w.readKeys(ctx); err != nil {
			return err
		}
		return k.refusal(w.Spec)
	}, func(err error) bool { return errors.As(err, new(Unfollowed)) })
	w.missingAt = nil
	if table.IsMissing(err) {
		return nil, route.Briefly(w.ctx, w.noteMissing)
	} else if err != nil {
		return nil, err
	}
	w.judgeKeys(k, added)
	return k.parents, nil
}

// judgeKeys takes note of the keys. A snapshot follows any change of them, since the binlog before it was read by the wrong ones.
func (w *watch) judgeKeys(k keys, added bool) {
	note := w.runner.Note()
	if k.hasPrimary {
		k.unique = note.Unique // for the changes from before it had one
	}
	rekeyed, changed := !slices.Equal(k.unique, note.Unique), k.digest != note.Cascades
	switch begun := note.Epoch != 0; {
	case begun && rekeyed && w.Key == nil:
		w.runner.Doubt(w.ctx, "the table's rows have another key")
	case begun && changed || added && !k.logged:
		w.runner.Doubt(w.ctx, "the foreign keys that cascade into the table have changed")
	}
	if rekeyed {
		w.runner.Update(func(n *route.Note) { n.Unique, n.FormerUnique = k.unique, n.Unique })
	}
	if changed {
		w.runner.Update(func(n *route.Note) { n.Cascades = k.digest })
	}
	w.shape, w.inputs = nil, k.inputs
}

// await parks the feed for as long as a step fails in a way that someone has to put right. It returns any other failure.
func (w *watch) await(step func(context.Context) error, parks func(error) bool) (err error) {
	if ended := w.runner.Retry(w.ctx, route.PartHalted, func(ctx context.Context) error {
		if err = step(ctx); parks(err) {
			return err
		}
		return nil
	}); ended != nil {
		return ended
	}
	return err
}
