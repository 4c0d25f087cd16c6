package relay

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/platform/state"
)

const (
	intakePoll = 50 * time.Millisecond
	// usualIntake is how long a wait for intake goes without a word.
	usualIntake = 5 * time.Second
	// pinTimeout allows for millions of lanes that change partition.
	pinTimeout = 10 * time.Minute
)

var errRepartition = errors.New("the count of partitions changes")

// Repartitioned is what a repartition did.
type Repartitioned struct {
	// From is the count that was pinned, and Added is by how many partitions the topic grew.
	From, Added int
	// Unread is how many records intake had yet to take in.
	Unread int64
}

// Repartition has keys hashed over count partitions. Once it has asked for that in the ledger,
// any relay finishes it. So it works whether or not one is running, and may be interrupted.
func (r *Relay) Repartition(ctx context.Context, count int, dryRun bool) (done Repartitioned, err error) {
	live, err := r.load(ctx)
	if err != nil {
		return done, err
	}
	if live.Gap != nil {
		return done, fmt.Errorf("a gap is open (%s): run binlane sweep first", live.Gap.Detail)
	}
	backlog, err := r.Topic.Backlog(ctx)
	if err != nil {
		return done, err
	}
	described, err := r.Topic.Describe(ctx)
	done = Repartitioned{From: backlog.Pinned.Partitions, Added: max(0, count-described.Partitions), Unread: backlog.Unread()}
	if err != nil || dryRun {
		return done, err
	}
	if err := r.Topic.Want(ctx, count); err != nil {
		return done, err
	}
	return done, r.awaitRepartition(ctx, count)
}

func (r *Relay) awaitRepartition(ctx context.Context, count int) error {
	for began, told := time.Now(), false; ; {
		pinned, err := r.pinned(ctx)
		switch {
		case err != nil:
			return err
		case pinned.Wanted == 0 && pinned.Partitions == count:
			return nil
		case pinned.Wanted != count:
			return errors.New("another binlane repartition has taken the place of this one")
		}
		err = state.Hold(ctx, r.State, r.lease(), r.repartition)
		switch held := errors.Is(err, state.ErrHeld); {
		case errors.Is(err, errHalted):
			return errors.New("a gap has opened: run binlane sweep, after which a relay finishes the repartition")
		case err != nil && !held:
			return fmt.Errorf("%w; a relay finishes the repartition, and so does this command if you run it again", err)
		case held && !told && time.Since(began) > usualIntake:
			told = true
			r.Log.Info().Msg("waiting for the running relay to finish the repartition; its /readyz says what it waits for")
		}
	}
}

// repartition pins the wanted count, if there is one, once the ledger has all
// that was published under the old. It needs the lease, so that nothing more is.
//
// A former relay may still publish under the old count. But it cannot save, so the
// next publishes those records again. Each copy comes in order, and intake drops the later.
func (r *Relay) repartition(ctx context.Context) error {
	defer r.Health.Report(diagnosis.CheckRepartition, nil)
	for {
		pinned, err := r.pinned(ctx)
		if err != nil || pinned.Wanted == 0 {
			return err
		}
		// Whoever takes the fence after this finds the wanted count too.
		if _, err := r.take(ctx); err != nil {
			return err
		}
		err = r.awaitIntake(ctx, func(now ledger.Topic, unread int64, waited time.Duration) error {
			if now.Round != pinned.Round {
				return errRepartition
			}
			if waited > usualIntake {
				r.Health.Report(diagnosis.CheckRepartition, fmt.Errorf("nothing is published until intake has taken in %d more records: start binlane consume, "+
					"run binlane repartition %d again, or call it off with binlane repartition %d", unread, pinned.Wanted, pinned.Partitions))
			}
			live, err := r.peek(ctx)
			if err == nil && live.Gap != nil {
				return errHalted // the sweep needs the lease
			}
			return err
		})
		if err == nil {
			err = r.pinWanted(ctx, pinned)
		}
		if err != nil && !errors.Is(err, errRepartition) {
			return err
		}
	}
}

func (r *Relay) pinWanted(ctx context.Context, pinned ledger.Topic) error {
	ctx, cancel := context.WithTimeout(ctx, pinTimeout)
	defer cancel()
	done, err := r.Ledger.PinWanted(ctx, pinned.Round)
	if done {
		r.Log.Info().Int("from", pinned.Partitions).Int("to", pinned.Wanted).Msg("repartitioned")
	}
	return err
}

// awaitIntake returns once the ledger has every record that is on the topic now, or when waiting fails.
func (r *Relay) awaitIntake(ctx context.Context, waiting func(now ledger.Topic, unread int64, waited time.Duration) error) error {
	backlog, err := r.Topic.Backlog(ctx)
	for began := time.Now(); err == nil; pause(ctx, intakePoll) {
		unread, now, failure := r.Topic.Unread(ctx, backlog)
		if failure != nil || unread == 0 {
			return failure
		}
		err = waiting(now, unread, time.Since(began))
	}
	return err
}

// watchPartitions returns errRepartition once a relay may no longer publish under its count.
func (r *Relay) watchPartitions(ctx context.Context, count int) error {
	for {
		awaitWatch(ctx)
		pinned, err := r.pinned(ctx)
		if err != nil {
			return err
		}
		if pinned.Wanted != 0 || pinned.Partitions != count {
			return errRepartition
		}
	}
}

func (r *Relay) pinned(ctx context.Context) (ledger.Topic, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	return r.Ledger.Topic(ctx)
}
