package trace

import (
	"slices"

	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/platform/health"
)

var notRunning = map[diagnosis.Role]Cause{
	diagnosis.RoleRelay:     CauseNoRelay,
	diagnosis.RoleConsumer:  CauseNoConsumer,
	diagnosis.RoleScheduler: CauseNoScheduler,
}

// lacks reports whether it is known that no process runs the loop.
func (f *facts) lacks(role diagnosis.Role) bool {
	return f.report.Instances != nil && f.report.Running(role) == 0
}

// absent is the wait for a loop that no process runs, if none does.
func (f *facts) absent(role diagnosis.Role) []Wait {
	if !f.lacks(role) {
		return nil
	}
	return []Wait{f.waitFor(notRunning[role], diagnosis.NotRunning(role))}
}

// faults returns what the processes that run the loop say is wrong with it.
func (f *facts) faults(role diagnosis.Role) (waits []Wait) {
	for _, i := range f.report.Instances {
		for _, c := range i.Checks {
			detail := "the " + string(role) + " reports: " + c.Detail
			if i.Alive && role.Owns(health.Name(c.Name)) && !slices.ContainsFunc(waits, func(w Wait) bool { return w.Detail == detail }) {
				waits = append(waits, Wait{Cause: CauseFault, Detail: detail})
			}
		}
	}
	return waits
}
