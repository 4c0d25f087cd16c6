package machine_test

import (
	"testing"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/transfer"
)

// mostRemembered is the book's bound and a page's, with room for the calls in flight.
const mostRemembered = 32<<10 + 4096 + 256

func TestAStuckUserCostsTheOthersNoReadsAndNoMemory(t *testing.T) {
	w := newWorld(t, attempt.Rules{}, gate.Limits{MaxInFlight: 30})
	w.move("stuck", "", 1)
	w.answer(transfer.OutcomeUnknown, w.expect(0, 1)...)
	for range 100 {
		w.move("stuck", "", 1000)
		w.expect(time.Second, 0)
	}
	if entered := len(w.lanes["stuck"]); entered != 100_001 {
		t.Fatalf("the ledger has %d of the stuck user's transfers", entered)
	}

	clear(w.read)
	for round := range 100 {
		if round == 50 {
			w.edit(func() {}) // so that the machine forgets
		}
		w.move("", "", 30)
		w.answer(transfer.OutcomeSucceeded, w.expect(time.Second, 30)...)
	}
	if read := w.read["stuck"]; read > 0 {
		t.Errorf("the others' steps read %d of the stuck user's entries", read)
	}
	if w.mostRemembered > mostRemembered {
		t.Errorf("the machine had %d things in memory", w.mostRemembered)
	}
}

func TestABacklogOfManyUsersDrainsInOrderAndInFlatMemory(t *testing.T) {
	const users = 50_000
	w := newWorld(t, attempt.Rules{}, gate.Limits{MaxInFlight: 50})
	w.board.Gates.Set(gate.Whole, gate.Gate{Paused: true})
	for range users / 1000 {
		w.move("", "", 1000)
		w.expect(time.Second, 0)
	}
	w.edit(func() { w.board.Gates = nil })
	var last uint64
	for range users / 50 {
		calls := w.expect(time.Millisecond, 50)
		for _, c := range calls {
			if c.Seq < last {
				t.Fatalf("entry %d was called after entry %d", c.Seq, last)
			}
			last = c.Seq
		}
		w.answer(transfer.OutcomeSucceeded, calls...)
	}
	if w.mostRemembered > mostRemembered {
		t.Errorf("the machine had %d things in memory", w.mostRemembered)
	}
}
