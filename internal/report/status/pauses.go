package status

import (
	"fmt"
	"maps"
	"slices"

	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/platform/health"
	"github.com/binlane/binlane/transfer"
)

func (f *facts) pauses(instances []Instance) []Pause {
	pauses := []Pause{}
	add := func(c *diagnosis.Condition) {
		if c != nil {
			pauses = append(pauses, Pause{c.Name, c.Destination, c.Detail, c.Fix(), c.Until})
		}
	}
	if f.standing.Stopped {
		add(diagnosis.LedgerStopped())
	}
	if f.standing.Whole.Paused {
		add(diagnosis.PausedUntil(gate.Whole, f.standing.Whole.Until))
	}
	// No probe is sent in a window, so what failed before it says nothing until it has ended.
	open := !f.closed(gate.Whole)
	if open {
		add(diagnosis.OfBreaker(gate.Whole, f.standing.Whole.Breaker))
	}
	for _, i := range instances {
		if open && i.Alive && slices.ContainsFunc(i.Checks, func(c Check) bool { return health.Name(c.Name) == diagnosis.CheckExecutor }) {
			c := diagnosis.Unreachable()
			c.Detail = i.String() + " " + c.Detail
			add(c)
		}
	}
	for _, destination := range slices.Sorted(maps.Keys(f.standing.Destinations)) {
		if g := f.standing.Destinations[destination]; g.Paused || !f.closed(destination) {
			add(diagnosis.OfGate(destination, g))
		}
	}
	if f.live.Gap != nil {
		add(diagnosis.Gap(f.live.Checkpoint.Position, f.live.Gap, f.SweepOnGap))
	}
	if f.pinned.Wanted != 0 {
		add(diagnosis.Repartition(f.pinned.Partitions, f.pinned.Wanted))
	}
	return pauses
}

func (f *facts) held() *Held {
	held := &Held{Count: f.outlook.Undecided, Lanes: []HeldLane{}}
	for _, e := range f.outlook.First {
		id := diagnosis.ShellWord(e.Transfer, "ID")
		// No outcome is filled in, since a wrong one loses a transfer or pays it twice.
		fix := "binlane resolve " + id + " --as OUTCOME"
		if e.State == transfer.StateInDoubt {
			fix += fmt.Sprint(" --call ", e.Call)
		} else if !e.Suspect {
			fix = "binlane retry " + id
		}
		held.Lanes = append(held.Lanes, HeldLane{e.RowUser(), e.Transfer, e.State, diagnosis.Reason(e.Reason), fix})
	}
	return held
}
