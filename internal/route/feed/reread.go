package feed

import (
	"context"
	"time"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/platform/table"
	"github.com/binlane/binlane/internal/route"
)

// Reread gives a change of the present epoch the version that it has had. An earlier change gets
// the epoch 0: in the present one it would pass for later than its row's last record of the epoch before.
func (f *feed) Reread(ctx context.Context, runner *route.Runner) (route.Reading, error) {
	r, note := newReader(ctx, f, runner, 0), runner.Note()
	began := note.EpochAt
	began.FileCreated = 0 // in one log, the files' numbers give the order
	commit := func(tx *cdc.Transaction) error {
		r.at, r.epoch, r.turnBegan = tx.Start, 0, time.Now() // so that neither an epoch nor a turn begins
		if tx.Start.Server == began.Server && tx.Start.Reached(began) {
			r.epoch = note.Epoch
		}
		return r.commit(tx)
	}
	reading := route.Reading{Commit: commit, Altered: r.noteRewrite, Parents: r.presentParents}
	return reading, route.Briefly(ctx, func(ctx context.Context) error {
		k, err := f.readKeys(ctx)
		if err != nil {
			return err
		}
		if note.Unique == nil { // the feed may not have begun
			runner.Update(func(n *route.Note) { n.Unique = k.unique })
		}
		return f.Verify(ctx, false)
	})
}

// noteRewrite tells a command of the DDL that the feed has a snapshot follow.
func (r *reader) noteRewrite(a cdc.Alteration) error {
	if err := r.altered(a); err != nil {
		return err
	}
	if (&watch{reader: r}).rewrites(a) {
		r.runner.Doubt(r.ctx, "DDL may have changed its rows")
	}
	return nil
}

// presentParents lets a command see the cascades. Unlike the feed, it waits for nothing.
func (r *reader) presentParents(added bool) (parents []cdc.Parent, err error) {
	err = route.Briefly(r.ctx, func(ctx context.Context) error {
		k, err := r.readKeys(ctx)
		if err == nil && added && !k.logged {
			r.runner.Doubt(ctx, "the foreign keys that cascade into the table have changed")
		}
		parents = k.parents
		return err
	})
	if table.IsMissing(err) {
		return nil, nil
	}
	return parents, err
}
