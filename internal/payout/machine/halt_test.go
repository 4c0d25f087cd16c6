package machine_test

import (
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/calendar"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/transfer"
)

// closed returns limits with one daily window. A world begins at midnight, on a Sunday.
func closed(slots int, destination string, from, until time.Duration) gate.Limits {
	return gate.Limits{MaxInFlight: slots, Closed: calendar.Calendar{{Destination: destination, From: from, Until: until, Zone: time.UTC}}}
}

func TestNoRowIsMarkedInAWindowAndTheCallsGoAtItsEnd(t *testing.T) {
	for _, destination := range []string{gate.Whole, "a"} {
		w := newWorld(t, attempt.Rules{Mark: "claimed"}, closed(9, destination, time.Minute, time.Hour))
		end := w.now.Add(time.Hour)
		w.expect(time.Minute-gate.WindowLead, 0)
		w.move("", "a", 5)
		w.expect(0, 0)
		w.expect(time.Minute, 0)
		if len(w.marked) > 0 || w.machine.HasWork(w.now) || w.machine.SurveyPeriod(w.now) < time.Second {
			t.Errorf("in a window of %q: %d rows are marked, there is work: %t, and a survey every %s",
				destination, len(w.marked), w.machine.HasWork(w.now), w.machine.SurveyPeriod(w.now))
		}
		if next := w.machine.Next(w.now); !next.Equal(end) {
			t.Errorf("in a window of %q, the next step is at %s", destination, next)
		}
		w.expect(end.Sub(w.now)-time.Microsecond, 0)
		w.expect(time.Microsecond, 5)
	}
}

func TestACallThatAWindowOvertakesIsNoSignOfTrouble(t *testing.T) {
	w := newWorld(t, attempt.Rules{}, closed(30, gate.Whole, time.Minute, time.Hour))
	begins := w.now.Add(time.Minute)
	w.expect(time.Minute-gate.WindowLead-time.Millisecond, 0)
	w.move("", "", 20)
	for _, c := range w.expect(0, 20) {
		if !c.SendBy.Before(begins) {
			t.Fatalf("a call may leave at %s", c.SendBy)
		}
		unsent := c.Unsent("too late")
		unsent.Expired = true
		w.machine.Hear(unsent)
	}
	w.expect(time.Second, 0)
	w.machine.Reload(gate.Limits{MaxInFlight: 30}, w.now)
	for _, c := range w.expect(time.Second, 20) {
		if window := c.SendBy.Sub(c.SendAt); window != attempt.SendWindow {
			t.Fatalf("the claim's window is %s", window)
		}
	}
}

func TestARowThatIsMarkedJustBeforeAWindowIsStillSent(t *testing.T) {
	w := newWorld(t, attempt.Rules{Mark: "claimed"}, closed(9, gate.Whole, time.Minute, time.Hour))
	w.checkTime = 100 * time.Millisecond
	begins := w.now.Add(time.Minute)
	w.expect(time.Minute-gate.WindowLead-w.checkTime-time.Millisecond, 0)
	w.move("", "", 3)
	w.expect(0, 3)
	if w.markBy.After(begins) {
		t.Errorf("a slow mark could have been written at %s", w.markBy)
	}
}

func TestAClosedDestinationsBacklogDelaysNoOther(t *testing.T) {
	const backlog = 5000 // more than a page holds
	for name, prepare := range map[string]func(*world){
		"calls": func(w *world) {
			w.expect(time.Hour, 0)
			w.move("", "a", backlog)
		},
		"repeats": func(w *world) {
			w.move("", "a", backlog)
			w.answer(transfer.OutcomeUnknown, w.expect(0, backlog)...)
			w.expect(time.Hour, 0) // their deadlines pass
			w.edit(func() { w.board.Gates = nil })
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, attempt.Rules{Idempotent: true}, closed(backlog, "a", time.Hour, 2*time.Hour))
			prepare(w)
			w.expect(time.Second, 0)
			w.move("", "b", 1)
			w.answer(transfer.OutcomeUnknown, w.expect(time.Second, 1)...)
			w.expect(21*time.Second, 0)
			repeat := w.expect(time.Second, 1)
			if !strings.HasPrefix(repeat[0].Transfer, "b-") {
				t.Fatalf("%s was sent", repeat[0].Transfer)
			}
			w.answer(transfer.OutcomeSucceeded, repeat...)
			w.expect(time.Hour-25*time.Second, 0)
			w.expect(time.Second, backlog)
		})
	}
}

