package ledger_test

import (
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/transfer"
)

func (in *instance) census() ledger.Census {
	in.t.Helper()
	c, err := in.Census(in.t.Context())
	must(in.t, err)
	return c
}

// wantCounted fails unless the counts are those of the entries.
func (in *instance) wantCounted(after string) {
	in.t.Helper()
	c := in.census()
	equal(in.t, "sound after "+after, c.Sound, true)
	for state, count := range c.Counts {
		var want int64
		must(in.t, in.db.QueryRowContext(in.t.Context(), "SELECT COUNT(*) FROM entries WHERE state = ? AND"+ofPipeline, string(state), in.rules.Name).Scan(&want))
		equal(in.t, fmt.Sprintf("the count of %s after %s", state, after), count, want)
	}
}

func TestTheCountsFollowEveryKindOfChange(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		in, ctx := startOn(t, server), t.Context()
		must(t, in.ExcludeExisting(ctx, []ledger.Arrival{arrival("x1", "x", "old")}))
		in.wantCounted("the first start")
		doubt := in.doubt("z1")
		in.wantCounted("a deadline")
		in.enter("a1", "a2", "b1", "c1", "d1", "e1")
		in.intake(arrival("a1", "a", "move of a1"), arrival("n1", "", "no user"))
		in.wantCounted("intake")

		claims := in.claim("a1", "b1", "c1", "d1", "e1")
		in.wantCounted("claims")
		var answers []ledger.Answer
		for i, outcome := range []transfer.Outcome{
			transfer.OutcomeSucceeded, transfer.OutcomeRejected, transfer.OutcomeDeferred, transfer.OutcomeNotExecuted, transfer.OutcomeUnknown,
		} {
			answers = append(answers, answerTo(claims[i], outcome))
		}
		for range 2 { // the second time, there are enough for the entries to be read in part
			in.advance(answers, nil)
			in.wantCounted("answers")
			answers = append(answers, answers...)
		}
		in.answer(claims[1], transfer.OutcomeSucceeded)
		in.wantCounted("a late success")

		row := in.turns([]ledger.Head{{RowUser: "f"}})[0].Row
		progress, err := in.try(ledger.Work{
			Deliveries: []ledger.Delivery{{Owned: in.owned, Arrivals: []ledger.Arrival{arrival("f1", "f", "e")}, From: in.offset, Next: in.offset + 1}},
			Rows: func(bool) map[ledger.Question]attempt.Row {
				return map[ledger.Question]attempt.Row{{Transfer: "f1", User: "f"}: row}
			},
		})
		must(t, err)
		equal(t, "claims in intake's commit", len(progress.Claims), 1)
		in.wantCounted("intake and a claim in one commit")

		must(t, in.decide(ledger.Decision{Verb: ledger.VerbExclude, DryRun: true}, about("a2")))
		in.wantCounted("a dry run")
		wantError(t, in.exclude(about("a1")), "")
		must(t, in.exclude(about("a2")))
		must(t, in.exclude(about("y1")))
		must(t, in.retry(about("c1")))
		must(t, in.resolve(doubt.Transfer, transfer.OutcomeRejected))
		in.wantCounted("decisions")

		recovery := in.beginRecovery()
		must(t, recovery.Entries(ctx))
		must(t, recovery.Rows(ctx, []ledger.Arrival{arrival("r1", "r", "")}))
		must(t, recovery.End(ctx))
		in.advance(nil, in.turns(in.chores(attempt.ChoreCall)))
		in.wantCounted("a recovery")
		equal(t, "some are held", in.census().Counts[transfer.StateHeld] > 0, true)
		equal(t, "recounts", in.census().Recounts, 0)
	})
}

func TestWrongCountsStopNoPaymentAndAreCorrected(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		in := startOn(t, server)
		for i, damage := range []string{
			"UPDATE pipelines SET count_waiting = 0, count_sending = 0, count_succeeded = 0 WHERE name = ?",
			"UPDATE pipelines SET count_waiting = count_waiting + 1, count_succeeded = count_succeeded - 1 WHERE name = ?",
			"UPDATE pipelines SET count_held = -1, count_skipped = 1 WHERE name = ?",
		} {
			id := "a" + strconv.Itoa(i)
			in.enter(id)
			stacktest.Exec(t, in.db, damage, in.rules.Name)
			in.answer(in.claim(id)[0], transfer.OutcomeSucceeded)
			in.want(id, transfer.StateSucceeded)
			equal(t, "sound after "+damage, in.census().Sound, false)
			must(t, in.Recount(t.Context()))
			in.wantCounted(damage)
		}
		stacktest.Exec(t, in.db, "DELETE FROM entries WHERE transfer_id = 'a0' AND"+ofPipeline, in.rules.Name)
		stacktest.Exec(t, in.db, "UPDATE pipelines SET count_succeeded = 0 WHERE name = ?", in.rules.Name)
		var recounts sync.WaitGroup
		for range 4 {
			recounts.Go(func() {
				if err := in.Recount(t.Context()); err != nil {
					t.Error(err)
				}
			})
		}
		in.enter("b1", "c1")
		in.claim("b1", "c1")
		recounts.Wait()
		in.wantCounted("a deletion, and recounts beside each other and the work")
	})
}

func TestAnOutlookFindsTheOldestWaitWithoutReadingTheBacklog(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		in, ctx := startOn(t, server), t.Context()
		in.db.SetMaxOpenConns(1)
		outlook := func() ledger.Outlook {
			o, err := in.Outlook(ctx, 2, 1)
			must(t, err)
			return o
		}
		equal(t, "with no entry", outlook(), ledger.Outlook{})
		in.doubt("a1")
		in.doubt("b1")
		equal(t, "moving with only held lanes", outlook().Moving, false)
		moved, replayed := arrival("c1", "c", "e"), arrival("d1", "d", "e")
		moved.Move.At = moved.Move.At.Add(-time.Hour)
		replayed.Move = attempt.Move{Kind: transfer.KindReplay, At: moved.Move.At.Add(-time.Hour)}
		in.intake(moved, replayed)
		o := outlook()
		equal(t, "held lanes", fmt.Sprint(o.Undecided, " ", len(o.First), " ", o.First[0].Transfer, " ", o.First[0].Call, " ", o.Moving), "2 1 a1 1 true")
		equal(t, "the oldest wait", o.WaitingSince, moved.Move.At)
		if server != stacktest.MySQL(t) {
			return // the rest is slow
		}

		// The oldest is now last in the index, behind more heads than are read.
		stacktest.Exec(t, in.db, "UPDATE entries SET part = 1 WHERE transfer_id = 'c1' AND"+ofPipeline, in.rules.Name)
		for size := 1; size < 3*ledger.MostHeads; size *= 2 {
			stacktest.Exec(t, in.db, `INSERT INTO entries (pipeline, seq, transfer_id, user_id, event_id, part, kafka_offset, move, entered_at, state, reason, chore,
				due_at, tries, attempt, last_call, claim, doubted, marked, marked_as, approved, lifted, changed_at)
				SELECT pipeline, seq + ?, seq + ?, seq + ?, '', 0, 0, move, entered_at, state, '', chore, due_at, 0, 0, 0, 0, 0, 0, '', 0, 0, changed_at
				FROM entries WHERE seq >= 4 AND`+ofPipeline, size, size, size, in.rules.Name)
		}
		before := in.rowsRead()
		equal(t, "the oldest wait in a large backlog", outlook().WaitingSince, moved.Move.At)
		in.census()
		if read := in.rowsRead() - before; read > ledger.MostHeads+100 {
			t.Errorf("read %d rows", read)
		}
	})
}
