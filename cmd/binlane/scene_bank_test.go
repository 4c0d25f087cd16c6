package main

import (
	"context"
	"testing"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/rig"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

// awaitPaid waits for the expected payments, and requires a clean audit.
func (s *scene) awaitPaid() {
	s.t.Helper()
	count := 0
	for _, ids := range s.app.Expected {
		count += len(ids)
	}
	s.awaitPayments(count)
	if audit := s.bank.Audit(s.app.Expected); audit != (bank.Report{Paid: count}) {
		s.t.Fatalf("the bank's audit: %s", audit)
	}
}

// awaitPayments waits until the bank has paid count transfers.
func (s *scene) awaitPayments(count int) {
	s.t.Helper()
	if err := rig.AwaitCount(s.t.Context(), count, func() (int, error) { return s.bank.Paid(), nil }); err != nil {
		s.t.Fatalf("waiting for payments: %v", err)
	}
}

// drain pays one more transfer of each user. Lanes keep their order, so all earlier records have then had their effect.
func (s *scene) drain(users ...int) {
	s.t.Helper()
	s.book("PREPARATION", users...)
	s.awaitPaid()
}

func (s *scene) calls(id string) (calls []bank.Entry) {
	for _, call := range s.bank.Calls() {
		if call.TransferID == id {
			calls = append(calls, call)
		}
	}
	return calls
}

func (s *scene) wantCalls(id string, want int) []bank.Entry {
	s.t.Helper()
	calls := s.calls(id)
	if len(calls) != want {
		s.t.Fatalf("transfer %s had %d calls, want %d", id, len(calls), want)
	}
	return calls
}

func (s *scene) awaitCall(id string) {
	s.t.Helper()
	stacktest.Eventually(s.t, "a call for transfer "+id, func() bool { return len(s.calls(id)) > 0 })
}

// barrier holds the bank's calls until it is opened, at the latest when the test ends.
type barrier struct {
	context.Context
	open context.CancelFunc
}

func newGate(t *testing.T) barrier {
	ctx, open := context.WithCancel(t.Context())
	return barrier{ctx, open}
}

// holding returns a bank that keeps the first call for transfer id at the barrier, and then does action with it.
func (g barrier) holding(id string, action bank.Action) bank.Options {
	return bank.Options{Decide: func(call bank.Call) bank.Action {
		if call.TransferID != id || call.Number > 1 {
			return bank.Pay()
		}
		<-g.Done()
		return action
	}}
}

// firstCalls returns a bank that treats the calls for transfer id with the actions, and pays all others.
func firstCalls(id string, actions ...bank.Action) bank.Options {
	return bank.Options{Decide: func(call bank.Call) bank.Action {
		if call.TransferID == id && call.Number <= len(actions) {
			return actions[call.Number-1]
		}
		return bank.Pay()
	}}
}
