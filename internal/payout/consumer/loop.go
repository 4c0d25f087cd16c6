package consumer

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/payout/step"
	"github.com/binlane/binlane/internal/platform/beat"
)

// stopTimeout is how long a stop waits for the ledger to take the last answers.
const stopTimeout = 10 * time.Second

// loop is the one goroutine that has the machine. It tells it what has happened, and takes a step whenever one is due.
type loop struct {
	*world
	machine *machine.Machine
	// waiters are in the order of their facts.
	waiters []waiter

	surveys    chan survey
	surveying  bool
	surveyedAt time.Time
	// stepErr and surveyErr are the latest of each.
	stepErr, surveyErr error
	// progressAt is when an entry last ended, or there was no work.
	progressAt time.Time
}

// report is facts whose teller waits until the ledger has them.
type report struct {
	facts  []machine.Fact
	stored chan struct{}
}

type waiter struct {
	number uint64
	stored chan struct{}
}

type survey struct {
	machine.Inquiry
	machine.Survey
	// behind means that some partition's count has gone back.
	behind bool
	err    error
}

// record returns once the ledger has the facts. If ctx ends first, it may get them all the same.
func (c *Consumer) record(ctx context.Context, facts ...machine.Fact) error {
	r := report{facts, make(chan struct{})}
	for reports := c.reports; ; reports = nil {
		select {
		case reports <- r:
		case <-r.stored:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// run works until stop is closed, or for as long as more says so. A step that has begun is finished, or a stop would leave claims unsent.
func (l *loop) run(lasting context.Context, stop <-chan struct{}, more func() bool) {
	for more() && l.wait(stop) {
		l.startSurvey(lasting)
		l.machine.Hurry(l.hurried.Load() > 0)
		var taken machine.Step
		if now := l.Now(); !l.machine.Next(now).After(now) {
			taken = l.step(lasting)
		}
		l.watchProgress(taken)
		l.trusted.Store(l.machine.Trusted())
		l.Health.Report(diagnosis.CheckLanes, cmp.Or(l.stepErr, l.checkFailure(), l.surveyErr))
	}
}

func (l *loop) step(ctx context.Context) (taken machine.Step) {
	taken, l.stepErr = step.Take(ctx, l.machine, l.world)
	l.announce(taken)
	for len(l.waiters) > 0 && l.waiters[0].number <= l.machine.Recorded() {
		close(l.waiters[0].stored)
		l.waiters = l.waiters[1:]
	}
	if l.tenure != nil && l.machine.Holder() == 0 {
		// Whoever has the partitions may be a former member which woke up late, so the group has to decide again.
		l.tenure.rejoin()
		l.own(nil)
	}
	return taken
}

func (l *loop) own(t *tenure) {
	l.tenure, l.surveyedAt = t, time.Time{}
	l.stepErr, l.surveyErr = nil, nil
	l.owner.Store(t.owner())
	if t == nil {
		l.machine.Own(machine.Ownership{})
	} else {
		l.machine.Own(t.Ownership)
	}
}

// wait returns when there may be something to do, and has then taken all that has come. It is false once stop is closed.
func (l *loop) wait(stop <-chan struct{}) bool {
	now := l.Now()
	wait := min(l.machine.Next(now).Sub(now), l.untilSurvey())
	if wait > 0 {
		timer := time.NewTimer(wait)
		defer timer.Stop()
		l.receive(stop, timer.C)
	}
	for l.receive(nil, always) {
		continue
	}
	select {
	case <-stop:
		return false
	default:
		return true
	}
}

var always = func() chan time.Time {
	closed := make(chan time.Time)
	close(closed)
	return closed
}()

// receive takes one event, unless stop or until comes first. Answers that have come are all taken, whatever else is ready.
func (l *loop) receive(stop <-chan struct{}, until <-chan time.Time) (received bool) {
	deliveries := l.deliveries
	if !l.machine.Hungry() {
		deliveries = nil
	}
	reloads := l.reloads.signal()
	if len(reloads)+len(l.answers)+len(deliveries)+len(l.reports)+len(l.surveys)+len(l.tenures) > 0 {
		until = nil
	}
	select {
	case a := <-l.answers:
		l.returned(a)
		l.noteReach(a)
		l.machine.Hear(a.Answer)
	case d := <-deliveries:
		if len(l.tenures) > 0 { // which was sent before its deliveries
			l.own(<-l.tenures)
		}
		l.machine.Deliver(d)
	case r := <-l.reports:
		l.waiters = append(l.waiters, waiter{l.machine.Hear(r.facts...), r.stored})
	case s := <-l.surveys:
		l.surveyed(s)
	case t := <-l.tenures:
		l.own(t)
	case <-reloads:
		l.reload()
	case <-l.hurry:
	case <-until:
		return false
	case <-stop:
		return false
	}
	return true
}

func (l *loop) untilSurvey() time.Duration {
	if l.tenure == nil || l.surveying {
		return time.Until(beat.After(time.Now(), time.Second)) // the health board must hear of the loop
	}
	if l.surveyedAt.IsZero() {
		return 0
	}
	period := l.machine.SurveyPeriod(l.Now())
	if l.surveyErr != nil {
		period = max(period, pauseAfterError)
	}
	return time.Until(beat.After(l.surveyedAt, period))
}

// startSurvey runs one beside the steps, if that is due.
func (l *loop) startSurvey(ctx context.Context) {
	if l.tenure == nil || l.surveying || l.untilSurvey() > 0 {
		return
	}
	l.surveying, l.surveyedAt = true, time.Now()
	go func(t *tenure, s survey) {
		ctx, cancel := context.WithTimeout(ctx, queryTimeout)
		defer cancel()
		var counts ledger.Counts
		witnessed := l.witness.known()
		s.Survey, counts, s.err = t.Survey(ctx, s.Request)
		s.behind = counts.Behind(witnessed)
		l.witness.note(t, counts)
		l.surveys <- s
	}(l.tenure, survey{Inquiry: l.machine.Inquire(l.Now())})
}

func (l *loop) surveyed(s survey) {
	l.surveying = false
	if s.Lease.Holder != l.machine.Holder() {
		return
	}
	l.surveyErr = s.err
	if s.err == nil {
		l.machine.Surveyed(s.Inquiry, s.Survey, l.Now())
	}
	if s.err != nil || s.behind {
		l.machine.Distrust()
	}
}

// finish records the calls in flight as they end.
func (l *loop) finish(lasting context.Context) error {
	l.machine.Drain()
	if l.inFlight > 0 {
		l.Log.Info().Int("calls", l.inFlight).Msg("finishing the calls in flight")
	}
	l.run(lasting, nil, func() bool { return l.inFlight > 0 })
	last, cancel := context.WithTimeout(lasting, stopTimeout)
	defer cancel()
	l.run(last, last.Done(), func() bool { return l.machine.Unrecorded() > 0 })
	if left := l.machine.Unrecorded(); left > 0 {
		return fmt.Errorf("%d answers could not be recorded, so their transfers will be in doubt: %w", left, cmp.Or(l.stepErr, last.Err()))
	}
	return nil
}
