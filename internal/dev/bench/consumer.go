package bench

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/binlane/binlane/internal/dev/rig"
)

const (
	spikeInFlight = 30
	drainInFlight = 512

	spikeTransfers = 6188
	drainTransfers = 200_000
)

// spikeLoad's pool is such that about 3,200 users are drawn for 6,188 transfers.
func spikeLoad(transfers int) load {
	return load{batch: batch{first: 1, count: transfers, pool: max(1, transfers*2/3)}, inFlight: spikeInFlight, slow: true}
}

func drainLoad(transfers int) load { return load{batch: newBatch(transfers), inFlight: drainInFlight} }

var spikeWork = work{
	name: "spike", title: "The spike",
	prepare: func(ctx context.Context, r *bench) (plan, error) {
		return planConsumers(ctx, r, spikeLoad(r.scaled(spikeTransfers)), javaConsumer(usualDesign, "Usual"))
	},
	targets: []target{
		level("of the time that the slots are busy", slotsBusy).atLeast(0.93),
		ratio("times as fast as the usual design", rate, binlane, usualDesign).atLeast(1.8),
	},
}

var farSpikeWork = work{
	name: "spike-far", title: "The spike with MySQL 2 ms away",
	prepare: func(_ context.Context, r *bench) (plan, error) {
		l := spikeLoad(r.scaled(spikeTransfers))
		return plan{method: consumerMethod(l), contenders: []contender{r.newConsumerAlone(l, 2*time.Millisecond)}}, nil
	},
	targets: []target{
		level("of the time that the slots are busy", slotsBusy).atLeast(0.85),
		level("to MySQL and back, as measured", mysqlDistance),
	},
}

var drainWork = work{
	name: "drain", title: "A bank that answers at once",
	prepare: func(ctx context.Context, r *bench) (plan, error) {
		return planConsumers(ctx, r, drainLoad(r.scaled(drainTransfers)), javaConsumer(parallelConsumer, "Parallel"), installRestate)
	},
	targets: []target{
		ratio("times as fast as Parallel Consumer", rate, binlane, parallelConsumer).atLeast(1.2),
		ratio("times as fast as Restate", rate, binlane, restate).atLeast(5),
		level("of binlog that the ledger adds a transfer", binlogBytes).atMost(600),
		level("of state a transfer", stateBytes).atMost(400),
	},
}

// A peerConsumer pays the records on a pipeline's topic.
type peerConsumer struct {
	name  string
	start func(ctx context.Context, p *pipeline, l load, bankURL string) ([]rig.Process, error)
}

type peerInstall func(context.Context, *bench) (peerConsumer, error)

// javaConsumer is a class of consumersProject.
func javaConsumer(name, class string) peerInstall {
	return func(ctx context.Context, r *bench) (peerConsumer, error) {
		project, err := r.install(ctx, consumersProject)
		return peerConsumer{name, func(_ context.Context, p *pipeline, l load, bankURL string) ([]rig.Process, error) {
			started, err := r.startJava(project, "-XX:+UseParallelGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", class,
				r.broker.Addr(), p.topic.name, r.newName(), bankURL, strconv.Itoa(l.inFlight))
			return []rig.Process{started}, err
		}}, err
	}
}

func (peer peerConsumer) trial(ctx context.Context, p *pipeline, l load, run int) (sample, error) {
	start := func(bankURL string) ([]rig.Process, error) { return peer.start(ctx, p, l, bankURL) }
	return p.payTrial(ctx, l, run, start, func(_ context.Context, running ...rig.Process) (err error) {
		for _, process := range running {
			err = errors.Join(err, process.Stop())
		}
		return err
	})
}

// newFilledPipeline has an empty ledger, and a topic that binlane's relay has filled.
func (s *scene) newFilledPipeline(ctx context.Context, b batch, settings pipelineSettings) (*pipeline, error) {
	p, err := s.newPipeline(ctx, settings)
	if err != nil {
		return nil, err
	}
	return p, p.moveAndPublish(ctx, b)
}

// newLoadedPipeline has a server of its own, since binlane refuses a table that another pipeline has paid.
func (r *bench) newLoadedPipeline(ctx context.Context, l load, distance time.Duration) (*pipeline, error) {
	s, err := r.newDistantScene(ctx, distance, l.batch)
	if err != nil {
		return nil, err
	}
	return s.newFilledPipeline(ctx, l.batch, pipelineSettings{InFlight: l.inFlight})
}

// newConsumerAlone is binlane's consumer where no peer shares its topic.
func (r *bench) newConsumerAlone(l load, distance time.Duration) contender {
	return contender{binlane, func(ctx context.Context, run int) (sample, error) {
		p, err := r.newLoadedPipeline(ctx, l, distance)
		if err != nil {
			return nil, err
		}
		return p.consume(ctx, l, run)
	}}
}

func planConsumers(ctx context.Context, r *bench, l load, peers ...peerInstall) (_ plan, err error) {
	pipelines := make([]*pipeline, r.runs)
	for i := range pipelines {
		if pipelines[i], err = r.newLoadedPipeline(ctx, l, 0); err != nil {
			return plan{}, err
		}
	}
	contenders := []contender{{binlane, func(ctx context.Context, run int) (sample, error) { return pipelines[run].consumeAndWeigh(ctx, l, run) }}}
	if !r.peers {
		peers = nil
	}
	for _, install := range peers {
		peer, err := install(ctx, r)
		if err != nil {
			return plan{}, err
		}
		contenders = append(contenders, contender{peer.name, func(ctx context.Context, run int) (sample, error) { return peer.trial(ctx, pipelines[run], l, run) }})
	}
	return plan{method: consumerMethod(l), contenders: contenders}, nil
}

func consumerMethod(l load) string {
	return l.String() + ". The records are already in Kafka. binlane checks each row and keeps its ledger, and writes nothing back. " +
		"Timed by the bank, from the first call to the last payment."
}

func (p *pipeline) startConsumer(bankURL string) ([]rig.Process, error) {
	started, err := p.serve("consume", bankURL)
	return []rig.Process{started}, err
}

// consume has binlane pay a load whose records are on its topic.
func (p *pipeline) consume(ctx context.Context, l load, run int) (sample, error) {
	return p.payTrial(ctx, l, run, p.startConsumer, p.stop)
}

// moveAndConsume has binlane pay a load whose rows are still booked.
func (p *pipeline) moveAndConsume(ctx context.Context, l load, run int) (sample, error) {
	if err := p.moveAndPublish(ctx, l.batch); err != nil {
		return nil, err
	}
	return p.consume(ctx, l, run)
}
