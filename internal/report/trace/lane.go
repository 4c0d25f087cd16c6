package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/transfer"
)

// inLane returns the waits of an entry that has not ended.
func (f *facts) inLane(e *attempt.Entry) []Wait {
	head, first := e, f.own(e)
	if f.place.Head != nil && e.State == transfer.StateWaiting {
		head, first = f.place.Head, f.behind()
	}
	// What only a person ends comes first, and then what keeps every call back.
	blocked, slowed := f.gates(head)
	switch {
	case first.Cause == CauseSending && head == e:
		return append([]Wait{first}, f.absent(diagnosis.RoleConsumer)...)
	case first.Cause == CauseAccepted && head == e:
		return slices.Concat([]Wait{first}, f.absent(diagnosis.RoleConsumer), f.windows())
	case e.State.Open() || first.Cause == CauseAccepted || first.Cause == CauseInDoubt || first.Cause == CauseHeld:
		return slices.Concat([]Wait{first}, blocked)
	case first.Cause == CauseTurn && len(blocked)+len(slowed) > 0:
		return append(blocked, slowed...)
	}
	return slices.Concat(blocked, []Wait{first}, slowed)
}

// behind is the wait for the lane's head.
func (f *facts) behind() Wait {
	head := f.place.Head
	w := f.own(head)
	if w.Cause == CauseTurn {
		w.Cause, w.Detail = CauseLane, "it is next in the lane"
	}
	ahead := ""
	switch others := int64(f.place.Ahead - 1); {
	case f.place.Ahead >= ledger.MostAhead:
		ahead = fmt.Sprintf(" and at least %d more", others)
	case others > 0:
		ahead = fmt.Sprintf(" and %d more", others)
	}
	id := name(head.Transfer)
	if rest, own := strings.CutPrefix(w.Detail, "its "); own {
		w.Detail = id + "'s " + rest
	} else {
		w.Detail = id + strings.TrimPrefix(w.Detail, "it")
	}
	w.Detail = "it waits behind transfer " + id + ahead + " of the same user; " + w.Detail
	w.Behind = &head.Transfer
	return w
}

// own is what an entry waits for at the head of its lane. The detail begins with "it" or "its".
func (f *facts) own(e *attempt.Entry) Wait {
	switch running := e.Chore == attempt.ChoreAwait && e.DueAt.After(f.now); {
	case running && e.State != transfer.StateInDoubt:
		return Wait{Cause: CauseSending, Detail: "its call is running, with a deadline of " + when(e.DueAt, f.now)}
	case e.State == transfer.StateAccepted:
		return f.accepted(e)
	case e.State.Open():
		return f.doubt(e, running)
	case e.State == transfer.StateHeld && e.Transfer == f.id && f.standing().State == transfer.StateSucceeded:
		return Wait{Cause: CauseHeld, Detail: "its held entry still keeps its user's lane", Fixes: f.choices(e)}
	case e.State == transfer.StateHeld && e.Suspect:
		return Wait{Cause: CauseHeld, Detail: "it is held since binlane recover, because it " + diagnosis.Suspect + ": ask the executor what became of it",
			Fixes: f.choices(e)}
	case e.State == transfer.StateHeld:
		return Wait{Cause: CauseHeld, Detail: "it is held" + aside(diagnosis.Reason(e.Reason)),
			Fixes: f.choices(e)}
	case e.Chore == attempt.ChoreCall && e.Tries > 0 && e.Reason.Code != "":
		next := "is tried again as soon as there is room"
		if e.DueAt.After(f.now) {
			next = "is tried again at " + when(e.DueAt, f.now)
		}
		return Wait{Cause: CauseBackoff, Detail: "it was put off " + count(int64(e.Tries), "time") + aside(diagnosis.Reason(e.Reason)) + ", and " + next,
			Fixes: f.choices(e)}
	}
	return Wait{Cause: CauseTurn, Detail: "it is first in its lane, and nothing in the ledger keeps it back"}
}

func (f *facts) accepted(e *attempt.Entry) Wait {
	detail := "its call was accepted" + aside(diagnosis.Reason(e.Reason)) + ", and ends by " + f.Endings.String()
	if f.Endings.Lookup && e.DueAt.After(f.now) {
		detail += "; it is next looked up at " + when(e.DueAt, f.now)
	}
	if f.Rules.MaxAge > 0 {
		detail += "; it is in doubt once it is older than " + span(f.Rules.MaxAge) + " (executor.max_age)"
	}
	return Wait{Cause: CauseAccepted, Detail: detail, Fixes: f.choices(e)}
}

func (f *facts) doubt(e *attempt.Entry, running bool) Wait {
	reason := e.Reason
	if e.State == transfer.StateSending {
		reason = attempt.Because(attempt.CodeNoAnswer)
	}
	detail := "its call is in doubt" + aside(diagnosis.Reason(reason))
	key := name(f.Rules.Key(e.Transfer, e.Attempt))
	switch {
	case running:
		detail += ", and may be running until " + when(e.DueAt, f.now) + ", before which only a success can be recorded"
	case e.Chore == attempt.ChoreRepeat || e.Chore == attempt.ChoreLookUp || e.Chore == attempt.ChoreAwait && f.Rules.Idempotent:
		detail += ", and binlane will repeat it with the key " + key
	case f.Rules.Lookups.Enabled && e.DueAt.Before(f.now.AddDate(1, 0, 0)):
		detail += ", and binlane goes on looking up the key " + key
	default:
		detail += ": ask the executor what became of the key " + key
	}
	return Wait{Cause: CauseInDoubt, Detail: detail, Fixes: f.choices(e)}
}

// choices are those for an entry of the traced transfer, or for its lane's head.
func (f *facts) choices(e *attempt.Entry) []diagnosis.Choice {
	switch {
	case e.Transfer != f.id:
		return f.Choices(e, f.headHistory, f.now)
	case f.rowRead && (f.row == nil || f.row.User == ""):
		return f.ChoicesWithoutRow(e, f.story.Entries, f.now)
	}
	return f.Choices(e, f.story.Entries, f.now)
}

func (f *facts) writeback() []Wait {
	e := f.last(writesBack)
	if e == nil {
		return nil
	}
	detail := "its outcome is not yet written to its row"
	if e.Tries > 0 {
		detail += ", after " + count(int64(e.Tries), "failed attempt") + "; the row may be locked, or the relay behind"
	}
	return append([]Wait{{Cause: CauseWriteback, Detail: detail}}, f.absent(diagnosis.RoleConsumer)...)
}

// destinationOf returns where an entry's next call goes, as far as is known.
func (f *facts) destinationOf(e *attempt.Entry) string {
	if e.Transfer == f.id && f.row != nil && !e.State.Open() && !e.Queued {
		return cmp.Or(f.row.Destination, e.Destination)
	}
	return e.Destination
}
