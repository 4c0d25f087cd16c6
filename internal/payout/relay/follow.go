package relay

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/platform/follow"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

const saveEvery = 100 * time.Millisecond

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
	holder := follow.New(follow.Config[position.Checkpoint]{
		Store: r.Positions, Live: live, From: live.Checkpoint, Output: out, SaveEvery: saveEvery,
		Prepare: func(ctx context.Context, checkpoint position.Checkpoint) (position.Checkpoint, error) {
			return checkpoint, removed.flush(ctx)
		},
	})
	compared := r.newComparer(out, removed)
	if compared.owed, err = r.owesComparison(ctx); err != nil {
		return err
	}
	tracker := r.horizon.begin(out.Acknowledged)
	defer tracker.end()

	ctx, stop := context.WithCancelCause(ctx)
	var watchers sync.WaitGroup
	defer watchers.Wait()
	defer stop(nil)
	watchers.Go(func() { stop(r.watchPartitions(ctx, pinned.Partitions)) })
	watchers.Go(func() { r.probeEnd(ctx, tracker) })

	var committedAt time.Time // of the latest record
	return holder.Run(ctx, func(ctx context.Context) error {
		if err := compared.settleScope(ctx, live.Checkpoint); err != nil {
			return err
		}
		return r.Binlog.Read(ctx, Reading{
			From: live.Checkpoint, Until: until, Furthest: r.furthest, Kind: transfer.KindBinlog, Share: r.Share,
			Emit: func(record *transfer.Record) error {
				committedAt = record.CommittedAt
				if err := removed.precede(ctx, record.TransferID); err != nil {
					return err
				}
				return out.publish(ctx, record)
			},
			Removed: func(removal ledger.Removal, at attempt.Move) error { return removed.note(ctx, removal, at) },
			Doubted: func(doubt cdc.Doubt) error { return compared.settle(ctx, doubt) },
			Connected: func(at position.Position) {
				r.Health.Report(diagnosis.CheckRelay, nil)
				if was := live.Checkpoint.Position.Server; at.Server != was {
					r.Log.Warn().Str("from", was).Str("to", at.Server).Msg("another server answers, and has all that was read, so the relay goes on there")
				}
				r.Log.Info().Stringer("position", at).Msg("following the binlog")
			},
			Progress: func(checkpoint position.Checkpoint) error {
				r.furthest = &checkpoint.Position
				holder.Offer(checkpoint, out.Sent())
				out.sink.Release()
				tracker.progressed(checkpoint.Position, committedAt, out.Sent(), time.Now())
				return compared.settleScope(ctx, checkpoint)
			},
			Drained: func() {
				out.sink.Release()
				tracker.drained(out.Sent(), time.Now())
			},
		})
	})
}
