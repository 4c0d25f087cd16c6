package main

import (
	"encoding/json"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/payout/attempt"
)

// decide runs a decision on many transfers, and returns the reason for each that was left.
func (s *scene) decide(want []string, args ...string) (left map[string]string) {
	s.t.Helper()
	p := s.watch(s.program.Start(append(args, "--json")...))
	<-p.Done()
	var result struct {
		Transfers []leftResult
		decisionTotals
	}
	must(s.t, json.Unmarshal([]byte(p.Output()), &result))
	var decided []string
	left = map[string]string{}
	for _, r := range result.Transfers {
		if r.Left == "" {
			decided = append(decided, r.TransferID)
		} else {
			left[r.TransferID] = r.Left
		}
	}
	if !slices.Equal(decided, want) || result.Decided != len(want) || result.Left != len(left) || p.ExitCode() != min(len(left), 1) {
		s.t.Fatalf("%v decided %v, want %v; it left %v, with %+v and exit status %d", args, decided, want, left, result.decisionTotals, p.ExitCode())
	}
	return left
}

func (s *scene) awaitCount(condition, want string) {
	s.t.Helper()
	s.awaitQuery("SELECT COUNT(*) FROM {name}_state.entries WHERE "+condition, want)
}

func reversed(ids []string) []string {
	ids = slices.Clone(ids)
	slices.Reverse(ids)
	return ids
}

func TestAUsersBacklogIsExcludedWithoutACallAndRetriedInOrder(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{sections: []string{withSchedule}})
	s.serve("run")
	s.exec("INSERT INTO {table} (id, user_id, status, execute_at) VALUES (1001, 7, 'DELAY', NOW() - INTERVAL 2 DAY), (1002, 8, 'DELAY', NOW() - INTERVAL 2 DAY)")
	s.awaitCount("state = 'held'", "2")
	lane := append([]string{"1001"}, s.insert("PREPARATION", slices.Repeat([]int{7}, 220)...)...) // more than one batch
	s.awaitCount("state = 'waiting'", "220")

	wantWords(t, s.command(0, "exclude", "--user", "7", "--dry-run").Output(), "transfer 1001 would be excluded", "would decide 221, and leave 0")
	application := s.begin("UPDATE {table} SET amount = 1 WHERE id = 219")
	s.decide(reversed(lane), "exclude", "--user", "7", "--by", "ops", "--note", "fraud")
	s.awaitQuery("SELECT COUNT(DISTINCT transfer_id) FROM {name}_state.decisions WHERE decided_by = 'ops' AND note = 'fraud'", "221")
	s.decide(nil, "retry", "--user", "7")
	s.drain(7)
	s.wantCalls("1", 0)

	left := s.decide(lane[:219], "retry", "--state", "excluded")
	wantWords(t, left["219"], "holds its row")
	wantWords(t, left["220"], `would overtake its user's transfer "219"`)
	must(t, application.Rollback())
	wantWords(t, s.decide(lane[219:], "retry", "--state", "excluded")["1"], "no longer stands for it")
	s.expect(7, lane...)
	s.awaitPaid()
	s.awaitEntries("1002", "held")
}

func TestDoubtsAreResolvedByDestination(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{source: "columns: {destination: bank}", executor: "timeout: 1s", bank: bank.Options{Decide: func(call bank.Call) bank.Action {
		if call.Number == 1 && call.TransferID <= "3" {
			return bank.Refuse(502)
		}
		return bank.Pay()
	}}})
	s.exec("ALTER TABLE {table} ADD bank VARCHAR(8) NOT NULL DEFAULT 'Kb'")
	s.insert("NEW", 7, 8, 9, 7, 7, 7)
	s.serve("run")
	s.exec("UPDATE {table} SET status = 'PREPARATION', bank = IF(id IN (3, 5), 'toss', bank) ORDER BY id")
	s.awaitCount("chore = 'decide'", "3")

	// A call went where it went, whatever its row says now.
	s.exec("UPDATE {table} SET bank = 'TOSS' WHERE id IN (1, 4)")
	var listed []string
	for _, e := range ask[listResult](s, "list", "--destination", "Toss") {
		listed = append(listed, e.TransferID+" "+e.Destination)
	}
	slices.Sort(listed)
	if got := strings.Join(listed, ", "); got != "3 TOSS, 4 TOSS, 5 TOSS" {
		t.Errorf("listed %s", got)
	}
	wantWords(t, s.command(0, "list").Output(), "DESTINATION", "KB")
	wantWords(t, s.command(2, "list", "--destination", "much too long").Log(), "longer than the column")
	s.decide([]string{"5", "4"}, "exclude", "--destination", "toss")

	again := []string{"resolve", "--destination", "kb", "--as", "not_executed"}
	wantWords(t, s.command(0, append(again, "--dry-run")...).Output(), "would decide 2", "sends a transfer again", "pays twice")
	wantWords(t, s.command(0, "resolve", "1", "--as", "not_executed", "--dry-run").Output(), "would be sent", "pays twice")
	wantWords(t, s.command(0, again...).Output(), "transfer 2 is now waiting, and will be sent", "decided 2", "pays twice")
	s.expect(7, "1", "6")
	s.expect(8, "2")
	s.awaitPaid()
	s.awaitEntries("3", "in_doubt")
}

