package bench

import (
	"context"
	"fmt"
)

// The contenders of a work that compares binlane with itself at another size.
const (
	usualSize = "usual size"
	tenfold   = "ten times"
)

var tenfoldTargets = []target{
	ratio("times the usual size's time a transfer", rate, usualSize, tenfold).atMost(1.2),
	ratio("times the usual size's peak memory", peakMemory, tenfold, usualSize).atMost(1.2),
}

var relayTenfoldWork = work{
	name: "relay-x10", title: "The relay at ten times the size", targets: tenfoldTargets,
	prepare: func(ctx context.Context, r *bench) (plan, error) {
		usual := r.scaled(300_000)
		method := fmt.Sprintf("%s against %s, moved in transactions of %s. Timed by the broker, from the first record to the last.",
			newBatch(10*usual), newBatch(usual), grouped(perTransaction))
		return planTenfold(method, usual, func(name string, transfers int) (contender, error) {
			moved := newBatch(transfers)
			l, err := r.newBacklog(ctx, moved, moved, movesSQL(moved, perTransaction), ofTransfers(withoutPeer))
			if err != nil {
				return contender{}, err
			}
			return l.contender(name, l.relays[0]), nil
		})
	},
}

var consumerTenfoldWork = work{
	name: "consumer-x10", title: "The consumer at ten times the size", targets: tenfoldTargets,
	prepare: func(ctx context.Context, r *bench) (plan, error) {
		usual := r.scaled(10_000)
		method := fmt.Sprintf("%s against %s. Each size has a MySQL server of its own, whose ledger holds one such backlog before the first run "+
			"and one more after each. The records are already in Kafka. Timed by the bank, from the first call to the last payment.",
			newBatch(10*usual), drainLoad(usual))
		return planTenfold(method, usual, func(name string, transfers int) (contender, error) {
			return r.newGrowingLedger(ctx, name, drainLoad(transfers))
		})
	},
}

func planTenfold(method string, usual int, prepare func(name string, transfers int) (contender, error)) (plan, error) {
	small, err := prepare(usualSize, usual)
	if err != nil {
		return plan{}, err
	}
	large, err := prepare(tenfold, 10*usual)
	return plan{method: method, contenders: []contender{small, large}}, err
}

// newGrowingLedger pays the load once, to fill a ledger, and then again with new transfers in each trial.
func (r *bench) newGrowingLedger(ctx context.Context, name string, l load) (contender, error) {
	s, err := r.newScene(ctx, l.batch.repeated(1+r.runs)...)
	if err != nil {
		return contender{}, err
	}
	p, err := s.newPipeline(ctx, pipelineSettings{InFlight: l.inFlight})
	if err != nil {
		return contender{}, err
	}
	paid := 0
	c := contender{name, func(ctx context.Context, run int) (sample, error) {
		next := l.nth(paid)
		paid++
		return p.moveAndConsume(ctx, next, run)
	}}
	_, err = r.attempt(ctx, c, 0)
	return c, err
}
