package diagnosis

import (
	"fmt"
	"strconv"
	"time"

	"github.com/binlane/binlane/internal/payout/gaps"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

// Name is a condition's.
type Name string

// The names.
const (
	NameLedgerStopped      Name = "ledger_stopped"
	NamePaused             Name = "operator"
	NameDestinationPaused  Name = "destination_paused"
	NameBreaker            Name = "breaker"
	NameDestinationBreaker Name = "destination_breaker"
	NameUnreachable        Name = "executor_unreachable"
	NameGap                Name = "gap"
	NameRepartition        Name = "repartition"
	NameHeld               Name = "held"
	NameNotRunning         Name = "not_running"
)

// LedgerStopped lasts from when a ledger is found to have lost writes until a recovery has ended.
func LedgerStopped() *Condition {
	return &Condition{
		Name:   NameLedgerStopped,
		Detail: "the ledger has lost writes, as after a restore or a failover, or Kafka has lost the count that would show it, so all calls are stopped until binlane recover has run to its end, given the time of the backup, or the present one if nothing was restored",
		Advice: "for an older backup, or to mark fewer transfers as suspect, give --since the backup's own time",
		Commands: []Command{
			{"if the state is from a backup or a replica that was current within the last 24 hours", []string{"recover", "--since", "24h"}},
			{"if it was current within the last 7 days", []string{"recover", "--since", "7d"}},
			{"only if it is certain that the state was neither restored nor failed over", []string{"recover", "--since", "now"}},
		},
	}
}

// Suspect completes a sentence about a transfer that a recovery holds.
const Suspect = "may have been sent while the ledger lost writes"

// OfGate returns what keeps a gate's calls back, or nil. A pause hides the breaker.
func OfGate(destination string, g gate.Gate) *Condition {
	if g.Paused {
		return PausedUntil(destination, g.Until)
	}
	return OfBreaker(destination, g.Breaker)
}

// OfBreaker returns nil unless the breaker is tripped.
func OfBreaker(destination string, b gate.Breaker) *Condition {
	switch {
	case !b.Tripped():
		return nil
	case b.Spent():
		return ProbesInDoubt(destination)
	}
	return Probing(destination)
}

// Paused is an operator's pause. Here and below, the destination is gate.Whole for all calls.
func Paused(destination string) *Condition {
	c := &Condition{
		Name:        NamePaused,
		Destination: destination,
		Detail:      "calls are paused",
		Commands:    []Command{resume("to end the pause", destination)},
	}
	if destination != gate.Whole {
		c.Name = NameDestinationPaused
	}
	return c
}

// PausedUntil is Paused for one that ends by itself, unless until is zero.
func PausedUntil(destination string, until time.Time) *Condition {
	c := Paused(destination)
	if !until.IsZero() {
		c.Until = until.UTC()
		c.Detail += " until " + until.UTC().Format(time.RFC3339)
		c.Commands = []Command{resume("to end the pause sooner", destination)}
	}
	return c
}

// ClosedUntil completes a sentence about a destination that is in a window.
func ClosedUntil(until time.Time) string {
	return "closed until " + until.UTC().Format(time.RFC3339) + " (executor.closed)"
}

// Probing is a tripped breaker that still lets probes out.
func Probing(destination string) *Condition {
	c := tripped(destination, "calls keep failing, so only probes are sent")
	c.Advice = "look at the executor and at executor.outcomes, and calls go on by themselves at its first definite answer"
	return c
}

// ProbesInDoubt is a tripped breaker that has used up its probes.
func ProbesInDoubt(destination string) *Condition {
	list := Command{"to find the doubts, each of which lets one more probe out when you resolve it", []string{"list", "--state", "in_doubt"}}
	return tripped(destination, "calls keep failing, and the probes ended in doubt too, so no new call is made", list)
}

func tripped(destination, detail string, first ...Command) *Condition {
	c := &Condition{
		Name:        NameBreaker,
		Destination: destination,
		Detail:      detail,
		Commands:    append(first, resume("to reset the breaker once the executor works", destination)),
	}
	if destination != gate.Whole {
		c.Name = NameDestinationBreaker
	}
	return c
}

func resume(when, destination string) Command {
	if destination == gate.Whole {
		return Command{when, []string{"resume"}}
	}
	return Command{when, []string{"resume", destinationFlag, destination}}
}

// Unreachable is about one process, which is the subject of its detail.
func Unreachable() *Condition {
	return &Condition{
		Name:   NameUnreachable,
		Detail: "cannot reach the executor, so calls are paused",
		Advice: "start it, its token endpoint or its proxy, or restore a secret's file; or correct executor.url, tls, oauth2 or proxy",
	}
}

// Gap is one in the relay's log. sweepOnGap is the configuration's.
func Gap(at position.Position, gap *position.Gap, sweepOnGap bool) *Condition {
	c := &Condition{Name: NameGap, Detail: DescribeGap(at, gap)}
	switch {
	case gaps.SweptByRelay(gap, sweepOnGap):
		c.Advice = "a running relay sweeps the table by itself"
	case gap.Cause == string(transfer.CauseIDs):
		// No command here sweeps, since that would pay those rows again.
		c.Advice = "exclude each row that was already sent, under its new id, and only then run binlane sweep"
		c.Commands = []Command{{"to see what a sweep would send", []string{"sweep", "--dry-run"}}}
	default:
		c.Commands = []Command{{"to clear the gap that halts the relay", []string{"sweep"}}}
	}
	return c
}

// DescribeGap says where a gap is, and why. The runbook quotes this form.
func DescribeGap(at position.Position, gap *position.Gap) string {
	return fmt.Sprintf("gap at %s (%s): %s", at, gap.Cause, gap.Detail)
}

// FirstSweepDue describes the gap that stands for the time before the first start, which is no fault.
const FirstSweepDue = "a relay has yet to publish the rows that the first start found"

// Repartition is a change to the count of partitions that has not ended.
func Repartition(pinned, wanted int) *Condition {
	return &Condition{
		Name:     NameRepartition,
		Detail:   fmt.Sprintf("nothing is published until the change from %d to %d partitions has ended", pinned, wanted),
		Commands: []Command{{"to finish it", []string{"repartition", strconv.Itoa(wanted)}}},
	}
}

// Held is about the lanes that wait for a decision. Counting them stopped at most.
func Held(count, most int) *Condition {
	c := &Condition{
		Name:     NameHeld,
		Detail:   "users that wait for an operator: " + strconv.Itoa(count),
		Commands: []Command{{"to see their transfers", []string{"list", "--state", "in_doubt,held"}}},
	}
	if count >= most {
		c.Detail += " or more"
	}
	return c
}

// NotRunning is a role that no live process has.
func NotRunning(role Role) *Condition {
	return &Condition{
		Name:   NameNotRunning,
		Detail: "no " + string(role) + " is running, so " + roles[role].without,
		Commands: []Command{
			{"if no service starts one", []string{"run"}},
			{"for the " + string(role) + " alone", []string{roles[role].command}},
		},
	}
}
