package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/binlane/binlane/transfer"
)

// fewLanes is up to how many lanes have their open entries found by lane. Those of more lie densely enough to be read in order.
const fewLanes = 4096

// search is how List comes to its entries: the FROM and the WHERE of a query, with the values of both.
type search struct {
	from, where string
	values      []any
}

func (s *search) and(condition string, values ...any) {
	s.where, s.values = s.where+" AND "+condition, append(s.values, values...)
}

func byIndex(name string) string { return "entries FORCE INDEX (" + name + ")" }

// plan picks the index that spares reading the ended entries, of which there may be millions.
func (l *Ledger) plan(ctx context.Context, filter Filter, page Page) (s search, err error) {
	if s.where, s.values, err = l.condition(ctx, filter); err != nil {
		return s, err
	}
	if page.CalledAt != "" {
		s.and("(last_call = 0 OR destination IN ('', ?))", []byte(page.CalledAt))
	}
	first, end, err := l.stretch(ctx, page)
	if err != nil {
		return s, err
	}
	s.and("seq >= ? AND seq < ?", first, end)
	open := len(filter.States) > 0 && !slices.ContainsFunc(filter.States, transfer.State.Ended)
	chores, err := l.allHaveChores(ctx, filter.States)
	s.from = byIndex("PRIMARY")
	switch {
	case err != nil:
	case filter.Transfer != "":
		s.from = byIndex("transfer_lock")
	case open && chores:
		s.from = byIndex("chores")
		s.and("chore IN ('await', 'repeat', 'look_up', 'decide') AND queue >= ''")
	case filter.User != "" && len(filter.States) == 0 && page.CalledAt == "":
		s.from = byIndex("user_lock")
	case filter.User != "":
		var lane string
		lane, err = l.FindLane(ctx, filter.User)
		s.byLanes(l.pipeline, []string{lane, filter.User}, open)
	case open:
		err = l.planOpen(ctx, &s)
	}
	return s, err
}

// allHaveChores reports whether each open entry in the states has a chore other than a call.
// Only a recovery holds an entry without giving it that of being decided.
func (l *Ledger) allHaveChores(ctx context.Context, states []transfer.State) (all bool, err error) {
	all = !slices.Contains(states, transfer.StateWaiting)
	if all && slices.Contains(states, transfer.StateHeld) {
		err = l.db.QueryRowContext(ctx, "SELECT recovered_at IS NULL FROM pipelines WHERE id = ?", l.pipeline).Scan(&all)
	}
	return all, err
}

func (l *Ledger) planOpen(ctx context.Context, s *search) error {
	const heads = " FROM entries FORCE INDEX (chores) WHERE pipeline = ? AND chore IN ('call', 'await', 'repeat', 'look_up', 'decide') AND queue >= ''"
	lanes, err := collect(ctx, l.db, scanText, "SELECT user_id"+heads+" LIMIT ?", l.pipeline, fewLanes+1)
	switch {
	case len(lanes) == 0:
		s.and("FALSE")
	case len(lanes) <= fewLanes:
		s.byLanes(l.pipeline, lanes, true)
	default:
		var oldest uint64
		err = l.db.QueryRowContext(ctx, "SELECT COALESCE(MIN(seq), 0)"+heads, l.pipeline).Scan(&oldest)
		s.and("seq >= ?", oldest)
	}
	return err
}

// byLanes has the server sort the lanes' numbers from the index alone, and then read entries only until
// the page is full. The LIMIT keeps it from merging the two queries, and so reading all first.
func (s *search) byLanes(pipeline int, lanes []string, open bool) {
	where := "pipeline = ? AND user_id IN (" + placeholders(len(lanes)) + ")"
	if open {
		where += " AND turn >= 0"
	}
	s.from = fmt.Sprintf("(SELECT seq FROM %s WHERE %s LIMIT %d) in_lanes JOIN %s USING (seq)", byIndex("user_lock"), where, math.MaxInt64, byIndex("PRIMARY"))
	s.values = append(arguments(pipeline, lanes), s.values...)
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
