package follow

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/position"
)

const meterEvery = 2 * time.Second

// meter logs how far a reading has come, while it moves.
type meter struct {
	at   atomic.Pointer[position.Position]
	stop func()
}

// startMeter takes a nil until for a reading without an end.
func (b *Binlog) startMeter(ctx context.Context, from position.Position, until *position.Position, counted *atomic.Int64) *meter {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	m := &meter{stop: func() { cancel(); running.Wait() }}
	m.at.Store(&from)
	running.Go(func() {
		shownAt, shownRecords := from, int64(0)
		for pause(ctx, meterEvery); ctx.Err() == nil; pause(ctx, meterEvery) {
			at, records := *m.at.Load(), counted.Load()
			if at == shownAt && records == shownRecords {
				continue
			}
			shownAt, shownRecords = at, records
			b.logProgress(ctx, from, at, until, records)
		}
	})
	return m
}

// logProgress says nothing of a reading that has no end and keeps up with the log.
func (b *Binlog) logProgress(ctx context.Context, from, at position.Position, until *position.Position, records int64) {
	const caughtUp = 1 << 20
	end, err := b.End(ctx)
	if err != nil {
		return
	}
	done, doneKnown, _ := cdc.Distance(ctx, b.DB, b.Server, from, at)
	left, leftKnown, _ := cdc.Distance(ctx, b.DB, b.Server, at, *cmp.Or(until, &end))
	if until == nil && left < caughtUp {
		return
	}
	line := b.Log.Info().Stringer("position", at).Int64("records", records)
	if doneKnown && leftKnown && done+left > 0 {
		line.Int64("percent", 100*done/(done+left))
	}
	line.Msg("reading")
}
