// Package bench gives the real binlane and its peers the same work on the same
// servers, checks what each delivered, and compares them. It needs Linux.
//
// Invariants:
//
//   - A trial whose delivery is wrong gives no figure, and fails the command.
//   - One contender runs at a time, and they take turns within each run.
//   - While a backlog is timed, only counts are polled. Its times are the
//     broker's or the bank's, and are read afterwards.
//   - MySQL has its default settings whenever a contender is timed.
package bench

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"time"

	"github.com/binlane/binlane/internal/dev/rig"
)

const command rig.Command = "bench"

type options struct {
	works  []work
	runs   int
	size   float64
	peers  bool
	tls    bool
	binary string
	// distance is added to each of binlane's round trips to MySQL.
	distance time.Duration
	// profiles is the folder for CPU profiles.
	profiles string
	chart    string
	json     string
}

func parseOptions(args []string, usage io.Writer) (options, error) {
	var o options
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(usage)
	names := flags.String("works", workNames(peerWorks), "all, ledger (which is "+workNames(ledgerWorks)+"), commands (all that begin so), or some `names` of "+workNames(allWorks))
	flags.IntVar(&o.runs, "runs", 3, "how many times each contender does each work")
	flags.Float64Var(&o.size, "size", 1, "a `factor` on each work's transfers, users and waits")
	flags.BoolVar(&o.peers, "peers", true, "run the peers too")
	flags.BoolVar(&o.tls, "tls", false, "have binlane, Debezium and the floor reach MySQL over TLS")
	flags.DurationVar(&o.distance, "distance", 0, "add this `time` to each of binlane's round trips to MySQL, with a proxy")
	flags.StringVar(&o.binary, "binary", "", "the `path` of a binlane to measure, in place of a build of ./cmd/binlane")
	flags.StringVar(&o.profiles, "profiles", "", "write a CPU profile of each binlane that pays or relays to this `folder`")
	flags.StringVar(&o.chart, "chart", "", "write an SVG chart to this `path`")
	flags.StringVar(&o.json, "json", "", "write every trial's figures to this `path`")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if flags.NArg() > 0 || o.runs < 1 || !(o.size >= 0.001 && o.size <= 100) {
		return o, errors.New("give only flags, with -runs of 1 or more and -size from 0.001 to 100")
	}
	if o.chart != "" && !o.peers {
		return o, errors.New("the chart compares binlane with its peers: leave out -chart or -peers=false")
	}
	if o.distance < 0 || o.distance > 0 && o.peers {
		return o, errors.New("-distance is a positive time, and delays only binlane: add -peers=false")
	}
	if o.profiles != "" && o.binary != "" {
		return o, errors.New("a profile needs the bench's own build of binlane: leave out -binary or -profiles")
	}
	var err error
	o.works, err = findWorks(*names)
	return o, err
}

// Main is the command: it reads the flags, and exits if it fails.
func Main() {
	o, err := parseOptions(os.Args[1:], os.Stderr)
	if errors.Is(err, flag.ErrHelp) {
		return
	} else if err != nil {
		command.Refuse(err)
	}
	debug.SetGCPercent(400) // the bank runs here, on the cores that the contenders use
	command.Run(func(ctx context.Context) error { return run(ctx, o, startApacheKafka, os.Stderr, os.Stdout) })
}

// run goes on after a work that fails, so that a long run keeps its other figures.
func run(ctx context.Context, o options, startBroker func(context.Context) (broker, error), progress, out io.Writer) (failures error) {
	shared, err := rig.New("bench")
	if err != nil {
		return err
	}
	defer shared.Close()
	r := &bench{options: o, Rig: shared, Log: rig.NewLog(progress), startBroker: startBroker}
	ctx = r.WithInstalls(ctx)
	if err := r.start(ctx); err != nil {
		return err
	}
	var all report
	for _, w := range r.works {
		done, err := r.perform(ctx, w)
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			r.Say("%s failed", w.name)
			failures = errors.Join(failures, fmt.Errorf("%s: %w", w.name, err))
			continue
		}
		done.print(out)
		all.Results = append(all.Results, done)
	}
	all.Setting = r.setting
	all.printSummary(out)
	return errors.Join(failures, save(r.chart, all.writeChart), save(r.json, all.writeJSON))
}

// save does nothing without a path.
func save(path string, write func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	var text bytes.Buffer
	if err := write(&text); err != nil {
		return err
	}
	return os.WriteFile(path, text.Bytes(), 0o644)
}
