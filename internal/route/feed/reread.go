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
	w := &watch{reader: r}
	reading := route.Reading{Commit: commit, Altered: w.alteredAtOnce, Parents: w.parentsAtOnce}
	return reading, route.Briefly(ctx, func(ctx context.Context) error { return f.Verify(ctx, false) })
}

// alteredAtOnce is altered for a command, which waits for nothing.
func (w *watch) alteredAtOnce(a cdc.Alteration) error {
	if err := w.reader.altered(a); err != nil {
		return err
	}
	w.judgeDDL(a)
	return nil
}

// parentsAtOnce is parents for a command.
func (w *watch) parentsAtOnce(added bool) ([]cdc.Parent, error) {
	var k keys
	err := route.Briefly(w.ctx, func(ctx context.Context) (err error) {
		k, err = w.readKeys(ctx)
		return err
	})
	if table.IsMissing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	w.judgeKeys(k, added)
	return k.parents, nil
}
