package attempt_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

// TestScripts plays the scripts in testdata. Each begins with "== name" and follows
// one transfer, whose entries and claims are numbered from 1. A line is a command,
// and after "->" some words that must describe its result.
//
//	rules [idempotent] [marks[=STATUS]] [writeback] [max_age=D] [lookup[=by_id]] [settle_after=D]
//	move [kind=K] [log=N] [server=S] [gtid=G] [user=U] [scheduled] [respelled] [revised] [stayed] [inserted] [from=OUTCOME] [ago=D]   enters the next entry
//	turn E [row=F] [log=N] [server=S] [gtids=G] [user=U] [amount=A] [overdue=D] [problem] [full] [other] [unwanted] [deleted=N] [emptied=N]
//	answer CLAIM OUTCOME [retry_after=D] [new_key]
//	final E OUTCOME [call=N] | passed E   its row is seen in a status of source.final, or the later moves are looked at for one
//	lookup E OUTCOME [call=N] [ago=D] [retry_after=D] [unproven]   asked D ago, about the latest call or number N
//	recover [since=D]   every entry last changed an hour ago
//	wait D
//	resolve OUTCOME [call=N] | retry [row=F] | exclude | wrote E | lose E (its payload) | restore E (to before its first turn) | show E
//
// log is the binlog offset of a move (10) or a row check (100), or OFFSET,FILE,DATE.
// Users are compared without case. full means that there is no slot, and other that the turn is not that of the mark's writer.
// The words of a result are those of world.describe.
func TestScripts(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, script := range strings.Split("\n"+string(content), "\n== ")[1:] {
			lines := strings.Split(script, "\n")
			t.Run(lines[0], func(t *testing.T) { newWorld(t).play(file, lines[1:]) })
		}
	}
}

type world struct {
	t       *testing.T
	rules   attempt.Rules
	now     time.Time
	history attempt.History
	claims  []*attempt.Entry
}

func newWorld(t *testing.T) *world {
	return &world{t: t, now: time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC), rules: attempt.Rules{
		Name: "p", Timeout: 19 * time.Second, // with the send window, a deadline of 20s
		OtherTerms: func(sent, now []byte) bool { return string(sent) != string(now) },
		Body: func(_ *attempt.Entry, key string, fields []byte) ([]byte, error) {
			return []byte(key + "/" + string(fields)), nil
		},
	}}
}

func (w *world) play(file string, lines []string) {
	for _, line := range lines {
		command, expected, _ := strings.Cut(line, "->")
		words := strings.Fields(command)
		if len(words) == 0 || words[0] == "#" {
			continue
		}
		got := w.do(words[0], words[1:])
		w.t.Logf("%s -> %s", strings.Join(words, " "), got)
		for _, word := range strings.Fields(expected) {
			if !slices.Contains(strings.Fields(got), word) {
				w.t.Fatalf("%s: the last result lacks %q", file, word)
			}
		}
	}
}

