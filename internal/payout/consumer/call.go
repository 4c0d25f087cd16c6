package consumer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/executor"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/transfer"
)

// result is a call that has returned.
type result struct {
	ledger.Answer
	destination                        string
	sent, unreachable, insecure, probe bool
}

// call sends each claim from a goroutine of its own.
func (e *engine) call(claims []ledger.Claim, checkedAt time.Time) {
	for _, claim := range claims {
		claim.SendBy = earlier(claim.SendBy, checkedAt.Add(checkLife))
		e.room.began(claim.Destination)
		probe := e.room.reach.lost()
		e.room.reach.probing = e.room.reach.probing || probe
		go func() {
			r := e.send(claim)
			r.destination, r.probe = claim.Destination, probe
			e.results <- r
		}()
	}
}

// send is not stopped by a shutdown: a call that is cut short is in doubt.
func (c *Consumer) send(claim ledger.Claim) result {
	time.Sleep(time.Until(claim.SendAt))
	now := time.Now()
	// Others act on the claim's deadline, so the call must be over by then.
	if now.After(claim.SendBy) {
		return result{Answer: unsent(claim, "not sent: the claim was too old by the time that it could be")}
	}
	ctx, cancel := context.WithDeadline(context.Background(), now.Add(c.Rules.Timeout))
	defer cancel()
	values := executor.Values{ID: claim.Transfer, User: claim.User, Key: c.Rules.Key(claim.Transfer, claim.Attempt), Fields: claim.Fields}
	a := c.Executor.Call(ctx, values, claim.Body)
	return result{sent: true, unreachable: a.Unreachable, insecure: a.Insecure, Answer: ledger.Answer{
		Ref: claim.Ref, Attempt: claim.Attempt, Status: a.Status, Body: a.Body,
		Answer: attempt.Answer{Claim: claim.Claim, Outcome: a.Outcome, Cause: a.Cause, RetryAfter: a.RetryAfter},
	}}
}

func unsent(claim ledger.Claim, cause string) ledger.Answer {
	return ledger.Answer{Ref: claim.Ref, Attempt: claim.Attempt, Answer: attempt.Answer{Claim: claim.Claim, Outcome: transfer.OutcomeNotExecuted, Cause: cause}}
}

func (e *engine) receive(r result) {
	e.room.ended(r.destination)
	e.answers = append(e.answers, r.Answer)
	reach := &e.room.reach
	reach.probing = reach.probing && !r.probe
	switch {
	case r.insecure:
		reach.fail(time.Now())
		e.Health.Warn(diagnosis.CheckExecutor, errors.New("calls are paused, with the last one "+r.Cause))
	case r.unreachable:
		reach.fail(time.Now())
		e.Health.Warn(diagnosis.CheckExecutor, fmt.Errorf("%w (%s)", diagnosis.Unreachable(), r.Cause))
	case r.sent && reach.lost():
		reach.pause, reach.nextProbe, reach.probing = 0, time.Time{}, false
		e.Health.Warn(diagnosis.CheckExecutor, nil)
	}
}
