package trace

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/report/status"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

var now = time.Date(2026, 3, 1, 3, 0, 0, 0, time.UTC)

func ago(seconds int) time.Time { return now.Add(-time.Duration(seconds) * time.Second) }

// healthy has the row of transfer 42 in the trigger status, and nothing else, in a pipeline where all is well.
func healthy() *facts {
	all := status.Process{Roles: []diagnosis.Role{diagnosis.RoleRelay, diagnosis.RoleConsumer, diagnosis.RoleScheduler}}
	return &facts{
		Settings: &Settings{Rules: attempt.Rules{Name: "p", Timeout: 5 * time.Second}, Limits: gate.Limits{MaxInFlight: 30, PerDestination: 15}, TableName: "bank.t", Trigger: []string{"PREPARATION"}},
		id:       "42", now: now, rowRead: true, ledgerRead: true,
		row:      &source.Row{ID: "42", User: "7", Status: source.StatusTrigger, StatusJSON: []byte(`"PREPARATION"`), Fields: []byte(`{"won":1.10,"memo":"a\"b"}`)},
		way:      ledger.Way{Gates: []ledger.Passing{{}, {Name: "K B"}}},
		report:   status.Report{Instances: []status.Instance{{Process: all, Alive: true}}, LagSeconds: new(0.5)},
		searched: &searchResult{},
	}
}

func listed(id string, e attempt.Entry) *attempt.Entry {
	e.Transfer, e.User, e.Move.At = id, "7", ago(61)
	e.EnteredAt, e.ChangedAt = ago(60), ago(50)
	return &e
}

func because(code attempt.Code, detail string) attempt.Reason {
	return attempt.Reason{Cause: attempt.Cause{Code: code, Detail: detail}}
}

type change func(*facts)

func has(entries ...attempt.Entry) change {
	return func(f *facts) {
		for _, e := range entries {
			e.Seq = uint64(len(f.story.Entries) + 1)
			f.story.Entries = append(f.story.Entries, listed("42", e))
		}
	}
}

func behind(e attempt.Entry, ahead int) change {
	return func(f *facts) { f.place = ledger.Place{Head: listed("41", e), Ahead: ahead} }
}

func rowIn(role source.Status, label string, due time.Time) change {
	return func(f *facts) { f.row.Status, f.row.StatusJSON, f.row.Due = role, []byte(`"`+label+`"`), due }
}

func dead(f *facts) { f.report.Instances[0].Alive = false }

func inKafka(f *facts) { f.searched = &searchResult{from: 10, record: &Record{2, 13}} }

// jargon is what a first line must do without.
var jargon = regexp.MustCompile(`(?i)\w\.\w|_|status \d|kafka|ledger|\blane|entry|relay|consumer|executor|binlog|trigger|breaker|\brow\b|\bcall`)

