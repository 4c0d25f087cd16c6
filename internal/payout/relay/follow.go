package relay

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

// stopTimeout is how long a stop waits for Kafka, and then for the last save.
// What is not acknowledged by then is published again by the next relay.
const stopTimeout = 3 * time.Second

// follow publishes from the live position on, up to until if that is not nil. It
// returns nil there, and at a gap once the gap is on record. It returns
// errRepartition if the count of partitions changes, and has to be called with a new fence.
func (r *Relay) follow(ctx context.Context, live position.Live, until *position.Position) error {
	// The count is read under the fence, and no repartition ends without moving that.
	pinned, err := r.pinned(ctx)
	if err != nil {
		return err
	}
	if pinned.Wanted != 0 {
		return cmp.Or(r.repartition(ctx), errRepartition)
	}
	out := r.newPublisher(pinned)
	defer out.close()
	removed := newRemovals(r.Ledger)
	saver := &saver{positions: r.Positions, removed: removed, fence: live.Fence, acknowledged: out.Acknowledged, offered: make(chan struct{}, 1)}

	reading, stop := context.WithCancelCause(ctx)
	var saving sync.WaitGroup
	saving.Go(func() { stop(saver.run(reading)) })
	saving.Go(func() { stop(r.watchPartitions(reading, pinned.Partitions)) })

	sight := r.horizon.begin(out.Acknowledged)
	defer sight.end()
	saving.Go(func() { r.probeEnd(reading, sight) })

	last := live.Checkpoint
	var committedAt time.Time // of the latest record
	err = r.Binlog.Read(reading, Reading{
		From: live.Checkpoint, Until: until, Furthest: r.furthest, Kind: transfer.KindBinlog, Share: r.Share,
		Emit: func(record *transfer.Record) error {
			committedAt = record.CommittedAt
			if err := removed.precede(reading, record.TransferID); err != nil {
				return err
			}
			return out.publish(reading, record)
		},
		Removed: func(removal ledger.Removal, at attempt.Move) error { return removed.note(reading, removal, at) },
		Connected: func(at position.Position) {
			r.Health.Report(diagnosis.CheckRelay, nil)
			if was := live.Checkpoint.Position.Server; at.Server != was {
				r.Log.Warn().Str("from", was).Str("to", at.Server).Msg("another server answers, and has all that was read, so the relay goes on there")
			}
			r.Log.Info().Stringer("position", at).Msg("following the binlog")
		},
		Progress: func(checkpoint position.Checkpoint) error {
			last, r.furthest = checkpoint, &checkpoint.Position
			saver.offer(checkpoint, out.Sent())
			out.sink.Release()
			sight.progressed(checkpoint.Position, committedAt, out.Sent(), time.Now())
			return nil
		},
		Drained: func() {
			out.sink.Release()
			sight.drained(out.Sent(), time.Now())
		},
	})
	gap, atGap := errors.AsType[*cdc.Gap](err)
	if err == nil || atGap {
		// A sweep may begin as soon as the gap is on record, and must not overtake these records.
		err = errors.Join(out.flush(reading), removed.flush(reading))
	}
	if err != nil && reading.Err() != nil {
		err = context.Cause(reading)
	}
	stop(nil)
	saving.Wait()

	switch {
	case errors.Is(err, position.ErrFenced):
		return err
	case err == nil && atGap:
		return r.replace(ctx, live.Fence, last, &position.Gap{Cause: string(gap.Cause), Detail: gap.Detail})
	case err == nil:
		return saver.save(ctx)
	}
	flush, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	_ = out.flush(flush)
	save, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	_ = saver.save(save)
	return err
}
