package main

import (
	"testing"

	"github.com/binlane/binlane/internal/dev/bank"
)

func TestALostReplyHoldsOnlyItsUser(t *testing.T) {
	t.Parallel()
	// The reply is lost on a connection that has been used, where Go's own transport would send again.
	s := newScene(t, setting{bank: firstCalls("2", bank.PayAndDrop()), executor: "timeout: 2s", sections: []string{withMarks}})
	p := s.serve("run")
	s.command(0, "position", "save", "start")
	s.book("PREPARATION", 99, 99)
	behind := s.insert("PREPARATION", 99, 99)
	s.book("PREPARATION", spread(200, 20)...)
	s.awaitPaid()
	s.awaitLog(p, "binlane resolve")

	// Neither its deadline, a restart, a replay nor a sweep may bring a second call.
	s.awaitQuery("SELECT COUNT(*) FROM {name}_state.entries WHERE chore = 'await'", "0")
	p.Kill()
	s.awaitLog(s.serve("run"), "users that wait for an operator: 1")
	s.command(0, "replay", "--from", "start")
	s.command(0, "sweep")
	s.drain(spread(20, 20)...)
	s.wantCalls("2", 1)
	s.wantCalls(behind[0], 0)
	doubts := ask[listResult](s, "list", "--state", "in_doubt")
	if len(doubts) != 1 || doubts[0].TransferID != "2" || doubts[0].UserID != "99" || doubts[0].Key != s.name+":2:1" {
		t.Fatalf("in doubt: %+v", doubts)
	}
	wantWords(t, s.command(1, "retry", "2").Log(), "may have moved money", "binlane resolve")

	wantWords(t, s.command(0, "resolve", "2", "--as", "succeeded", "--dry-run").Output(), "would be succeeded")
	s.awaitEntries("2", "in_doubt")
	s.command(0, "resolve", "2", "--as", "succeeded", "--by", "ops", "--note", "on the statement")
	s.expect(99, behind...)
	s.drain(99)
	s.wantCalls("2", 1)
	s.awaitStatus("2", "DONE")
	if got := s.query("SELECT CONCAT_WS('|', transfer_id, decision, decided_by, note) FROM {name}_state.decisions"); got != "2|resolve succeeded|ops|on the statement" {
		t.Errorf("recorded %q", got)
	}
}

func TestResolvingAsNotExecutedSendsAgain(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{bank: firstCalls("1", bank.Refuse(502), bank.Refuse(502)), executor: "timeout: 1s"})
	s.serve("run")
	s.book("PREPARATION", 7, 7)
	s.awaitQuery("SELECT COUNT(*) FROM {name}_state.entries WHERE chore = 'decide'", "1")
	wantWords(t, s.command(0, "resolve", "1", "--as", "not_executed", "--call", "1").Output(), "will be sent")

	// A second operator acts on what was found out about the first call.
	s.awaitQuery("SELECT COUNT(*) FROM {name}_state.entries WHERE chore = 'decide' AND last_call = 2", "1")
	wantWords(t, s.command(1, "resolve", "1", "--as", "not_executed", "--call", "1").Log(), "latest call is number 2")
	if listed := ask[listResult](s, "list", "--state", "in_doubt"); listed[0].Call != 2 {
		t.Errorf("listed %+v", listed)
	}
	s.command(0, "resolve", "1", "--as", "not_executed")
	s.awaitPaid()
	s.wantCalls("1", 3)
}

func TestAnIdempotentRepeatKeepsKeyAndBodyThroughRefusalAndCancellation(t *testing.T) {
	t.Parallel()
	g := newGate(t)
	s := newScene(t, setting{executor: "idempotent: true, timeout: 2s", bank: bank.Options{Idempotent: true, Decide: func(call bank.Call) bank.Action {
		switch {
		case call.TransferID == "1" && call.Number == 1:
			<-g.Done()
			return bank.PayAndDrop()
		case call.TransferID == "1" && call.Number == 2:
			return bank.Refuse(429)
		}
		return bank.Pay()
	}}})
	s.serve("run")
	s.book("PREPARATION", 7, 7)
	s.awaitCall("1")
	s.exec("UPDATE {table} SET amount = 1, status = 'CANCELLED' WHERE id = 1")
	g.open()
	s.awaitPaid()
	s.awaitEntries("1", "succeeded")
	calls := s.wantCalls("1", 3)
	for _, repeat := range calls[1:] {
		if repeat.Key != calls[0].Key || repeat.Body != calls[0].Body {
			t.Errorf("repeated with %s %s, first sent with %s %s", repeat.Key, repeat.Body, calls[0].Key, calls[0].Body)
		}
	}
}

func TestAnOldTransferIsHeldUntilAnOperatorDecides(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{sections: []string{withMarks, withSchedule}})
	p := s.serve("run")
	s.exec("INSERT INTO {table} (id, user_id, status, execute_at) VALUES (101, 7, 'DELAY', NOW() - INTERVAL 2 DAY), (102, 8, 'DELAY', NOW() - INTERVAL 2 DAY)")
	s.awaitEntries("101", "held")
	s.awaitEntries("102", "held")
	s.awaitLog(p, "binlane retry")
	s.expect(7, "101")
	s.book("DELAY", 7, 8)

	s.command(0, "retry", "101")
	wantWords(t, s.command(0, "exclude", "0102").Output(), "transfer 102 is now excluded")
	s.awaitPaid()
	s.wantCalls("102", 0)
	wantWords(t, s.command(1, "retry", "101").Log(), "succeeded")
	wantWords(t, s.command(1, "exclude", "999").Log(), "binlane list")
}
