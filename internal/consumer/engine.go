package consumer

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/binlane/binlane/internal/attempt"
	"github.com/binlane/binlane/internal/lane"
	"github.com/binlane/binlane/internal/ledger"
)

const (
	// pageLife is how soon the engine sees what other processes did to the ledger.
	pageLife = 250 * time.Millisecond
	// slotPoll is how often it asks for a slot while other instances have them all.
	slotPoll = 50 * time.Millisecond
	// stopTimeout is how long a stop waits for the ledger to take the last answers.
	stopTimeout = 10 * time.Second
	// mostTurns bounds one step's locks and statements.
	mostTurns = 512
)

// engine runs all of this instance's lanes from one goroutine. Each step shares
// one row check and one commit among whatever became ready during the last.
type engine struct {
	*Consumer
	owned               *ownership
	successes, refusals signal
	logEnd              logEnd

	page     *lane.Page[string, ledger.Head]
	pageSize int
	loadedAt time.Time
	// partial means that the ledger may have heads which the page lacks.
	partial bool

	results  chan result
	inFlight int             // calls that have not returned
	answers  []ledger.Answer // that the ledger does not have yet

	elsewhere int // slots taken by other instances, or by calls in doubt
	askedAt   time.Time
	notBefore time.Time // by the rate, or after an error
	gate      gate
	probing   bool // a call that began while the gate was closed has not returned
}

func newEngine(c *Consumer, owned *ownership, successes, refusals signal) *engine {
	size := 2 * min(max(c.Limits.MaxInFlight, 128), mostTurns)
	return &engine{
		Consumer: c, owned: owned, successes: successes, refusals: refusals, logEnd: logEnd{dated: c.LogEnd},
		page: lane.NewPage[string, ledger.Head](size), pageSize: size,
		results: make(chan result, c.Limits.MaxInFlight),
	}
}

func (e *engine) run(ctx context.Context) error {
	// A step that has begun is finished, or a stop would leave claims unsent.
	lasting := context.WithoutCancel(ctx)
	for e.wait(ctx); ctx.Err() == nil; e.wait(ctx) {
		err := e.work(lasting)
		e.Health.Report("lanes", err)
		if err != nil {
			e.loadedAt = time.Time{} // the heads that were taken from the page are due still
			pause(ctx, pauseAfterError)
		}
	}
	return e.finish(lasting)
}

func (e *engine) work(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	heads, err := e.choose(ctx)
	if err != nil {
		return fmt.Errorf("read the ledger: %w", err)
	}
	return e.step(ctx, heads)
}

// finish records the calls in flight as they end.
func (e *engine) finish(ctx context.Context) error {
	if e.inFlight > 0 {
		e.Log.Info().Int("calls", e.inFlight).Msg("finishing the calls in flight")
	}
	for e.inFlight > 0 {
		e.receive(<-e.results)
		e.collect()
		query, cancel := context.WithTimeout(ctx, stopTimeout)
		_ = e.step(query, nil) // the answers are kept, and tried again
		cancel()
	}
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	for {
		err := e.step(ctx, nil)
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
	wake := e.loadedAt.Add(pageLife)
	if due, found := e.page.Next(); found || e.partial {
		if e.partial {
			due = time.Time{}
		}
		if at, possible := e.nextRoom(); possible {
			wake = earlier(wake, later(due, at))
		}
	}
	timer := time.NewTimer(time.Until(wake))
	defer timer.Stop()
	select {
	case r := <-e.results:
		e.receive(r)
	case <-e.owned.changed:
		e.partial = true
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
		case <-e.owned.changed:
			e.partial = true
		default:
			return
		}
	}
}

// nextRoom returns when a claim is next worth asking for, unless that waits for a call to end.
func (e *engine) nextRoom() (at time.Time, possible bool) {
	at = later(e.notBefore, e.gate.nextProbe)
	if e.inFlight+e.elsewhere >= e.Limits.MaxInFlight {
		at = later(at, e.askedAt.Add(slotPoll))
	}
	return at, e.inFlight < e.Limits.MaxInFlight && (e.gate.open() || !e.probing)
}

// room guesses how many claims the ledger would grant, so that no more rows are locked than that.
func (e *engine) room(now time.Time) int {
	if at, possible := e.nextRoom(); !possible || at.After(now) {
		return 0
	}
	room := min(max(e.Limits.MaxInFlight-e.inFlight-e.elsewhere, 1), mostTurns)
	if e.Limits.Rate > 0 {
		room = min(room, 1+int(math.Ceil(e.Limits.Rate*ledger.RateHorizon.Seconds())))
	}
	if !e.gate.open() {
		room = 1
	}
	return room
}

// choose returns the heads whose turn it is, and the calls whose deadline has passed.
func (e *engine) choose(ctx context.Context) (heads []ledger.Head, err error) {
	now := time.Now()
	room, stale := e.room(now), now.Sub(e.loadedAt) >= pageLife
	if stale {
		if heads, err = e.overdue(ctx); err != nil {
			return nil, err
		}
	}
	if stale || e.partial && e.page.Due(now) < room {
		if err := e.load(ctx); err != nil {
			return nil, err
		}
	}
	if stale {
		e.loadedAt = now
	}
	return append(heads, e.page.Take(time.Now(), room)...), nil
}

func (e *engine) load(ctx context.Context) error {
	heads, err := e.Ledger.Chores(ctx, attempt.ChoreCall, e.owned.list(), e.pageSize)
	if err != nil {
		return err
	}
	e.page.Clear()
	for _, h := range heads {
		e.page.Put(h.User, h.Due, h)
	}
	// If the last is not due yet, neither is any beyond it.
	e.partial = len(heads) == e.pageSize && !heads[len(heads)-1].Due.After(time.Now())
	return nil
}

func (e *engine) overdue(ctx context.Context) ([]ledger.Head, error) {
	heads, err := e.Ledger.Chores(ctx, attempt.ChoreAwait, e.owned.list(), mostTurns)
	now := time.Now()
	for i, h := range heads {
		if h.Due.After(now) {
			return heads[:i], err
		}
	}
	return heads, err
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