func (w *world) do(command string, args []string) string {
	switch command {
	case "rules":
		o := w.options(args, "idempotent=no marks=no writeback=no max_age=0 lookup=no settle_after=0")
		w.rules.Lookups = attempt.Lookups{Enabled: o["lookup"] != "no", NamesKey: o["lookup"] == "", SettleAfter: w.duration(o["settle_after"])}
		w.rules.Idempotent, w.rules.Mark, w.rules.MaxAge = o["idempotent"] == "", cmp.Or(o["marks"], "claimed"), w.duration(o["max_age"])
		if w.rules.Mark == "no" {
			w.rules.Mark = ""
		}
		w.rules.WritesSucceeded = w.rules.Mark != "" || o["writeback"] == ""
		w.rules.WritesRejected = w.rules.WritesSucceeded
		return ""
	case "move":
		o := w.options(args, "kind=binlog log=10 server=one gtid= user=a scheduled=no respelled=no revised=no stayed=no inserted=no from= ago=0")
		return w.describe(w.enter(o["user"], attempt.Move{
			Kind: transfer.Kind(o["kind"]), At: w.now.Add(-w.duration(o["ago"])), Start: w.place(o), GTID: o["gtid"], Scheduled: o["scheduled"] == "",
			Respelled: o["respelled"] == "" || o["revised"] == "", Revised: o["revised"] == "", Inserted: o["inserted"] == "",
			From:   transfer.Outcome(o["from"]),
			Stayed: o["stayed"] == "" || o["respelled"] == "" || o["revised"] == "",
		}))
	case "turn":
		return w.turn(w.entry(args[0]), w.options(args[1:], "row=triggered log=100 server=one gtids= user=a amount=1 overdue= problem=no full=no unwanted=no other=no deleted= emptied="))
	case "answer":
		claim, o := w.number(args[0]), w.options(args[2:], "retry_after=0 new_key=no")
		w.rules.Answer(w.claims[claim-1], attempt.Answer{Claim: uint64(claim), Outcome: transfer.Outcome(args[1]), RetryAfter: w.duration(o["retry_after"]), NewKey: o["new_key"] == ""}, w.now)
		w.history.SpareNewRow(w.claims[claim-1])
		return w.describe(w.claims[claim-1])
	case "lookup":
		e := w.entry(args[0])
		o := w.options(args[2:], fmt.Sprintf("call=%d ago=0 retry_after=0 unproven=no", e.Call))
		w.rules.LookedUp(e, attempt.Lookup{
			Call: w.number(o["call"]), AskedAt: w.now.Add(-w.duration(o["ago"])), Outcome: transfer.Outcome(args[1]),
			Cause: "status 0", RetryAfter: w.duration(o["retry_after"]), Proven: o["unproven"] == "no", Reused: w.history.Current()[0].Move.NewRow,
		}, w.now)
		return w.describe(e)
	case "final":
		e := w.entry(args[0])
		call := w.options(args[2:], fmt.Sprintf("call=%d", e.Call))["call"]
		w.rules.Finalize(e, w.history, attempt.Final{Call: w.number(call), Outcome: transfer.Outcome(args[1])}, w.now)
		return w.describe(e)
	case "passed":
		e := w.entry(args[0])
		if final, passed := w.history.PassedFinal(e); passed {
			w.rules.Finalize(e, w.history, final, w.now)
		}
		return w.describe(e)
	case "recover":
		w.rules.RecoveredAt = w.now
		for _, e := range w.history {
			e.ChangedAt = w.now.Add(-time.Hour)
			w.history.Recover(e, w.now.Add(-w.duration(w.options(args, "since=1m")["since"])))
		}
		return ""
	case "wait":
		w.now = w.now.Add(w.duration(args[0]))
		return ""
	case "resolve":
		return w.decided(w.rules.Resolve(w.history, transfer.Outcome(args[0]), w.number(w.options(args[1:], "call=0")["call"]), w.now))
	case "retry":
		w.history.DropWriteback(findings[w.options(args, "row=unchecked")["row"]])
		e, err := w.history.Retry("a", w.now)
		if e == nil && err == nil {
			e = w.enter("a", attempt.Move{Kind: attempt.KindOperator, At: w.now})
			e.Approved = true
		}
		return w.decided(e, err)
	case "exclude":
		return w.decided(w.rules.Exclude(w.history, w.now))
	case "lose":
		w.entry(args[0]).Fields = []byte(attempt.PrunedFields)
		return ""
	case "restore":
		e := w.entry(args[0])
		*e = attempt.Entry{Seq: e.Seq, Transfer: e.Transfer, User: e.User, Move: e.Move, State: transfer.StateWaiting, Chore: attempt.ChoreNone}
		return ""
	case "wrote":
		w.entry(args[0]).Wrote()
		fallthrough
	case "show":
		return w.describe(w.entry(args[0]))
	}
	w.t.Fatalf("unknown command %q", command)
	return ""
}

// enter makes each entry the head of a lane; a script gives turns in a lane's order.
func (w *world) enter(user string, move attempt.Move) *attempt.Entry {
	e := &attempt.Entry{
		Seq: uint64(len(w.history) + 1), Transfer: "42", User: user, Move: move,
		State: transfer.StateWaiting, Chore: attempt.ChoreCall, DueAt: w.now,
	}
	w.history = append(w.history, e)
	if move.Kind != attempt.KindOperator {
		w.history.Admit(e, w.rules.RecoveredAt)
	}
	return e
}

