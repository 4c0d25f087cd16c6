package machine

import (
	"cmp"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/transfer"
)

// Arrival is a move to be entered.
type Arrival struct {
	Transfer, User, Event string
	// Lane is the spelling that names User's lane, or empty if that is User.
	Lane      string
	Partition int
	// Offset is -1 if it did not come through Kafka.
	Offset int64
	Move   attempt.Move
}

func (a *Arrival) lane() string { return cmp.Or(a.Lane, a.User) }

func (a *Arrival) entry(state transfer.State, code attempt.Code) *attempt.Entry {
	e := &attempt.Entry{
		Transfer: a.Transfer, User: a.lane(), Event: attempt.EventOf(a.Event), Partition: a.Partition, Offset: a.Offset, Move: a.Move,
		State: state, Reason: attempt.Because(code),
	}
	e.Spell(a.User)
	return e
}

// Enter gives an arrival a waiting entry, unless its event has one.
func (b *Book) Enter(a Arrival, now time.Time) {
	e := a.entry(transfer.StateWaiting, "")
	if e.User == "" {
		e = a.entry(transfer.StateSkipped, attempt.CodeNoUser)
	}
	if !b.enter(e, now) {
		return
	}
	b.histories[e.Transfer].Admit(e, b.rules.RecoveredAt)
	for _, earlier := range b.histories[e.Transfer] {
		if earlier.User == e.User {
			b.heedMoves(earlier, now)
		}
	}
}

// EnterExisting enters a row that the first start found in the trigger status, never to be sent.
func (b *Book) EnterExisting(a Arrival, now time.Time) {
	b.enter(a.entry(transfer.StateExcluded, attempt.CodeExisting), now)
}

func (b *Book) enter(e *attempt.Entry, now time.Time) (entered bool) {
	h := b.histories[e.Transfer]
	if h.Find(func(other *attempt.Entry) bool { return other.Event == e.Event }) != nil {
		return false
	}
	e.Move.Respelled = e.Move.Stayed && len(h) > 0 && h[len(h)-1].User == e.User
	e.Move.Revised = e.Move.Respelled && h[len(h)-1].RowUser() == e.RowUser()
	b.add(e, now)
	return true
}

// Recover makes an entry suspect if a ledger that lost its writes from since on may have forgotten a call for it. It returns nil otherwise.
func (b *Book) Recover(ref attempt.Ref, since time.Time) (suspect *attempt.Entry) {
	e := b.entry(ref)
	if e == nil {
		return nil
	}
	b.change(func() {
		if b.histories[ref.Transfer].Recover(e, since) {
			suspect = e
		}
	}, e)
	return suspect
}

// RecoverRow makes the transfer of a row in the trigger or the claimed status suspect, unless it is that or has succeeded.
// If Kafka has lost its record too, only a sweep brings it, and a sweep's time says nothing of the move.
func (b *Book) RecoverRow(row Arrival, now time.Time) (suspect *attempt.Entry) {
	if !b.histories[row.Transfer].Unaccounted() {
		return nil
	}
	row.Offset, row.Move = -1, attempt.Move{Kind: attempt.KindRecovery, At: now}
	e := row.entry(transfer.StateSkipped, attempt.CodeSeenRecovery)
	e.Suspect = true
	b.add(e, now)
	return e
}
