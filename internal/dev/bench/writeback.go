package bench

import (
	"context"
	"time"
)

const withScheduler = "scheduler and writeback"

var writebackWork = work{
	name: "writeback", title: "A bank that answers at once, with the scheduler and writeback",
	prepare: func(_ context.Context, r *bench) (plan, error) {
		l := drainLoad(r.scaled(drainTransfers))
		return plan{
			method: l.String() + ". First the consumer alone, as in the work drain. Then one process with the scheduler, the relay, the consumer and " +
				"all three writebacks, for which the transfers fall due at once. That is timed from the first call until the last outcome is in its row.",
			contenders: []contender{
				r.newConsumerAlone(l, 0),
				{withScheduler, func(ctx context.Context, run int) (sample, error) { return r.payWhenDue(ctx, l, run) }},
			},
		}, nil
	},
	targets: []target{ratio("of the rate of the consumer alone", rate, withScheduler, binlane).atLeast(1.0 / 3)},
}

func (r *bench) payWhenDue(ctx context.Context, l load, run int) (sample, error) {
	p, err := r.newWholePipeline(ctx, l.inFlight, l.batch)
	if err != nil {
		return nil, err
	}
	paying, err := p.openBank(l, run)
	if err != nil {
		return nil, err
	}
	running, err := p.serveReady(ctx, "run", paying.bank.URL())
	if err != nil {
		return nil, err
	}
	measured, err := p.payLive(ctx, paying, dueSQL(l.batch), running)
	if err != nil {
		return nil, err
	}
	if err := p.awaitWriteback(ctx, l.batch, running); err != nil {
		return nil, err
	}
	written := time.Now()
	if err := p.stop(ctx, running); err != nil {
		return nil, err
	}
	first, err := paying.audit(measured)
	measured.setSpan(l.batch.count, first, written)
	return measured, err
}
