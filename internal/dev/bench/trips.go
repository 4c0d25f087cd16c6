package bench

import (
	"context"
	"sync"

	"github.com/binlane/binlane/internal/dev/rig"
)

const withWriteback = "with writeback"

var tripsWork = work{
	name: "trips", title: "Round trips to MySQL for one user",
	prepare: func(_ context.Context, r *bench) (plan, error) {
		l := load{batch: batch{first: 1, count: r.scaled(2000), pool: 1}, inFlight: spikeInFlight}
		trial := func(writeback bool) func(context.Context, int) (sample, error) {
			return func(ctx context.Context, run int) (sample, error) { return r.countTrips(ctx, l, writeback, run) }
		}
		return plan{
			method: l.String() + ". The records are already in Kafka. A proxy counts, on all of the consumer's connections, each time that it sends " +
				"after MySQL has answered, from the first call until the last outcome is stored and written back.",
			contenders: []contender{{binlane, trial(false)}, {withWriteback, trial(true)}},
		}, nil
	},
	targets: []target{
		level("round trips a transfer", roundTrips).atMost(3.5),
		ratio("round trips a transfer with writeback", roundTrips, withWriteback, "").atMost(5),
	},
}

func (r *bench) countTrips(ctx context.Context, l load, writeback bool, run int) (sample, error) {
	s, err := r.newScene(ctx, l.batch)
	if err != nil {
		return nil, err
	}
	proxy, err := s.moveAway(ctx, r.distance)
	if err != nil {
		return nil, err
	}
	p, err := s.newFilledPipeline(ctx, l.batch, pipelineSettings{InFlight: l.inFlight, Writeback: writeback})
	if err != nil {
		return nil, err
	}
	atFirstCall := sync.OnceValue(proxy.RoundTrips)
	l.onCall = func() { atFirstCall() }
	var trips int64
	measured, err := p.payTrial(ctx, l, run, p.startConsumer, func(ctx context.Context, running ...rig.Process) error {
		if writeback {
			if err := p.awaitWriteback(ctx, l.batch, running...); err != nil {
				return err
			}
		}
		// Between these two, since the check of the ledger passes the proxy too.
		if err := p.end(ctx, running...); err != nil {
			return err
		}
		trips = proxy.RoundTrips() - atFirstCall()
		return p.checkAllEnded(ctx)
	})
	if err != nil {
		return nil, err
	}
	measured[roundTrips] = float64(trips) / float64(l.batch.count)
	return measured, nil
}
