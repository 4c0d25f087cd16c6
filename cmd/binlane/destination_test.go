package main

import (
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

// newDestinations returns a scene whose new rows go to the bank that sendTo last named.
func newDestinations(t *testing.T, given setting) *scene {
	given.source = "columns: {destination: bank_code}"
	s := newScene(t, given)
	s.exec("ALTER TABLE {table} ADD bank_code VARCHAR(8)")
	s.configure("fields: [amount,", "fields: [bank_code, amount,")
	return s
}

func (s *scene) sendTo(code string) {
	s.exec("ALTER TABLE {table} ALTER bank_code SET DEFAULT '" + code + "'")
}

func (s *scene) callsTo(code string) (count int) {
	for _, call := range s.bank.Calls() {
		if strings.Contains(call.Body, `"`+code+`"`) {
			count++
		}
	}
	return count
}

func usersFrom(first, count int) []int { return spread(first+count-1, first+count-1)[first-1:] }

func TestABankThatHangsTakesOnlyItsShareOfTheSlots(t *testing.T) {
	t.Parallel()
	g := newGate(t)
	s := newDestinations(t, setting{executor: "max_in_flight: 6, timeout: 5m", sections: []string{withMarks}, bank: bank.Options{Decide: func(call bank.Call) bank.Action {
		if strings.Contains(call.Body, "SLOW") {
			<-g.Done()
		}
		return bank.Pay()
	}}})
	s.serve("run")
	s.serve("consume")
	s.sendTo("SLOW")
	s.book("PREPARATION", spread(1000, 1000)...) // more than both pages hold
	s.sendTo("FAST")
	s.book("PREPARATION", 1) // waits in its user's lane
	s.book("PREPARATION", usersFrom(2000, 50)...)
	stacktest.Eventually(t, "the other bank to be paid", func() bool { return s.bank.Paid() == 50 })
	if calls := s.callsTo("SLOW"); calls != 3 {
		t.Errorf("the bank that hangs has %d calls, want 3", calls)
	}
	if marked := s.query("SELECT COUNT(*) FROM {table} WHERE status = 'PROCESSING' AND bank_code = 'SLOW'"); len(marked) > 1 {
		t.Errorf("%s rows are marked, and can no longer be cancelled", marked)
	}
	g.open()
	s.awaitPaid()
	if peak := s.bank.PeakInFlight(); peak > 6 {
		t.Errorf("%d calls ran at once", peak)
	}
}

func TestABankThatRefusesTripsOnlyItsOwnBreaker(t *testing.T) {
	t.Parallel()
	g := newGate(t)
	s := newDestinations(t, setting{executor: "max_in_flight: 6", bank: bank.Options{Decide: func(call bank.Call) bank.Action {
		if strings.Contains(call.Body, "SHUT") && g.Err() == nil {
			return bank.Refuse(429)
		}
		return bank.Pay()
	}}})
	p := s.serve("run")
	s.sendTo("SHUT")
	s.book("PREPARATION", spread(300, 300)...)
	s.awaitLog(p, "only probes are sent: 1")
	s.sendTo("OPEN")
	s.book("PREPARATION", usersFrom(2000, 200)...)
	stacktest.Eventually(t, "the other bank to be paid", func() bool { return s.bank.Paid() == 200 })
	wantWords(t, s.command(0, "resume", "--dry-run").Output(), "destination SHUT keeps failing")
	if calls := s.callsTo("SHUT"); calls >= 300 {
		t.Errorf("the bank that refuses had %d calls", calls)
	}
	g.open()
	s.awaitPaid()
	if strings.Contains(p.Log(), "SHUT") {
		t.Error("the log names a destination")
	}
}

func TestPausingADestinationHoldsOnlyIt(t *testing.T) {
	t.Parallel()
	s := newDestinations(t, setting{})
	p := s.serve("run")
	s.sendTo("KB")
	s.drain(1)
	wantWords(t, s.command(0, "pause", "--destination", "KV", "--dry-run").Output(), "would be paused", "check its spelling", "KB")
	wantWords(t, s.command(0, "pause", "--destination", "kb", "--wait").Output(), "calls to KB are paused")
	parked := s.book("PREPARATION", spread(40, 20)...)
	s.sendTo("NH")
	s.book("PREPARATION", 1, 21, 22)
	s.awaitCount("queue = 'KB'", "20")
	s.awaitCount("state = 'succeeded'", "3")
	p.Kill()
	s.serve("run")
	s.book("PREPARATION", 21, 22)
	stacktest.Eventually(t, "the other bank to be paid", func() bool { return s.callsTo("NH") == 4 && s.bank.Paid() == 5 })
	wantWords(t, s.command(0, "resume").Output(), "calls were not paused", "destination KB is paused")
	s.wantCalls(parked[0], 0)

	// The row decides when its turn comes, also after it was parked.
	s.move(parked[1], "CANCELLED")
	s.app.Expected["2"] = s.app.Expected["2"][1:]
	s.command(0, "resume", "--destination", "KB")
	s.awaitPaid()
	wantWords(t, s.command(2, "pause", "--destination", "").Log(), "empty")
}
