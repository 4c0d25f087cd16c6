package machine

import (
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/transfer"
)

// checkLife is how long before its window a claim's row check may have begun. It matters when the process freezes between the two.
const checkLife = 5 * time.Second

// Question asks whether a transfer's row still calls for a payment by the user, in that spelling.
type Question struct{ Transfer, User string }

// Check is what a step needs of the application's table.
type Check struct {
	Reads []Question
	// Marks are to get the claimed status if they have the trigger status, and be read in the same transaction.
	// That must happen by MarkBy on the table's own clock, or never.
	Marks  []Question
	MarkBy time.Time
	// Bytes bounds the fields that are returned for each of the two.
	Bytes int
}

// Rows is the result of a Check. A row that it lacks was not checked.
type Rows struct {
	Found map[Question]attempt.Row
	// At is the table's clock at the check, also if that had only marks.
	At time.Time
	// Failed means that some were not checked for an error, and not for their size.
	Failed bool
}

// mark is a row that a committed step has set out to mark.
type mark struct {
	attempt.Ref
	destination string
	// by is on the table's clock, and tick is the rate's for its call.
	by, tick time.Time
	window   time.Duration
}

// Call is the permission to make one call, between SendAt and SendBy or never.
type Call struct {
	About
	Claim   uint64
	Attempt int
	// RowUser is as the row spells it.
	RowUser        string
	Destination    string
	Body, Fields   []byte
	SendAt, SendBy time.Time
}

// Unsent returns the answer for a call that has not left, and never will.
func (c *Call) Unsent(cause string) Answer {
	return Answer{
		About: c.About, Reply: Reply{Attempt: c.Attempt}, Unsent: true,
		Answer: attempt.Answer{Claim: c.Claim, Outcome: transfer.OutcomeNotExecuted, Cause: "not sent: " + cause},
	}
}

// running is a call that has a slot.
type running struct {
	destination string
	deadline    time.Time
	// window is 0 if its destination closes before that is over, so that its expiry says nothing of the servers.
	window time.Duration
	bytes  int
}

// Check returns what the open step's turns need.
func (m *Machine) Check() Check {
	c := Check{Bytes: stepBytes}
	for _, t := range m.work.turns {
		switch {
		case t.mark != nil:
			c.Marks = append(c.Marks, t.question())
			if len(c.Marks) == 1 || t.mark.by.Before(c.MarkBy) { // all are from one step, but a window may cut one short
				c.MarkBy = t.mark.by
			}
		case t.Chore == attempt.ChoreCall:
			c.Reads = append(c.Reads, t.question())
		}
	}
	return c
}

func (t turn) question() Question { return Question{t.Transfer, t.RowUser()} }

func (m *Machine) keepSlots() {
	m.room.Unmark()
	for _, k := range m.marks {
		m.room.Mark(k.destination)
	}
}

// TakeTurns decides each of the open step's turns by its row, and claims the calls that have room.
func (m *Machine) TakeTurns(rows Rows, now time.Time) {
	m.room.Unmark()
	asked, checked, slotless, bytes := 0, 0, 0, 0
	for _, t := range m.work.turns {
		row, found := rows.Found[t.question()]
		if t.Chore == attempt.ChoreCall {
			asked++
		}
		if t.Chore == attempt.ChoreCall && !found || bytes >= 2*stepBytes {
			continue
		}
		if t.Chore == attempt.ChoreCall {
			checked++
		}
		row.Removals, row.AfterMark = m.work.removals[t.Transfer], t.mark != nil
		if m.takeTurn(t, row, rows.At, now) {
			bytes += len(t.Body) + len(t.Fields)
		} else if !t.InLane() || t.Queued {
			slotless++
		}
	}
	m.pace.spare = 2 * slotless
	if rows.Failed {
		m.checkFailed(asked, now)
	} else if checked < asked {
		m.pace.size = max(1, checked)
	}
	m.work.strained = rows.Failed || checked < asked
}

// checkFailed halves the next check, down to the one row that cannot be read. That is put off, and so stops no other.
func (m *Machine) checkFailed(asked int, now time.Time) {
	m.pace.shrink(asked)
	m.pace.checkAt = now.Add(pauseAfterFailure)
	m.marks = nil // the mark may still be on its way, so its window has to pass
	for _, t := range m.work.turns {
		if asked == 1 && t.Chore == attempt.ChoreCall {
			m.takeTurn(t, attempt.Row{Finding: attempt.RowUnreadable}, now, now)
		}
	}
}

