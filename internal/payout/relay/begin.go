package relay

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gaps"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/platform/spool"
	"github.com/binlane/binlane/internal/platform/state"
	"github.com/binlane/binlane/position"
)

// Existing says what becomes of the rows that the first start finds in the trigger status, or that only a wider scope chooses.
type Existing string

// The choices. The zero value is no choice.
const (
	ExistingExecute Existing = "execute"
	ExistingExclude Existing = "exclude"
)

// ErrUndecided means that a start found such rows, and no choice.
var ErrUndecided = errors.New("set source.existing to execute to pay them, or to exclude if they are old or another system has them")

// Begin gives a new pipeline its first position, and does nothing after that.
// Every process calls it before it works, so that no row which binlane itself
// moved counts as existing. fresh is called first if the pipeline will send no row from before.
func (r *Relay) Begin(ctx context.Context, existing Existing, fresh func(context.Context) error) error {
	if _, err := r.load(ctx); !errors.Is(err, position.ErrNotFound) {
		return err
	}
	return state.HoldWhenFree(ctx, r.State, "begin:"+r.Name, func(ctx context.Context) error {
		if _, err := r.load(ctx); !errors.Is(err, position.ErrNotFound) {
			return err
		}
		// The position comes first, so that a move is in the scan, in the log after it, or in both.
		now, err := r.Binlog.Now(ctx)
		if err != nil {
			return err
		}
		found, err := r.scan(ctx, now.Position.Server)
		if err != nil {
			return err
		}
		defer found.Close()
		var gap *position.Gap
		switch {
		case found.Count() == 0:
		case existing == ExistingExecute:
			gap = &position.Gap{Cause: gaps.Existing, Detail: "the first start found rows in the trigger status"}
		case existing == ExistingExclude:
			err = r.exclude(ctx, found)
		default:
			err = fmt.Errorf("this is the first start, and %s already has rows in the trigger status (%d): %w", r.Binlog.Table, found.Count(), ErrUndecided)
		}
		if err == nil && gap == nil {
			err = fresh(ctx)
		}
		if err == nil {
			err = r.Positions.Create(ctx, now, gap)
		}
		if err == nil {
			r.Log.Info().Stringer("position", now.Position).Int("existing_rows", found.Count()).Msg("began a new pipeline")
		}
		return err
	})
}

func (r *Relay) exclude(ctx context.Context, found *spool.Spool[foundRow]) error {
	move := attempt.Move{Kind: attempt.KindExisting, At: time.Now().UTC()}
	return found.EachBatch(func(rows []foundRow) error {
		arrivals := make([]machine.Arrival, len(rows))
		for i, row := range rows {
			// One event id for all, so that a first start which is repeated enters no row twice.
			arrivals[i] = machine.Arrival{Transfer: row.ID, User: row.User, Event: string(attempt.KindExisting), Offset: -1, Move: move}
		}
		return r.Ledger.ExcludeExisting(ctx, arrivals)
	})
}
