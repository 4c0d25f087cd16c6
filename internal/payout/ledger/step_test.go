package ledger_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/transfer"
)

func TestAClaimIsStoredWithAllThatARepeatNeeds(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		in.rules.Idempotent = true
		in.restart()
		move := arrival("a1", "a", "event")
		move.Move.GTID, move.Move.Scheduled = "3e11fa47-71ca-11e1-9e33-c80aa9429562:23", true
		var checked time.Time
		in.beforeCommit = func() { checked = now() }
		in.deliver(move)
		first := in.claim("a1")[0]
		e, deadline := in.history("a1")[0], first.SendBy.Add(time.Hour)
		if turn := first.SendBy.Add(-attempt.SendWindow); turn.Before(first.SendAt) || turn.After(now()) {
			t.Errorf("the send window counts from %v, which is not between the call's tick at %v and now", turn, first.SendAt)
		}
		equal(t, "the entry, which one step has entered and claimed", *e, attempt.Entry{
			Seq: 1, Transfer: "a1", User: "a", Event: attempt.EventOf("event"), Move: move.Move,
			State: transfer.StateSending, Chore: attempt.ChoreAwait, SentAt: e.SentAt, Deadline: deadline, DueAt: deadline,
			Attempt: 1, Call: 1, Claim: first.Claim, Checked: logged(checkedAt), Fields: []byte(usualFields),
			Stored: attempt.Stored{Revision: 1, EnteredAt: e.SentAt, StateAt: e.SentAt, ChangedAt: e.SentAt, PayloadStep: 1, PayloadBytes: len(first.Body) + len(usualFields)},
		})
		if e.SentAt.Before(checked) || first.SendAt.After(now()) {
			t.Errorf("the row was checked by %v, but the call is dated %v, and is to leave at %v", checked, e.SentAt, first.SendAt)
		}

		heir := in.join(0)
		heir.elapse(2 * time.Hour)
		heir.settle()
		heir.elapse(time.Minute)
		repeat := heir.claim("a1")[0]
		if repeat.Claim == first.Claim || repeat.Attempt != 1 || !bytes.Equal(repeat.Body, first.Body) || !bytes.Equal(repeat.Fields, first.Fields) {
			t.Errorf("the repeat is %+v, and the first call was %+v", repeat, first)
		}
		heir.answer(transfer.OutcomeNotExecuted, repeat)
		heir.want("a1", "in_doubt")
	})
}

func TestAClaimWhoseRowCheckIsOldHasNoTimeToLeave(t *testing.T) {
	in := start(t)
	in.frozen = time.Minute
	in.enter("a1")
	call := in.claim("a1")[0]
	if thawed := now().Add(in.frozen); !call.SendBy.Before(thawed) {
		t.Errorf("the call has %v to leave", call.SendBy.Sub(thawed))
	}
}

func TestALaneKeepsItsOrderAcrossNotExecuted(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		in.deliver(moves("a1", "a2", "b1")...)
		first := in.claim("a1", "b1")[0]
		in.answer(transfer.OutcomeNotExecuted, first)
		if heads := in.chores(attempt.ChoreCall); headIDs(heads) != "a1" || time.Until(heads[0].DueAt) < 50*time.Minute {
			t.Fatalf("the heads are %+v, want a1 in an hour", heads)
		}
		in.enter("a3")
		in.claim()
		in.elapse(time.Hour)
		second := in.claim("a1")[0]
		equal(t, "the attempt", second.Attempt, first.Attempt)
		in.answer(transfer.OutcomeRejected, second)
		in.answer(transfer.OutcomeDeferred, in.claim("a2")...)
		in.answer(transfer.OutcomeSucceeded, in.claim("a3")...)
		in.enter("a4")
		in.claim("a4")
	})
}

func TestALongLaneRunsInOrderThroughChangesOfOwner(t *testing.T) {
	in := start(t)
	lane := many(300, "a", "a") // more than a machine keeps of one
	in.deliver(lane...)
	for i, a := range lane {
		call := in.claim(a.Transfer)[0]
		if i == 3 || i == 280 {
			in.restart()
		}
		in.answer(transfer.OutcomeSucceeded, call)
	}
	in.claim()
}

func TestATransferThatChangedUserWaitsForItsOpenAttempt(t *testing.T) {
	in := start(t)
	in.deliver(arrival("1", "a", "first"))
	open := in.claim("1")[0]
	moved := arrival("1", "b", "second")
	moved.Move.Start = logged(checkedAt)
	in.deliver(moved)
	in.claim()
	in.want("1", "sending", "waiting")
	in.elapse(time.Minute)
	in.answer(transfer.OutcomeRejected, open)
	equal(t, "the attempt", in.claim("1")[0].Attempt, 2)
	in.want("1", "rejected", "sending")
}

func TestALateSuccessKeepsTheLaneUntilTheRepeatEnds(t *testing.T) {
	in := start(t)
	in.rules.Idempotent = true
	in.restart()
	in.enter("a1", "a2")
	first := in.claim("a1")[0]
	in.elapse(2 * time.Hour)
	in.settle()
	in.elapse(time.Minute)
	repeat := in.claim("a1")[0]
	in.answer(transfer.OutcomeSucceeded, first)
	in.claim()
	equal(t, "the calls in flight", got(in.InFlight(in.ctx(), gate.Whole)), 1)
	in.answer(transfer.OutcomeRejected, repeat)
	in.want("a1", "succeeded")
	in.claim("a2")
}