func (m *Machine) takeTurn(t turn, row attempt.Row, checkedAt, now time.Time) (claimed bool) {
	e, repeat := t.Entry, t.Chore == attempt.ChoreRepeat
	destination := row.Destination
	if repeat {
		destination = e.Destination
	}
	if t.mark != nil && row.Finding == attempt.RowTriggered && row.Problem == nil {
		m.pace.expired(t.mark.window, now)
	}
	m.agenda.drop(e.Seq, e.Destination) // its row may name another by now
	slot, tick := m.offer(t, destination, repeat, now)

	var action attempt.Action
	m.book.change(func() { action = m.book.rules.Turn(e, m.book.histories[e.Transfer], row, slot, now) }, e)
	switch action {
	case attempt.ActionMark:
		m.room.Mark(destination)
		m.room.UseTick(tick)
		by := checkedAt.Add(min(slot.Window, m.room.Closure(destination, now).From.Sub(now)))
		m.work.marks = append(m.work.marks, mark{e.Ref(), destination, by, tick, slot.Window})
	case attempt.ActionSend:
		m.begin(e, slot, tick, repeat, now)
	}
	return action == attempt.ActionSend
}

// offer goes by the tick that the turn was chosen for. If that had to be still ahead, slow row checks would miss every one.
func (m *Machine) offer(t turn, destination string, repeat bool, now time.Time) (slot attempt.Slot, tick time.Time) {
	tick = m.room.SendAt(m.work.began)
	if t.mark != nil && now.Sub(t.mark.tick) <= t.mark.window {
		tick = t.mark.tick
	}
	behind := !repeat && !t.Queued && !t.Marked && m.queued(destination)
	lead := gate.WindowLead
	if t.mark != nil {
		lead = gate.RateHorizon // or its row would stay marked for the whole window
	}
	closed := m.room.Closed(destination, lead, now)
	switch {
	case behind || m.room.Full(destination, repeat, now) || closed && destination != gate.Whole:
		return attempt.Slot{Queue: true}, tick
	case closed, m.room.Passes(destination, repeat, now).After(now), m.ready(repeat, now).After(now), tick.Sub(m.work.began) > gate.RateHorizon:
		return attempt.Slot{}, tick
	}
	// The holder's name is random, so no restore of the ledger can hand a claim out twice.
	claim := uint64(m.Holder())<<32 | uint64(m.claims+1)
	return attempt.Slot{Claim: claim, SendAt: later(tick, now), Window: m.pace.window}, tick
}

func (m *Machine) begin(e *attempt.Entry, slot attempt.Slot, tick time.Time, repeat bool, now time.Time) {
	m.claims++
	m.room.Begin(gate.Event{Kind: gate.Began, Destination: e.Destination, At: now, Claim: e.Claim, Repeat: repeat, Deadline: e.Deadline}, tick)
	if m.pace.reach.lost() {
		m.pace.reach.probe = e.Claim
	}
	bytes := len(e.Body) + len(e.Fields)
	sendBy, window := earlier(m.rules.SendBy(e), m.work.began.Add(checkLife+slot.Window)), slot.Window
	if closes := m.room.Closure(e.Destination, now).From; !sendBy.Before(closes) {
		sendBy, window = closes.Add(-time.Microsecond), 0
	}
	m.calls[e.Claim] = running{e.Destination, e.Deadline, window, bytes}
	m.carried += bytes
	m.work.claimed = append(m.work.claimed, Call{
		About: About{e.Ref(), e.User}, Claim: e.Claim, Attempt: e.Attempt, RowUser: e.RowUser(), Destination: e.Destination, Body: e.Body, Fields: e.Fields,
		SendAt: tick, SendBy: sendBy,
	})
}

// release frees a call's slot and tells the breakers, once. It comes before the answer is applied to its entry.
func (m *Machine) release(a Answer, now time.Time) {
	call, mine := m.calls[a.Claim]
	if !mine {
		return
	}
	delete(m.calls, a.Claim)
	m.carried -= call.bytes
	m.pace.reach.hear(a, now)
	if a.Expired && call.window != 0 {
		m.pace.expired(call.window, now)
	}
	unknown := a.Outcome == transfer.OutcomeUnknown
	m.room.End(call.destination, unknown, call.deadline)

	event := gate.Event{Kind: gate.Ended, Destination: call.destination, At: now, Claim: a.Claim, Timeout: m.rules.Timeout}
	if unknown || a.Outcome == transfer.OutcomeNotExecuted {
		event.Kind = gate.Failed
	}
	if e := m.book.entry(a.Ref); e != nil {
		// A doubt that was settled before its answer came must not spend a probe: nothing would pay that back.
		event.Doubt = unknown && e.State.Open() && (e.Claim == a.Claim || e.Doubted)
		event.News = e.Claim == a.Claim && !e.Doubted && !a.TokenExpired && (unknown || (a.Status != 0 || a.Handled) && e.Tries == 0)
	}
	m.room.Tell(event)
}
