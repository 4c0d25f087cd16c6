package ledger_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/transfer"
)

func TestAClaimIsStoredWithAllThatARepeatNeeds(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		in := startOn(t, server)
		in.rules.Idempotent = true
		move := arrival("a1", "a", "event")
		move.Offset, move.Move.GTID, move.Move.Scheduled = 7, "3e11fa47-71ca-11e1-9e33-c80aa9429562:23", true
		in.intake(move)
		first := in.claim("a1")[0]
		equal(t, "the send window", first.SendBy.Sub(first.SendAt), attempt.SendWindow)
		if first.SendAt.After(time.Now()) {
			t.Errorf("without a rate, the call has to wait until %v", first.SendAt)
		}
		e := in.history("a1")[0]
		equal(t, "the entry", *e, attempt.Entry{
			Seq: 1, Transfer: "a1", User: "a", Event: "event", Offset: 7, Move: move.Move,
			State: transfer.StateSending, Chore: attempt.ChoreAwait, SentAt: e.SentAt, Deadline: e.DueAt, DueAt: e.SentAt.Add(attempt.SendWindow + time.Hour),
			Attempt: 1, Call: 1, Claim: first.Claim, Checked: logged(checkedAt),
			Body: []byte(in.rules.Name + `:a1:1{"amount":"1"}`), Fields: []byte(`{"amount":"1"}`),
		})

		heir := in.join(0)
		heir.elapse(2 * time.Hour)
		heir.claim()
		heir.elapse(time.Hour)
		repeat := heir.claim("a1")[0]
		if repeat.Claim == first.Claim || repeat.Attempt != 1 || !bytes.Equal(repeat.Body, first.Body) || !bytes.Equal(repeat.Fields, first.Fields) {
			t.Errorf("the repeat is %+v, and the first call was %+v", repeat, first)
		}
		heir.answer(repeat, transfer.OutcomeNotExecuted)
		heir.want("a1", "in_doubt")
	})
}

func TestALaneKeepsItsOrderAcrossNotExecuted(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		in := startOn(t, server)
		in.enter("a1", "a2", "b1")
		first := in.claim("a1", "b1")[0]
		refusal := answerTo(first, transfer.OutcomeNotExecuted)
		refusal.RetryAfter = 10 * time.Minute
		heads := in.advance([]ledger.Answer{refusal}, nil).Heads
		if len(heads) != 1 || heads[0].Ref != first.Ref || time.Until(heads[0].Due) < 5*time.Minute {
			t.Fatalf("the heads are %+v, want a1 in ten minutes", heads)
		}
		in.enter("a3")
		in.claim()

		in.elapse(10 * time.Minute)
		second := in.claim("a1")[0]
		equal(t, "the attempt", second.Attempt, first.Attempt)
		in.answer(second, transfer.OutcomeRejected)
		in.answer(in.claim("a2")[0], transfer.OutcomeDeferred)
		in.answer(in.claim("a3")[0], transfer.OutcomeSucceeded)
		in.enter("a4")
		in.claim("a4")
	})
}

func TestOnlyALanesHeadGetsATurn(t *testing.T) {
	in := start(t)
	second := in.intake(arrival("a1", "a", "first"), arrival("a2", "a", "second"))[1]
	turns := in.turns([]ledger.Head{{Ref: ledger.Ref{Seq: second.Seq, Transfer: "a2"}, User: "a"}})
	equal(t, "claims for the second entry", in.advance(nil, turns).Claims, nil)

	head := in.turns(in.chores(attempt.ChoreCall))[0]
	equal(t, "claims for a head that was passed twice", len(in.advance(nil, []ledger.Turn{head, head}).Claims), 1)
}

