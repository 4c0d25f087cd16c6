package export

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/rs/zerolog"

	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/health"
	"github.com/binlane/binlane/internal/platform/state"
)

const (
	// roundEvery is how soon an idle job takes up what another process has left.
	roundEvery = 15 * time.Second
	// A failed delivery is tried again after firstPause, and then after twice as long each time, up to longestPause.
	firstPause, longestPause = time.Second, 5 * time.Minute
	loginPause               = 30 * time.Minute
)

// Runner works on one job. Set its fields, then call Run, or one of the methods for an operator. It is for one goroutine.
type Runner struct {
	Job *Job
	// Configured names all jobs of the configuration, none of which can be this one under a former name.
	Configured []string
	Source
	// Pipeline is its name, and Group its consumers'.
	Pipeline, Group string
	// State is a pool that no payment needs.
	State *sql.DB
	Kafka *connect.Kafka
	Log   zerolog.Logger

	// tried means that this process has failed at a delivery. Until then it waits for no other's pause, since a restart may have brought the fix.
	tried bool
	// unsaved is a delivery whose end the state has yet to take, or nil.
	unsaved *delivery
}

func (r *Runner) records() store { return store{r.State, r.Ledger.PipelineID(), r.Job.Name} }

func (r *Runner) lease() string { return "export:" + r.Pipeline + ":" + r.Job.Name }

// Run delivers each file at its time, until ctx ends. Of the processes that run it, one at a time has a round.
// The board shows only why there can be no round: a failed delivery is in the state.
func (r *Runner) Run(ctx context.Context, board *health.Board) {
	for {
		pause := roundEvery
		err := state.Hold(ctx, r.State, r.lease(), func(ctx context.Context) (err error) {
			pause, err = r.catchUp(ctx)
			return err
		})
		if err != nil {
			pause = 2 * firstPause
		}
		if errors.Is(err, state.ErrHeld) || ctx.Err() != nil {
			err = nil
		}
		board.Warn(health.Name("export "+r.Job.Name), err)
		select {
		case <-time.After(min(pause, roundEvery)):
		case <-ctx.Done():
			return
		}
	}
}

// catchUp delivers the files that are due, oldest first, and returns how long there is nothing to do.
func (r *Runner) catchUp(ctx context.Context) (pause time.Duration, err error) {
	if err := r.save(ctx); err != nil {
		return 0, err
	}
	o, err := r.open(ctx)
	if err != nil {
		return 0, err
	}
	for {
		e, err := o.store.oldestOpen(ctx)
		switch {
		case err != nil:
			return 0, err
		case e == nil:
			return o.until(ctx, o.upcoming().Due)
		case e.Stage == Owed && e.By == "" && e.Due.After(o.now):
			return o.until(ctx, e.Due)
		case r.tried && o.retryAt.After(o.now):
			return o.until(ctx, o.retryAt)
		}
		if err := o.work(ctx, e); err != nil {
			return o.fail(ctx, e, err)
		}
		if err := o.succeed(ctx); err != nil {
			return 0, err
		}
	}
}

// save tells the state what it missed, which spares the period a hold.
func (r *Runner) save(ctx context.Context) error {
	if d := r.unsaved; d != nil {
		if err := d.reach(ctx, d.Stage); err != nil {
			return err
		}
	}
	r.unsaved = nil
	return nil
}

func (o *round) until(ctx context.Context, at time.Time) (time.Duration, error) {
	now, err := o.store.now(ctx)
	return at.Sub(now), err
}

// work delivers a period, or holds it.
func (o *round) work(ctx context.Context, e *Entry) error {
	if whole := o.widen(e.Period); whole != e.Period {
		return o.hold(ctx, e, sharedLoss(whole))
	}
	to, err := o.Job.destination(e.Period, false)
	if err != nil {
		return err
	}
	batch, err := o.write(ctx, e.Period)
	if errors.Is(err, errPruned) {
		return o.hold(ctx, e, "state.retention had pruned some of its fields before the job owed it, so only a file without fields can be made")
	} else if err != nil {
		return err
	}
	defer batch.Close()
	if cause := o.mayRepeat(batch); cause != "" {
		return o.hold(ctx, e, cause)
	}
	return o.deliver(ctx, e, batch, to)
}

func (o *round) succeed(ctx context.Context) error {
	o.failures, o.retryAt = 0, time.Time{}
	return o.store.changeAccount(ctx, o.store.db, "failure = '', failures = 0, retry_at = UTC_TIMESTAMP(6)")
}

// fail stores the pause, so that several instances try no more often than one.
func (o *round) fail(ctx context.Context, e *Entry, cause error) (time.Duration, error) {
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	o.tried = true
	pause := min(firstPause<<min(o.failures, 16), longestPause)
	if asked, is := errors.AsType[*backoff.RetryAfterError](cause); is {
		pause = max(pause, asked.Duration)
	} else if errors.Is(cause, errLogin) {
		pause = loginPause
	}
	o.Log.Warn().Str("period", e.Name).Err(cause).Msgf("the file was not delivered, and is tried again in %s", pause)
	return pause, o.store.changeAccount(ctx, o.store.db, "failure = ?, failures = failures + 1, retry_at = UTC_TIMESTAMP(6) + INTERVAL ? MICROSECOND",
		cause.Error(), pause.Microseconds())
}
