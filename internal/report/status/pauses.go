package status

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/binlane/binlane/internal/payout/gaps"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/transfer"
)

// unreachableCheck is the consumer's, on its health board.
const unreachableCheck = "executor"

func (f *facts) pauses(instances []Instance) []Pause {
	pauses := []Pause{}
	if f.standing.Stopped {
		pauses = append(pauses, Pause{Reason: ReasonLedger, Fix: "binlane recover --since TIME",
			Detail: "the ledger has lost writes, as after a restore or a failover, so all calls are stopped; TIME is the backup's"})
	}
	if f.standing.Whole.Paused {
		pauses = append(pauses, Pause{Reason: ReasonOperator, Detail: "an operator has paused all calls", Fix: "binlane resume"})
	}
	if b := &f.standing.Whole.Breaker; b.Tripped() {
		pauses = append(pauses, tripped(ReasonBreaker, gate.Whole, b, "binlane resume"))
	}
	for _, i := range instances {
		if c := slices.IndexFunc(i.Checks, func(c Check) bool { return c.Name == unreachableCheck }); c >= 0 && i.Alive {
			pauses = append(pauses, Pause{Reason: ReasonUnreachable, Detail: i.String() + " cannot reach the executor", Fix: "start it, or correct executor.url or executor.tls"})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f.gates)) {
		resume := "binlane resume --destination " + word(name, "VALUE")
		if g := f.gates[name]; g.Paused {
			pauses = append(pauses, Pause{ReasonDestinationPaused, name, "an operator has paused its calls", resume})
		} else if g.Breaker.Tripped() {
			pauses = append(pauses, tripped(ReasonDestinationBreaker, name, &g.Breaker, resume))
		}
	}
	if gap := f.live.Gap; gap != nil {
		p := Pause{Reason: ReasonGap, Detail: fmt.Sprintf("gap at %s (%s): %s", f.live.Checkpoint.Position, gap.Cause, gap.Detail), Fix: "binlane sweep"}
		if gaps.SweptByRelay(gap, f.SweepOnGap) {
			p.Fix = "a running relay sweeps the table by itself"
		} else if gap.Cause == string(transfer.CauseIDs) {
			p.Fix = "exclude each row that was already sent, under its new id, and only then run binlane sweep"
		}
		pauses = append(pauses, p)
	}
	if wanted := f.pinned.Wanted; wanted != 0 {
		pauses = append(pauses, Pause{Reason: ReasonRepartition, Fix: fmt.Sprint("binlane repartition ", wanted),
			Detail: fmt.Sprintf("nothing is published until the change from %d to %d partitions has ended", f.pinned.Partitions, wanted)})
	}
	return pauses
}

func tripped(reason Reason, destination string, b *gate.Breaker, resume string) Pause {
	if b.Spent() {
		return Pause{reason, destination, "calls keep failing, and the probes ended in doubt too, so no new call is made",
			"once the executor is well, settle a doubt with binlane resolve, or run " + resume}
	}
	return Pause{reason, destination, "calls keep failing, so only probes are sent", "look at the executor, and at executor.outcomes; calls go on by themselves"}
}

func (f *facts) held() *Held {
	held := &Held{Count: f.outlook.Undecided, Lanes: []HeldLane{}}
	for _, e := range f.outlook.First {
		id := word(e.Transfer, "ID")
		// No outcome is filled in, since a wrong one loses a transfer or pays it twice.
		fix := "binlane resolve " + id + " --as OUTCOME"
		if e.State == transfer.StateInDoubt {
			fix += fmt.Sprint(" --call ", e.Call)
		} else if !e.Suspect {
			fix = "binlane retry " + id
		}
		held.Lanes = append(held.Lanes, HeldLane{e.RowUser(), e.Transfer, e.State, e.Reason, fix})
	}
	return held
}

var (
	bare     = regexp.MustCompile(`^\w[\w.:@+-]*$`)
	quotable = regexp.MustCompile(`^[\pL\pN][\pL\pN _.:@+/#&()-]*$`)
)

// word returns a row's text as one word that any shell leaves alone, or else the placeholder.
func word(text, placeholder string) string {
	switch {
	case bare.MatchString(text):
		return text
	case quotable.MatchString(text):
		return "'" + text + "'"
	}
	return placeholder
}
