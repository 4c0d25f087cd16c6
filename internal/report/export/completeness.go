package export

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/report/display"
)

const (
	// clockSlack is how long an export waits for its period to end, as when cron's clock is ahead of the state server's.
	clockSlack = time.Minute
	// namedForgotten is how many transfers a refusal names.
	namedForgotten = 20
)

var errNotTakenIn = errors.New("it has yet to take the moves of that time in again: start binlane run, sweep if binlane status shows a gap, and export once it has caught up")

// cutoff refuses to keep part of a period, since the next period's file would not have the rest.
func (r *Request) cutoff(ctx context.Context, l *ledger.Ledger, log zerolog.Logger) (ledger.Cutoff, error) {
	cut, err := l.Cutoff(ctx)
	if err != nil {
		return cut, err
	}
	switch left := r.Until.Sub(cut.At); {
	case left > 0 && left <= clockSlack:
		select {
		case <-time.After(left):
			return r.cutoff(ctx, l, log)
		case <-ctx.Done():
			return cut, ctx.Err()
		}
	case left > 0 && r.Kept:
		return cut, fmt.Errorf("the period is not over until %s, in %s: run this then, or give --until with your own zone",
			r.Until.Format(time.RFC3339), left.Round(time.Second))
	case left > 0, r.Until.IsZero() && r.Kept:
		log.Warn().Msgf("the period is not over, so a later export may hold more: this one ends at %s", cut.At.Format(time.RFC3339Nano))
	}
	return cut, nil
}

// checkLosses refuses a period that may lack an outcome which the ledger forgot, or share one with another period.
func (r *Request) checkLosses(ctx context.Context, l *ledger.Ledger, log zerolog.Logger) error {
	losses, err := l.Losses(ctx)
	if err != nil {
		return err
	}
	for _, loss := range losses {
		if !touches(r.Since, r.Until, loss) {
			continue
		}
		// Whole seconds are easier to type. These two contain the loss.
		from := loss.Since.Truncate(time.Second).Format(time.RFC3339)
		to := loss.Until.Truncate(time.Second).Add(time.Second).Format(time.RFC3339)
		lost := fmt.Sprintf("the ledger lost writes between %s and %s", from, to)
		if r.Since.After(loss.Since) || !r.Until.IsZero() && !r.Until.After(loss.Until) {
			return fmt.Errorf("%s, and cannot tell when in that time a forgotten payment was made: export the periods that touch it as one, "+
				"with --since %s or earlier and --until %s or later; that file replaces any that was delivered for a part of it", lost, from, to)
		}
		if err := checkDecided(ctx, l, loss); err != nil {
			return fmt.Errorf("%s, and %w", lost, err)
		}
		log.Warn().Msgf("%s: this file replaces any that was delivered for a part of its period", lost)
	}
	return nil
}

// touches takes a zero until for no bound.
func touches(since, until time.Time, loss ledger.Loss) bool {
	return !since.After(loss.Until) && (until.IsZero() || until.After(loss.Since))
}

// undecided are transfers that the ledger may have forgotten. Their ids are row values.
type undecided []string

func (u undecided) Error() string {
	return "these transfers may have been paid then: " + strings.Join(u, " ") + "; " + decideThem
}

const decideThem = "ask the executor about each one in binlane list --suspect, and run binlane resolve ID... --as succeeded, rejected or not_executed"

func checkDecided(ctx context.Context, l *ledger.Ledger, loss ledger.Loss) error {
	if !loss.TakenIn {
		return errNotTakenIn
	}
	forgotten, err := l.Forgotten(ctx, namedForgotten+1)
	if err != nil || len(forgotten) == 0 {
		return err
	}
	for i, id := range forgotten {
		forgotten[i] = display.Word(id)
	}
	if len(forgotten) > namedForgotten {
		forgotten[namedForgotten] = "and more"
	}
	return undecided(forgotten)
}