func TestOneRefusalDoesNotStopTheRest(t *testing.T) {
	t.Parallel()
	var funded atomic.Bool
	s := newScene(t, setting{sections: []string{withMarks}, bank: bank.Options{Decide: func(call bank.Call) bank.Action {
		if funded.Load() || call.TransferID == "1" {
			return bank.Pay()
		}
		return bank.Reject()
	}}})
	s.serve("run")
	s.insert("PREPARATION", 7, 7, 7, 7, 7)
	s.awaitCount("state = 'rejected' AND chore = 'none'", "4")
	funded.Store(true)

	s.program.Env = append(s.program.Env, "USER=")
	left := s.decide([]string{"3"}, "retry", "1", "999", "03", "3")
	wantWords(t, left["1"], "succeeded")
	wantWords(t, left["999"], "binlane list")
	s.awaitQuery("SELECT COUNT(*) FROM {name}_state.decisions WHERE decided_by <> ''", "1")
	s.decide([]string{"4"}, "exclude", "4", "1")
	s.awaitStatus("3", "DONE")

	left = s.decide([]string{"2", "5"}, "retry", "--state", "rejected", "--user", "7")
	wantWords(t, left["3"], "is succeeded")
	wantWords(t, left["4"], "is excluded")
	s.expect(7, "1", "3", "2", "5")
	s.awaitPaid()
	s.awaitStatus("4", "FAILED")
}

func TestAFilterIsNeverEmptyOrMixed(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{})
	for want, args := range map[string][]string{
		"no transfer is chosen":    {"exclude"},
		"both ids and a filter":    {"retry", "1", "--user", "7"},
		`"--user" flag: it is emp`: {"exclude", "--state", "held", "--user", ""},
		"it is empty":              {"list", "--destination="},
		"given twice":              {"exclude", "--user", "7", "--user", "8"},
		`cannot take ""`:           {"retry", "--user", "7", "--state", ""},
		`cannot take "in_doubt"`:   {"retry", "--state", "held,in_doubt"},
		"give one ID":              {"resolve", "--user", "7", "--as", "rejected", "--call", "1"},
	} {
		wantWords(t, s.command(2, args...).Log(), want)
	}
	wantWords(t, s.command(0, "resolve", "--help").Output(), "sends a transfer again", "pays twice")
}

func TestADecisionTakesBackOnlyTheMarkOfASuspectTransfer(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{sections: []string{withMarks, withSchedule}})
	p := s.serve("run")
	s.exec("INSERT INTO {table} (id, user_id, status, execute_at) SELECT 100 + n, n, 'DELAY', NOW() - INTERVAL 2 DAY FROM (SELECT 1 n UNION SELECT 2 UNION SELECT 3) users")
	s.awaitCount("state = 'held'", "3")
	s.stop(p)
	s.exec("UPDATE {table} SET status = 'PROCESSING'")
	s.alter("transfer_id <> '102'", func(e *attempt.Entry) { e.Suspect = true })
	s.serve("run")

	s.decide([]string{"103"}, "resolve", "--state", "held", "--user", "3", "--as", "not_executed")
	wantWords(t, s.command(0, "retry", "101", "102").Output(),
		"transfer 101 is now waiting, and will be sent", "transfer 102 is now waiting, but will not be sent", "pays twice")
	s.expect(1, "101")
	s.expect(3, "103")
	s.drain(1, 2, 3)
	s.wantCalls("102", 0)
}

func TestARetryDoesNotWaitForAWritebackThatTheRowShows(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{sections: []string{withMarks}, bank: firstCalls("1", bank.Reject())})
	p := s.serve("run")
	s.awaitStatus(s.book("PREPARATION", 7)[0], "FAILED")
	s.stop(p)
	s.alter("state = 'rejected'", func(e *attempt.Entry) { e.Chore = attempt.ChoreWriteRefusal }) // as if it had stopped before noting the write
	s.command(0, "retry", "1")
	s.serve("run")
	s.awaitStatus("1", "DONE")
}
