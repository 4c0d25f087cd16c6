package consumer

import (
	"context"
	"errors"
	"time"

	"github.com/binlane/binlane/internal/attempt"
	"github.com/binlane/binlane/internal/executor"
	"github.com/binlane/binlane/internal/ledger"
	"github.com/binlane/binlane/transfer"
)

// result is a call that has returned.
type result struct {
	ledger.Answer
	sent, unreachable, probe bool
}

// call sends each claim from a goroutine of its own.
func (e *engine) call(claims []ledger.Claim, checkedAt time.Time) {
	for _, claim := range claims {
		claim.SendBy = earlier(claim.SendBy, checkedAt.Add(checkLife))
		e.inFlight++
		probe := !e.gate.open()
		e.probing = e.probing || probe
		go func() {
			r := e.send(claim)
			r.probe = probe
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
	return result{sent: true, unreachable: a.Unreachable, Answer: ledger.Answer{
		Ref: claim.Ref, Attempt: claim.Attempt, Status: a.Status, Body: a.Body,
		Answer: attempt.Answer{Claim: claim.Claim, Outcome: a.Outcome, Cause: a.Cause, RetryAfter: a.RetryAfter},
	}}
}

func unsent(claim ledger.Claim, cause string) ledger.Answer {
	return ledger.Answer{Ref: claim.Ref, Attempt: claim.Attempt, Answer: attempt.Answer{Claim: claim.Claim, Outcome: transfer.OutcomeNotExecuted, Cause: cause}}
}

func (e *engine) receive(r result) {
	e.inFlight--
	e.probing = e.probing && !r.probe
	e.answers = append(e.answers, r.Answer)
	switch {
	case r.unreachable:
		e.gate.close(time.Now())
		e.Health.Warn("executor", errors.New("cannot reach the executor, so calls are paused: start it, or correct executor.url ("+r.Cause+")"))
	case r.sent && !e.gate.open():
		e.gate = gate{}
		e.Health.Warn("executor", nil)
	}
}

// gate lets one call at a time look for an executor that cannot be reached. A
// call that makes no connection is certainly not executed, so probing is safe.
type gate struct {
	pause     time.Duration
	nextProbe time.Time
}

func (g *gate) open() bool { return g.pause == 0 }

func (g *gate) close(now time.Time) {
	if now.After(g.nextProbe) { // the calls that were in flight together count once
		g.pause = min(max(2*g.pause, 100*time.Millisecond), 2*time.Second)
		g.nextProbe = now.Add(g.pause)
	}
}
