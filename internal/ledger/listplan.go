package ledger

import (
	"context"
	"database/sql"
	"math"
	"slices"
	"time"

	"github.com/binlane/binlane/transfer"
)

// Up to these counts of lanes and of their entries, open entries are found by their lanes. More lie densely enough to be read in order.
const fewLanes, fewOpen = 4096, 20_000

// search is how List comes to its entries.
type search struct {
	index, where string
	values       []any
}

func (s *search) and(condition string, values ...any) {
	s.where, s.values = s.where+" AND "+condition, append(s.values, values...)
}

// plan picks the index that spares reading the ended entries, of which there may be millions.
func (l *Ledger) plan(ctx context.Context, filter Filter, page Page) (s search, err error) {
	if s.where, s.values, err = l.condition(ctx, filter); err != nil {
		return s, err
	}
	if page.CalledAt != "" {
		s.and("(last_call = 0 OR destination IN ('', ?))", []byte(page.CalledAt))
	}
	from, to, err := l.stretch(ctx, page)
	if err != nil {
		return s, err
	}
	s.and("seq >= ? AND seq < ?", from, to)
	open := len(filter.States) > 0 && !slices.ContainsFunc(filter.States, transfer.State.Ended)
	switch s.index = "PRIMARY"; {
	case filter.Transfer != "":
		s.index = "transfer_lock"
	case filter.User != "":
		if s.index = "user_lock"; open {
			s.and("turn >= 0")
		}
	case open:
		err = l.planOpen(ctx, filter.States, &s)
	}
	return s, err
}

func (l *Ledger) planOpen(ctx context.Context, states []transfer.State, s *search) error {
	// Only a recovery holds an entry without giving it the chore of being decided.
	var recovered bool
	if err := l.db.QueryRowContext(ctx, "SELECT recovered_at IS NOT NULL FROM pipelines WHERE id = ?", l.pipeline).Scan(&recovered); err != nil {
		return err
	}
	if !slices.Contains(states, transfer.StateWaiting) && !(recovered && slices.Contains(states, transfer.StateHeld)) {
		s.index = "chores"
		s.and("chore IN ('await', 'repeat', 'look_up', 'decide') AND queue >= ''")
		return nil
	}
	const heads = " FROM entries FORCE INDEX (chores) WHERE pipeline = ? AND chore IN ('call', 'await', 'repeat', 'look_up', 'decide') AND queue >= ''"
	users, err := collect(ctx, l.db, scanText, "SELECT user_id"+heads+" LIMIT ?", l.pipeline, fewLanes+1)
	if err != nil || len(users) == 0 {
		s.and("FALSE")
		return err
	}
	inLanes, count := "user_id IN ("+placeholders(len(users))+") AND turn >= 0", math.MaxInt
	if len(users) <= fewLanes {
		if count, err = l.countUpTo(ctx, fewOpen, "user_lock", inLanes, arguments(0, users)[1:]...); err != nil {
			return err
		}
	}
	if count < fewOpen {
		s.index = "user_lock"
		s.and(inLanes, arguments(0, users)[1:]...)
		return nil
	}
	var oldest uint64
	err = l.db.QueryRowContext(ctx, "SELECT COALESCE(MIN(seq), 0)"+heads, l.pipeline).Scan(&oldest)
	s.and("seq >= ?", oldest)
	return err
}

// countUpTo counts the entries in a range of an index, and stops at most.
func (l *Ledger) countUpTo(ctx context.Context, most int, index, where string, values ...any) (count int, err error) {
	err = l.db.QueryRowContext(ctx, "SELECT COUNT(*) FROM (SELECT 1 FROM entries FORCE INDEX ("+index+") WHERE pipeline = ? AND "+where+" LIMIT ?) counted",
		slices.Concat([]any{l.pipeline}, values, []any{most})...).Scan(&count)
	return count, err
}

// stretch returns the first Seq that a page may have, and the first that it may not.
func (l *Ledger) stretch(ctx context.Context, page Page) (from, to uint64, err error) {
	to = math.MaxInt64
	if !page.Since.IsZero() {
		from, err = l.firstSince(ctx, page.Since)
	}
	if !page.Until.IsZero() && err == nil {
		to, err = l.firstSince(ctx, page.Until)
	}
	switch {
	case page.After == 0:
	case page.Newest:
		to = min(to, page.After)
	default:
		from = max(from, min(page.After, to)+1)
	}
	return from, to, err
}

// firstSince returns the Seq from which on entries were made at or after a time. Both are
// taken under the pipeline's lock, so they rise together, and halving finds it.
func (l *Ledger) firstSince(ctx context.Context, at time.Time) (uint64, error) {
	var low, high uint64
	if err := l.db.QueryRowContext(ctx, "SELECT last_seq + 1 FROM pipelines WHERE id = ?", l.pipeline).Scan(&high); err != nil {
		return 0, err
	}
	for low < high {
		middle := low + (high-low)/2
		var entered sql.NullTime
		err := l.db.QueryRowContext(ctx, "SELECT (SELECT entered_at FROM entries FORCE INDEX (PRIMARY) WHERE pipeline = ? AND seq >= ? ORDER BY seq LIMIT 1)", l.pipeline, middle).Scan(&entered)
		if err != nil {
			return 0, err
		}
		if entered.Valid && entered.Time.Before(at) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low, nil
}
