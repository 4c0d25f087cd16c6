package consumer

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/platform/beat"
)

const (
	// pageLife is how soon the engine sees what other processes did to the ledger.
	pageLife = 250 * time.Millisecond
	// stopTimeout is how long a stop waits for the ledger to take the last answers.
	stopTimeout = 10 * time.Second
	// mostTurns bounds one step's locks and statements.
	mostTurns = 512
)

// engine runs all of this instance's lanes from one goroutine. Each step shares
// one row check and one commit among whatever became ready during the last.
type engine struct {
	*announcer
	owned    *ownership
	logEnd   logEnd
	instance uint64

	room   *room
	agenda *agenda
	inbox  *inbox
	// staleAt is when the agenda is next read anew.
	staleAt time.Time
	// checkedAt is just before the last row check, and quickChecks means that it was quick.
	checkedAt   time.Time
	quickChecks bool

	results chan result
	answers []ledger.Answer // that the ledger does not have yet
}

func newEngine(a *announcer, owned *ownership, inbox *inbox) *engine {
	room := newRoom(a.Limits)
	return &engine{
		announcer: a, owned: owned, logEnd: logEnd{dated: a.LogEnd}, instance: rand.Uint64(),
		room: room, inbox: inbox, agenda: newAgenda(a.Consumer, owned, room), results: make(chan result, a.Limits.MaxInFlight),
	}
}

func (e *engine) inFlight() int { return e.room.running[gate.Whole] }

func (e *engine) run(ctx context.Context) {
	// A step that has begun is finished, or a stop would leave claims unsent.
	lasting := context.WithoutCancel(ctx)
	for e.wait(ctx); ctx.Err() == nil; e.wait(ctx) {
		err := e.work(lasting)
		e.Health.Report(diagnosis.CheckLanes, err)
		if err != nil {
			e.staleAt = time.Time{} // the heads that were taken from the page are due still
			e.inbox.clear()
			pause(ctx, pauseAfterError)
		}
	}
}

func (e *engine) work(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	heads, err := e.choose(ctx)
	if err != nil {
		return fmt.Errorf("read the ledger: %w", err)
	}
	if len(heads)+len(e.answers) > 0 || len(e.inbox.held) > 0 && e.room.free(gate.Whole, false, time.Now()) > 0 {
		e.stir()
		err = e.step(ctx, heads)
	}
	e.inbox.settle(time.Now())
	return err
}

// stir brings the polls back to their usual pace.
func (e *engine) stir() {
	e.activity.set(false)
	e.staleAt = earlier(e.staleAt, beat.After(time.Now(), pageLife))
}

// finish records the calls in flight as they end.
func (e *engine) finish(ctx context.Context) error {
	if e.inFlight() > 0 {
		e.Log.Info().Int("calls", e.inFlight()).Msg("finishing the calls in flight")
	}
	for e.inFlight() > 0 {
		e.receive(<-e.results)
		e.collect()
		query, cancel := context.WithTimeout(ctx, stopTimeout)
		_ = e.commit(query, nil) // the answers are kept, and tried again
		cancel()
	}
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	for {
		err := e.commit(ctx, nil)
		if err == nil {
			return nil
		}
		if !pause(ctx, pauseAfterError) {
			return fmt.Errorf("%d answers could not be recorded, so their transfers will be in doubt: %w", len(e.answers), err)
		}
	}
}

// wait returns when there may be something to do.
func (e *engine) wait(ctx context.Context) {
	defer e.collect()
	if len(e.answers) > 0 {
		return
	}
	next := e.agenda.next(e.staleAt)
	if len(e.inbox.held) > 0 {
		next = earlier(next, e.room.opens(gate.Whole, false))
	}
	timer := time.NewTimer(time.Until(next))
	defer timer.Stop()
	select {
	case r := <-e.results:
		e.receive(r)
	case o := <-e.inbox.offers:
		e.inbox.held = append(e.inbox.held, o)
	case <-e.owned.changed:
		e.agenda.partial = true
	case <-timer.C:
	case <-ctx.Done():
	}
}

// collect takes what has come meanwhile, without waiting.
func (e *engine) collect() {
	for {
		select {
		case r := <-e.results:
			e.receive(r)
		case o := <-e.inbox.offers:
			e.inbox.held = append(e.inbox.held, o)
		case <-e.owned.changed:
			e.agenda.partial = true
		default:
			return
		}
	}
}

// choose returns the calls whose deadline has passed, and the heads whose turn it is.
func (e *engine) choose(ctx context.Context) (overdue []ledger.Head, err error) {
	if now := time.Now(); !now.Before(e.staleAt) {
		standing, err := e.Ledger.Standing(ctx)
		if err != nil {
			return nil, err
		}
		e.reportStanding(standing)
		e.room.refresh(standing.Opening, time.Now())
		e.activity.set(standing.Idle)
		if standing.Idle {
			e.agenda.clear()
		} else if overdue, err = e.agenda.refresh(ctx); err != nil {
			return nil, err
		}
		period, _ := e.activity.pace(pageLife)
		e.staleAt = beat.After(now, period)
	}
	heads, err := e.agenda.choose(ctx)
	return append(overdue, heads...), err
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
