package status

import (
	"context"
	"maps"
	"slices"

	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/platform/health"
)

func (f *facts) pauses(instances []Instance) []Pause {
	pauses := []Pause{}
	add := func(c *diagnosis.Condition) {
		if c == nil {
			return
		}
		p := Pause{Reason: c.Name, Destination: c.Destination, Detail: c.Detail, Fix: c.Fix(), Advice: c.Advice, Until: c.Until}
		p.Choices = append([]diagnosis.Choice{}, f.shell.OfCondition(c)...)
		if c.Name == diagnosis.NamePaused || c.Name == diagnosis.NameDestinationPaused {
			p.By = f.pausedBy[c.Destination]
		}
		pauses = append(pauses, p)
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

// readPausers reads nothing unless a gate is paused.
func (f *facts) readPausers(ctx context.Context, l *ledger.Ledger) error {
	paused := slices.DeleteFunc(slices.Sorted(maps.Keys(f.standing.Destinations)), func(name string) bool { return !f.standing.Destinations[name].Paused })
	if len(paused) == 0 && !f.standing.Whole.Paused {
		return nil
	}
	way, err := l.Way(ctx, paused[:min(len(paused), mostLanesNamed)]...)
	f.pausedBy = map[string]string{}
	for _, g := range way.Gates {
		f.pausedBy[g.Name] = g.Pause.By
	}
	return err
}
