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
	"log"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
)

type options struct {
	works  []work
	runs   int
	size   float64
	peers  bool
	tls    bool
	binary string
	chart  string
	json   string
}

func parseOptions(args []string, usage io.Writer) (options, error) {
	var o options
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(usage)
	names := flags.String("works", workNames(peerWorks), "all, or some `names` of "+workNames(allWorks))
	flags.IntVar(&o.runs, "runs", 3, "how many times each contender does each work")
	flags.Float64Var(&o.size, "size", 1, "a `factor` on each work's transfers, users and waits")
	flags.BoolVar(&o.peers, "peers", true, "run the peers too")
	flags.BoolVar(&o.tls, "tls", false, "have binlane, Debezium and the floor reach MySQL over TLS")
	flags.StringVar(&o.binary, "binary", "", "the `path` of a binlane to measure, in place of a build of ./cmd/binlane")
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
	var err error
	o.works, err = findWorks(*names)
	return o, err
}

// Main is the command: it reads the flags, and exits if it fails.
func Main() {
	log.SetFlags(0)
	o, err := parseOptions(os.Args[1:], os.Stderr)
	if errors.Is(err, flag.ErrHelp) {
		return
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	debug.SetGCPercent(400) // the bank runs here, on the cores that the contenders use
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	err = run(ctx, newRig(o, startApacheKafka, os.Stderr), os.Stdout)
	if err != nil && ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	stop()
	if err != nil {
		log.Fatalln("bench:", err)
	}
}

// run goes on after a work that fails, so that a long run keeps its other figures.
func run(ctx context.Context, r *rig, out io.Writer) (failures error) {
	defer r.close()
	ctx = r.withProgress(ctx)
	if err := r.start(ctx); err != nil {
		return err
	}
	var all report
	for _, w := range r.works {
		done, err := r.perform(ctx, w)
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			r.say("%s failed", w.name)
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