func TestAnswersAreKeptOnceWhateverTheyHold(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		in.enter("a1")
		a := answerTo(in.claim("a1")[0], transfer.OutcomeRejected)
		a.Cause, a.Body = "\xff'"+strings.Repeat("한", 30000), bytes.Repeat([]byte{0, 0xff, '\''}, 30000)
		in.hear(a, a)
		in.hear(a)
		in.want("a1", "rejected")
		story := got(in.Story(in.ctx(), "a1"))
		equal(t, "the answers", story.Answers, []machine.Kept{{Ref: a.Ref, Reply: a.Reply, Claim: a.Claim, Outcome: a.Outcome, Cause: a.Cause, At: story.Entries[0].StateAt}})
	})
}

func TestAnAnswerToAClaimThatWasNeverCommittedTouchesNoOtherTransfer(t *testing.T) {
	in := start(t)
	in.enter("a1")
	stray := in.claim("a1")[0]
	stray.Transfer = "b1"
	in.answer(transfer.OutcomeSucceeded, stray)
	in.want("a1", "sending")
	in.want("b1")
	equal(t, "the answers", got(in.Story(in.ctx(), "a1")).Answers, nil)
}

// noise does not compress.
func noise(seed string, size int) (data []byte) {
	for block := sha256.Sum256([]byte(seed)); len(data) < size; block = sha256.Sum256(block[:]) {
		data = append(data, block[:]...)
	}
	return data[:size]
}

func TestEntriesThatChangeTogetherEachKeepTheirOwnValues(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		arrivals := many(40, "", "\xff'\\\x00?😀%d")
		for i, a := range arrivals {
			in.rows[a.Transfer] = attempt.Row{Destination: strconv.Itoa(i % 3), Fields: []byte(a.User)}
		}
		in.intake(arrivals...)
		calls := in.run()
		outcomes := []transfer.Outcome{transfer.OutcomeSucceeded, transfer.OutcomeRejected, transfer.OutcomeDeferred, transfer.OutcomeNotExecuted, transfer.OutcomeUnknown}
		for i, c := range calls {
			equal(t, "the stored fields", string(in.history(c.Transfer)[0].Fields), c.User)
			in.machine.Hear(answerTo(c, outcomes[i%len(outcomes)]))
		}
		must(t, in.step())
		equal(t, "the changes", len(in.last.Changes), len(arrivals))
		for _, c := range in.last.Changes {
			e := c.Entry
			equal(t, "the stored entry", got(in.Histories(in.ctx(), e.Transfer))[e.Transfer][0], e)
			row := in.stored("entries", fmt.Sprintf("IF(seq = %d, CONCAT_WS(' ', state, chore, destination, last_call, revision), NULL)", e.Seq))
			equal(t, "its row", row, fmt.Sprintf("%s %s %s %d %d", e.State, e.Chore, e.Destination, e.Call, e.Revision))
		}
	})
}

// Together they are past 5.7's max_allowed_packet.
func TestTheLargestBodiesAreStoredWhole(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		arrivals := many(8, "", "%d")
		for _, a := range arrivals {
			in.rows[a.Transfer] = attempt.Row{Fields: noise(a.Transfer, transfer.MaxFieldsBytes)}
		}
		in.deliver(arrivals...)
		calls := in.run()
		equal(t, "the calls", len(calls), len(arrivals))
		for _, c := range calls {
			e := in.history(c.Transfer)[0]
			got(in.owner.Read(in.ctx(), machine.Wants{Payloads: []*attempt.Entry{e}}))
			if !bytes.Equal(e.Body, c.Body) || !bytes.Equal(e.Fields, in.rows[c.Transfer].Fields) {
				t.Errorf("the stored body or fields of %s are not the claimed ones", c.Transfer)
			}
		}
	})
}

func TestAMarkIsStoredAndWitnessedBeforeItIsWritten(t *testing.T) {
	in := start(t)
	in.rules.Mark, in.limits.MaxInFlight = "PROCESSING", 1
	in.restart()
	in.enter("a1", "b1")
	restore := in.backup()
	in.survey()
	must(t, in.step())
	a, b := in.history("a1")[0], in.history("b1")[0]
	equal(t, "the entries that are marked, the rows that are, and the calls", fmt.Sprint(a.Marked, b.Marked, in.marked, in.calls), "true false map[] []")
	equal(t, "the mark's position", a.Checked, logged(checkedAt))

	// Or its row would pass for one that the application has taken, and be skipped.
	marking := in.backup()
	restore()
	equal(t, "the counts of a ledger that has lost a mark", got(in.Verify(in.ctx(), in.witnessed, false)), nil)
	marking()
	in.claim("a1")
}

func TestAWritebackStaysUntilItIsDone(t *testing.T) {
	in := start(t)
	in.rules.WritesSucceeded, in.rules.WritesRejected = true, true
	in.restart()
	late := in.doubt("a1")
	must(t, in.resolve("a1", transfer.OutcomeRejected))
	in.enter("a2")
	in.claim("a2") // no lane waits for a writeback
	equal(t, "the refusals to write", headIDs(in.chores(attempt.ChoreWriteRefusal)), "a1")
	in.hear(machine.Writeback{About: late.About, Chore: attempt.ChoreWriteRefusal})
	if e := in.history("a1")[0]; e.Chore != attempt.ChoreWriteRefusal || e.Tries != 1 {
		t.Fatalf("after a failed write the chore is %s, with %d tries", e.Chore, e.Tries)
	}
	in.answer(transfer.OutcomeSucceeded, late)
	in.hear(machine.Writeback{About: late.About, Chore: attempt.ChoreWriteRefusal, Done: true})
	equal(t, "the successes to write, after the refusal was reported written", headIDs(in.chores(attempt.ChoreWriteSuccess)), "a1")
	in.hear(machine.Writeback{About: late.About, Chore: attempt.ChoreWriteSuccess, Done: true})
	equal(t, "the chore", in.history("a1")[0].Chore, attempt.ChoreNone)
}
