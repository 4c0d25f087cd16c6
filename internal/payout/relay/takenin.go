package relay

import (
	"context"
	"time"

	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/platform/beat"
)

// lossEvery is how often a process looks for a recovery, which is another process's command.
const lossEvery = 2 * time.Second

// WatchLosses notes, after each recovery, when the ledger has every move from before it again. Until then nobody
// knows which transfers it forgot. It needs no lease, since any process may run the relay and intake.
func (r *Relay) WatchLosses(ctx context.Context) {
	for ctx.Err() == nil {
		// A gap, or a server that is down, has a check of its own.
		if err := r.awaitLoss(ctx); err != nil {
			r.Log.Debug().Err(err).Msg("the moves from before binlane recover are not known to be taken in")
		}
		select {
		case <-beat.Next(lossEvery):
		case <-ctx.Done():
		}
	}
}

func (r *Relay) awaitLoss(ctx context.Context) error {
	query, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	losses, err := r.Ledger.Losses(query)
	if err != nil || len(losses) == 0 {
		return err
	}
	latest := losses[len(losses)-1]
	if latest.TakenIn {
		return nil
	}
	end, err := r.Binlog.End(query)
	if err != nil {
		return err
	}
	if err := r.Await(ctx, end); err != nil {
		return err
	}
	if err := r.awaitIntake(ctx, func(ledger.Topic, int64, time.Duration) error { return nil }); err != nil {
		return err
	}
	return r.Ledger.NoteTakenIn(ctx, latest)
}
