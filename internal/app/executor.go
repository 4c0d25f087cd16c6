package app

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/consumer"
	"github.com/binlane/binlane/internal/payout/executor"
)

const handlerCheck = "handler"

// newExecutor returns the handler, or else the service's executor with what the rules need to know of its lookup.
func (p *process) newExecutor() (consumer.Executor, attempt.Lookups, error) {
	e := p.config.Executor
	if p.service.Handler != nil {
		handler, err := executor.NewHandler(e.HTTP, p.service.Handler, p.warnOfOverruns)
		return handler, attempt.Lookups{}, err
	}
	calls, err := executor.New(e.HTTP)
	if err != nil {
		return nil, attempt.Lookups{}, err
	}
	p.executor.replace(calls)
	return &p.executor, attempt.Lookups{Enabled: e.HTTP.Lookup != nil, SettleAfter: e.SettleAfter, NamesKey: calls.LookupNamesKey()}, nil
}

func (p *process) warnOfOverruns(calls int) {
	var err error
	if calls > 0 {
		err = fmt.Errorf("%d of the handler's calls run on past executor.timeout, and each keeps its slot and its user until it returns: have the handler honour its context", calls)
	}
	p.health.Warn(handlerCheck, err)
}

// replaceable is the executor of the latest reload. A request that has begun ends with the one that it began with.
type replaceable struct {
	latest atomic.Pointer[executor.Executor]
}

func (r *replaceable) replace(e *executor.Executor) {
	if former := r.latest.Load(); former != nil {
		e.Succeed(former)
		defer former.Close()
	}
	r.latest.Store(e)
}

func (r *replaceable) Body(v executor.Values) ([]byte, error) { return r.latest.Load().Body(v) }

func (r *replaceable) Call(ctx context.Context, v executor.Values, body []byte) executor.Answer {
	return r.latest.Load().Call(ctx, v, body)
}

func (r *replaceable) LookUp(ctx context.Context, v executor.Values) executor.Answer {
	return r.latest.Load().LookUp(ctx, v)
}
