package bench

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/binlane/binlane/internal/dev/rig"
)

const movesPerSecond = 200

var latencyWork = work{
	name: "latency", title: "From UPDATE to a consumer",
	prepare: func(ctx context.Context, r *bench) (plan, error) { return planLatency(ctx, r, ofTransfers(forLatency)) },
	targets: []target{
		ratio("times as fast as Debezium at the median", medianLatency, debezium, binlane).atLeast(2.5),
		ratio("times as fast as Debezium at the 99th percentile", tailLatency, debezium, binlane).atLeast(1.2),
		ratio("times the floor's median", medianLatency, binlane, floor),
	},
}

// A trickle is moves made one by one while a contender runs. A trial first
// catches up with all earlier moves, which also lets Java compile the peer.
type trickle struct {
	*backlog
	// Each trial makes warmUp moves without a pause, and then the timed ones.
	warmUp, timed int
}

func planLatency(ctx context.Context, r *bench, relays lineUp) (p plan, err error) {
	const contenders = 3
	t := &trickle{warmUp: r.scaled(2000), timed: r.scaled(2000)}
	earlier := r.scaled(50_000)
	booked := newBatch(earlier + contenders*r.runs*(t.warmUp+t.timed))
	moved := batch{first: booked.first, count: earlier, pool: booked.pool}
	if t.backlog, err = r.newBacklog(ctx, booked, moved, movesSQL(moved, 1), relays); err != nil {
		return p, err
	}
	p.method = fmt.Sprintf("%s one-row UPDATEs at %d a second, after a backlog of %s or more and %s live moves to warm up. "+
		"Timed from sending each until a consumer holds its record, or for the floor, until its commit comes off the binlog.",
		grouped(t.timed), movesPerSecond, grouped(earlier), grouped(t.warmUp))
	for _, each := range t.relays {
		p.contenders = append(p.contenders, contender{each.name, func(ctx context.Context, _ int) (sample, error) { return t.trial(ctx, each) }})
	}
	p.contenders = append(p.contenders, contender{floor, t.floorTrial})
	return p, nil
}

func (t *trickle) trial(ctx context.Context, r relay) (sample, error) {
	from, err := r.ready(ctx, t.scene)
	if err != nil {
		return nil, err
	}
	running, err := r.start()
	if err != nil {
		return nil, err
	}
	if err := r.topic.await(ctx, from, t.moved.count, running); err != nil {
		return nil, err
	}
	live, err := r.topic.ends(ctx)
	if err != nil {
		return nil, err
	}
	first := t.moved.last() + 1
	measured, err := t.measure(ctx, func(ctx context.Context, arrived []time.Time) error {
		return r.topic.read(ctx, live, len(arrived), func(record *kgo.Record) {
			now := time.Now()
			if i := r.form.transfer(record) - first; i >= 0 && i < len(arrived) { // finish reports any other
				arrived[i] = now
			}
		})
	}, running)
	if err != nil {
		return nil, err
	}
	_, err = r.finish(ctx, running, from, t.moved)
	return measured, err
}

func (t *trickle) floorTrial(ctx context.Context, _ int) (sample, error) {
	from, err := t.app.logEnd(ctx)
	if err != nil {
		return nil, err
	}
	return t.measure(ctx, func(ctx context.Context, arrived []time.Time) error {
		return t.receiveLog(ctx, from, len(arrived), func() { arrived[0], arrived = time.Now(), arrived[1:] })
	})
}

// measure makes a trial's moves while watch notes when each arrives.
func (t *trickle) measure(ctx context.Context, watch func(context.Context, []time.Time) error, running ...rig.Process) (sample, error) {
	arrived := make([]time.Time, t.warmUp+t.timed)
	var sent []time.Time
	var m meter
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error { return watch(ctx, arrived) })
	both.Go(func() (err error) {
		if _, err = t.move(ctx, t.warmUp, 0); err != nil {
			return err
		}
		if err := t.settle(ctx, running...); err != nil {
			return err
		}
		if m, err = t.startMeter(running...); err != nil {
			return err
		}
		sent, err = t.move(ctx, t.timed, time.Second/movesPerSecond)
		return err
	})
	if err := both.Wait(); err != nil {
		return nil, err
	}
	measured, err := m.read(t.timed, running...)
	latencies := make([]float64, t.timed)
	for i, at := range arrived[t.warmUp:] {
		latencies[i] = at.Sub(sent[i]).Seconds()
	}
	slices.Sort(latencies)
	measured[medianLatency], measured[tailLatency] = quantile(latencies, 0.5), quantile(latencies, 0.99)
	return measured, err
}

// move moves the next count transfers on a schedule, and returns when it sent each UPDATE.
func (t *trickle) move(ctx context.Context, count int, every time.Duration) ([]time.Time, error) {
	sent, began := make([]time.Time, count), time.Now()
	for i := range sent {
		t.moved.count++
		statement := moveSQL(idRange{t.moved.last(), t.moved.last()})
		time.Sleep(time.Until(began.Add(time.Duration(i+1) * every)))
		sent[i] = time.Now()
		if err := t.app.exec(ctx, statement); err != nil {
			return nil, err
		}
	}
	return sent, nil
}
