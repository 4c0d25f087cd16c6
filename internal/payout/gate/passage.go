package gate

import (
	"math"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/transfer"
)

// RateHorizon is how far ahead a rate's calls are claimed, so that many share a commit.
const RateHorizon = 50 * time.Millisecond

// Caller is the instance that asks for slots. Its maps are by gate.
type Caller struct {
	Instance uint64
	// Running counts its calls that have not returned.
	Running map[string]int
	// Waiting counts its calls that are due, beyond those that it asks for now.
	// A destination that has any has a queue, which a new call joins at the back.
	Waiting map[string]int
}

// Passage takes one instance's answers and turns through the gates, at one moment.
// Set its fields, apply the answers, take the turns, and call Close. Then store Gates and NextCallAt.
type Passage struct {
	Rules  *attempt.Rules
	Limits Limits
	Caller Caller
	Now    time.Time
	// Stopped means that the ledger has lost writes.
	Stopped bool
	// Gates has Whole, and the destination of each entry and row that is passed in.
	Gates map[string]*Gate
	// Taken counts by gate the calls of all instances that may be running.
	Taken map[string]int
	// NextCallAt is the earliest that the rate allows.
	NextCallAt time.Time

	tallies map[string]*tally
	marks   []*attempt.Entry
}

// tally is what the passage has done at one gate.
type tally struct {
	share                    int
	claimed, marked, refused int
}

// Answer applies what a call came to. refused means that the service itself answered not_executed.
func (p *Passage) Answer(e *attempt.Entry, a attempt.Answer, refused bool) {
	held, unknown := p.holdsSlot(e), a.Outcome == transfer.OutcomeUnknown
	f := failure{
		claim: a.Claim,
		// A doubt that was settled before its answer came must not spend a probe: nothing would pay that back.
		doubt: unknown && e.State.Open() && (e.Claim == a.Claim || e.Doubted),
		news:  e.Claim == a.Claim && !e.Doubted && (unknown || refused && e.Tries == 0),
	}
	p.Rules.Answer(e, a, p.Now)
	for _, name := range Of(e.Destination) {
		if held && !p.holdsSlot(e) {
			p.Taken[name]--
		}
		b := &p.Gates[name].Breaker
		if !unknown && a.Outcome != transfer.OutcomeNotExecuted {
			*b = Breaker{}
			continue
		}
		// To the whole, a destination that keeps failing is one failure.
		known := b.Failures > 0
		b.fail(f, p.Rules.Timeout, p.Now)
		f.news = f.news && !known
	}
}

// Turn does e's due chore. If that is to make a call and there is room, claim names it.
func (p *Passage) Turn(e *attempt.Entry, h attempt.History, row attempt.Row, claim uint64) attempt.Action {
	if p.Stopped && e.Chore == attempt.ChoreCall {
		return attempt.ActionNone // a forgotten mark would pass for another's, and end e before a recovery can hold it
	}
	if slices.Contains(p.marks, e) {
		return attempt.ActionNone // a stale page and a queue may both name e, and a second turn would disown its mark
	}
	destination, repeat := row.Destination, e.Chore == attempt.ChoreRepeat
	if repeat {
		destination = e.Destination
	}
	slot := attempt.Slot{Claim: claim, SendAt: p.sendAt()}
	behind := !repeat && !e.Queued && !e.Marked && p.Caller.Waiting[destination] > 0
	full := Whole
	if destination != Whole && (behind || !p.admits(destination, repeat)) {
		slot, full = attempt.Slot{Queue: true}, destination
	} else if !p.admits(Whole, repeat) || slot.SendAt.Sub(p.Now) > RateHorizon {
		slot = attempt.Slot{}
	}
	action := p.Rules.Turn(e, h, row, slot, p.Now)
	switch {
	case action == attempt.ActionMark:
		p.marks = append(p.marks, e) // it keeps a slot for this passage, so that no more rows are marked than can be sent
		for _, name := range Of(destination) {
			p.tally(name).marked++
		}
	case action == attempt.ActionSend:
		for _, name := range Of(destination) {
			p.tally(name).claimed++
			p.Gates[name].Breaker.pass(claim, repeat, e.Deadline, p.Now)
		}
		if p.Limits.Rate > 0 {
			p.NextCallAt = slot.SendAt.Add(p.spacing())
		}
	case slot.Claim == 0 && (e.Chore == attempt.ChoreCall || e.Chore == attempt.ChoreRepeat) && !e.DueAt.After(p.Now):
		p.tally(full).refused++
	}
	return action
}

// Close notes the caller's demands, and returns what each gate leaves to it. heads
// counts the due heads of the lanes that the passage touched, those that it turned away among them.
func (p *Passage) Close(heads int) map[string]Opening {
	openings := make(map[string]Opening, len(p.Gates))
	for name, g := range p.Gates {
		t, opening := p.tally(name), p.opening(name)
		waiting := p.Caller.Waiting[name] + t.marked + t.refused
		if name == Whole {
			waiting = p.Caller.Waiting[name] + max(t.marked+t.refused, heads)
		}
		if opening.CallIn > 0 || opening.Probing {
			waiting = 0 // it is not a slot that they wait for
		}
		g.demand(p.Caller.Instance, p.Caller.Running[name]+t.claimed, min(waiting, p.limit(name)), t.claimed+t.marked > 0, p.Now)
		opening.Free = t.share - t.claimed
		openings[name] = opening
	}
	return openings
}

func (p *Passage) admits(name string, repeat bool) bool {
	t, opening := p.tally(name), p.opening(name)
	return opening.Wait(repeat) == 0 && t.claimed+t.marked < t.share && (!opening.Probing || t.marked == 0)
}

func (p *Passage) opening(name string) Opening { return p.Gates[name].Opening(p.Stopped, p.Now) }

func (p *Passage) tally(name string) *tally {
	if p.tallies == nil {
		p.tallies = map[string]*tally{}
	}
	if p.tallies[name] == nil {
		p.tallies[name] = &tally{share: p.Gates[name].share(p.limit(name)-p.Taken[name], p.Caller.Instance, p.Caller.Running[name], p.Now)}
	}
	return p.tallies[name]
}

func (p *Passage) limit(name string) int {
	if name == Whole || p.Limits.PerDestination == 0 {
		return p.Limits.MaxInFlight
	}
	return p.Limits.PerDestination
}

// holdsSlot goes by the deadline, so a slot comes free even if its instance is dead.
func (p *Passage) holdsSlot(e *attempt.Entry) bool {
	return e.Chore == attempt.ChoreAwait && e.DueAt.After(p.Now)
}

// sendAt does not save idle time up for a burst.
func (p *Passage) sendAt() time.Time {
	at := p.Now
	if p.Limits.Rate == 0 {
		return at
	}
	if p.NextCallAt.After(at) {
		at = p.NextCallAt
	}
	return at.Add(time.Duration(len(p.marks)) * p.spacing())
}

func (p *Passage) spacing() time.Duration {
	return time.Duration(math.Ceil(1e6/p.Limits.Rate)) * time.Microsecond
}

// Of returns the gates that a call to the destination passes, its own first.
func Of(destination string) []string {
	if destination == Whole {
		return []string{Whole}
	}
	return []string{destination, Whole}
}

// Settle notes that a lookup or an operator has ended e's doubt. gates must have those of e.
func Settle(gates map[string]*Gate, e *attempt.Entry, now time.Time) {
	for _, name := range Of(e.Destination) {
		gates[name].Breaker.Settle(now)
	}
}
