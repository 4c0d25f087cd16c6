package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/payout/ledger"
)

const (
	// clockSlack is how long an export waits for its period to end, as when cron's clock is ahead of the state server's.
	clockSlack = time.Minute
	// namedForgotten is how many transfers a refusal names.
	namedForgotten = 20
)

var errNotTakenIn = errors.New("it has yet to take the moves of that time in again: start binlane run, sweep if binlane status shows a gap, and export once it has caught up")

// checkBounds refuses a file whose period depends on when the command is run, since the next one would not adjoin it.
func (x *exporting) checkBounds() error {
	const (
		harm = "so the file would depend on when this is run, and a payment could be in no file or in two"
		fix  = "write both times out, as in --since 2026-03-01 --until 2026-03-02"
	)
	since, until := &x.period.since, &x.period.until
	switch {
	case since.relative():
		return usagef("--since %s counts from now, %s: %s", since.oneValue, harm, fix)
	case until.relative():
		return usagef("--until %s counts from now, %s: %s", until.oneValue, harm, fix)
	case !since.at.IsZero() && until.at.IsZero():
		return usagef("--until is missing, %s: %s", harm, fix)
	}
	return nil
}

// printsToFile reports whether standard output is redirected to a file.
func printsToFile() bool {
	info, err := os.Stdout.Stat()
	return err == nil && info.Mode().IsRegular()
}

// cutoff refuses to keep part of a period, since the next period's file would not have the rest.
func (x *exporting) cutoff(ctx context.Context, p *pipeline) (ledger.Cutoff, error) {
	cut, err := p.ledger.Cutoff(ctx)
	if err != nil {
		return cut, err
	}
	switch left := x.until.Sub(cut.At); {
	case left > 0 && left <= clockSlack:
		select {
		case <-time.After(left):
			return x.cutoff(ctx, p)
		case <-ctx.Done():
			return cut, ctx.Err()
		}
	case left > 0 && x.kept:
		return cut, fmt.Errorf("the period is not over until %s, in %s: run this then, or give --until with your own zone",
			x.until.Format(time.RFC3339), left.Round(time.Second))
	case left > 0, x.until.IsZero() && x.kept:
		p.log.Warn().Msgf("the period is not over, so a later export may hold more: this one ends at %s", cut.At.Format(time.RFC3339Nano))
	}
	return cut, nil
}

// checkLosses refuses a period that may lack an outcome which the ledger forgot, or share one with another period.
func (x *exporting) checkLosses(ctx context.Context, p *pipeline) error {
	losses, err := p.ledger.Losses(ctx)
	if err != nil {
		return err
	}
	for _, loss := range losses {
		if x.since.After(loss.Until) || !x.until.IsZero() && !x.until.After(loss.Since) {
			continue
		}
		// Whole seconds are easier to type. These two contain the loss.
		from := loss.Since.Truncate(time.Second).Format(time.RFC3339)
		to := loss.Until.Truncate(time.Second).Add(time.Second).Format(time.RFC3339)
		lost := fmt.Sprintf("the ledger lost writes between %s and %s", from, to)
		if x.since.After(loss.Since) || !x.until.IsZero() && !x.until.After(loss.Until) {
			return fmt.Errorf("%s, and cannot tell when in that time a forgotten payment was made: export the periods that touch it as one, "+
				"with --since %s or earlier and --until %s or later; that file replaces any that was delivered for a part of it", lost, from, to)
		}
		if err := checkDecided(ctx, p.ledger, loss); err != nil {
			return fmt.Errorf("%s, and %w", lost, err)
		}
		p.log.Warn().Msgf("%s: this file replaces any that was delivered for a part of its period", lost)
	}
	return nil
}

func checkDecided(ctx context.Context, book *ledger.Ledger, loss ledger.Loss) error {
	if !loss.TakenIn {
		return errNotTakenIn
	}
	forgotten, err := book.Forgotten(ctx, namedForgotten+1)
	if err != nil || len(forgotten) == 0 {
		return err
	}
	for i, id := range forgotten {
		forgotten[i] = printable(id)
	}
	if len(forgotten) > namedForgotten {
		forgotten[namedForgotten] = "and more"
	}
	return fmt.Errorf("these transfers may have been paid then: %s; ask the executor about each one in binlane list --suspect, "+
		"and run binlane resolve ID... --as succeeded, rejected or not_executed", strings.Join(forgotten, " "))
}
