package bench

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

const (
	readsPerTrial = 5
	// readsSlack allows for noise. A command that reads the whole ledger takes up to ten times as long.
	readsSlack = 1.5
)

var readsWork = work{
	name: "reads", title: "Reading a ledger ten times the size",
	prepare: func(ctx context.Context, r *bench) (plan, error) {
		usual := r.scaled(100_000)
		day := max(1, usual/10)
		rejected := min(100, day)
		method := fmt.Sprintf("Ledgers of %s and of %s entries, which binlane made by paying. `export` gives a day of %s from the middle of each, "+
			"and `list --state rejected` gives %s that are spread evenly. The median of %d whole commands, each from its start to its exit.",
			grouped(usual), grouped(10*usual), grouped(day), grouped(rejected), readsPerTrial)
		return planTenfold(method, usual, func(name string, entries int) (contender, error) {
			l := &paidLedger{day: day, rejected: rejected}
			return contender{name, l.trial}, l.fill(ctx, r, entries)
		})
	},
	targets: []target{
		ratio("times the usual size's time to export a day", exportTime, tenfold, usualSize).atMost(readsSlack),
		ratio("times the usual size's time to list the rejected", listTime, tenfold, usualSize).atMost(readsSlack),
	},
}

// A paidLedger has so many rejected entries, and so many that ended on one day, from since to until.
type paidLedger struct {
	*pipeline
	day, rejected int
	since, until  time.Time
}

// fill stops the consumer before and after the day, so that the period holds exactly its entries.
func (l *paidLedger) fill(ctx context.Context, r *bench, entries int) error {
	earlier := newBatch((entries - l.day + 1) / 2)
	day := batch{first: earlier.last() + 1, count: l.day, pool: earlier.pool}
	later := batch{first: day.last() + 1, count: entries - day.last(), pool: earlier.pool}
	s, err := r.newScene(ctx, earlier, day, later)
	if err != nil {
		return err
	}
	if l.pipeline, err = s.newPipeline(ctx, pipelineSettings{InFlight: drainInFlight}); err != nil {
		return err
	}
	every := entries / l.rejected
	rejects := func(id int) bool { return id%every == 0 && id/every <= l.rejected }
	pay := func(b batch) (ended time.Time, err error) {
		defer r.Scope()()
		if b.count > 0 {
			r.Say("reads: paying %s", b)
			_, err = l.moveAndConsume(ctx, load{batch: b, inFlight: drainInFlight, rejects: rejects}, 0)
		}
		return time.Now(), err
	}
	if l.since, err = pay(earlier); err != nil {
		return err
	}
	if l.until, err = pay(day); err != nil {
		return err
	}
	_, err = pay(later)
	return err
}

func (l *paidLedger) trial(ctx context.Context, _ int) (sample, error) {
	const layout = "2006-01-02T15:04:05.000000Z07:00"
	if err := l.settle(ctx); err != nil {
		return nil, err
	}
	lines := func(output string) int { return strings.Count(output, "\n") - 1 } // less the header
	exported, err := l.timeCommand(ctx, l.day, lines, "export", "--since", l.since.Format(layout), "--until", l.until.Format(layout), "--format", "csv")
	if err != nil {
		return nil, err
	}
	items := func(output string) int { return int(gjson.Get(output, "#").Int()) }
	listed, err := l.timeCommand(ctx, l.rejected, items, "list", "--state", "rejected", "--limit", strconv.Itoa(2*l.rejected), "--json")
	return sample{exportTime: exported, listTime: listed}, err
}

// timeCommand returns the median in seconds, and fails unless count finds the wanted entries in each output.
func (l *paidLedger) timeCommand(ctx context.Context, want int, count func(output string) int, args ...string) (float64, error) {
	times := make([]float64, readsPerTrial)
	for i := range times {
		began := time.Now()
		output, err := l.program.Run(ctx, args...)
		if err != nil {
			return 0, err
		}
		times[i] = time.Since(began).Seconds()
		if got := count(output); got != want {
			return 0, fmt.Errorf("binlane %s gave %d entries, and should give %d", strings.Join(args, " "), got, want)
		}
	}
	return spreadOf(times).Median, nil
}
