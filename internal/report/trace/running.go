package trace

import (
	"slices"
	"strings"

	"github.com/binlane/binlane/internal/report/status"
)

// checksOf has the first words of the names of those checks of an instance that say why one of its loops is stuck.
var checksOf = map[status.Role][]string{
	status.RoleScheduler: {"scheduler", "due"},
	status.RoleRelay:     {"relay", "delivery", "users", "repartition", "rewind"},
	status.RoleConsumer:  {"consumer", "intake", "lanes", "executor"},
}

// lacks reports whether it is known that no process runs the loop.
func (f *facts) lacks(role status.Role) bool {
	return f.report.Instances != nil && f.report.Running(role) == 0
}

// absent is the wait for a loop that no process runs, if none does.
func (f *facts) absent(role status.Role) []Wait {
	if !f.lacks(role) {
		return nil
	}
	return []Wait{{Cause: Cause("no_" + role), Detail: "no " + string(role) + " is running", Fixes: f.fix("to start one by hand, if no service does", "run")}}
}

// faults returns what the processes that run the loop say is wrong with it.
func (f *facts) faults(role status.Role) (waits []Wait) {
	for _, i := range f.report.Instances {
		for _, c := range i.Checks {
			kind, _, _ := strings.Cut(c.Name, " ")
			detail := "the " + string(role) + " reports: " + c.Detail
			if i.Alive && slices.Contains(checksOf[role], kind) && !slices.ContainsFunc(waits, func(w Wait) bool { return w.Detail == detail }) {
				waits = append(waits, Wait{Cause: CauseFault, Detail: detail})
			}
		}
	}
	return waits
}
