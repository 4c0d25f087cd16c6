package consumer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/executor"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/machine"
)

// answer is a call that has returned.
type answer struct {
	machine.Answer
	insecure bool
}

// Call sends from a goroutine of its own.
func (w *world) Call(call machine.Call) {
	w.inFlight++
	if cause := w.overlap(call); cause != "" {
		unsent := answer{Answer: call.Unsent(cause)}
		go func() { w.answers <- unsent }()
		return
	}
	w.began(call)
	now := w.tenure.Now
	go func() { w.answers <- w.send(call, now) }()
}

// send is not stopped by a shutdown: a call that is cut short is in doubt.
func (c *Consumer) send(call machine.Call, now func() time.Time) answer {
	time.Sleep(call.SendAt.Sub(now()))
	// Others act on the claim's deadline, so the call must be over by then.
	ctx, cancel := context.WithTimeout(context.Background(), c.Rules.Timeout)
	defer cancel()
	left := call.SendBy.Sub(now())
	if left < 0 {
		late := call.Unsent("the claim was too old by the time that it could be")
		late.Expired = true
		return answer{Answer: late}
	}
	values := executor.Values{ID: call.Transfer, User: call.RowUser, Key: c.Rules.Key(call.Transfer, call.Attempt), Fields: call.Fields}
	values.SendBy = time.Now().Add(left)
	began := time.Now()
	a := c.Executor.Call(ctx, values, call.Body)
	if c.Timed != nil && call.Destination != gate.Whole {
		c.Timed(call.Destination, time.Since(began))
	}
	return answer{insecure: a.Insecure, Answer: machine.Answer{
		About:        call.About,
		Answer:       attempt.Answer{Claim: call.Claim, Outcome: a.Outcome, Cause: a.Cause, RetryAfter: a.RetryAfter, Result: a.Result, NewKey: a.NewKey},
		Reply:        machine.Reply{Attempt: call.Attempt, Status: a.Status, Body: a.Body},
		Unreachable:  a.Unreachable || a.Insecure,
		TokenExpired: a.TokenExpired,
		Handled:      a.Handled,
	}}
}

func (w *world) noteReach(a answer) {
	switch {
	case a.Unsent:
		return
	case a.insecure:
		w.Health.Warn(diagnosis.CheckExecutor, errors.New("calls are paused, with the last one "+a.Cause))
	case a.Unreachable:
		w.Health.Warn(diagnosis.CheckExecutor, fmt.Errorf("%w (%s)", diagnosis.Unreachable(), a.Cause))
	case w.unreachable:
		w.Health.Warn(diagnosis.CheckExecutor, nil)
	}
	w.unreachable = a.Unreachable
}
