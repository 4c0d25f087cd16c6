package ledger_test

import (
	"strconv"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/transfer"
)

func (in *instance) deposed() bool { return got(in.owner.Recall(in.ctx())) == nil }

func TestTheTopicIsPinnedOnce(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		must(t, in.PinTopic(in.ctx(), "later", []int64{7, 7, 7}))
		must(t, in.IdentifyTopic(in.ctx(), "first"))
		must(t, in.IdentifyTopic(in.ctx(), "second"))
		equal(t, "the topic", in.topic(), ledger.Topic{Name: "topic", ID: "first", Partitions: 1, Offsets: []int64{0}})
		_, err := in.Take(in.ctx(), []int{1})
		wantError(t, err, "partitions")
	})
}

func TestSkippingLostRecordsDeposesOnlyTheirOwnerAndUndoesNoIntake(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		in := startOn(t, server, 2)
		other, was := in.join(1), in.topic()
		in.enter("a1")
		must(t, in.SkipLost(in.ctx(), was, "", []int64{5, 6}))
		equal(t, "the offsets", in.topic().Offsets, []int64{1, 6})
		equal(t, "who is deposed", []bool{in.deposed(), other.deposed()}, []bool{false, true})

		must(t, in.SkipLost(in.ctx(), was, "new", []int64{0, 2}))
		must(t, in.SkipLost(in.ctx(), was, "stale", []int64{9, 9}))
		equal(t, "the topic", in.topic(), ledger.Topic{Name: "topic", ID: "new", Partitions: 2, Offsets: []int64{0, 2}})
		equal(t, "deposed by a new topic", in.deposed(), true)
	})
}

func TestARepartitionGivesEachChoreToItsLanesNewOwner(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		stays, goes := userIn(0, 2), userIn(1, 2)
		in.intake(arrival("running", goes, "move"))
		call := in.claim("running")[0]
		in.intake(arrival("next", goes, "move"), arrival("stays", stays, "move"))

		must(t, in.WantPartitions(in.ctx(), []int64{9, 4}))
		wanted := in.topic()
		equal(t, "the topic", wanted, ledger.Topic{Name: "topic", Partitions: 1, Wanted: 2, Round: 1, Offsets: []int64{3, 4}})
		equal(t, "deposed by a new partition", in.deposed(), true)
		in.retake()
		equal(t, "published over the pinned count", got(in.Published(in.ctx(), 1)), true)
		equal(t, "pinned in a former round", got(in.PinWanted(in.ctx(), wanted.Round)), false)
		equal(t, "pinned", got(in.PinWanted(in.ctx(), in.topic().Round)), true)
		equal(t, "deposed by the new count", in.deposed(), true)

		in.retake()
		other := in.join(1)
		equal(t, "the calls that each awaits", []string{headIDs(in.chores(attempt.ChoreAwait)), headIDs(other.chores(attempt.ChoreAwait))}, []string{"", "running"})
		share(in, other)
		other.claim()
		in.claim("stays")
		in.answer(transfer.OutcomeSucceeded, call)
		other.claim("next")
	})
}

func TestARepartitionMovesMoreChoresThanOneBatch(t *testing.T) {
	in := start(t)
	const users = 1100
	in.intake(many(users, "", "")...) // so that the heads are second entries
	for i, move := range many(users, "", "%d") {
		move.Event = strconv.Itoa(i)
		in.machine.Deliver(machine.Delivery{Holder: in.owner.Holder, Arrivals: []machine.Arrival{move}, Next: users})
	}
	in.pause(gate.Whole)
	in.claim()
	must(t, in.WantPartitions(in.ctx(), make([]int64, 3)))
	got(in.PinWanted(in.ctx(), in.topic().Round))
	total := 0
	for partition := range 3 {
		for _, h := range in.join(partition).chores(attempt.ChoreCall) {
			equal(t, "the partition of "+h.User, partition, machine.Home(h.User, 3))
			total++
		}
	}
	equal(t, "the heads", total, users)
}
