package audit

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/platform/beat"
	"github.com/binlane/binlane/internal/platform/health"
	"github.com/binlane/binlane/internal/platform/state"
)

const (
	// runCheck names the short audit's failures on the health board.
	runCheck = "short audit"
	// firstAfter lets a process that has just started get to its work.
	firstAfter = 2 * time.Second
	// shortTimeout bounds each step of a short audit.
	shortTimeout = 30 * time.Second
)

// Watch has one instance make a short audit in each period, until ctx ends. Each instance
// warns of the latest one's findings. name is the pipeline's, and db has its leases.
func (a *Auditor) Watch(ctx context.Context, db *sql.DB, name string, every time.Duration, board *health.Board) {
	began := time.Now()
	for next := time.After(min(every, firstAfter)); ; next = beat.Next(every) {
		select {
		case <-next:
		case <-ctx.Done():
			return
		}
		// An instance's beat may come a little early for its own last audit. And one from before its start does not do.
		latest, err := a.refresh(ctx, db, name, min(every*3/4, time.Since(began)))
		if ctx.Err() != nil {
			return
		}
		board.Warn(runCheck, err)
		if err == nil {
			board.Warn(diagnosis.CheckAudit, warning(latest))
		}
	}
}

// refresh makes a short audit if the latest is older than stale and no instance is making one, and returns the latest.
func (a *Auditor) refresh(ctx context.Context, db *sql.DB, name string, stale time.Duration) (Audited, error) {
	err := state.Hold(ctx, db, "audit:"+name, func(ctx context.Context) error {
		if latest, err := a.latest(ctx); err != nil || !latest.At.IsZero() && latest.Age.Abs() < stale {
			return err
		}
		return a.Short(ctx)
	})
	if err != nil && !errors.Is(err, state.ErrHeld) {
		return Audited{}, fmt.Errorf("the table was not compared with the ledger: %w", err)
	}
	return a.latest(ctx)
}

func (a *Auditor) latest(ctx context.Context) (Audited, error) {
	ctx, cancel := context.WithTimeout(ctx, shortTimeout)
	defer cancel()
	return a.Store.Latest(ctx)
}

func warning(latest Audited) error {
	var counts []string
	for _, kind := range shortKinds {
		if count := latest.Counts[string(kind)]; count > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", count, kind))
		}
	}
	if len(counts) == 0 {
		return nil
	}
	return fmt.Errorf("the table and the ledger disagree (%s): run binlane audit", strings.Join(counts, ", "))
}
