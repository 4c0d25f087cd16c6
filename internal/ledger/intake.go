package ledger

import (
	"cmp"
	"context"
	"fmt"

	"github.com/binlane/binlane/internal/attempt"
	"github.com/binlane/binlane/transfer"
)

// Arrival is a move to be entered.
type Arrival struct {
	Transfer, User, Event string
	// Lane is what Lanes gives for User, or empty if that is User.
	Lane string
	// Offset is -1 if it did not come through Kafka.
	Offset int64
	Move   attempt.Move
	// Stayed means that the row was in the trigger status already, so only its user is new.
	Stayed bool
}

// Intake enters a partition's records and moves its offset from from to next, in
// one transaction. It returns the new entries; an event that has one gets no second.
func (l *Ledger) Intake(ctx context.Context, owned Ownership, arrivals []Arrival, from, next int64) (entered []*attempt.Entry, err error) {
	err = l.transact(ctx, func(b *batch) error {
		if err := b.moveOffset(ctx, owned, from, next); err != nil {
			return err
		}
		if entered, err = b.enter(ctx, arrivals); err != nil {
			return err
		}
		var users []string
		for _, e := range entered {
			e.Partition = owned.Partition
			if e.User == "" {
				e.State, e.Reason = transfer.StateSkipped, "the row has no usable user"
			} else {
				users = append(users, e.User)
			}
			b.histories[e.Transfer].Admit(e, b.row.recoveredAt)
		}
		firsts, err := b.firsts(ctx, users)
		headed := map[string]bool{"": true}
		for _, first := range firsts {
			headed[first.User] = true
		}
		for _, e := range entered {
			if !headed[e.User] {
				e.Chore, headed[e.User] = attempt.ChoreCall, true
			}
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("enter records in the ledger: %w", err)
	}
	return entered, nil
}

// ExcludeExisting enters rows that the first start found in the trigger status, never to be
// sent. It sets their Lane.
func (l *Ledger) ExcludeExisting(ctx context.Context, arrivals []Arrival) error {
	if err := l.nameLanes(ctx, arrivals); err != nil {
		return err
	}
	return l.prepare(ctx, func(b *batch) error {
		entered, err := b.enter(ctx, arrivals)
		for _, e := range entered {
			e.State, e.Reason = transfer.StateExcluded, "it was in the trigger status at the first start, and source.existing is exclude"
		}
		return err
	})
}

func (l *Ledger) nameLanes(ctx context.Context, arrivals []Arrival) error {
	users := make([]string, len(arrivals))
	for i, a := range arrivals {
		users[i] = a.User
	}
	lanes, err := l.Lanes(ctx, users)
	if err != nil {
		return err
	}
	for i := range arrivals {
		arrivals[i].Lane = lanes[i]
	}
	return nil
}

func (a *Arrival) entry() *attempt.Entry {
	e := &attempt.Entry{
		Transfer: a.Transfer, User: cmp.Or(a.Lane, a.User), Event: a.Event, Offset: a.Offset, Move: a.Move,
		State: transfer.StateWaiting, Chore: attempt.ChoreNone,
	}
	e.Spell(a.User)
	return e
}

// enter adds a waiting entry for each event that has none.
func (b *batch) enter(ctx context.Context, arrivals []Arrival) ([]*attempt.Entry, error) {
	transfers := make([]string, len(arrivals))
	for i, a := range arrivals {
		transfers[i] = a.Transfer
	}
	if err := b.load(ctx, transfers); err != nil {
		return nil, err
	}
	var entered []*attempt.Entry
	for _, a := range arrivals {
		h := b.histories[a.Transfer]
		if h.Find(func(e *attempt.Entry) bool { return e.Event == a.Event }) != nil {
			continue
		}
		e := a.entry()
		e.Move.Respelled = a.Stayed && len(h) > 0 && h[len(h)-1].User == e.User
		b.add(e)
		entered = append(entered, e)
	}
	return entered, nil
}
