package bench

import (
	"context"
	"strconv"

	"github.com/binlane/binlane/internal/dev/rig"
)

const (
	spikeInFlight = 30
	drainInFlight = 512
)

// spikeLoad's pool is such that about 3,200 users are drawn for 6,188 transfers.
func spikeLoad(transfers int) load {
	return load{batch: batch{first: 1, count: transfers, pool: max(1, transfers*2/3)}, inFlight: spikeInFlight, slow: true}
}

func drainLoad(transfers int) load { return load{batch: newBatch(transfers), inFlight: drainInFlight} }

var spikeWork = work{
	name: "spike", title: "The spike",
	prepare: func(ctx context.Context, r *bench) (plan, error) {
		return planConsumers(ctx, r, spikeLoad(r.scaled(6188)), peerConsumer{usualDesign, "Usual"})
	},
	targets: []target{
		level("of the time that the slots are busy", slotsBusy).atLeast(0.93),
		ratio("times as fast as the usual design", rate, binlane, usualDesign).atLeast(1.8),
	},
}

var drainWork = work{
	name: "drain", title: "A bank that answers at once",
	prepare: func(ctx context.Context, r *bench) (plan, error) {
		return planConsumers(ctx, r, drainLoad(r.scaled(200_000)), peerConsumer{parallelConsumer, "Parallel"})
	},
	targets: []target{ratio("of Parallel Consumer's rate", rate, binlane, parallelConsumer).atLeast(0.6)},
}

// A peerConsumer is a class of consumersProject.
type peerConsumer struct{ name, class string }

// newFilledPipeline has an empty ledger, and a topic that binlane's relay has filled.
func (r *bench) newFilledPipeline(ctx context.Context, l load) (*pipeline, error) {
	s, err := r.newScene(ctx, l.batch)
	if err != nil {
		return nil, err
	}
	p, err := s.newPipeline(ctx, pipelineSettings{InFlight: l.inFlight})
	if err != nil {
		return nil, err
	}
	end, err := s.app.moveAll(ctx, l.batch)
	if err != nil {
		return nil, err
	}
	return p, p.publish(ctx, end, l.batch.count)
}

// planConsumers gives each run its own server, since binlane refuses a table that another pipeline has paid.
func planConsumers(ctx context.Context, r *bench, l load, peer peerConsumer) (_ plan, err error) {
	pipelines := make([]*pipeline, r.runs)
	for i := range pipelines {
		if pipelines[i], err = r.newFilledPipeline(ctx, l); err != nil {
			return plan{}, err
		}
	}
	contenders := []contender{{binlane, func(ctx context.Context, run int) (sample, error) { return pipelines[run].consume(ctx, l, run) }}}
	if r.peers {
		project, err := r.install(ctx, consumersProject)
		if err != nil {
			return plan{}, err
		}
		contenders = append(contenders, contender{peer.name, func(ctx context.Context, run int) (sample, error) {
			return pipelines[run].payTrial(ctx, l, run, func(bankURL string) (rig.Process, error) {
				return r.startJava(project, "-XX:+UseParallelGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", peer.class,
					r.broker.Addr(), pipelines[run].topic.name, r.newName(), bankURL, strconv.Itoa(l.inFlight))
			}, rig.Process.Stop)
		}})
	}
	return plan{
		method: l.String() + ". The records are already in Kafka. binlane checks each row and keeps its ledger, and writes nothing back. " +
			"Timed by the bank, from the first call to the last payment.",
		contenders: contenders,
	}, nil
}

// consume has binlane pay a load whose records are on its topic.
func (p *pipeline) consume(ctx context.Context, l load, run int) (sample, error) {
	start := func(bankURL string) (rig.Process, error) { return p.serve("consume", bankURL) }
	return p.payTrial(ctx, l, run, start, func(running rig.Process) error { return p.stop(ctx, running) })
}