var findings = map[string]attempt.Finding{
	"unchecked": attempt.RowUnchecked, "gone": attempt.RowGone, "locked": attempt.RowLocked,
	"elsewhere": attempt.RowElsewhere, "triggered": attempt.RowTriggered, "claimed": attempt.RowClaimed,
	"unnamable": attempt.RowUnnamable, "shared": attempt.RowShared, "blocked": attempt.RowBlocked, "passed_over": attempt.RowPassedOver,
}

func (w *world) turn(e *attempt.Entry, o map[string]string) string {
	finding, known := findings[o["row"]]
	if !known {
		w.t.Fatalf("row must be one of %v", slices.Sorted(maps.Keys(findings)))
	}
	row := attempt.Row{Finding: finding, User: o["user"], ChangedUser: !strings.EqualFold(o["user"], e.User), Fields: []byte(o["amount"]), Checked: w.place(o)}
	removal := func(log string) attempt.Move {
		if log == "" {
			return attempt.Move{}
		}
		return attempt.Move{Kind: transfer.KindBinlog, At: w.now, Start: w.place(map[string]string{"log": log, "server": o["server"]})}
	}
	row.Unwanted, row.Removals = o["unwanted"] == "", attempt.Removals{Deleted: removal(o["deleted"]), Emptied: removal(o["emptied"])}
	row.AfterMark = o["other"] != ""
	if o["overdue"] != "" {
		row.Due = w.now.Add(-w.duration(o["overdue"]))
	}
	if o["problem"] == "" {
		row.Problem = errors.New("unreadable")
	}
	slot := attempt.Slot{Claim: uint64(len(w.claims) + 1), SendAt: w.now, Window: attempt.SendWindow}
	if o["full"] == "" {
		slot = attempt.Slot{}
	}
	switch w.rules.Turn(e, w.history, row, slot, w.now) {
	case attempt.ActionSend:
		w.claims = append(w.claims, e)
		return fmt.Sprintf("send key=%s body=%s user=%s %s", w.rules.Key(e.Transfer, e.Attempt), e.Body, e.RowUser(), w.describe(e))
	case attempt.ActionMark:
		return "mark " + w.describe(e)
	}
	return "nothing " + w.describe(e)
}

func (w *world) decided(e *attempt.Entry, err error) string {
	switch {
	case err != nil:
		return "refused " + strings.NewReplacer(",", "", ":", "").Replace(err.Error())
	case e == nil:
		return "no-entry"
	}
	return w.describe(e)
}

func (w *world) describe(e *attempt.Entry) string {
	due := "due=" + max(e.DueAt.Sub(w.now), 0).String()
	if wait := e.DueAt.Sub(w.now); wait > 0 && wait < time.Second {
		due = "due=soon"
	} else if wait > 1000*time.Hour {
		due = "due=never"
	}
	return fmt.Sprintf("entry=%d %s chore=%s %s marked=%t superseded=%t barred=%t suspect=%t",
		e.Seq, e.State, e.Chore, due, e.Marked, w.history.Superseded(e), e.Barred(), e.Suspect)
}

// options reads NAME=VALUE and NAME, whose value is "". Only the names of defaults are allowed.
func (w *world) options(args []string, defaults string) map[string]string {
	options := map[string]string{}
	for _, word := range strings.Fields(defaults) {
		name, value, _ := strings.Cut(word, "=")
		options[name] = value
	}
	for _, word := range args {
		name, value, _ := strings.Cut(word, "=")
		if _, known := options[name]; !known {
			w.t.Fatalf("unknown option %q", name)
		}
		options[name] = value
	}
	return options
}

func (w *world) entry(number string) *attempt.Entry { return w.history[w.number(number)-1] }

func (w *world) place(o map[string]string) position.Position {
	parts := append(strings.Split(o["log"], ","), "1", "1")
	return position.Position{
		Server: o["server"], Offset: uint64(w.number(parts[0])), File: "binlog.00000" + parts[1], FileCreated: int64(w.number(parts[2])), GTIDs: o["gtids"],
	}
}

func (w *world) number(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		w.t.Fatal(err)
	}
	return n
}

func (w *world) duration(text string) time.Duration {
	d, err := time.ParseDuration(text)
	if err != nil {
		w.t.Fatal(err)
	}
	return d
}