func TestATransferThatChangedUserWaitsForItsOpenAttempt(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		in := startOn(t, server)
		in.intake(arrival("1", "a", "first"))
		open := in.claim("1")[0]
		moved := arrival("1", "b", "second")
		moved.Move.Start = logged(checkedAt)
		in.intake(moved)
		in.claim()
		in.want("1", "sending", "waiting")

		// One commit closes the first attempt and opens the next.
		in.elapse(time.Minute)
		claims := in.advance([]ledger.Answer{answerTo(open, transfer.OutcomeRejected)}, in.turns(in.chores(attempt.ChoreCall))).Claims
		if len(claims) != 1 || claims[0].Attempt != 2 {
			t.Errorf("the claims are %+v, want one of attempt 2", claims)
		}
	})
}

func TestAnOlderEntryOpensInTheCommitThatClosesANewer(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		in := startOn(t, server)
		in.intake(arrival("1", "a", "first"), arrival("1", "b", "second"))
		turns := in.turns(in.chores(attempt.ChoreCall))
		open := in.advance(nil, turns[1:]).Claims[0]
		in.advance([]ledger.Answer{answerTo(open, transfer.OutcomeNotExecuted)}, turns[:1])
		in.want("1", "sending", "waiting")
	})
}

func TestTheSchemaRefusesASecondOpenAttempt(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		in := startOn(t, server)
		in.intake(arrival("secret-1", "secret-user", "first"), arrival("secret-2", "secret-user", "second"), arrival("secret-1", "b", "third"))
		in.claim("secret-1")

		for _, open := range []string{"sending", "in_doubt"} {
			_, err := in.db.ExecContext(t.Context(), "UPDATE entries SET state = ? WHERE seq = 3 AND"+ofPipeline, open, in.rules.Name)
			wantError(t, err, "Error 1062")
		}

		// Only damage gives a lane two heads.
		stacktest.Exec(t, in.db, "UPDATE entries SET chore = 'call' WHERE seq = 2 AND"+ofPipeline, in.rules.Name)
		_, err := in.try(ledger.Work{Turns: in.turns(in.chores(attempt.ChoreCall))})
		wantError(t, err, "second open attempt")
		if strings.Contains(err.Error(), "secret") {
			t.Errorf("the error quotes an id: %v", err)
		}
		in.want("secret-2", "waiting")
	})
}

func TestALateSuccessKeepsTheLaneUntilTheRepeatEnds(t *testing.T) {
	in := start(t)
	in.rules.Idempotent = true
	first := in.doubt("a1")
	in.elapse(time.Hour)
	repeat := in.claim("a1")[0]
	equal(t, "free slots", in.answer(first, transfer.OutcomeSucceeded).Openings[gate.Whole].Free, in.limits.MaxInFlight-1)
	in.enter("a2")
	in.claim()
	in.answer(repeat, transfer.OutcomeRejected)
	in.want("a1", "succeeded")
	in.claim("a2")
}

func TestAnswersAreKeptOnceWhateverTheyHold(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		in := startOn(t, server)
		in.enter("a1")
		a := answerTo(in.claim("a1")[0], transfer.OutcomeRejected)
		a.Status, a.Cause, a.Body = 200, "\xff'"+strings.Repeat("한", 30000), bytes.Repeat([]byte{0, 0xff, '\''}, 30000)
		equal(t, "changes", len(in.advance([]ledger.Answer{a, a}, nil).Changes), 1)
		equal(t, "changes from the same answer again", len(in.advance([]ledger.Answer{a}, nil).Changes), 0)
		in.want("a1", "rejected")
		equal(t, "the answers", in.stored("answers", "outcome, ' ', status, ' ', HEX(LEFT(body, 3))"), "rejected 200 00FF27")
	})
}

func TestLargeBodiesShareACommit(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		in := startOn(t, server)
		in.enter("a1", "b1", "c1")
		turns := in.turns(in.chores(attempt.ChoreCall))
		for i := range turns {
			turns[i].Row.Fields = bytes.Repeat([]byte{'"'}, transfer.MaxFieldsBytes)
		}
		claims := in.advance(nil, turns).Claims
		equal(t, "claims", len(claims), 3)
		for _, c := range claims {
			if !bytes.Equal(in.history(c.Transfer)[0].Body, c.Body) {
				t.Errorf("the stored body of %s is not the claimed one", c.Transfer)
			}
		}
	})
}

