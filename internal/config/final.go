package config

import (
	"slices"

	"github.com/binlane/binlane/internal/payout/executor"
	"github.com/binlane/binlane/transfer"
)

var finalKeys = keys{prefix: "source.final.", valid: []string{"succeeded", "rejected"}}

// Final has the application's own statuses that end an accepted call.
type Final struct {
	Succeeded, Rejected []string
}

func readFinal(v value, triggers []string) (final Final) {
	if v.absent() {
		return final
	}
	s := v.section(finalKeys)
	read := func(name string) (statuses []string) {
		for _, item := range s.get(name).oneOrMore("a value of the status column, or a list such as [DONE, SETTLED]") {
			status := item.status("")
			item.noTrigger(status, triggers, "a call would end as soon as it is accepted")
			statuses = append(statuses, status)
		}
		return statuses
	}
	final = Final{Succeeded: read("succeeded"), Rejected: read("rejected")}
	if len(final.Succeeded) == 0 {
		v.failf("no status says that a transfer is paid; add one, as in {succeeded: [DONE], rejected: [FAILED]}, or remove the key")
	}
	return final
}

// requireEnding refuses a rule that gives accepted, if only an operator could end such a call.
func requireEnding(v value, c *Config) {
	if c.Executor == nil || c.Executor.HTTP.Lookup != nil || len(c.Source.Final.Succeeded) > 0 {
		return
	}
	if slices.ContainsFunc(c.Executor.HTTP.Outcomes, func(r executor.Rule) bool { return r.As == transfer.OutcomeAccepted }) {
		v.descend([]string{"outcomes"}).failf("nothing would end a call that is accepted; add executor.lookup to ask the service, or source.final to watch the row")
	}
}
