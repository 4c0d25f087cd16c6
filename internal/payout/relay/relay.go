// Package relay publishes a table's moves to Kafka, and keeps the live position.
//
// Invariants:
//   - The live position moves only by the rules of package follow: behind Kafka's acknowledgements, and
//     under its fence. The lease only chooses who tries.
//   - Only a sweep clears a gap, and only after Kafka has acknowledged all that it found.
//   - The position passes a doubt only after the table has been compared with the ledger.
//   - Neither a replay nor a sweep publishes ahead of a record that the relay still owes.
//   - The count of partitions changes only once the ledger has every record from before the
//     saved position, and no relay that has the old count can save.
package relay

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/payout/binding"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/platform/beat"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/health"
	"github.com/binlane/binlane/internal/platform/state"
	"github.com/binlane/binlane/position"
)

const (

	// queryTimeout bounds one query on the state, should the network stall.
	queryTimeout    = 15 * time.Second
	pauseAfterError = time.Second
	haltPoll        = 200 * time.Millisecond
	// watchEvery is how soon an idle process notices what another has done: a gap, a new fence, a repartition.
	watchEvery = time.Second
)

// Relay is one instance of a pipeline's relay. Set its fields, then call its methods.
type Relay struct {
	Name      string
	Binlog    *Binlog
	State     *sql.DB
	Positions *position.Store
	Ledger    *ledger.Ledger
	// Topic is needed only by what publishes: Run, Sweep and Replay; and by Repartition and CheckTopic.
	Topic      *binding.Topic
	SweepOnGap bool
	// Share is nil unless other routes read the binlog behind the relay.
	Share *cdc.Share

	Health *health.Board
	Log    zerolog.Logger

	// furthest is the last place that this process read. If the state is on the source
	// server, the saved position fails over with it, and is then never past what survived.
	furthest *position.Position

	horizon horizon
	output  output
}

var errHalted = errors.New("halted at a gap")

// Run follows the binlog, or stands by for the instance that does, until ctx ends.
func (r *Relay) Run(ctx context.Context) {
	for standing := false; ; {
		err := r.runOnce(ctx)
		if ctx.Err() != nil {
			return
		}
		held := errors.Is(err, state.ErrHeld)
		if held && !standing {
			r.Log.Info().Msg("standing by for another instance's relay")
		}
		standing = held
		switch {
		case held:
			r.furthest = nil // the other may have swept past it
			r.Health.Report(diagnosis.CheckRelay, nil)
		case errors.Is(err, errHalted):
			r.Health.Pending(diagnosis.CheckRelay, err.Error()) // WatchGap tells the rest
			pause(ctx, haltPoll)
		case errors.Is(err, errRepartition):
		case errors.Is(err, position.ErrFenced):
			r.Log.Info().Msg("the live position was changed from elsewhere, so the relay reads it again")
		case errors.Is(err, connect.ErrNoKafka):
			r.Health.Pending(diagnosis.CheckRelay, "waiting for Kafka") // the topic's own check says why
			pause(ctx, pauseAfterError)
		case err != nil:
			r.Health.Report(diagnosis.CheckRelay, connect.ExplainMySQL("source.dsn", r.Binlog.Server, err))
			pause(ctx, pauseAfterError)
		}
	}
}

// runOnce leaves the lease free while it is halted, for a sweep to take.
func (r *Relay) runOnce(ctx context.Context) error {
	live, err := r.peek(ctx)
	if err != nil {
		return err
	}
	if live.Gap != nil {
		r.furthest = nil // the sweep covers whatever was lost
	}
	if live.Gap != nil && !r.sweeps(live.Gap) {
		return errHalted
	}
	return r.lead(ctx, func(ctx context.Context, live position.Live) error {
		if live.Gap == nil {
			return r.follow(ctx, live, nil)
		}
		if !r.sweeps(live.Gap) {
			return errHalted
		}
		swept, err := r.sweepGap(ctx, live, SweepOptions{})
		if err == nil {
			r.Log.Info().Str("gap", live.Gap.Cause).Int("published", swept.Published).Int("left_out", swept.LeftOut).
				Msg("swept the table; binlane sweep --dry-run lists what is left out")
		}
		return err
	})
}

// lead runs work as the pipeline's one active relay, or returns state.ErrHeld.
func (r *Relay) lead(ctx context.Context, work func(context.Context, position.Live) error) error {
	return state.Hold(ctx, r.State, r.lease(), func(ctx context.Context) error {
		live, err := r.take(ctx)
		if err != nil {
			return err
		}
		return work(ctx, live)
	})
}

func (r *Relay) lease() string { return "relay:" + r.Name }

func (r *Relay) take(ctx context.Context) (position.Live, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	return r.Positions.Take(ctx)
}

func (r *Relay) load(ctx context.Context) (position.Live, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	return r.Positions.Load(ctx)
}

func (r *Relay) peek(ctx context.Context) (position.Live, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	return r.Positions.Peek(ctx)
}

func (r *Relay) replace(ctx context.Context, fence uint64, checkpoint position.Checkpoint, gap *position.Gap) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	return r.Positions.Replace(ctx, fence, checkpoint, gap)
}

// Await returns once every record from before target is on the topic. It fails at a gap.
func (r *Relay) Await(ctx context.Context, target position.Position) error {
	for nudged := false; ; nudged = true {
		live, err := r.peek(ctx)
		switch {
		case err != nil:
			return err
		case live.Gap != nil:
			return fmt.Errorf("the relay is %w", errHalted)
		}
		if reached, err := r.Binlog.Plain().Reached(ctx, live.Checkpoint.Position, target); reached || err != nil {
			return err
		}
		if !nudged {
			if err := r.Ledger.Nudge(ctx); err != nil {
				return err
			}
		}
		pause(ctx, saveEvery/4)
	}
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
}

// awaitWatch waits for the next time that an idle relay looks around.
func awaitWatch(ctx context.Context) {
	select {
	case <-beat.Next(watchEvery):
	case <-ctx.Done():
	}
}
