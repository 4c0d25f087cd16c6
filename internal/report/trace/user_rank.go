package trace

import (
	"cmp"
	"time"

	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/transfer"
)

// group is a part of a user's list. Each has its own limit, so that none crowds out another.
type group int

const (
	groupOpen group = iota
	groupDeclined
	groupNotSent
	// groupPaid also has the rows that the application shows as paid, though binlane did not send them.
	groupPaid
	groups

	shownOfGroup = 25
)

// rank is a transfer's place in a user's list.
type rank struct {
	group group
	// seq is 0 without an entry, and due is zero unless the transfer is booked.
	seq uint64
	due time.Time
}

func rankOf(payment Payment, seq uint64, row *source.Row) rank {
	r := rank{group: groupOpen, seq: seq}
	switch {
	case payment == PaymentPaid, payment == PaymentNotSent && seq == 0 && row != nil && row.Status == source.StatusSucceeded:
		r.group = groupPaid
	case payment == PaymentDeclined:
		r.group = groupDeclined
	case payment == PaymentNotSent:
		r.group = groupNotSent
	case row != nil && row.Status == source.StatusBooked:
		r.due = row.Due
	}
	return r
}

// compare has the open ones in the order in which they will go, and the answered ones newest first.
// The others stay in the table's order, since most have no entry.
func (a rank) compare(b rank) int {
	switch {
	case a.group != b.group:
		return cmp.Compare(a.group, b.group)
	case a.group == groupOpen:
		return cmp.Or(cmp.Compare(a.seq-1, b.seq-1), a.due.Compare(b.due)) // no entry wraps round to the end
	case a.group == groupNotSent:
		return 0
	}
	return cmp.Compare(b.seq, a.seq)
}

// guessRank goes by what is cheap to read. It only chooses whose histories are read. row may be nil.
// With marks, a row leaves the trigger status before its call, so one that has it asks anew.
func guessRank(g ledger.Glance, row *source.Row, marks bool) rank {
	in := func(status source.Status) bool { return row != nil && !row.Unwanted && row.Status == status }
	refused := g.State == transfer.StateRejected || g.State == transfer.StateDeferred
	switch {
	case g.Unsettled:
		return rankOf(PaymentPending, g.Seq, row)
	case g.State == transfer.StateExcluded:
		return rankOf(PaymentNotSent, g.Seq, row)
	case in(source.StatusBooked), marks && in(source.StatusTrigger):
		return rankOf(PaymentPending, 0, row)
	case g.State == transfer.StateSucceeded:
		return rankOf(PaymentPaid, g.Seq, row)
	case refused:
		return rankOf(PaymentDeclined, g.Seq, row)
	case in(source.StatusTrigger):
		return rankOf(PaymentPending, 0, row)
	}
	return rankOf(PaymentNotSent, g.Seq, row)
}
