package consumer

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/platform/lane"
)

// mostQueues bounds the destinations' queues that are served at one time. If there are more, they take turns.
const mostQueues = 64

// agenda is the bounded part of the ledger's chores from which a step chooses.
//
// New calls come from the page. Repeats, and calls that are queued for their destination,
// are kept apart: on the page, a backlog of either kind would hide the others.
type agenda struct {
	ledger *ledger.Ledger
	owned  *ownership
	room   *room

	page     *lane.Page[string, ledger.Head]
	pageSize int
	// partial means that the ledger may have heads which the page lacks.
	partial bool

	repeats []ledger.Head // that are due
	queues  []string
	// lastQueue is where the next search for queues goes on.
	lastQueue string
	// pageFirst changes with each step, so that the page and the rest each get slots.
	pageFirst bool
}

func newAgenda(c *Consumer, owned *ownership, room *room) *agenda {
	size := 2 * min(max(c.Limits.MaxInFlight, 128), mostTurns)
	return &agenda{ledger: c.Ledger, owned: owned, room: room, page: lane.NewPage[string, ledger.Head](size), pageSize: size}
}

// refresh reads what other processes and time have brought. It returns the calls whose deadline has passed.
func (a *agenda) refresh(ctx context.Context) (overdue []ledger.Head, err error) {
	if overdue, err = a.ledger.Due(ctx, attempt.ChoreAwait, a.owned.list(), mostTurns); err != nil {
		return nil, err
	}
	if a.repeats, err = a.ledger.Due(ctx, attempt.ChoreRepeat, a.owned.list(), mostTurns); err != nil {
		return nil, err
	}
	if a.queues, err = a.ledger.Queues(ctx, a.lastQueue, mostQueues); err != nil {
		return nil, err
	}
	a.lastQueue = ""
	if len(a.queues) == mostQueues {
		a.lastQueue = a.queues[mostQueues-1]
	}
	return overdue, a.load(ctx)
}

// clear is refresh for a ledger that has no heads.
func (a *agenda) clear() {
	a.page.Clear()
	a.partial, a.repeats, a.queues = false, nil, nil
}

func (a *agenda) load(ctx context.Context) error {
	heads, err := a.ledger.Chores(ctx, attempt.ChoreCall, a.owned.list(), a.pageSize)
	if err != nil {
		return err
	}
	a.page.Clear()
	for _, h := range heads {
		a.page.Put(h.User, h.Due, h)
	}
	// If the last is not due yet, neither is any beyond it.
	a.partial = len(heads) == a.pageSize && !heads[len(heads)-1].Due.After(time.Now())
	return nil
}

// put notes a head that a step has left.
func (a *agenda) put(h ledger.Head) {
	switch {
	case !h.Queued:
		a.partial = a.page.Put(h.User, h.Due, h) || a.partial
	case len(a.queues) < mostQueues && !slices.Contains(a.queues, h.Destination):
		a.queues = append(a.queues, h.Destination)
	}
}

// next returns when choose may first find something, or limit.
func (a *agenda) next(limit time.Time) time.Time {
	if due, found := a.page.Next(); a.partial {
		limit = earlier(limit, a.room.opens(gate.Whole, false))
	} else if found {
		limit = earlier(limit, later(due, a.room.opens(gate.Whole, false)))
	}
	for _, h := range a.repeats {
		limit = earlier(limit, a.room.opens(h.Destination, true))
	}
	for _, destination := range a.queues {
		limit = earlier(limit, a.room.opens(destination, false))
	}
	return limit
}

// choose returns the heads whose turn it is. Both the page and the rest may fill the room,
// since what the page gives may only get queued.
func (a *agenda) choose(ctx context.Context) ([]ledger.Head, error) {
	now := time.Now()
	free := a.room.free(gate.Whole, false, now)
	if a.partial && a.page.Due(now) < free {
		if err := a.load(ctx); err != nil {
			return nil, err
		}
	}
	queued, err := a.chooseQueued(ctx, now, free)
	if err != nil {
		return nil, err
	}
	rest := append(a.chooseRepeats(now), queued...)
	var fresh []ledger.Head
	if due := a.page.Due(time.Now()); free > 0 && due > 0 && a.room.probing() {
		// The oldest heads may be the very ones that always fail.
		fresh = append(fresh, a.page.TakeAt(rand.IntN(due)))
	} else {
		fresh = a.page.Take(time.Now(), free)
	}
	if len(fresh) > 0 && len(rest) > 0 {
		a.pageFirst = !a.pageFirst
	}
	if a.pageFirst {
		return append(fresh, rest...), nil
	}
	return append(rest, fresh...), nil
}

func (a *agenda) chooseRepeats(now time.Time) (chosen []ledger.Head) {
	counts, free := map[string]int{}, a.room.free(gate.Whole, true, now)
	a.repeats = slices.DeleteFunc(a.repeats, func(h ledger.Head) bool {
		if len(chosen) == free || counts[h.Destination] >= a.room.free(h.Destination, true, now) {
			return false
		}
		counts[h.Destination]++
		chosen = append(chosen, h)
		return true
	})
	return chosen
}

// chooseQueued sends each queue that it serves to the back.
func (a *agenda) chooseQueued(ctx context.Context, now time.Time, free int) (chosen []ledger.Head, err error) {
	for _, destination := range slices.Clone(a.queues) {
		limit := min(a.room.free(destination, false, now), free-len(chosen))
		if limit == 0 {
			continue
		}
		heads, err := a.ledger.Queued(ctx, destination, a.owned.list(), limit+1)
		if err != nil {
			return nil, err
		}
		a.queues = slices.DeleteFunc(a.queues, func(queue string) bool { return queue == destination })
		if len(heads) > limit {
			heads, a.queues = heads[:limit], append(a.queues, destination)
		}
		chosen = append(chosen, heads...)
	}
	return chosen, nil
}

// waiting counts by gate the calls that are due and were not chosen, among them so many
// records on offer. A queue's length is not known.
func (a *agenda) waiting(offered int) map[string]int {
	if a.room.reach.lost() {
		return nil // no slot should be kept for this instance
	}
	counts := map[string]int{gate.Whole: a.page.Due(time.Now()) + offered}
	for _, destination := range a.queues {
		counts[destination] = a.pageSize
		counts[gate.Whole] += a.room.left(destination)
	}
	return counts
}
