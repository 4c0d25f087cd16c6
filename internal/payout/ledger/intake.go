package ledger

import (
	"cmp"
	"context"
	"fmt"

	"github.com/binlane/binlane/internal/payout/attempt"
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
}

// Delivery is a run of a partition's records, which takes its offset from From to Next.
type Delivery struct {
	Owned      Ownership
	Arrivals   []Arrival
	From, Next int64
}

// Intake enters a delivery and moves its partition's offset, in one transaction. It
// returns the new entries; an event that has one gets no second.
func (l *Ledger) Intake(ctx context.Context, d Delivery) (entered []*attempt.Entry, err error) {
	err = l.transact(ctx, func(b *batch) error {
		if err := b.load(ctx, transfersOf(d.Arrivals)); err != nil {
			return err
		}
		if entered, err = b.takeIn(ctx, d); err != nil {
			return err
		}
		return b.lead(ctx, entered)
	})
	if err != nil {
		return nil, fmt.Errorf("enter records in the ledger: %w", err)
	}
	return entered, nil
}

// takeIn needs the transfers' histories. It changes nothing if it fails with ErrFenced.
func (b *batch) takeIn(ctx context.Context, d Delivery) ([]*attempt.Entry, error) {
	if err := b.moveOffset(ctx, d.Owned, d.From, d.Next); err != nil {
		return nil, err
	}
	entered := b.enter(d.Arrivals)
	for _, e := range entered {
		e.Partition = d.Owned.Partition
		if e.User == "" {
			e.State, e.Reason = transfer.StateSkipped, "the row has no usable user"
		}
		b.histories[e.Transfer].Admit(e, b.row.recoveredAt)
	}
	return entered, nil
}

// lead makes heads of the new entries that are first in a lane which MySQL has as empty.
func (b *batch) lead(ctx context.Context, entered []*attempt.Entry) error {
	var users []string
	for _, e := range entered {
		if e.User != "" {
			users = append(users, e.User)
		}
	}
	firsts, err := b.firsts(ctx, users)
	if err != nil {
		return err
	}
	for _, e := range entered {
		if _, taken := firsts[e.User]; !taken && e.User != "" {
			e.Chore, firsts[e.User] = attempt.ChoreCall, place{}
		}
	}
	return nil
}

// ExcludeExisting enters rows that the first start found in the trigger status, never to be
// sent. It sets their Lane.
func (l *Ledger) ExcludeExisting(ctx context.Context, arrivals []Arrival) error {
	if err := l.nameLanes(ctx, arrivals); err != nil {
		return err
	}
	return l.prepare(ctx, func(b *batch) error {
		if err := b.load(ctx, transfersOf(arrivals)); err != nil {
			return err
		}
		for _, e := range b.enter(arrivals) {
			e.State, e.Reason = transfer.StateExcluded, "it was in the trigger status at the first start, and source.existing is exclude"
		}
		return nil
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

func transfersOf(arrivals []Arrival) []string {
	transfers := make([]string, len(arrivals))
	for i, a := range arrivals {
		transfers[i] = a.Transfer
	}
	return transfers
}

// enter adds a waiting entry for each event that has none. It needs the transfers' histories.
func (b *batch) enter(arrivals []Arrival) (entered []*attempt.Entry) {
	for _, a := range arrivals {
		h := b.histories[a.Transfer]
		if h.Find(func(e *attempt.Entry) bool { return e.Event == a.Event }) != nil {
			continue
		}
		e := a.entry()
		e.Move.Respelled = a.Move.Stayed && len(h) > 0 && h[len(h)-1].User == e.User
		e.Move.Revised = e.Move.Respelled && h[len(h)-1].RowUser() == e.RowUser()
		b.add(e)
		entered = append(entered, e)
	}
	return entered
}
