package diagnosis

import (
	"slices"
	"strconv"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/transfer"
)

// Choices returns all that an operator can decide about an entry, and only what the rules accept now.
// h is its transfer's history, as Ledger.Histories gives it. Each choice names the transfer, since it may be shown beside another.
func (s Shell) Choices(e *attempt.Entry, h attempt.History, now time.Time) []Choice {
	return s.choices(e, h, now, true)
}

// ChoicesWithoutRow is Choices for a transfer whose row is known to be gone or to have no user, and which so cannot be retried.
func (s Shell) ChoicesWithoutRow(e *attempt.Entry, h attempt.History, now time.Time) []Choice {
	return s.choices(e, h, now, false)
}

func (s Shell) choices(e *attempt.Entry, h attempt.History, now time.Time, hasRow bool) []Choice {
	if len(h) == 0 {
		h = attempt.History{e}
	}
	if doubtful := h.Doubtful(); doubtful != nil {
		return s.resolutions(doubtful, h, now)
	}
	var choices []Choice
	send, giveUp := occasions(e)
	_, refusal := trial(h).Retry(e.User, now)
	if refusal == nil && send != "" && hasRow {
		choices = s.OfferFor(send, "retry", e.Transfer)
	}
	if ended, _ := new(attempt.Rules).Exclude(trial(h), now); ended == nil || e.State.Ended() {
		return choices
	}
	if h.Current().Find(func(e *attempt.Entry) bool { return e.State == transfer.StateSucceeded }) != nil {
		giveUp = "to let the user's later transfers go on, since " + Word(e.Transfer) + " is paid already"
	}
	return append(choices, s.OfferFor(giveUp, "exclude", e.Transfer)...)
}

// trial returns a copy of h, on which a decision can be tried.
func trial(h attempt.History) attempt.History {
	h = slices.Clone(h)
	for i, e := range h {
		h[i] = new(*e)
	}
	return h
}

func (s Shell) resolutions(e *attempt.Entry, h attempt.History, now time.Time) (choices []Choice) {
	id := Word(e.Transfer)
	var byCall []string
	if e.State.Open() && e.Transfer != "-" { // --call goes with no id from standard input
		byCall = []string{"--call", strconv.Itoa(e.Call)}
	}
	unsent := "; this sends it again"
	if e.State.Ended() {
		unsent = "; it stays " + string(e.State)
	}
	for _, c := range []struct {
		as   transfer.Outcome
		when string
	}{
		{transfer.OutcomeSucceeded, "if the payment service says that " + id + " was paid"},
		{transfer.OutcomeRejected, "if it says that it declined " + id},
		{transfer.OutcomeNotExecuted, "if it is certain that " + id + " moved no money and never will" + unsent},
	} {
		if _, refusal := new(attempt.Rules).Resolve(trial(h), c.as, 0, now); refusal == nil {
			choices = append(choices, s.OfferFor(c.when, "resolve", e.Transfer, append([]string{"--as", string(c.as)}, byCall...)...)...)
		}
	}
	if e.Doubted && e.Chore == attempt.ChoreAwait && e.DueAt.After(now) {
		choices = append(choices, s.stopRepeats(e)...)
	}
	return choices
}

// stopRepeats is the way to the other outcomes, since each repeat may begin as soon as the one before has run out.
func (s Shell) stopRepeats(e *attempt.Entry) []Choice {
	calls, words := "all calls", []string{"pause", "--wait"}
	if e.Destination != gate.Whole {
		calls, words = "all calls to "+Word(e.Destination), append(words, destinationFlag, e.Destination)
	}
	return s.Offer("if it says anything else, stop the repeats to get the other choices; this pauses "+calls+" until you resume them", words...)
}

// occasions says when a retry is right, or "" if it never is, and when an exclusion is.
func occasions(e *attempt.Entry) (send, giveUp string) {
	id := Word(e.Transfer)
	const goesOn = "; the user's later transfers go on"
	giveUp = "if " + id + " is not to be paid" + goesOn
	switch {
	case e.State == transfer.StateExcluded:
		return "if " + id + " is to be paid after all", giveUp
	case e.State.Ended():
		return "if " + id + " is to be sent again", giveUp
	case e.State != transfer.StateHeld:
		return "to try " + id + " again at once", giveUp
	}
	switch e.Reason.Code {
	case attempt.CodeTooOld:
		return "if " + id + " is still wanted, late as it is", "if " + id + " is no longer wanted, or was paid in another way" + goesOn
	case attempt.CodeNewRow:
		return "if " + id + " is a new transfer, and not the earlier one with that id", "if " + id + " is the earlier transfer again" + goesOn
	case attempt.CodeSharedID:
		const once = "once only one row has the id "
		return once + id + ", if that row is to be paid", once + id + ", if that row is not to be paid" + goesOn
	case attempt.CodeMarkChanged:
		return "once the row of " + id + " is back in the status that asks for a payment", giveUp
	case attempt.CodeUnnamable:
		return "", "to let the user's later transfers go on, since " + id + " cannot be sent under that id"
	}
	return "once the row of " + id + " is corrected", giveUp
}
