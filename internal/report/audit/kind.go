package audit

import (
	"slices"

	"github.com/binlane/binlane/internal/payout/diagnosis"
)

// Kind names a discrepancy.
type Kind string

// The kinds. docs/reference/audit.md describes each.
const (
	NeverSeen             Kind = "never_seen"
	NoUser                Kind = "no_user"
	StuckClaimed          Kind = "stuck_claimed"
	MaybePaid             Kind = "maybe_paid"
	RefusedStillTriggered Kind = "refused_still_triggered"
	PaidStillTriggered    Kind = "paid_still_triggered"
	PaidButCancelled      Kind = "paid_but_cancelled"
	PaidNotDone           Kind = "paid_not_done"
	PaidRowGone           Kind = "paid_row_gone"
	PaidTwice             Kind = "paid_twice"
	MovedAfterSuccess     Kind = "moved_after_success"
	ChangedAfterPayment   Kind = "changed_after_payment"
	DoneNotPaid           Kind = "done_not_paid"
)

var (
	// rowKinds are found from the table's side, and have no time that a period could choose them by.
	rowKinds = []Kind{NeverSeen, NoUser, StuckClaimed, MaybePaid}
	// unfinishedKinds are those of a row in the trigger or the claimed status.
	unfinishedKinds = append(slices.Clone(rowKinds), RefusedStillTriggered, PaidStillTriggered)
	// shortKinds are those that a short audit looks for. It leaves out what is ordinary, and history that nothing can put right.
	shortKinds = slices.Concat(unfinishedKinds, acceptableKinds)
	// followedKinds are those that a short audit keeps of a paid transfer.
	followedKinds = append(slices.Clone(acceptableKinds), PaidStillTriggered, lookAgain)
	// Kinds are all, in the order of a report.
	Kinds = append(slices.Clone(unfinishedKinds), PaidButCancelled, PaidNotDone, PaidRowGone, PaidTwice, MovedAfterSuccess, ChangedAfterPayment, DoneNotPaid)
)

var explanations = map[Kind]struct{ means, fix string }{
	NeverSeen: {"in the trigger status, but its move was never seen, so it will not be paid",
		"run binlane sweep to pay it, or binlane exclude ID; then find what writes to the table without the binlog"},
	NoUser: {"in the trigger status without a usable user, so it will not be paid",
		"give the row its user, which starts it, or run binlane exclude ID"},
	StuckClaimed: {"in the claimed status, but binlane is not working on it",
		"read binlane trace ID and ask the executor; set the row to its outcome, or to the trigger status if it was not paid"},
	MaybePaid: {"in the trigger or the claimed status, and it " + diagnosis.Suspect,
		"ask the executor; if it paid, run binlane resolve ID --as succeeded, and only if it did not, binlane retry ID"},
	RefusedStillTriggered: {"rejected or deferred, but still in the trigger status, and it will not be sent again",
		"run binlane retry ID to send it again, or set the row's status; if the application does that later, raise --grace"},
	PaidStillTriggered: {"paid, but still in the trigger or the claimed status",
		"set the row to its final status before another system pays it, or have writeback.succeeded do so; if paid rows keep that status, put this kind in audit.ignore"},
	PaidButCancelled: {"paid, but its row says cancelled or failed",
		"correct the row, or recall the payment and run binlane accept ID --note"},
	PaidNotDone: {"paid, but its row is in a status that is not known to mean that",
		"if the status may follow a payment, put it in audit.done; otherwise correct the row, or recall the payment and run binlane accept ID --note"},
	PaidRowGone: {"paid, but its row is gone",
		"put the row back, or recall the payment; if old rows are archived, use --since, or put this kind in audit.ignore"},
	PaidTwice: {"two of its attempts succeeded, one of them by a late answer",
		"read binlane trace ID, ask the executor about both keys, and recall one payment"},
	MovedAfterSuccess: {"moved to the trigger status again after it was paid, and not paid again",
		"find what moved it; if a second payment is meant, it needs a row with a new id"},
	ChangedAfterPayment: {"its row no longer has the values that were sent",
		"compare the row with the call in binlane trace ID, and correct the row; if the change is meant, run binlane accept ID --note"},
	DoneNotPaid: {"its row says paid, but binlane did not pay it",
		"if it was paid another way, record that with binlane exclude ID --note; otherwise set the row to the trigger status"},
}

// Means says what is wrong with a transfer of the kind.
func (k Kind) Means() string { return explanations[k].means }

// Fix says what to do about it.
func (k Kind) Fix() string { return explanations[k].fix }