func TestTimeInAWindowDoesNotCountTowardsMaxAge(t *testing.T) {
	w := newWorld(t, attempt.Rules{MaxAge: time.Hour}, closed(9, "a", 0, 10*time.Hour))
	w.move("ann", "a", 1)
	w.move("ann", "c", 2)
	w.expect(0, 0)
	// Only a pause keeps this one back, and another destination's window does not excuse that.
	w.edit(func() { w.board.Gates.Set("b", gate.Gate{Paused: true, Until: w.now.Add(10 * time.Hour)}) })
	w.move("bob", "b", 1)
	w.expect(0, 0)
	wait := 10*time.Hour + 59*time.Minute
	for range 3 {
		w.answer(transfer.OutcomeSucceeded, w.expect(wait, 1)...)
		wait = 0
	}
	if e := w.lanes["bob"][0]; e.Reason.Code != attempt.CodeTooOld {
		t.Errorf("the transfer that was paused is %s", e.State)
	}

	// A later transfer of the lane has not waited for that window.
	w.move("ann", "c", 2)
	w.answer(transfer.OutcomeSucceeded, w.expect(0, 1)...)
	if e := w.lanes["ann"][4]; len(w.expect(0, 1)) == 1 && len(e.WaitedFor) > 0 {
		t.Errorf("it has waited for %q", e.WaitedFor)
	}
}

func TestTheTimeOutsideAWindowStillCountsTowardsMaxAge(t *testing.T) {
	w := newWorld(t, attempt.Rules{MaxAge: time.Hour}, closed(9, "a", 0, 10*time.Hour))
	w.move("ann", "a", 1)
	w.expect(0, 0)
	w.expect(11*time.Hour+time.Second, 0)
	if e := w.lanes["ann"][0]; e.Reason.Code != attempt.CodeTooOld {
		t.Errorf("it is %s", e.State)
	}
}

func TestAWindowAndAPauseEachEndOnlyThemselves(t *testing.T) {
	for until, goes := range map[time.Duration]time.Duration{time.Minute: time.Hour, 2 * time.Hour: 2 * time.Hour} {
		w := newWorld(t, attempt.Rules{}, closed(9, gate.Whole, 0, time.Hour))
		w.edit(func() { w.board.Gates.Set(gate.Whole, gate.Gate{Paused: true, Until: w.now.Add(until)}) })
		w.move("", "a", 1)
		w.expect(0, 0)
		w.expect(goes-time.Microsecond, 0)
		w.expect(time.Microsecond, 1)
		if len(w.board.Gates) > 0 {
			t.Errorf("the board still has %+v, which a step back of the clock would revive", w.board.Gates)
		}
	}
}

func TestEndingBackoffsShortensNoWaitThatSafetyRestsOn(t *testing.T) {
	now := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	soon, never := now.Add(time.Hour), now.AddDate(7000, 0, 0)
	for name, c := range map[string]struct {
		attempt.Entry
		ends bool
	}{
		"a refused call":            {attempt.Entry{State: transfer.StateWaiting, Chore: attempt.ChoreCall, DueAt: soon}, true},
		"a refused repeat":          {attempt.Entry{State: transfer.StateInDoubt, Chore: attempt.ChoreRepeat, DueAt: soon}, true},
		"a refused lookup":          {attempt.Entry{State: transfer.StateInDoubt, Chore: attempt.ChoreDecide, DueAt: soon}, true},
		"an accepted call's lookup": {attempt.Entry{State: transfer.StateAccepted, Chore: attempt.ChoreFollow, DueAt: soon}, true},
		"a call that is due":        {attempt.Entry{State: transfer.StateWaiting, Chore: attempt.ChoreCall, DueAt: now.Add(-time.Hour)}, false},
		"a running call":            {attempt.Entry{State: transfer.StateInDoubt, Chore: attempt.ChoreAwait, DueAt: soon}, false},
		"a mark on its way":         {attempt.Entry{State: transfer.StateWaiting, Chore: attempt.ChoreCall, DueAt: soon, Marking: true}, false},
		"a writeback":               {attempt.Entry{State: transfer.StateExcluded, Chore: attempt.ChoreWriteRefusal, DueAt: soon}, false},
		"a doubt past its lookups":  {attempt.Entry{State: transfer.StateInDoubt, Chore: attempt.ChoreDecide, DueAt: never}, false},
	} {
		e, book := &c.Entry, machine.NewBook(attempt.Rules{}, time.Time{}, machine.Numbers{}, 1)
		book.Learn(machine.Wants{Transfers: []string{""}}, machine.Found{Histories: map[string]attempt.History{"": {e}}})
		was := e.DueAt
		if ended := book.EndBackoffs([]attempt.Ref{e.Ref()}, now); (ended == 1) != c.ends || e.DueAt.Equal(now) != c.ends || !c.ends && !e.DueAt.Equal(was) {
			t.Errorf("%s: %d ended, and it is due at %s", name, ended, e.DueAt)
		}
	}
}