func TestEachWaitIsNamedWithWhatEndsIt(t *testing.T) {
	var (
		waiting  = attempt.Entry{State: "waiting"}
		first    = attempt.Entry{State: "waiting", Chore: "call"}
		backoff  = attempt.Entry{State: "waiting", Chore: "call", Tries: 3, Reason: because(attempt.CodeAnswer, "status 429"), DueAt: ago(-8)}
		sending  = attempt.Entry{State: "sending", Chore: "await", DueAt: ago(-3), Call: 1, Attempt: 1}
		overdue  = attempt.Entry{State: "sending", Chore: "await", DueAt: ago(3), Call: 1, Attempt: 1}
		doubt    = attempt.Entry{State: "in_doubt", Chore: "decide", Reason: attempt.Because(attempt.CodeNoAnswer), Call: 2, Attempt: 1}
		held     = attempt.Entry{State: "held", Chore: "decide", Reason: attempt.Because(attempt.CodeTooOld)}
		suspect  = attempt.Entry{State: "held", Suspect: true}
		noted    = attempt.Entry{State: "skipped", Suspect: true, Move: attempt.Move{Kind: attempt.KindRecovery}}
		paid     = attempt.Entry{State: "succeeded"}
		rejected = attempt.Entry{State: "rejected", Reason: because(attempt.CodeAnswer, "status 200")}
		barred   = attempt.Entry{State: "skipped", Reason: because(attempt.CodeBarred, "rejected")}
		left     = attempt.Entry{State: "skipped", Reason: attempt.Because(attempt.CodeLeft), Move: attempt.Move{Kind: transfer.KindBinlog}}
		swept    = attempt.Entry{State: "waiting", Move: attempt.Move{Kind: transfer.KindSweep}}

		cancelled = rowIn(source.StatusOther, "CANCELLED", time.Time{})
		paused    = func(f *facts) { f.way.Gates[0].Gate.Paused = true }
		gap       = func(cause string) change {
			return func(f *facts) { f.relayAt.Gap = &position.Gap{Cause: cause, Detail: "why"} }
		}
	)
	// want has the state and the waits' causes, a part of the answer, and the first command if there is one.
	for want, changes := range map[string][]change{
		"no_row | bank.t has no such row":                   {func(f *facts) { f.row = nil }},
		"other_status row | in the status CANCELLED":        {cancelled},
		"booked not_due | 2026-03-04T03:00:00Z (in 3 days)": {rowIn(source.StatusBooked, "DELAY", now.AddDate(0, 0, 3))},
		"booked row | never falls due":                      {rowIn(source.StatusBooked, "DELAY", time.Time{})},
		"booked scheduler | has not moved it yet":           {rowIn(source.StatusBooked, "DELAY", ago(1))},
		"booked no_scheduler | (1h1m ago), but no | run":    {rowIn(source.StatusBooked, "DELAY", ago(3700)), dead},
		"unknown | its row cannot be read":                  {func(f *facts) { f.row, f.rowRead = nil, false }},
		"unknown | whether it was sent is not known":        {func(f *facts) { f.ledgerRead = false }},

		"unseen unlogged | never logged | sweep":                     {},
		"unseen row | no usable user":                                {func(f *facts) { f.row.User = "" }},
		"unseen relay | 1m30s behind":                                {func(f *facts) { f.report.LagSeconds = new(90.0) }},
		"unseen relay | not known how far":                           {func(f *facts) { f.report = status.Report{} }},
		"unseen no_relay no_consumer | no relay is running | run":    {dead},
		"unseen gap | (purged): why | sweep":                         {gap("purged")},
		"unseen gap | exclude each row | sweep --dry-run":            {gap("ids")},
		"unseen kafka | Kafka cannot be read":                        {func(f *facts) { f.searched, f.noKafka = nil, true }},
		"unseen kafka | among the last 5 of the 30":                  {func(f *facts) { f.searched = &searchResult{end: 30, unsearched: 5} }},
		"unseen kafka no_consumer | 13, behind 3 records, and | run": {inKafka, dead},
		"unseen kafka held | waits in Kafka | retry 41":              {inKafka, behind(held, 1)},

		"waiting turn | first in its lane":                                              {has(first)},
		"waiting backoff | 3 times (status 429) | retry 42":                             {has(backoff)},
		"waiting no_consumer backoff | no consumer | run":                               {has(backoff), dead},
		"waiting row turn | skipped in its turn: its row is in the status C":            {has(first), cancelled},
		"waiting lane | 41 and at least 9999 more of the same user":                     {has(waiting), behind(first, ledger.MostAhead)},
		"waiting sending | user; 41's call is running":                                  {has(waiting), behind(sending, 1)},
		"waiting backoff | user; 41 was put off 3 times | retry 41":                     {has(waiting), behind(backoff, 1)},
		"waiting held | 41 and 2 more of the same user | retry 41":                      {has(waiting), behind(held, 3)},
		"waiting in_doubt paused | the key p:41:1 | resolve 41 --as succeeded --call 2": {has(waiting), behind(doubt, 1), paused},
		`waiting paused | (9s ago), by kim: "bank down" | resume`: {has(first), paused, func(f *facts) {
			f.way.Gates[0].Pause = ledger.Signed{At: ago(9), Signature: ledger.Signature{By: "kim", Note: "bank down"}}
		}},
		`waiting paused | "K B", calls are paused | resume --destination 'K B'`: {has(first), func(f *facts) { f.way.Gates[1].Gate.Paused = true }},
		"waiting breaker | only probes | resume":                                {has(first), func(f *facts) { f.way.Gates[0].Gate.Breaker.Failures = 5 }},
		"waiting breaker | ended in doubt | list --state in_doubt":              {has(first), func(f *facts) { f.way.Gates[0].Gate.Breaker = gate.Breaker{Failures: 5, Doubts: 3} }},
		"waiting stopped | may or may not | recover --since 24h":                {has(first), func(f *facts) { f.way.Stopped = true }},
		"waiting slots | 30 of 30 are taken":                                    {has(first), func(f *facts) { f.way.Gates[0].InFlight = 30 }},
		"waiting queue | 0 of its 15":                                           {has(attempt.Entry{State: "waiting", Chore: "call", Queued: true, Destination: "K B"})},
		"waiting rate | shares 2.5 calls a second":                              {has(first), func(f *facts) { f.Limits.Rate, f.way.SteppedAt = 2.5, now }},
		"waiting fault | the consumer reports: unreachable": {has(first), func(f *facts) {
			f.report.Instances[0].Checks = []status.Check{{Name: "executor", Detail: "unreachable"}, {Name: "delivery", Detail: "not the consumer's"}}
		}},

		"sending sending | is being sent": {has(sending), paused},
		"sending in_doubt no_consumer | may or may not | resolve 42 --as succeeded --call 1": {has(overdue), dead},
		"in_doubt in_doubt | may or may not | resolve 42 --as succeeded --call 2":            {has(rejected, doubt, waiting)},
		"held held | it is held (it is older than executor.max_age) | retry 42":              {has(held), behind(doubt, 1)},
		"held held | may or may not | resolve 42 --as succeeded":                             {has(suspect)},

		"rejected ended | may or may not have been paid: it was rejected | resolve 42 --as succeeded": {has(rejected, noted)},
		"excluded ended | while the ledger lost writes | resolve 42 --as succeeded":                   {has(attempt.Entry{State: "excluded", Suspect: true})},
		"skipped ended | while the ledger lost writes | resolve 42 --as succeeded":                    {has(noted)},

		"succeeded | was paid at 2026-03-01T02:59:10Z (50s ago).":                  {has(rejected, paid, barred), dead},
		"succeeded held | was paid | exclude 42":                                   {has(paid, held)},
		"succeeded writeback no_consumer | was paid | run":                         {has(attempt.Entry{State: "succeeded", Chore: "write_success"}), dead},
		"rejected ended | is not paid: it was rejected (status 200) at | retry 42": {has(rejected, barred)},
		"rejected ended gap | was rejected | retry 42":                             {has(rejected), gap("purged")},
		"rejected kafka | is to start again: its record waits":                     {has(rejected), inKafka},
		"deferred not_due | is to start again: it is booked":                       {has(attempt.Entry{State: "deferred"}), rowIn(source.StatusBooked, "DELAY", ago(-60))},
		"skipped row | the row left the trigger status":                            {has(rejected, left), cancelled},
		"rejected ended | is not paid: it was rejected (status 200) | retry 42":    {has(rejected, attempt.Entry{State: "skipped", Reason: left.Reason, Move: swept.Move}), cancelled},
		"rejected ended | it was rejected (status 200) at | retry 42":              {has(rejected, swept)},
		"rejected unlogged | is to start again | retry 42":                         {has(attempt.Entry{State: "rejected", Marked: true})},
		"held held | it is held | exclude 42":                                      {has(held), func(f *facts) { f.row = nil }},
		"skipped unlogged | its move was never logged | sweep":                     {has(left)},
		`excluded ended | (excluded by kim: "fraud") | retry 42`: {has(attempt.Entry{State: "excluded", Reason: attempt.Because(attempt.CodeExcluded)}), func(f *facts) {
			f.story.Decisions = []ledger.Signed{{What: "exclude", At: ago(5), Signature: ledger.Signature{By: "kim", Note: "fraud"}}}
		}},
	} {
		f := healthy()
		for _, change := range changes {
			change(f)
		}
		got, parts := f.explain(), strings.Split(want, " | ")
		summary, command := string(got.State), ""
		for _, w := range got.Waits {
			summary += " " + string(w.Cause)
			if command == "" && len(w.Fixes) > 0 {
				command = " | " + strings.TrimPrefix(w.Fixes[0].Command, "binlane ")
			}
		}
		if summary+" | "+parts[1]+command != want || !strings.Contains(got.Detail, parts[1]) {
			t.Errorf("want %s\n got %s | %s%s", want, summary, got.Detail, command)
		}
		if word := jargon.FindString(got.Answer); word != "" {
			t.Errorf("the first line has %q: %s", word, got.Answer)
		}
	}
}

