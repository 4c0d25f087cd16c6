// Package faults drives three real binlane processes, MySQL, three Kafka brokers
// and a stand-in bank through seeded faults. Beside the transfers they carry two
// outboxes, and a feed with two targets. docs/internals/faults.md is its manual.
//
// Invariants:
//
//   - What was paid, and in which order, is judged from the bank's history and the
//     application's table alone. binlane is asked only what an operator would ask.
//   - What the routes owe is judged from journals that commit with the application's
//     writes, and what they did from the topics, the copy and the service's calls.
//   - The harness keeps its side of binlane's limits: it says that a call did not
//     pay only once no copy of that call can still reach the bank.
//   - Every wait ends when the run has made no progress for two minutes.
package faults

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"text/tabwriter"

	"github.com/binlane/binlane/internal/dev/rig"
)

const command rig.Command = "faults"

// leastShare is the fewest transfers for each fault that still give it a load to meet.
const leastShare = 100

type options struct {
	Seed        uint64 `json:"seed"`
	Transfers   int    `json:"transfers"`
	Users       int    `json:"users"`
	Faults      int    `json:"faults"`
	MaxInFlight int    `json:"max_in_flight"`
	Idempotent  bool   `json:"idempotent"`
	Lookup      bool   `json:"lookup"`
	Later       bool   `json:"later"`
	Shared      bool   `json:"shared"`
	Marks       bool   `json:"marks"`
	Losses      bool   `json:"losses"`
	// brief makes each fault last its shortest time.
	brief bool
}

// A result is printed as JSON, or as lines with tabs between their columns.
type result interface {
	lines() []string
	// wrong says why the exit status is 1, or returns nil.
	wrong() error
}

// Main is the command: it reads the flags, and exits if it fails.
func Main() {
	var o options
	flag.Uint64Var(&o.Seed, "seed", 1, "chooses the faults, their order and the load")
	flag.IntVar(&o.Transfers, "transfers", 20_000, "how many transfers the application books")
	flag.IntVar(&o.Users, "users", 1000, "how many users they belong to")
	flag.IntVar(&o.Faults, "faults", len(allKinds), fmt.Sprintf("how many faults strike; %d or more include every kind", len(allKinds)))
	flag.IntVar(&o.MaxInFlight, "max-in-flight", 100, "binlane's executor.max_in_flight")
	flag.BoolVar(&o.Idempotent, "idempotent", false, "the bank honours Idempotency-Key")
	flag.BoolVar(&o.Lookup, "lookup", false, "binlane looks up calls in doubt at the bank")
	flag.BoolVar(&o.Later, "later", false, "the bank answers 202 and finishes later, has windows, and wants tokens that expire; implies -lookup")
	flag.BoolVar(&o.Shared, "shared", false, "the first broker listed is silent, Kafka's sessions expire, and binlane has only the guide's grants")
	flag.BoolVar(&o.Marks, "marks", true, "binlane writes writeback.claimed before each call")
	flag.BoolVar(&o.Losses, "losses", false, "the routes also reach RabbitMQ and Redis, which restart; MySQL is restored, and Kafka loses records")
	measure := flag.String("measure", "", "in place of the faults, measure `what`: takeover or stuck")
	asJSON := flag.Bool("json", false, "print the result as JSON")
	flag.Parse()

	job, known := map[string]func(context.Context, *harness) (result, error){
		"":         func(ctx context.Context, r *harness) (result, error) { return runFaults(ctx, r, o) },
		"takeover": measureTakeover,
		"stuck":    measureStuck,
	}[*measure]
	switch {
	case flag.NArg() > 0:
		command.Refuse(errors.New("give only flags; -help lists them"))
	case !known:
		command.Refuse(fmt.Errorf("-measure is %q: use takeover or stuck", *measure))
	case o.Losses && o.Shared:
		command.Refuse(errors.New("give -losses or -shared: one waits for a gap that the other's on_gap clears"))
	case o.Users < 1 || o.Faults < 1 || o.MaxInFlight < 1 || o.Transfers/o.Faults < leastShare:
		command.Refuse(fmt.Errorf("give at least one user, one fault and one call in flight, and at least %d transfers for each fault", leastShare))
	}
	command.Run(func(ctx context.Context) error { return perform(ctx, job, *asJSON) })
}

func perform(ctx context.Context, job func(context.Context, *harness) (result, error), asJSON bool) error {
	r, err := startHarness(ctx, os.Stderr)
	if err != nil {
		return err
	}
	defer r.Close()
	found, err := job(ctx, r)
	if err != nil {
		return err
	}
	return errors.Join(show(os.Stdout, found, asJSON), found.wrong())
}

func show(out io.Writer, found result, asJSON bool) error {
	if asJSON {
		return json.NewEncoder(out).Encode(found)
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, line := range found.lines() {
		fmt.Fprintln(table, line)
	}
	return table.Flush()
}
