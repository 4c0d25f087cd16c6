package bench

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// The contenders.
const (
	binlane          = "binlane"
	floor            = "floor"
	debezium         = "Debezium"
	usualDesign      = "usual design"
	parallelConsumer = "Parallel Consumer"
	restate          = "Restate"
)

// A work is one job for binlane, and for whatever it is compared with.
type work struct {
	name, title string
	// prepare sets up all that the runs share, and leaves its undoing with the rig.
	prepare func(context.Context, *bench) (plan, error)
	targets []target
}

type plan struct {
	// method says what is done, with the sizes.
	method     string
	contenders []contender
}

type contender struct {
	name string
	// trial does the work once, and checks what was delivered. Runs count from 0.
	trial func(ctx context.Context, run int) (sample, error)
}

var (
	// peerWorks are run by default.
	peerWorks = []work{backlogWork, singlesWork, crowdedWork, latencyWork, spikeWork, drainWork}
	// ledgerWorks show what the ledger costs.
	ledgerWorks = []work{drainWork, writebackWork, spikeWork, farSpikeWork, tripsWork, farInstancesWork, readsWork}
	allWorks    = slices.Concat(peerWorks, []work{
		writebackWork, farSpikeWork, tripsWork, readsWork,
		relayTenfoldWork, consumerTenfoldWork, wholeWork, instancesWork, farInstancesWork, feedWork, snapshotWork, copyWork, documentsWork, besideWork,
	}, deliveryWorks, commandWorks())
)

func workNames(works []work) string {
	names := make([]string, len(works))
	for i, w := range works {
		names[i] = w.name
	}
	return strings.Join(names, ",")
}

func findWorks(list string) ([]work, error) {
	switch list {
	case "all":
		return allWorks, nil
	case "ledger":
		return ledgerWorks, nil
	case "commands":
		return commandWorks(), nil
	}
	names := strings.Split(list, ",")
	found := make([]work, len(names))
	for i, name := range names {
		at := slices.IndexFunc(allWorks, func(w work) bool { return w.name == strings.TrimSpace(name) })
		if at < 0 {
			return nil, fmt.Errorf("no work is named %q: give all, ledger or commands, or choose from %s", name, workNames(allWorks))
		}
		found[i] = allWorks[at]
	}
	return found, nil
}

func (r *bench) perform(ctx context.Context, w work) (result, error) {
	defer r.Scope()()
	r.Say("%s: preparing", w.name)
	p, err := w.prepare(ctx, r)
	if err != nil {
		return result{}, err
	}
	done := result{Work: w.name, Title: w.title, Method: p.method, Series: make([]series, len(p.contenders))}
	for run := range r.runs {
		for i, c := range p.contenders {
			measured, err := r.attempt(ctx, c, run)
			if err != nil {
				return result{}, fmt.Errorf("%s, run %d: %w", c.name, run+1, err)
			}
			r.Say("%s: run %d, %s: %s", w.name, run+1, c.name, measured.headline())
			done.Series[i] = series{Contender: c.name, Samples: append(done.Series[i].Samples, measured)}
		}
	}
	done.judge(w.targets)
	return done, nil
}

// attempt undoes whatever the trial has started.
func (r *bench) attempt(ctx context.Context, c contender, run int) (sample, error) {
	defer r.Scope()()
	return c.trial(ctx, run)
}
