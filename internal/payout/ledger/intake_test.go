package ledger_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/transfer"
)

func TestIntakeDropsRepeatsOfAnEvent(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		in := startOn(t, server)
		move := arrival("a1", "a", "event")
		equal(t, "entries from a repeat within one fetch", len(in.intake(move, move)), 1)
		equal(t, "entries from a repeat while waiting", len(in.intake(move)), 0)
		c := in.claim("a1")[0]
		equal(t, "entries from a repeat while sending", len(in.intake(move)), 0)
		in.answer(c, transfer.OutcomeSucceeded)
		equal(t, "entries from a repeat after the end", len(in.intake(move)), 0)
		in.want("a1", "succeeded")

		topic, err := in.Topic(t.Context())
		must(t, err)
		equal(t, "the offset", topic.Offsets[0], 5)

		in.intake(arrival("a1", "a", "another event"))
		in.claim()
		in.want("a1", "succeeded", "skipped")
	})
}

func TestAFailedIntakeLeavesTheOffset(t *testing.T) {
	in := start(t)
	_, err := in.Intake(t.Context(), ledger.Delivery{Owned: in.owned, Arrivals: []ledger.Arrival{arrival("a1", "a", "event"), arrival("a2", "a", strings.Repeat("e", 65))}, From: 0, Next: 2})
	wantError(t, err, "event_id")
	in.want("a1")
	equal(t, "the next owner's offset", in.join(0).offset, 0)
}

func TestIntakeNeverPassesWhatARestoredLedgerLacks(t *testing.T) {
	in := start(t)
	in.enter("a1", "a2")
	_, err := in.Intake(t.Context(), ledger.Delivery{Owned: in.owned, From: 0, Next: 2}) // again, as after a lost answer
	must(t, errors.Join(err, in.Owns(t.Context(), in.owned, 2)))

	stacktest.Exec(t, in.db, "UPDATE partitions SET next_offset = 1 WHERE"+ofPipeline, in.rules.Name)
	_, err = in.Intake(t.Context(), ledger.Delivery{Owned: in.owned, Arrivals: []ledger.Arrival{arrival("a3", "a", "event")}, From: 2, Next: 3})
	if idle := in.Owns(t.Context(), in.owned, 2); !errors.Is(err, ledger.ErrFenced) || !errors.Is(idle, ledger.ErrFenced) {
		t.Fatalf("got %v and %v, want ErrFenced", err, idle)
	}
	equal(t, "the offset to go on from", in.join(0).offset, 1)
}

func TestAFormerOwnerCanOnlyAnswer(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		former := startOn(t, server)
		former.enter("a1", "a2")
		c := former.claim("a1")[0]
		former.enter("b1")
		owner := former.join(0)
		equal(t, "the new owner's offset", owner.offset, 3)

		if _, err := former.Intake(t.Context(), ledger.Delivery{Owned: former.owned, Arrivals: []ledger.Arrival{arrival("c1", "c", "event")}, From: 3, Next: 9}); !errors.Is(err, ledger.ErrFenced) {
			t.Fatalf("intake: got %v, want ErrFenced", err)
		}
		owner.want("c1")
		topic, err := owner.Topic(t.Context())
		must(t, err)
		equal(t, "the offset", topic.Offsets[0], 3)

		progress := former.advance([]ledger.Answer{answerTo(c, transfer.OutcomeSucceeded)}, former.turns(former.chores(attempt.ChoreCall)))
		equal(t, "the former owner's claims", progress.Claims, nil)
		equal(t, "its lost partitions", progress.Lost, []ledger.Ownership{former.owned})
		owner.want("a1", "succeeded")
		owner.claim("a2", "b1")
	})
}

func TestAFenceCoversOnlyItsOwnPartition(t *testing.T) {
	in := start(t)
	in.enter("a1")
	other := in.join(1)
	equal(t, "claims", other.advance(nil, other.turns(in.chores(attempt.ChoreCall))).Claims, nil)
	in.claim("a1")
}

func TestARowWithoutAUserIsSkippedUntilItHasOne(t *testing.T) {
	in := start(t)
	in.intake(arrival("1", "", "first"), arrival("2", "", "second"))
	in.claim()
	in.want("1", "skipped")
	in.intake(arrival("1", "a", "third"))
	in.claim("1")
}

func TestExistingRowsThatWereExcludedNeverStart(t *testing.T) {
	in := start(t)
	existing := []ledger.Arrival{{Transfer: "a1", User: "a", Event: "existing", Offset: -1, Move: attempt.Move{Kind: attempt.KindExisting}}}
	for range 2 {
		must(t, in.ExcludeExisting(t.Context(), existing))
	}
	in.enter("a1", "a2")
	in.claim()
	in.want("a1", "excluded", "skipped")
	in.claim("a2")
}

func TestIDsAreBytes(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		in := startOn(t, server)
		ids := []string{
			"a", "A", "a ", "á", "a\x00", "0", "00", "😀", "?", `\`, `'); DELETE FROM entries; -- `, "\xbf' OR 1 -- ", "%s",
			strings.Repeat("x", transfer.MaxIDBytes),
		}
		for _, id := range ids {
			in.intake(arrival(id, id, "event"), arrival(id, id, "repeated move"))
		}
		for i, c := range in.claim(ids...) {
			equal(t, "the user", c.User, ids[i])
			equal(t, "the lane's next head", len(in.answer(c, transfer.OutcomeSucceeded).Heads), 1)
			in.want(ids[i], "succeeded", "waiting")
		}
	})
}
