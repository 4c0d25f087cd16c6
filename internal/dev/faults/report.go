package faults

import (
	"fmt"
	"slices"
	"strings"
)

// report is the result of a run of faults.
type report struct {
	options
	Kinds map[string]int `json:"kinds"`
	// AmidCalls counts the faults that struck while the bank was running a call.
	AmidCalls int `json:"faults_amid_calls"`
	Replayed  int `json:"records_replayed"`
	Lookups   int `json:"lookups"`
	// Windows counts those that the run lasted through, InWindows the calls that began in one, and Tokens those that the bank issued.
	Windows   int `json:"windows"`
	InWindows int `json:"calls_in_windows"`
	Tokens    int `json:"tokens"`
	// ExpiredSessions counts the requests that Kafka refused because their login was too old.
	ExpiredSessions int `json:"expired_sessions"`
	verdict
	Routes  routesReport  `json:"routes"`
	Support supportReport `json:"support"`

	// The rest is measured only where doubts wait for an operator.
	Resolved      int   `json:"resolved"`
	DoubtsByCrash []int `json:"doubts_by_crash"`
	LeftInDoubt   int   `json:"left_in_doubt"`
	LeftBehind    int   `json:"left_behind_a_doubt"`

	Seconds float64 `json:"seconds"`
}

// A figure is a count with the highest value that the promises allow.
type figure struct {
	name         string
	value, limit int
}

func (r *report) figures() []figure {
	figures := []figure{
		{"lost", r.Lost, 0},
		{"paid twice", r.PaidTwice, 0},
		{"out of order", r.OutOfOrder, 0},
		{"overlaps for a user", r.Overlaps, 0},
		{"paid though cancelled or never booked", r.PaidUnasked, 0},
		{"keys reused with another body", r.KeyConflicts, 0},
		{"rows with a wrong status", r.WrongStatus, 0},
		{"answers of the page that were false", r.Support.Contradictions, 0},
	}
	if r.Later { // the bank's history has a job's end, and not its call's
		figures = append(figures, figure{"calls in a window", r.InWindows, 0})
	} else {
		figures = append(figures, figure{"peak in flight", r.PeakInFlight, r.MaxInFlight})
	}
	if len(r.DoubtsByCrash) > 0 {
		figures = append(figures, figure{"most in doubt from one crash", slices.Max(r.DoubtsByCrash), r.MaxInFlight})
	}
	for _, p := range r.Routes.promises() {
		figures = append(figures, figure{p.name, p.Count, 0})
	}
	return figures
}

func (r *report) wrong() error {
	var broken []string
	for _, f := range r.figures() {
		if f.value > f.limit {
			broken = append(broken, fmt.Sprintf("%s: %d", f.name, f.value))
		}
	}
	if len(broken) == 0 {
		return nil
	}
	var examples []string
	if r.Example != "" {
		examples = append(examples, r.Example)
	}
	if r.Support.Example != "" {
		examples = append(examples, r.Support.Example)
	}
	for _, p := range r.Routes.promises() {
		for _, example := range p.Examples {
			examples = append(examples, p.name+": "+example)
		}
	}
	if len(examples) > 0 {
		broken = append(broken, "for example,\n  "+strings.Join(examples, "\n  "))
	}
	return fmt.Errorf("seed %d broke a promise: %s", r.Seed, strings.Join(broken, "; "))
}

func (r *report) lines() []string {
	var lines []string
	add := func(name string, value int) { lines = append(lines, fmt.Sprintf("%s\t%d", name, value)) }
	for _, k := range r.kinds() {
		add(k.name, r.Kinds[k.name])
	}
	add("all faults", r.Faults)
	add("  amid running calls", r.AmidCalls)
	add("  amid the snapshot", r.Routes.AmidSnapshot)
	lines = append(lines, "\t")
	add("transfers", r.Transfers)
	add("  paid", r.Paid)
	add("  rejected", r.Rejected)
	add("  cancelled", r.Cancelled)
	add("calls", r.Calls)
	add("lookups", r.Lookups)
	if r.Later {
		add("windows", r.Windows)
		add("tokens", r.Tokens)
	}
	if r.Shared {
		add("requests in an expired session", r.ExpiredSessions)
	}
	add("transfers traced", r.Support.Transfers)
	add("users traced", r.Support.Users)
	add("records replayed", r.Replayed)
	if len(r.DoubtsByCrash) > 0 {
		add("doubts resolved by the operator", r.Resolved)
		add("in doubt after the last crash", r.LeftInDoubt)
		add("  waiting behind those", r.LeftBehind)
	}
	lines = append(lines, r.Routes.lines()...)
	add("seconds", int(r.Seconds))
	lines = append(lines, "\t")
	for _, f := range r.figures() {
		lines = append(lines, fmt.Sprintf("%s\t%d\tat most %d", f.name, f.value, f.limit))
	}
	return lines
}
