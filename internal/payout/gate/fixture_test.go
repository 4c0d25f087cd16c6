package gate_test

import (
	"maps"
	"strconv"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/transfer"
)

// A call's deadline is 20 s after its claim.
const timeout = 19 * time.Second

// world has endless lanes that are ready for a call, to the destinations A to Z or to none.
type world struct {
	t       testing.TB
	rules   attempt.Rules
	limits  gate.Limits
	now     time.Time
	gates   map[string]*gate.Gate
	stopped bool
	entries []*attempt.Entry
	owner   map[*attempt.Entry]uint64
	claims  uint64
}

func newWorld(t testing.TB, limits gate.Limits) *world {
	w := &world{
		t: t, limits: limits, now: time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC), owner: map[*attempt.Entry]uint64{},
		gates: map[string]*gate.Gate{gate.Whole: {}},
		rules: attempt.Rules{Timeout: timeout, Body: func(*attempt.Entry, string, []byte) ([]byte, error) { return nil, nil }},
	}
	for name := 'A'; name <= 'Z'; name++ {
		w.gates[string(name)] = &gate.Gate{}
	}
	return w
}

func (w *world) passage(instance uint64, waiting map[string]int) *gate.Passage {
	p := &gate.Passage{
		Rules: &w.rules, Limits: w.limits, Now: w.now, Stopped: w.stopped, Gates: maps.Clone(w.gates), Taken: map[string]int{},
		Caller: gate.Caller{Instance: instance, Running: map[string]int{}, Waiting: waiting},
	}
	for _, e := range w.entries {
		for _, name := range gate.Of(e.Destination) {
			if e.Chore == attempt.ChoreAwait && e.DueAt.After(w.now) {
				p.Taken[name]++
			}
			if e.State == transfer.StateSending && w.owner[e] == instance {
				p.Caller.Running[name]++
			}
		}
	}
	return p
}

func (w *world) enter() *attempt.Entry {
	e := &attempt.Entry{Seq: uint64(len(w.entries) + 1), State: transfer.StateWaiting, Chore: attempt.ChoreCall, DueAt: w.now}
	e.Transfer, e.User = strconv.Itoa(len(w.entries)), strconv.Itoa(len(w.entries))
	w.entries = append(w.entries, e)
	return e
}

func (w *world) turn(p *gate.Passage, e *attempt.Entry, destination string) attempt.Action {
	w.claims++
	w.owner[e] = p.Caller.Instance
	return p.Turn(e, attempt.History{e}, attempt.Row{Finding: attempt.RowTriggered, User: e.User, Destination: destination}, w.claims)
}

// ask has an instance ask for count new calls, and fails unless it gets want.
func (w *world) ask(instance uint64, destination string, count, want int) []*attempt.Entry {
	w.t.Helper()
	p := w.passage(instance, nil)
	var claimed []*attempt.Entry
	for range count {
		if e := w.enter(); w.turn(p, e, destination) == attempt.ActionSend {
			claimed = append(claimed, e)
		}
	}
	p.Close(0)
	if len(claimed) != want {
		w.t.Fatalf("instance %d got %d of %d calls to %q, want %d", instance, len(claimed), count, destination, want)
	}
	return claimed
}

func (w *world) answer(outcome transfer.Outcome, entries ...*attempt.Entry) {
	p := w.passage(0, nil)
	for _, e := range entries {
		p.Answer(e, attempt.Answer{Claim: e.Claim, Outcome: outcome}, true)
	}
}

// wait lets time pass, and with it the deadlines.
func (w *world) wait(d time.Duration) {
	w.now = w.now.Add(d)
	for _, e := range w.entries {
		if e.Chore == attempt.ChoreAwait {
			w.rules.Turn(e, attempt.History{e}, attempt.Row{}, attempt.Slot{}, w.now)
		}
	}
}

// again reports whether an entry that has been called is called again.
func (w *world) again(e *attempt.Entry) bool {
	return w.turn(w.passage(1, nil), e, e.Destination) == attempt.ActionSend
}
