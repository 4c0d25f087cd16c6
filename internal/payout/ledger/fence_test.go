package ledger_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/payout/step"
	"github.com/binlane/binlane/transfer"
)

// refused takes one step that would claim, with a change between its reads and its commit. It fails unless
// the ledger refuses the step, keeps nothing of it, and leaves its connection outside any transaction.
func (in *instance) refused(change func()) {
	in.t.Helper()
	in.db.SetMaxOpenConns(1)
	state := func() string {
		return in.stored("partitions", "fence, '/', claims, '/', next_offset ORDER BY part") + in.stored("journal", "step ORDER BY step") + in.stored("entries", "revision ORDER BY seq")
	}
	var before string
	in.beforeCommit = func() {
		change()
		before = state()
	}
	in.survey()
	must(in.t, in.step())
	if !errors.Is(in.refusal, step.ErrOutdated) || len(in.calls) > 0 {
		in.t.Fatalf("the commit came to %v, with %d calls", in.refusal, len(in.calls))
	}
	equal(in.t, "the ledger", state(), before)
	stacktest.Exec(in.t, in.db, "SET TRANSACTION READ WRITE") // which a transaction does not allow
}

func TestAFormerOwnerCanOnlyAnswer(t *testing.T) {
	onEach(t, func(t *testing.T, former *instance) {
		former.deliver(moves("a1", "a2")...)
		call := former.claim("a1")[0]
		former.enter("b1")
		former.deliver(moves("c1")...)
		var owner *instance
		former.refused(func() { owner = former.join(0) })
		equal(t, "the new owner's offsets", owner.owner.Offsets, map[int]int64{0: 3})

		former.answer(transfer.OutcomeSucceeded, call)
		former.claim()
		equal(t, "the former owner's holder", former.machine.Holder(), 0)
		owner.want("a1", "succeeded")
		owner.want("c1")
		equal(t, "the offsets", owner.topic().Offsets, []int64{3})
		owner.claim("a2", "b1")
	})
}

func TestAnOwnerThatLosesOnePartitionLosesAll(t *testing.T) {
	t.Parallel()
	in := startOn(t, stacktest.MySQL(t), 2).join(0, 1)
	in.deliver(arrival("1", userIn(1, 2), "move"))
	in.refused(func() { in.join(1) })
	in.claim()
}

func TestAFenceCoversOnlyItsOwnPartitions(t *testing.T) {
	t.Parallel()
	in := startOn(t, stacktest.MySQL(t), 2)
	in.intake(arrival("1", userIn(0, 2), "move"), arrival("2", userIn(1, 2), "move"), arrival("3", userIn(1, 2), "move"))
	other := in.join(1)
	share(in, other)
	in.beforeCommit = func() {
		must(t, in.exclude(about("2")))
		other.claim("3")
		other.retake()
	}
	in.claim("1")
	must(t, in.refusal)
}

func TestAStepFailsAfterAnEditOfItsLanes(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		in, user := startOn(t, server, 2), userIn(0, 2)
		in.deliver(arrival("second", user, "move"))
		// No revision shows this edit, and its step has a number of the other partition's.
		in.refused(func() { in.intake(arrival("other", userIn(1, 2), "move"), arrival("first", user, "move")) })
		in.claim("first")
	})
}

func TestAPauseFailsTheNextCommit(t *testing.T) {
	for name, destination := range map[string]string{"of all": gate.Whole, "of one destination": "A"} {
		t.Run(name, func(t *testing.T) {
			in := start(t)
			in.enterFor("A", "a1")
			in.refused(func() { in.pause(destination) })
			in.claim()
			in.resume(destination)
			in.claim("a1")
		})
	}
}

// Neither owner's step moves the other's fence, so only the transfer's revision stands between them and two calls.
func TestOfTwoOwnersOneClaimsATransferThatIsInTheLanesOfBoth(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		for slow := range 2 {
			first := startOn(t, server, 2)
			owners := []*instance{first, first.join(1)}
			first.intake(arrival("1", userIn(0, 2), "first"), arrival("1", userIn(1, 2), "second"))
			share(owners...)
			owners[slow].refused(func() { owners[1-slow].claim("1") })
			owners[slow].claim()
			want := []transfer.State{"sending", "sending"}
			want[slow] = "waiting"
			first.want("1", want...)
		}
	})
}

func TestOfTwoOwnersOneMakesATransfersFirstEntry(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		slow := startOn(t, server, 2)
		quick := slow.join(1)
		slow.deliver(arrival("1", userIn(0, 2), "first"))
		quick.deliver(arrival("1", userIn(1, 2), "second"))
		share(slow, quick)
		slow.refused(func() { quick.claim("1") })
		slow.claim()
		slow.want("1", "sending", "waiting")
	})
}

func TestAStepFailsOnALedgerThatWasRestored(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		restore := in.backup()
		in.deliver(arrival("1", "", "move")) // it claims nothing, so no witness knows of it
		in.claim()
		in.deliver(moves("a1")...)
		in.refused(restore)

		// Going on from its own offset would skip what the ledger has lost.
		in.claim()
		equal(t, "the holder", in.machine.Holder(), 0)
		equal(t, "the offsets to go on from", in.join(0).owner.Offsets, map[int]int64{0: 0})
	})
}

func TestAnOwnerThatLostNothingInAFailoverNoticesAnothersLoss(t *testing.T) {
	t.Parallel()
	in := startOn(t, stacktest.OwnMySQL(t, stack.MySQLOptions{Version: "5.7"}), 2)
	other := in.join(1)
	share(in, other)
	in.intake(arrival("1", userIn(1, 2), "move"))
	in.claim()
	restore := in.backup()
	share(other, in)
	other.claim("1")
	restore()
	equal(t, "behind", got(in.Counts(in.ctx())).Behind(in.witnessed), true)

	in.deliver(arrival("1", userIn(0, 2), "later"))
	share(in, other)
	in.refused(func() { stacktest.Exec(t, in.db, "SET GLOBAL server_id = @@server_id + 1") })
	in.claim()
	equal(t, "stopped", in.standing().Stopped, true)
}

func TestADemotedServerTakesNothingEvenFromAnAccountThatCouldWrite(t *testing.T) {
	t.Parallel()
	in := startOn(t, stacktest.OwnMySQL(t, stack.MySQLOptions{Version: "5.7"}), 1)
	in.enter("a1")
	in.refused(func() { stacktest.Exec(t, in.db, "SET GLOBAL read_only = ON") })
	wantError(t, in.step(), "read-only")
	wantError(t, in.exclude(about("a1")), "read-only")
	wantError(t, in.Intake(in.ctx(), "", 1, machine.Delivery{Next: 2}), "read-only")
	_, err := in.Take(in.ctx(), []int{0})
	wantError(t, err, "read-only")
	_, err = in.Cutoff(in.ctx())
	wantError(t, err, "read-only")
	in.want("a1", "waiting")
}

func TestAStepThatTheServerCannotStoreLeavesTheOffsetAndQuotesNoValue(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		in.deliver(arrival("a1", "a", "move"), arrival(strings.Repeat("secret", 200), "b", "move"))
		in.survey()
		err := in.step()
		wantError(t, err, "write to the ledger")
		if strings.Contains(err.Error(), "secret") || len(in.calls) > 0 {
			t.Errorf("got %v, and %d calls", err, len(in.calls))
		}
		in.want("a1")
		equal(t, "the offsets", in.topic().Offsets, []int64{0})
	})
}
