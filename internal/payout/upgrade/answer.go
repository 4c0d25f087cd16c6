package upgrade

import (
	"context"
	"database/sql"
	"slices"
	"strings"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/machine"
)

// mostAnswers is how many of an entry's latest answers that release could show. A refused call may have been made thousands of times.
const mostAnswers = 1000

// answers are those of a window, in the order of their entries.
type answers struct {
	rows *sql.Rows
	// next is nil at the end.
	next *machine.Kept
}

// readAnswers keeps a query open until ctx ends.
func readAnswers(ctx context.Context, db *sql.DB, pipeline int, after, through uint64) (a answers, err error) {
	a.rows, err = db.QueryContext(ctx, "SELECT seq, claim, outcome, attempt, status, cause, body, recorded_at FROM v7_answers FORCE INDEX (PRIMARY) "+ //nolint:rowserrcheck // advance does
		"WHERE pipeline = ? AND seq > ? AND seq <= ? ORDER BY seq", pipeline, after, through)
	if err == nil {
		err = a.advance()
	}
	return a, err
}

func (a *answers) advance() error {
	a.next = nil
	if !a.rows.Next() {
		return a.rows.Err()
	}
	k := &machine.Kept{}
	err := a.rows.Scan(&k.Seq, &k.Claim, &k.Outcome, &k.Attempt, &k.Status, &k.Cause, &k.Body, &k.At)
	k.Cause, k.Lookup = strings.CutPrefix(k.Cause, lookupPrefix)
	a.next = k
	return err
}

// of returns the next entry's, oldest first. It passes over those of an entry that was deleted by hand.
func (a *answers) of(entry attempt.Ref) (kept []machine.Kept, err error) {
	for a.next != nil && a.next.Seq <= entry.Seq {
		if a.next.Seq == entry.Seq {
			a.next.Ref = entry
			kept = append(kept, *a.next)
		}
		if len(kept) == 2*mostAnswers {
			kept = latest(kept)
		}
		if err := a.advance(); err != nil {
			return nil, err
		}
	}
	return latest(kept), nil
}

func latest(kept []machine.Kept) []machine.Kept {
	slices.SortStableFunc(kept, func(a, b machine.Kept) int { return a.At.Compare(b.At) })
	return slices.Delete(kept, 0, max(0, len(kept)-mostAnswers))
}
