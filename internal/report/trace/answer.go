package trace

import (
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/transfer"
)

// This file words the first line, for someone who answers a customer and has never read the configuration.
// It names no key, no status code and no part of the pipeline.

// Payment says what became of the money, as far as binlane knows.
type Payment string

// The values.
const (
	PaymentPaid Payment = "paid"
	// PaymentUncertain means that a call may have moved money, or may yet.
	PaymentUncertain Payment = "uncertain"
	// PaymentPending means that no money has moved, and that the transfer is still to be sent.
	PaymentPending  Payment = "pending"
	PaymentDeclined Payment = "declined"
	// PaymentNotSent means that binlane knows of no payment, and that nothing asks it for one.
	PaymentNotSent Payment = "not_sent"
	// PaymentUnknown means that there is no such transfer, or that too little could be read.
	PaymentUnknown Payment = "unknown"
)

// verdict is the first line's predicate, as far as the row and the history alone tell.
type verdict struct {
	payment Payment
	// at, unless zero, is when lead happened. why may be empty.
	lead string
	at   time.Time
	why  string
}

func (v verdict) String() string {
	text := v.lead
	if !v.at.IsZero() {
		text += " on " + date(v.at)
	}
	if v.why != "" {
		text += ": " + v.why
	}
	return text
}

func date(at time.Time) string { return at.UTC().Format("2 Jan 2006 at 15:04 UTC") }

func pending(why string) verdict {
	return verdict{payment: PaymentPending, lead: "is not paid yet", why: why}
}

func uncertain(why string) verdict {
	return verdict{payment: PaymentUncertain, lead: "may or may not have been paid", why: why}
}

const (
	lostRecords = "binlane has lost some of its records, so an operator has to ask the payment service"
	reusedID    = "its id was used before, so an operator has to confirm that it is a new transfer"
	notQueued   = "it was requested, but has not reached the queue for payment"
)

func (f *facts) verdict() verdict {
	e := f.standing()
	switch {
	case !f.ledgerRead:
		return verdict{payment: PaymentUnknown, lead: "may or may not have been paid", why: "binlane cannot read its records just now"}
	case e == nil && !f.rowRead:
		return verdict{payment: PaymentUnknown, lead: "is not in binlane's records, and the application's table cannot be read just now"}
	case e == nil && f.row == nil:
		return verdict{payment: PaymentUnknown, lead: "is not known", why: "neither the application's table nor binlane's records have it"}
	case e != nil && e.State == transfer.StateSucceeded && !f.reused:
		if e.Reason.ByOperator() {
			return verdict{payment: PaymentPaid, lead: "was paid, as an operator confirmed", at: f.endedAt(e)}
		}
		return verdict{payment: PaymentPaid, lead: "was paid", at: f.endedAt(e)}
	case f.suspect() || f.mayBeForgotten():
		return uncertain(lostRecords)
	case f.reused:
		return pending(reusedID)
	case e == nil:
		return f.byRow(verdict{payment: PaymentNotSent, lead: "was not sent by binlane, and is not due to be"})
	case e.State.Ended():
		return f.byEnding(e)
	case e.State.Open():
		return f.byCall(e)
	case e.State == transfer.StateHeld && (e.Reason.Code != attempt.CodeTooOld || f.mismatch(e) == ""):
		return pending(whyHeld(e))
	case f.mismatch(e) != "":
		return f.byRow(verdict{payment: PaymentNotSent, lead: "was withdrawn, and will not be sent"})
	case e.Tries > 0 && e.Reason.Code == attempt.CodeAnswer:
		return pending("the payment service has not taken it so far, and it will be tried again")
	case e.Tries > 0 && e.Reason.Code != "":
		return pending("it could not be sent so far, and will be tried again")
	}
	return pending("it is waiting in the queue for payment")
}

// byRow is for a transfer that has no call to go by. It completes idle if the row asks for none.
func (f *facts) byRow(idle verdict) verdict {
	switch {
	case !f.rowRead:
	case f.row == nil:
		idle.why = "it is no longer in the application's table"
	case f.rowIs(source.StatusBooked) && f.row.Due.IsZero():
		return pending("it is booked without a valid date, so it will not be sent until that is corrected")
	case f.rowIs(source.StatusBooked) && f.row.Due.After(f.now):
		return pending("it is booked for " + date(f.row.Due))
	case f.rowIs(source.StatusBooked):
		return pending("it fell due on " + date(f.row.Due) + ", but has not reached the queue for payment")
	case f.rowIs(source.StatusTrigger) && f.row.User == "":
		return pending("it has no user, so it will not be sent until that is corrected")
	case f.rowIs(source.StatusTrigger):
		return pending(notQueued)
	case f.row.Unwanted && (f.row.Status == source.StatusTrigger || f.row.Status == source.StatusBooked):
		idle.why = "it does not meet the conditions for payment, although its status is " + name(Text(f.row.StatusJSON))
	default:
		idle.why = "its status is " + name(Text(f.row.StatusJSON))
	}
	return idle
}

