package bench

import (
	"context"
	"time"

	"github.com/binlane/binlane/internal/dev/rig"
	"github.com/binlane/binlane/internal/dev/stack/sidecar"
)

const (
	oneInstance    = "one instance"
	threeInstances = "three instances"
)

var instancesWork = work{
	name: "instances", title: "Three instances when the bank is the limit",
	prepare: func(ctx context.Context, r *bench) (plan, error) { return planInstances(ctx, r, 0) },
	targets: []target{ratio("times as fast as one instance", rate, threeInstances, oneInstance).atLeast(1)},
}

var farInstancesWork = work{
	name: "instances-far", title: "Three instances with MySQL 10 ms away",
	prepare: func(ctx context.Context, r *bench) (plan, error) { return planInstances(ctx, r, 10*time.Millisecond) },
	targets: []target{
		ratio("times as fast as one instance", rate, threeInstances, oneInstance).atLeast(1),
		ratio("to MySQL and back, as measured", mysqlDistance, oneInstance, ""),
	},
}

func planInstances(ctx context.Context, r *bench, distance time.Duration) (plan, error) {
	l := spikeLoad(r.scaled(2000))
	s, err := r.newDistantScene(ctx, distance, l.batch.repeated(2*r.runs)...)
	if err != nil {
		return plan{}, err
	}
	p, err := s.newPipeline(ctx, pipelineSettings{InFlight: l.inFlight})
	return plan{
		method: l.String() + " across all instances. They are moved in one transaction, once each instance has its partitions. " +
			"Timed by the bank, from the first call to the last payment. Memory and own CPU are sums.",
		contenders: []contender{
			{oneInstance, func(ctx context.Context, run int) (sample, error) { return p.payTogether(ctx, 1, l.nth(2*run), run) }},
			{threeInstances, func(ctx context.Context, run int) (sample, error) { return p.payTogether(ctx, 3, l.nth(2*run+1), run) }},
		},
	}, err
}

func (p *pipeline) payTogether(ctx context.Context, count int, l load, run int) (sample, error) {
	paying, err := p.openBank(l, run)
	if err != nil {
		return nil, err
	}
	started, instances := make([]*sidecar.Process, count), make([]rig.Process, count)
	for i := range count {
		if started[i], err = p.serve("run", paying.bank.URL()); err != nil {
			return nil, err
		}
		instances[i] = started[i]
	}
	if err := rig.AwaitTrue(ctx, func() bool { return sidecar.Share(partitions, started...) }, instances...); err != nil {
		return nil, err
	}
	measured, err := p.payLive(ctx, paying, moveSQL(l.batch.ids()), instances...)
	if err != nil {
		return nil, err
	}
	if err := p.stop(ctx, instances...); err != nil {
		return nil, err
	}
	_, err = paying.audit(measured)
	return measured, err
}
