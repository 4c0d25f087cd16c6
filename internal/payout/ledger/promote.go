package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/binlane/binlane/internal/payout/attempt"
)

const (
	// probedLanes keeps a probe's ranges well within what the server's planner gives memory to.
	probedLanes = 512
	// shortLane is the mean length up to which reading lanes whole is quicker than asking for each one's first entry.
	shortLane = 16
	// handful of lanes is asked for its first entries at once, since a wrong guess at their length costs more.
	handful = 8
)

// place is an entry's in its lane.
type place struct {
	user      string
	turn, seq uint64
}

// firsts returns by user the stored first entry of each lane that has one. It reads only the index.
func (b *batch) firsts(ctx context.Context, users []string) (map[string]place, error) {
	scan := func(rows *sql.Rows) (p place, err error) {
		err = rows.Scan(&p.user, &p.turn, &p.seq)
		return p, err
	}
	lanes := fmt.Sprintf("SELECT user_id, turn, seq FROM entries FORCE INDEX (user_lock) WHERE pipeline = %d AND turn >= 0 AND user_id", b.pipeline)
	firsts := map[string]place{}
	for some := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(users))), probedLanes) {
		values, limit := arguments(0, some)[1:], shortLane*len(some)
		var places []place
		var err error
		if len(some) > handful {
			places, err = collect(ctx, b.tx, scan, fmt.Sprintf("%s IN (%s) LIMIT %d", lanes, placeholders(len(some)), limit), values...)
		}
		if len(some) <= handful || len(places) == limit {
			each := slices.Repeat([]string{"(" + lanes + " = ? ORDER BY turn LIMIT 1)"}, len(some))
			places, err = collect(ctx, b.tx, scan, strings.Join(each, " UNION ALL "), values...)
		}
		if err != nil {
			return nil, err
		}
		for _, p := range places {
			if first, found := firsts[p.user]; !found || p.turn < first.turn {
				firsts[p.user] = p
			}
		}
	}
	return firsts, nil
}

// promote stores the changes, gives each of the users' lanes a head if it needs
// one, and returns the heads that are to be called.
func (b *batch) promote(ctx context.Context, users []string) ([]Head, error) {
	if err := b.flush(ctx); err != nil {
		return nil, err
	}
	firsts, err := b.firsts(ctx, users)
	if err != nil {
		return nil, err
	}
	var unopened, promoted []uint64
	for _, first := range firsts {
		if first.turn != 0 {
			unopened = append(unopened, first.seq)
		}
	}
	if len(unopened) == 0 {
		return nil, nil
	}
	heads, err := readHeads(ctx, b.tx, "SELECT "+headColumns+" FROM entries FORCE INDEX (PRIMARY) WHERE pipeline = ? AND seq IN ("+
		placeholders(len(unopened))+") ORDER BY seq", arguments(b.pipeline, unopened)...)
	if err != nil {
		return nil, err
	}
	for i := range heads {
		if h := &heads[i]; h.Chore == attempt.ChoreNone {
			h.Chore, promoted = attempt.ChoreCall, append(promoted, h.Seq)
		}
	}
	if len(promoted) > 0 {
		_, err = b.tx.ExecContext(ctx, "UPDATE entries FORCE INDEX (PRIMARY) SET chore = 'call' WHERE pipeline = ? AND seq IN ("+placeholders(len(promoted))+")",
			arguments(b.pipeline, promoted)...)
	}
	return slices.DeleteFunc(heads, func(h Head) bool { return h.Chore != attempt.ChoreCall }), err
}
