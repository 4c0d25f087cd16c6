package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

// lookUp configures a lookup, with more keys of its own.
func (s *scene) lookUp(keys string) {
	s.configure("executor: {", fmt.Sprintf(`executor: {lookup: {url: "%s", outcomes: [{status: 200, json: {state: paid}, as: succeeded},
  {status: 200, json: {state: rejected}, as: rejected}, {status: 404, as: not_executed}], %s}, `, s.bank.LookupURL(), keys))
}

func TestALookupSettlesADoubtWithoutAnOperator(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{executor: "timeout: 1s", sections: []string{withMarks}, bank: bank.Options{Decide: func(call bank.Call) bank.Action {
		switch {
		case call.TransferID == "1":
			return bank.PayAndHang()
		case call.TransferID == "2" && call.Number == 1:
			return bank.Drop()
		}
		return bank.Pay()
	}}})
	s.lookUp("settle_after: 3s")
	s.serve("run")
	s.drain(7, 8, 7, 8)
	s.wantCalls("1", 1)
	s.awaitStatus("1", "DONE")
	// The deadline is the timeout and a second after the claim, which the first call may have left up to a second late.
	if calls := s.wantCalls("2", 2); calls[1].At.Sub(calls[0].At) < 4*time.Second || calls[1].Key != calls[0].Key {
		t.Errorf("sent again before settle_after had passed, or under another key: %+v", calls)
	}
}

func TestALookupThatIsAddedLaterDoesNotBelieveNotExecutedWithoutSettleAfter(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{executor: "timeout: 1s", bank: firstCalls("1", bank.Drop())})
	p := s.serve("run")
	s.insert("PREPARATION", 7)
	s.awaitCount("chore = 'decide'", "1")
	s.stop(p)

	s.lookUp("")
	s.serve("run")
	stacktest.Eventually(t, "two lookups", func() bool { return s.bank.Lookups() >= 2 })
	wantWords(t, s.command(0, "list", "--state", "in_doubt").Output(), "counts only with executor.lookup.settle_after")
	s.wantCalls("1", 1)
}

func TestADeferredTransferFreesItsLaneAndStartsAgainOnlyWhenItMovesAgain(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{bank: firstCalls("1", bank.Defer()), sections: []string{withoutMarks, withSchedule}})
	s.configure("outcomes: [", "outcomes: [{status: 200, json: {result: deferred}, as: deferred}, ")
	s.serve("run")
	s.save("start")
	s.insert("PREPARATION", 7)
	s.drain(7)
	s.command(0, "replay", "--from", "start")
	wantWords(t, s.command(0, "sweep").Output(), "deferred")
	s.drain(7)
	s.wantCalls("1", 1)

	s.move("1", "DELAY")
	s.expect(7, "1")
	s.awaitPaid()
	if calls := s.wantCalls("1", 2); calls[1].Key != s.name+":1:2" {
		t.Errorf("started again under the key %s", calls[1].Key)
	}
}

func TestABankWhoseLookupsHangLeavesSomeToTheOthers(t *testing.T) {
	t.Parallel()
	s := newDestinations(t, setting{executor: "max_in_flight: 4, max_in_flight_per_destination: 4, timeout: 1s", bank: bank.Options{Decide: func(bank.Call) bank.Action {
		return bank.Drop()
	}}})
	p := s.serve("run")
	s.sendTo("SLOW")
	s.insert("PREPARATION", 1, 2, 3, 4)
	s.awaitCount("chore = 'decide'", "4")
	s.sendTo("FAST")
	s.insert("PREPARATION", 5)
	s.awaitCount("chore = 'decide'", "5")
	s.stop(p)

	lookups := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/5" {
			<-r.Context().Done()
		}
	}))
	t.Cleanup(lookups.Close)
	s.configure("timeout: 1s", `timeout: 5m, lookup: {url: "`+lookups.URL+`/{id}", outcomes: [{status: 201, as: succeeded}, {status: 200, as: rejected}]}`)
	p = s.serve("run")
	s.awaitEntries("5", "rejected")
	s.stop(p)
}

func TestALookupAtAWrongPathIsNotBelieved(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{executor: "timeout: 2s", bank: firstCalls("2", bank.PayAndDrop())})
	s.configure("executor: {", `executor: {lookup: {url: "http://`+s.bank.Addr()+`/wrong/{key}", settle_after: 1ms,
  outcomes: [{status: 200, as: succeeded}, {status: 404, as: not_executed}]}, `)
	s.serve("run")
	s.drain(7, 7)
	stacktest.Eventually(t, "a lookup that is not believed", func() bool {
		return len(s.calls("2")) > 1 || strings.Contains(s.command(0, "list").Output(), "has recognised a key that is known to be paid")
	})
	s.wantCalls("2", 1)
}
