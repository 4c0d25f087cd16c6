package ledger

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/transfer"
)

// Filter chooses entries. An empty member chooses all. User may be in any spelling.
type Filter struct {
	States         []transfer.State
	User, Transfer string
	// Suspect chooses those that may have been sent while the ledger lost writes.
	Suspect bool
}

// search is how a query comes to its entries without reading the others, of which there may be millions.
type search struct {
	// ranges each follow a FROM, and have no entry in common. Most are in order of seq.
	ranges []string
	// condition is on the columns of the nearest table, and each of its parts begins with AND.
	condition string
}

func (l *Ledger) search(ctx context.Context, f Filter) (s search, err error) {
	if len(f.States) > 0 {
		s.condition += " AND state IN " + dbserver.List(f.States, word)
	}
	if f.Suspect {
		s.condition += " AND suspect AND state <> 'succeeded'"
	}
	var users []string
	if f.User != "" {
		lane, err := l.Directory.FindLane(ctx, f.User)
		if err != nil {
			return s, err
		}
		users = slices.Compact([]string{lane, f.User}) // under an earlier collation, the spelling may have been a lane of its own
		s.condition += " AND user_id IN " + dbserver.List(users, dbserver.Literal)
	}
	switch {
	case f.Transfer != "":
		s.condition += " AND transfer_id = " + dbserver.Literal(f.Transfer)
		s.ranges = []string{l.from("PRIMARY")}
	case f.User != "":
		s.ranges = l.laneRanges(users, f.States)
	default:
		s.ranges = l.shelfRanges(f)
	}
	return s, nil
}

func (l *Ledger) laneRanges(users []string, wanted []transfer.State) (ranges []string) {
	for _, user := range users {
		lane := l.from("by_lane") + " AND user_id = " + dbserver.Literal(user)
		ranges = append(ranges, lane+" AND in_lane = TRUE")
		if len(wanted) == 0 || slices.ContainsFunc(wanted, transfer.State.Ended) {
			ranges = append(ranges, lane+" AND in_lane = FALSE")
		}
	}
	return ranges
}

func (l *Ledger) shelfRanges(f Filter) (ranges []string) {
	wants := func(state transfer.State) bool { return len(f.States) == 0 || slices.Contains(f.States, state) }
	for _, state := range states {
		if wants(state) {
			ranges = append(ranges, l.shelf(shelfOf(state)))
		}
	}
	switch {
	case f.Suspect:
	case wants(transfer.StateSucceeded):
		ranges = append(ranges, l.shelf(usualShelf))
	case wants(transfer.StateSending):
		ranges = append(ranges, l.from("by_chore")+" AND chore = 'await' AND shelf = "+number(usualShelf))
	}
	return ranges
}

func (l *Ledger) shelf(shelf int) string { return l.from("by_shelf") + " AND shelf = " + number(shelf) }

// all returns a query for the columns of every entry that is found.
func (s search) all(columns string) string { return s.union(columns, "") }

// first returns a query for the columns of the first few, or the last. They must include seq.
func (s search) first(columns string, newest bool, limit int) string {
	order := " ORDER BY seq LIMIT " + number(limit)
	if newest {
		order = " ORDER BY seq DESC LIMIT " + number(limit)
	}
	return "SELECT " + columns + " FROM (" + s.union(columns, order) + ") found" + order
}

func (s search) union(columns, tail string) string {
	each := make([]string, len(s.ranges))
	for i, r := range s.ranges {
		each[i] = "(SELECT " + columns + " FROM " + r + s.condition + tail + ")"
	}
	return strings.Join(each, " UNION ALL ")
}

// disorder is more than entries' numbers can be out of step with their times, since each owner hears of the others' numbers only now and then.
const disorder = 5 * time.Minute

// entered narrows a search to the entries that were made from since on, and before until. A zero time is no bound.
func (l *Ledger) entered(ctx context.Context, s *search, since, until time.Time) error {
	if !since.IsZero() {
		before, _, err := l.around(ctx, since.Add(-disorder))
		if err != nil {
			return err
		}
		s.condition += " AND seq > " + number(before) + " AND entered_at >= " + timeLiteral(since)
	}
	if !until.IsZero() {
		_, after, err := l.around(ctx, until.Add(disorder))
		if err != nil {
			return err
		}
		s.condition += " AND seq < " + number(after) + " AND entered_at < " + timeLiteral(until)
	}
	return nil
}

// around finds by halving an entry that was made shortly before a time, and one shortly after. Where there is none it gives the ledger's end.
func (l *Ledger) around(ctx context.Context, at time.Time) (before, after uint64, err error) {
	h, err := l.header(ctx)
	after = math.MaxInt64
	for high := h.numbers.Entry + 1; before+1 < high && err == nil; {
		var (
			seq     uint64
			entered time.Time
		)
		middle := before + (high-before)/2
		rest := search{ranges: l.shelfRanges(Filter{}), condition: " AND seq >= " + number(middle)}
		err = l.db.QueryRowContext(ctx, rest.first("seq, entered_at", false, 1)).Scan(&seq, &entered)
		switch {
		case errors.Is(err, sql.ErrNoRows):
			high, err = middle, nil
		case entered.Before(at):
			before = seq
		default:
			high, after = middle, seq
		}
	}
	return before, after, err
}

// everyChore lists all but none.
const everyChore = "'call', 'await', 'decide', 'write_success', 'write_refusal', 'repeat', 'look_up', 'follow'"
