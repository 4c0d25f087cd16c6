package machine_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/payout/step"
)

var errLost = errors.New("the connection was lost")

func TestNothingLeavesOrIsMarkedUntilItIsCommittedAndWitnessed(t *testing.T) {
	for _, mark := range []string{"", "claimed"} {
		for name, fail := range map[string]func(*world){
			"no commit":  func(w *world) { w.commitErr = errLost },
			"no witness": func(w *world) { w.kafkaDown = true },
		} {
			t.Run(name+" "+mark, func(t *testing.T) {
				w := newWorld(t, attempt.Rules{Mark: mark}, gate.Limits{MaxInFlight: 1})
				fail(w)
				w.move("", "", 1)
				w.expect(0, 0)
				if len(w.marked) > 0 {
					t.Error("the row is marked")
				}
				w.commitErr, w.kafkaDown = nil, false
				w.expect(time.Minute, 1)
			})
		}
	}
}

func TestAMarkIsNotTriedAgainWhileItsStepMayYetBeCommitted(t *testing.T) {
	w := newWorld(t, attempt.Rules{Mark: "claimed"}, gate.Limits{MaxInFlight: 1})
	w.run(0)
	w.move("", "", 1)
	if _, err := step.Take(t.Context(), w.machine, w); err != nil {
		t.Fatal(err)
	}
	w.commitErr = errLost
	w.expect(0, 0)
	if len(w.marked) != 1 {
		t.Fatal("the mark was not tried")
	}
	clear(w.marked)
	w.commitErr = nil
	w.expect(time.Second, 0)
	w.expect(time.Minute, 1)
}

func TestAQueueThatTheLedgerHasAgainIsServed(t *testing.T) {
	w := newWorld(t, attempt.Rules{}, gate.Limits{MaxInFlight: 9, PerDestination: 9})
	w.move("", "B", 1)
	w.expect(0, 1)
	w.edit(func() {
		e := &attempt.Entry{Seq: 9, Transfer: "A-9", User: "a", Destination: "A", State: "waiting", Chore: attempt.ChoreCall, Queued: true, DueAt: w.now}
		w.histories[e.Transfer], w.lanes[e.User], w.heads[e.Seq] = attempt.History{e}, []*attempt.Entry{e}, e
		w.standing.Queues = []string{"A"}
	})
	w.expect(0, 1)
}

func TestEachChangeToATransferRaisesItsFirstEntrysRevision(t *testing.T) {
	book, now := machine.NewBook(attempt.Rules{}, time.Time{}, machine.Numbers{}, 1), time.Unix(1, 0)
	book.Learn(machine.Wants{Transfers: []string{"1"}}, machine.Found{})
	for revision, user := range []string{"a", "b", "c"} {
		book.Enter(machine.Arrival{Transfer: "1", User: user, Event: user}, now)
		if !slices.ContainsFunc(book.Close().Changes, func(c machine.Change) bool { return c.Entry.Ordinal == 0 && c.Entry.Revision == revision+1 }) {
			t.Fatalf("the step that enters %s's move leaves the first entry out", user)
		}
	}
}