func TestTheHistoryHasAllThatHappenedInOrder(t *testing.T) {
	f := healthy()
	f.Rules.WritesSucceeded = true
	rowIn(source.StatusSucceeded, "DONE", time.Time{})(f)
	has(attempt.Entry{
		State: "rejected", Reason: because(attempt.CodeAnswer, "status 200"), Partition: 2, Offset: 0, Attempt: 1, Call: 1, SentAt: ago(59), Fields: []byte(attempt.PrunedFields),
		Move: attempt.Move{Kind: transfer.KindBinlog, Start: position.Position{File: "binlog.000001", Offset: 4}, GTID: "0-1-9"},
	}, attempt.Entry{
		State: "succeeded", Chore: "none", Reason: because(attempt.CodeLookup, "status 200"), Offset: -1, Attempt: 2, Call: 5, SentAt: ago(30), Doubted: true, Deadline: ago(14),
		Fields: []byte(`{"won":1}`), Marked: true, MarkedAs: "BUSY", Move: attempt.Move{Kind: attempt.KindOperator},
	})(f)
	f.story.Entries[1].EnteredAt, f.story.Entries[1].ChangedAt = ago(40), ago(9)
	f.story.Decisions = []ledger.Signed{{What: "retry", At: ago(40), Signature: ledger.Signature{By: "kim", Note: "topped up"}}}
	second, refusal := attempt.Ref{Seq: 2}, machine.Reply{Attempt: 2, Status: 429, Body: []byte("later")}
	f.story.Answers = []machine.Kept{
		{Ref: second, Reply: refusal, Outcome: "not_executed", Cause: "status 429", At: ago(39)},
		{Ref: second, Reply: refusal, Outcome: "not_executed", Cause: "status 429", At: ago(38)},
		{Ref: second, Reply: machine.Reply{Attempt: 2}, Outcome: "unknown", Cause: "no answer", At: ago(25)},
		{Ref: second, Reply: machine.Reply{Attempt: 2, Status: 200, Body: []byte("paid")}, Lookup: true, Outcome: "succeeded", Cause: "status 200", At: ago(10)},
	}
	traced := f.explain()
	var got []string
	for _, e := range traced.Events {
		got = append(got, strings.TrimSpace(fmt.Sprintf("%v %s x%d: %s %s", now.Sub(e.At).Seconds(), e.Kind, 1+len(e.Again), e.Text, e.Body)))
	}
	if diff := cmp.Diff([]string{
		"61 move x1: the row moved to PREPARATION, at binlog.000001:4 (0-1-9)",
		"60 entry x1: entry 1, in the lane of user 7, from Kafka's partition 2 at offset 0",
		"59 call x1: call 1, with the key p:42:1; its fields and answers are pruned (state.retention)",
		"50 state x1: entry 1 is rejected (status 200)",
		`40 decision x1: retry, by kim: "topped up"`,
		"40 entry x1: entry 2, in the lane of user 7",
		"39 answer x2: not_executed (status 429), for the key p:42:2 later",
		`30 call x1: a call, with the key p:42:2; the row was marked BUSY first {"won":1}`,
		"25 answer x1: unknown (no answer), for the key p:42:2",
		"20 call x1: call 5, a repeat with the same key and body",
		"10 lookup x1: succeeded (status 200), for the key p:42:2 paid",
		"10 state x1: entry 2 is succeeded (a lookup: status 200)",
		"9 writeback x1: the row has the status DONE",
	}, got); diff != "" {
		t.Errorf("the events (-want +got):\n%s", diff)
	}
	row, err := json.Marshal(traced.Row)
	if want := `{"status":"DONE","user_id":"7","fields":[{"name":"won","value":"1.10"},{"name":"memo","value":"a\"b"}]}`; err != nil || string(row) != want {
		t.Errorf("the row is %s, %v", row, err)
	}
}
