// Package retention is the loop that prunes a ledger. What may be pruned is the ledger's to say.
//
// Invariants:
//   - One instance prunes at a time.
//   - It keeps whatever an export job has yet to deliver.
//   - It rests for longer than a batch took, its wait for the pipeline's lock included, so it gives way to claims.
package retention

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/rs/zerolog"

	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/platform/beat"
	"github.com/binlane/binlane/internal/platform/health"
	"github.com/binlane/binlane/internal/platform/state"
)

const (
	// Check names pruning on the health board.
	Check = "retention"

	// firstAfter lets a process that has just started get to its work.
	firstAfter   = 2 * time.Second
	batchTimeout = 15 * time.Second
	// restFactor leaves the lock free for nine tenths of the time.
	restFactor = 9
)

// Pruner prunes one pipeline's ledger.
type Pruner struct {
	// Name is the pipeline's, and State has its leases.
	Name      string
	State     *sql.DB
	Ledger    *ledger.Ledger
	Retention time.Duration
	// Owed returns how far back an export job still needs the ledger's fields.
	Owed   func(context.Context) (time.Duration, error)
	Health *health.Board
	Log    zerolog.Logger
}

// Run prunes once a minute, or more often for a shorter retention, until ctx ends.
func (p *Pruner) Run(ctx context.Context) {
	every := min(max(p.Retention, time.Second), time.Minute)
	for next := time.After(min(every, firstAfter)); wait(ctx, next); next = beat.Next(every) {
		err := state.Hold(ctx, p.State, "prune:"+p.Name, p.prune)
		if errors.Is(err, state.ErrHeld) || ctx.Err() != nil {
			err = nil
		}
		p.Health.Warn(Check, err)
	}
}

func (p *Pruner) prune(ctx context.Context) error {
	for total := 0; ; {
		began := time.Now()
		batch, cancel := context.WithTimeout(ctx, batchTimeout)
		pruned, more, err := p.pruneBatch(batch)
		cancel()
		total += pruned
		if more && wait(ctx, time.After(min(restFactor*time.Since(began), batchTimeout))) {
			continue
		}
		if total > 0 {
			p.Log.Debug().Int("entries", total).Msg("pruned bodies and answers")
		}
		return err
	}
}

func (p *Pruner) pruneBatch(ctx context.Context) (pruned int, more bool, err error) {
	owed, err := p.Owed(ctx)
	if err != nil {
		return 0, false, err
	}
	return p.Ledger.Prune(ctx, max(p.Retention, owed))
}

// wait reports whether the time came before ctx ended.
func wait(ctx context.Context, until <-chan time.Time) bool {
	select {
	case <-until:
		return true
	case <-ctx.Done():
		return false
	}
}
