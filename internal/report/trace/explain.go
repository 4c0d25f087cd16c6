package trace

import (
	"cmp"
	"slices"
	"strings"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/transfer"
)

func (f *facts) explain() *Trace {
	t := &Trace{TransferID: f.id, At: f.now, Events: f.events(), Unread: append([]string{}, f.unread...)}
	if r := f.row; r != nil {
		t.UserID = r.User
		t.Row = &Row{Status: r.StatusJSON, UserID: r.User, Due: r.Due.UTC(), Destination: r.Destination, Fields: fieldsOf(r.Fields)}
	}
	var lead string
	if e := f.standing(); f.reused {
		t.State, lead, t.Waits = f.newRow(e)
	} else if e != nil {
		t.State, t.UserID = e.State, cmp.Or(t.UserID, e.RowUser())
		lead, t.Waits = f.entered(e)
	} else {
		t.State, lead, t.Waits = f.unentered()
	}
	if f.mayBeForgotten() {
		lead, t.Waits = "may or may not have been paid:", []Wait{f.waitFor(CauseStopped, diagnosis.LedgerStopped())}
	}
	t.Waits = append([]Wait{}, t.Waits...)
	if strings.HasSuffix(lead, ":") {
		lead += " " + t.Waits[0].Detail
	}
	v := f.firstLine(t.Waits)
	t.Payment, t.Answer = v.payment, "Transfer "+name(f.id)+" "+v.String()+"."
	t.Detail = "It " + lead + "."
	return t
}

// entered returns the answer's predicate. If that ends in a colon, the first wait completes it.
func (f *facts) entered(e *attempt.Entry) (lead string, waits []Wait) {
	if e.State.Ended() {
		return f.ended(e)
	}
	waits = f.inLane(e)
	if e.State == transfer.StateSending && waits[0].Cause == CauseSending {
		return "is being sent:", waits
	}
	if e.State == transfer.StateAccepted && !f.suspect() {
		return "is with the executor, which has yet to finish it:", waits
	}
	if e.State.Open() || f.suspect() {
		return "may or may not have been paid:", waits
	}
	if mismatch := f.mismatch(e); mismatch != "" && e.State == transfer.StateWaiting {
		return "will be skipped in its turn:", slices.Insert(waits, 0, Wait{Cause: CauseRow, Detail: mismatch})
	}
	return "is not paid yet:", waits
}

// mismatch says why the row no longer asks for e's call, or returns "".
func (f *facts) mismatch(e *attempt.Entry) string {
	switch {
	case !f.rowRead || f.rowIs(source.StatusTrigger) || f.rowIs(source.StatusClaimed) && e.Marked:
		return ""
	case f.row == nil:
		return "its row is gone"
	}
	return f.rowStatus()
}

func (f *facts) rowStatus() string {
	if f.row.Unwanted {
		return "its row does not meet source.where"
	}
	return "its row is in the status " + name(Text(f.row.StatusJSON)) + ", and only " + anyOf(f.Trigger) + " asks for a call"
}

func (f *facts) ended(e *attempt.Entry) (lead string, waits []Wait) {
	at := " at " + when(f.endedAt(e), f.now)
	waits = f.writeback()
	if e.State == transfer.StateSucceeded {
		if other := f.live(); other != nil && other.State != transfer.StateWaiting {
			waits = append(waits, f.own(other)) // it still holds its lane
		}
		if f.decision(e) != nil {
			return "was paid" + aside(f.because(e)) + at, waits
		}
		return "was paid" + at, waits
	}
	if f.suspect() {
		return "may or may not have been paid:", slices.Insert(waits, 0, f.forgotten(e))
	}
	var coming []Wait
	switch {
	case f.rowIs(source.StatusBooked) && e.State != transfer.StateExcluded:
		coming = f.booked()
	case f.awaitsRecord() && e.State == transfer.StateSkipped:
		coming = f.unseen()
	case f.askedAgain(e):
		coming = f.unseen()
		if coming[0].Cause == CauseUnlogged {
			coming[0].Fixes = f.choices(e) // a sweep starts no refused transfer again
		}
	case f.awaitsRecord():
		// Its row may have stayed in the trigger status, or have come back unseen.
		waits = append(waits, f.relay()...)
	}
	lead = "was " + string(e.State) + aside(f.because(e)) + at
	switch {
	case len(coming) > 0:
		return lead + ", and is to start again:", append(coming, waits...)
	case e.State == transfer.StateSkipped:
		return "was skipped" + at + ": " + diagnosis.Reason(e.Reason), append(waits, f.notAsked()...)
	}
	again := Wait{Cause: CauseEnded, Detail: "it starts again only if it is retried, or its row moves to " + anyOf(f.Trigger) + " anew",
		Fixes: f.choices(e)}
	if e.State == transfer.StateExcluded {
		again.Detail = "it starts only if it is retried"
	}
	return "is not paid: it " + lead, slices.Insert(waits, 0, again)
}

// forgotten is for an ending that may not be the last: the ledger may have lost a later call.
func (f *facts) forgotten(e *attempt.Entry) Wait {
	return Wait{
		Cause:  CauseEnded,
		Detail: "it was " + string(e.State) + aside(f.because(e)) + ", but " + diagnosis.Suspect + ": ask the executor, and retry it only if that has not paid it",
		Fixes:  f.choices(e),
	}
}

// because names the operator, if the ending was a decision.
func (f *facts) because(e *attempt.Entry) string {
	if d := f.decision(e); d != nil {
		return strings.TrimSuffix(diagnosis.Reason(e.Reason), byOperator) + signed(d.Signature)
	}
	return diagnosis.Reason(e.Reason)
}

// notAsked says what keeps a row from asking for a call.
func (f *facts) notAsked() []Wait {
	switch {
	case f.row == nil:
		return nil
	case f.rowIs(source.StatusTrigger):
		return []Wait{{Cause: CauseRow, Detail: "its row has no usable user, and so no lane: give it one"}}
	}
	return []Wait{{Cause: CauseRow, Detail: f.rowStatus()}}
}

func (f *facts) unentered() (state transfer.State, lead string, waits []Wait) {
	switch {
	case !f.ledgerRead && f.row != nil:
		return StateUnknown, "is in the status " + name(Text(f.row.StatusJSON)) + ", but the ledger cannot be read, so whether it was sent is not known", nil
	case !f.ledgerRead:
		return StateUnknown, "has no row, and the ledger cannot be read", nil
	case !f.rowRead:
		return StateUnknown, "has no entry in the ledger under that spelling, and its row cannot be read", nil
	case f.row == nil:
		return StateNoRow, "is not known: " + f.TableName + " has no such row, and the ledger has no entry for it", nil
	case f.rowIs(source.StatusBooked):
		return StateBooked, "is not paid yet:", f.booked()
	case f.awaitsRecord():
		return StateUnseen, "is in the trigger status, but has not reached the ledger:", f.unseen()
	case f.rowIs(source.StatusTrigger):
		return StateUnseen, "cannot be sent:", f.notAsked()
	}
	return StateOtherStatus, "has no entry in the ledger:", f.notAsked()
}
