package main

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/report/trace"
)

// paste gives a shell the command as it was offered, and requires that it is accepted.
func (s *scene) paste(c diagnosis.Choice) {
	s.t.Helper()
	shell := exec.CommandContext(s.t.Context(), "bash", "-c", `binlane() { "$PROGRAM" "$@"; }; `+c.Command)
	shell.Dir = s.t.TempDir()
	shell.Env = append(append(os.Environ(), s.program.Env...), "PROGRAM="+s.program.Path, "BINLANE_CONFIG="+s.program.Config)
	if printed, err := shell.CombinedOutput(); err != nil || c.When == "" {
		s.t.Errorf("%s: %s: %v\n%s", c.When, c.Command, err, printed)
	}
}

func TestEachOfferedCommandRunsAsItIsCopied(t *testing.T) {
	t.Parallel()
	// Each transfer takes one of its choices, and then has the state.
	cases := []struct {
		id, user, waits string
		choices, take   int
		then            string
	}{
		{"it's lost", "doubt", "in_doubt in_doubt", 3, 1, "rejected ended"},
		{"--lost", "doubt", "in_doubt in_doubt", 3, 0, "succeeded"},
		{"-", "doubt", "in_doubt in_doubt", 3, 2, "succeeded"},
		{"$(old) 월세", "old", "held held", 2, 0, "succeeded"},
		{"old\tone", "old", "held held", 2, 1, "excluded ended"},
		{"declined;", "declined", "rejected ended", 1, 0, "succeeded"},
		{"busy *", "busy", "waiting backoff", 2, 1, "excluded ended"},
	}
	first := map[string]bank.Action{"doubt": bank.Drop(), "declined": bank.Reject()}
	s := newScene(t, setting{executor: "timeout: 1s", sections: []string{withMarks, withSchedule}, bank: bank.Options{Decide: func(call bank.Call) bank.Action {
		kind, _, _ := strings.Cut(call.UserID, " ")
		switch {
		case kind == "busy":
			return bank.Refuse(423)
		case call.Number == 1:
			return first[kind]
		}
		return bank.Pay()
	}}})
	s.exec("ALTER TABLE {table} MODIFY id VARCHAR(64), MODIFY user_id VARCHAR(64)")
	p := s.serve("run")
	for i, c := range cases {
		days := 0
		if c.user == "old" {
			days = 3
		}
		s.exec("INSERT INTO {table} (id, user_id, status, execute_at) VALUES (?, ?, 'DELAY', NOW() - INTERVAL ? DAY)", c.id, fmt.Sprint(c.user, " ", i), days)
	}
	s.awaitCount("chore = 'decide'", "5")
	for _, c := range cases {
		offered := s.awaitTrace(p, url.QueryEscape(c.id), c.waits).Waits[0].Fixes
		if len(offered) != c.choices {
			t.Fatalf("%q is offered %+v", c.id, offered)
		}
		s.paste(offered[c.take])
		s.awaitTrace(p, url.QueryEscape(c.id), c.then)
	}

	s.command(0, "pause")
	withConfig := ask[trace.Trace](s, "--config", s.program.Config, "trace", "busy *").Waits[0].Fixes[0]
	wantWords(t, withConfig.Command, "--config")
	s.paste(withConfig)
	s.paste(s.awaitTrace(p, url.QueryEscape("old\tone"), "excluded ended").Waits[0].Fixes[0])
	s.paste(s.awaitTrace(p, url.QueryEscape("old\tone"), "waiting paused").Waits[0].Fixes[0])
	s.awaitTrace(p, url.QueryEscape("old\tone"), "succeeded")

	s.stop(p)
	for _, c := range new(diagnosis.Shell).OfCondition(diagnosis.LedgerStopped()) {
		s.paste(c)
	}
	suspect := ask[trace.Trace](s, "trace", "it's lost")
	if suspect.Payment != trace.PaymentUncertain || len(suspect.Waits[0].Fixes) != 3 {
		t.Fatalf("after a recovery: %+v", suspect)
	}
	s.paste(suspect.Waits[0].Fixes[2])
	if decided := ask[trace.Trace](s, "trace", "it's lost"); decided.Payment != trace.PaymentDeclined {
		t.Errorf("after its decision: %+v", decided)
	}
}