func (f *facts) byEnding(e *attempt.Entry) verdict {
	v := verdict{payment: PaymentDeclined, lead: "was declined by the payment service", at: f.endedAt(e)}
	switch {
	case e.State == transfer.StateSkipped:
		return f.byRow(verdict{payment: PaymentNotSent, lead: "was withdrawn, so binlane has not paid it"})
	case e.State == transfer.StateExcluded && e.Reason.ByOperator():
		return verdict{payment: PaymentNotSent, lead: "was stopped by an operator", at: v.at, why: "binlane has not paid it"}
	case e.State == transfer.StateExcluded:
		return verdict{payment: PaymentNotSent, lead: "was not sent by binlane", why: "it dates from before binlane took over, and was left out"}
	case e.State == transfer.StateDeferred:
		v.lead = "was put off unpaid by the payment service"
	}
	if !f.rowIs(source.StatusBooked) && !f.askedAgain(e) {
		return v
	}
	again := f.byRow(v)
	again.lead = v.lead + ", and is to be sent again"
	return again
}

func (f *facts) byCall(e *attempt.Entry) verdict {
	switch f.own(e).Cause {
	case CauseSending:
		return verdict{payment: PaymentUncertain, lead: "is being paid right now", why: "the payment service has yet to answer"}
	case CauseAccepted:
		return verdict{payment: PaymentUncertain, lead: "is with the payment service, which has yet to say whether it is paid"}
	}
	const unclear = "it was sent, but no clear answer came"
	if e.Chore == attempt.ChoreDecide || e.Chore == attempt.ChoreAwait && !f.Rules.Idempotent && !f.Rules.Lookups.Enabled {
		return uncertain(unclear + ", so an operator has to ask the payment service")
	}
	return uncertain(unclear + ", and binlane will ask again")
}

func whyHeld(e *attempt.Entry) string {
	switch e.Reason.Code {
	case attempt.CodeTooOld:
		return "it is so late that an operator has to decide whether to send it"
	case attempt.CodeNewRow:
		return reusedID
	}
	return "something is wrong with its data, and an operator has to look at it"
}

// whyBehind also reports whether the head may keep the lane for long.
func whyBehind(head *attempt.Entry) (why string, lasts bool) {
	why = "it waits for the same user's earlier transfer " + name(head.Transfer)
	switch {
	case head.Chore == attempt.ChoreDecide:
		return why + ", which an operator has to decide", true
	case head.State.Open() && (head.State != transfer.StateSending || head.Doubted):
		return why + ", of which it is not known yet whether it is paid", true
	}
	return why, false
}

// hindrance words the first of the waits that will not soon pass, or returns "".
func (f *facts) hindrance(waits []Wait) string {
	var passing string
	for _, w := range waits {
		if w.Behind != nil {
			why, lasts := whyBehind(f.place.Head)
			if lasts {
				return why
			}
			passing = why
			continue
		}
		if words := f.obstacle(w); words != "" {
			return words
		}
	}
	return passing
}

func (f *facts) obstacle(w Wait) string {
	payments := "payments"
	if w.Destination != gate.Whole {
		payments += " to " + name(w.Destination)
	}
	switch w.Cause {
	case CausePaused:
		if w.Until.IsZero() {
			return "an operator has paused " + payments
		}
		return "an operator has paused " + payments + " until " + date(w.Until)
	case CauseClosed:
		return payments + " are stopped for maintenance until " + date(w.Until)
	case CauseBreaker:
		return payments + " keep failing, so it is kept back until they work again"
	case CauseNoConsumer, CauseNoRelay:
		return "a part of binlane is not running, and an operator has to start it"
	case CauseNoScheduler:
		if !f.row.Due.After(f.now) {
			return "it fell due on " + date(f.row.Due) + ", but a part of binlane is not running, and an operator has to start it"
		}
	case CauseFault, CauseGap:
		return "a fault keeps payments back, and an operator should look at it"
	case CauseKafka:
		if f.noKafka {
			return notQueued + ", which cannot be reached just now"
		}
	case CauseUnlogged:
		return "binlane has not noticed the request, so unless that was made just now, an operator has to look at it"
	}
	return ""
}

// firstLine is the verdict, with what keeps a pending transfer back.
func (f *facts) firstLine(waits []Wait) verdict {
	v := f.verdict()
	e := f.standing()
	held := f.reused || e != nil && e.State == transfer.StateHeld
	if v.payment != PaymentPending || held {
		return v
	}
	if why := f.hindrance(waits); why != "" {
		v.why = why
	}
	return v
}
