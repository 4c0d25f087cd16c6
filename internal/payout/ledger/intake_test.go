package ledger_test

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/transfer"
)

func TestIntakeDropsRepeatsOfAnEvent(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		move := arrival("a1", "a", "event")
		in.intake(move, move)
		in.deliver(move)
		call := in.claim("a1")[0]
		in.intake(move)
		in.answer(transfer.OutcomeSucceeded, call)
		in.deliver(move)
		in.claim()
		in.want("a1", "succeeded")
		equal(t, "the offsets", in.topic().Offsets, []int64{5})

		in.deliver(arrival("a1", "a", "another event"))
		in.claim()
		in.want("a1", "succeeded", "skipped")
	})
}

func TestIntakeIsOnlyFromWhereTheLedgerStands(t *testing.T) {
	in := start(t)
	in.enter("a1")
	next := machine.Delivery{Arrivals: moves("a2"), Next: 3}
	for name, err := range map[string]error{
		"an earlier offset": in.Intake(in.ctx(), "", 0, next),
		"a later offset":    in.Intake(in.ctx(), "", 2, next),
		"another topic":     in.Intake(in.ctx(), "other", 1, next),
		"another partition": in.Intake(in.ctx(), "", 0, machine.Delivery{Partition: 1, Next: 1}),
	} {
		if !errors.Is(err, ledger.ErrOvertaken) {
			t.Errorf("from %s: got %v", name, err)
		}
	}
	in.want("a2")
}

func TestAStepMovesTheOffsetsOfAllItsPartitionsAndForwardsOthersRecords(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		other := startOn(t, server, 4)
		in := other.join(1, 2, 3)
		for partition := 1; partition < 4; partition++ {
			arrivals := []machine.Arrival{arrival(strconv.Itoa(partition), userIn(partition, 4), "move"), arrival("stray", userIn(0, 4), "move")}
			in.machine.Deliver(machine.Delivery{Holder: in.owner.Holder, Partition: partition, Arrivals: arrivals, Next: int64(10 * partition)})
		}
		in.claim("1", "2", "3")
		equal(t, "the offsets", in.topic().Offsets, []int64{0, 10, 20, 30})
		share(in, other)
		other.claim("stray")
	})
}

func TestARowWithoutAUserIsSkippedUntilItHasOne(t *testing.T) {
	in := start(t)
	in.deliver(arrival("1", "", "first"), arrival("2", "", "second"))
	in.claim()
	in.want("1", "skipped")
	in.deliver(arrival("1", "a", "third"))
	in.claim("1")
}

func TestExistingRowsThatWereExcludedNeverStart(t *testing.T) {
	in := start(t)
	existing := []machine.Arrival{{Transfer: "a1", User: "a", Event: "existing", Offset: -1, Move: attempt.Move{Kind: attempt.KindExisting}}}
	for range 2 {
		must(t, in.ExcludeExisting(in.ctx(), existing))
	}
	in.enter("a1", "a2")
	in.claim("a2")
	in.want("a1", "excluded", "skipped")
}

func TestIDsAreBytes(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		long := strings.Repeat("'", transfer.MaxIDBytes-1)
		ids := []string{"a", "A", "a ", "á", "a\x00", "\x00", "0", "00", "😀", "?", `\`, `it's; "so" -- `, "\xbf'", "%s", long + "x", long + "y"}
		for _, id := range ids {
			in.intake(arrival(id, id, "event"), arrival(id, id, "repeated move"))
		}
		calls := in.claim(ids...)
		in.restart() // so that the lanes are read
		in.answer(transfer.OutcomeRejected, calls...)
		for _, c := range calls {
			id := c.Transfer
			equal(t, "the user", c.User, id)
			in.want(id, "rejected", "skipped")
			equal(t, "the user's entries", idsOf(got(in.List(in.ctx(), ledger.Filter{User: id}, ledger.Page{Limit: 9}))), id+" "+id)
			must(t, in.retry(in.choose(machine.VerbRetry, ledger.Filter{Transfer: id}, id)[0]))
			equal(t, "the decisions", len(got(in.Story(in.ctx(), id)).Decisions), 1)
		}
		in.claim(ids...)
	})
}
