package audit

import (
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/transfer"
)

// failingTries is how often a writeback has failed once it no longer counts as due. That takes about two minutes.
const failingTries = 10

// rules say what a table should look like. They have no I/O and no clock.
type rules struct {
	writesSucceeded, writesRejected bool
	// knowsDone means that some status is stated to mean paid.
	knowsDone bool
	// grace is how long the application may take to give a row its outcome.
	grace time.Duration
}

// sight is what was seen of a row, after its dossier was read.
type sight struct {
	gone, userless bool
	status         source.Status
	meaning        meaning
	// changed are the fields that differ from those that were paid.
	changed []string
}

// verdict is a discrepancy, if it is still there after wait.
type verdict struct {
	kind Kind
	wait time.Duration
}

func (r rules) judge(d ledger.Dossier, row sight) []verdict {
	late := max(0, r.grace-d.Idle)
	if e := outcomeOf(d.History); e != nil && e.State == transfer.StateSucceeded {
		return r.judgePaid(d.History, e, row, late)
	}
	if v := r.judgeUnpaid(d.History, row, late); v.kind != "" {
		return []verdict{v}
	}
	return nil
}

func (r rules) judgePaid(h attempt.History, paid *attempt.Entry, row sight, late time.Duration) (found []verdict) {
	add := func(kind Kind, is bool, wait time.Duration) {
		if is {
			found = append(found, verdict{kind, wait})
		}
	}
	if r.writesSucceeded || row.status == source.StatusBooked {
		late = 0 // the application has no outcome to write, or this is no step towards one
	}
	switch due := paid.Chore != attempt.ChoreNone; {
	case row.gone:
		add(PaidRowGone, true, 0)
	case row.status == source.StatusTrigger, row.status == source.StatusClaimed:
		add(PaidStillTriggered, !due || paid.Chore == attempt.ChoreWriteSuccess && paid.Tries >= failingTries, late)
	case row.meaning == meansCancelled:
		add(PaidButCancelled, true, 0)
	case row.meaning == meansNothing:
		add(PaidNotDone, r.knowsDone || row.status == source.StatusBooked, late)
	}
	add(PaidTwice, h.Find(func(e *attempt.Entry) bool { return e != paid && e.State == transfer.StateSucceeded }) != nil, 0)
	add(MovedAfterSuccess, h.MovedAfter(paid), 0)
	add(ChangedAfterPayment, len(row.changed) > 0, 0)
	return found
}

// judgeUnpaid leaves to binlane what it still works on, and to the operator what is excluded.
func (r rules) judgeUnpaid(h attempt.History, row sight, late time.Duration) verdict {
	spokenFor := h.Find(func(e *attempt.Entry) bool {
		return !e.State.Ended() || e.Chore != attempt.ChoreNone || e.State == transfer.StateExcluded && !e.Lifted
	})
	refused := h.Obstacle(attempt.Move{Kind: transfer.KindSweep}) != nil
	if e := outcomeOf(h); !refused || r.writesRejected && e.State == transfer.StateRejected {
		late = 0 // the application has no outcome to write
	}
	switch {
	case spokenFor != nil || row.gone:
	case h.Suspect() && (row.status == source.StatusClaimed || row.status == source.StatusTrigger && refused):
		return verdict{kind: MaybePaid}
	case row.status == source.StatusClaimed:
		return verdict{StuckClaimed, late}
	case row.status == source.StatusTrigger && refused:
		return verdict{RefusedStillTriggered, late}
	case row.status == source.StatusTrigger && row.userless:
		return verdict{kind: NoUser}
	case row.status == source.StatusTrigger:
		return verdict{kind: NeverSeen}
	case row.meaning == meansPaid && len(h) > 0 && !h.Suspect(): // a restored ledger has forgotten its payments
		return verdict{kind: DoneNotPaid}
	}
	return verdict{}
}

// outcomeOf returns the entry that a transfer stands by, or nil if it has none: its success,
// or else the one that is still going, or else the last that was not just skipped.
func outcomeOf(h attempt.History) *attempt.Entry {
	if e := h.Find(func(e *attempt.Entry) bool { return e.State == transfer.StateSucceeded }); e != nil {
		return e
	}
	if e := h.Find(func(e *attempt.Entry) bool { return !e.State.Ended() }); e != nil {
		return e
	}
	var last *attempt.Entry
	for _, e := range slices.Backward(h) {
		if last == nil || last.State == transfer.StateSkipped && e.State != transfer.StateSkipped {
			last = e
		}
	}
	return last
}
