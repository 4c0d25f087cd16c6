package bench

import (
	"context"

	"github.com/binlane/binlane/internal/dev/rig"
	"github.com/binlane/binlane/internal/dev/stack/sidecar"
)

const (
	oneInstance    = "one instance"
	threeInstances = "three instances"
)

var instancesWork = work{
	name: "instances", title: "Three instances when the bank is the limit",
	prepare: planInstances,
	targets: []target{ratio("times as fast as one instance", rate, threeInstances, oneInstance).atLeast(1)},
}

func planInstances(ctx context.Context, r *bench) (plan, error) {
	l := spikeLoad(r.scaled(2000))
	s, err := r.newScene(ctx, l.batch.repeated(2*r.runs)...)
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