func TestAMarkIsStoredBeforeItsClaim(t *testing.T) {
	in := start(t)
	in.rules.Mark, in.limits.MaxInFlight = "PROCESSING", 1
	in.enter("a1", "b1")
	progress := in.advance(nil, in.turns(in.chores(attempt.ChoreCall)))
	if len(progress.Marks) != 1 || len(progress.Claims) != 0 || progress.Openings[gate.Whole].Free != 1 {
		t.Fatalf("got %+v, want one mark for the one slot, and no claim", progress)
	}
	equal(t, "the marks", []bool{in.history("a1")[0].Marked, in.history("b1")[0].Marked}, []bool{true, false})
	equal(t, "the mark's position", in.history("a1")[0].Checked, logged(checkedAt))

	// The mark's commit failed, so the row is checked and marked again.
	progress.Marks[0].Row.Checked = logged(checkedAt + 1)
	progress = in.advance(nil, progress.Marks)
	equal(t, "the second mark's position", in.history("a1")[0].Checked, logged(checkedAt+1))

	progress.Marks[0].Row.Finding = attempt.RowClaimed
	equal(t, "claims", len(in.advance(nil, progress.Marks).Claims), 1)
}

// Or its turn would come again during its call, take a free slot's place, and lock the row.
func TestAnEntryThatIsToBeMarkedIsAHeadOnlyIfItIsThenNotClaimed(t *testing.T) {
	in := start(t)
	in.rules.Mark, in.limits.MaxInFlight = "PROCESSING", 1
	in.enter("a1", "b1")
	heads := func(p ledger.Progress) (ids []string) {
		for _, h := range p.Heads {
			ids = append(ids, h.Transfer)
		}
		return ids
	}
	progress := in.advance(nil, in.turns(in.chores(attempt.ChoreCall)))
	equal(t, "the heads beside the mark", heads(progress), []string{"b1"})
	progress.Marks[0].Row.Finding = attempt.RowPassedOver
	equal(t, "the heads once it was passed over", heads(in.advance(nil, progress.Marks)), []string{"a1"})
}

func TestChoresComeSoonestFirstFromTheGivenPartitions(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		in := startOn(t, server)
		other := in.join(1)
		in.enter("a1")
		other.enter("b1")
		in.enter("c1", "d1")
		list := func(limit int, partitions ...int) (ids []string) {
			heads, err := in.Chores(t.Context(), attempt.ChoreCall, partitions, limit)
			must(t, err)
			for _, h := range heads {
				ids = append(ids, h.Transfer)
			}
			return ids
		}
		equal(t, "both partitions", list(3, 0, 1), []string{"a1", "b1", "c1"})
		equal(t, "one partition", list(3, 1), []string{"b1"})
		equal(t, "no partition", list(3), nil)
	})
}

func TestAWritebackStaysUntilItIsDone(t *testing.T) {
	in := start(t)
	in.rules.WritesSucceeded, in.rules.WritesRejected = true, true
	late := in.doubt("a1")
	err := in.resolve("a1", transfer.OutcomeRejected)
	must(t, err)
	in.enter("a2")
	in.claim("a2") // no lane waits for a writeback

	refusals := in.chores(attempt.ChoreWriteRefusal)
	must(t, in.Wrote(t.Context(), refusals, nil))
	if e := in.history("a1")[0]; e.Chore != attempt.ChoreWriteRefusal || e.Tries != 1 {
		t.Fatalf("after a failed write the chore is %s, with %d tries", e.Chore, e.Tries)
	}

	done := map[ledger.Ref]bool{late.Ref: true}
	in.answer(late, transfer.OutcomeSucceeded)
	must(t, in.Wrote(t.Context(), refusals, done))
	successes := in.chores(attempt.ChoreWriteSuccess)
	equal(t, "successes to write, after the refusal was reported written", len(successes), 1)
	must(t, in.Wrote(t.Context(), successes, done))
	equal(t, "the chore", in.history("a1")[0].Chore, attempt.ChoreNone)
}
