package export

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/binlane/binlane/internal/platform/state"
)

// Order is an operator's word about one period of a job.
type Order struct {
	Period Period
	By     string
	// Again sends a period that is held, and Delivered records one without sending it.
	Again, Delivered bool
	// Force replaces a file that holds other bytes, as Again does too. Only the two together send a period
	// that is delivered, so that an order which is repeated is harmless.
	Force, DryRun bool
}

// Outcome is a period after an Order.
type Outcome struct {
	Entry
	// Out is fit for a log.
	Out string
	// Changed is false if the period was delivered before, and is left so.
	Changed bool
}

// Obey carries the order out in a round of its own, so a process that runs the job waits meanwhile.
func (r *Runner) Obey(ctx context.Context, order Order) (outcome Outcome, err error) {
	if order.DryRun {
		o := &round{Runner: r, store: r.records()}
		if err := o.read(ctx); err != nil {
			return outcome, err
		}
		if o.account == nil {
			o.account = &account{}
		}
		return o.obey(ctx, order)
	}
	work := func(ctx context.Context) error {
		o, err := r.open(ctx)
		if err == nil {
			outcome, err = o.obey(ctx, order)
		}
		return err
	}
	if err = state.Hold(ctx, r.State, r.lease(), work); errors.Is(err, state.ErrHeld) {
		r.Log.Info().Msg("waiting for another process, which is at work on this job")
		err = state.HoldWhenFree(ctx, r.State, r.lease(), work)
	}
	return outcome, err
}

func (o *round) obey(ctx context.Context, order Order) (Outcome, error) {
	e, entered, err := o.find(ctx, order.Period)
	if err != nil {
		return Outcome{}, err
	}
	whole := o.widen(e.Period)
	switch {
	case e.Stage == Delivered && (!order.Again || !order.Force):
		return Outcome{Entry: *e}, nil
	case order.Delivered:
		return o.markDelivered(ctx, e, entered, whole, order)
	case e.Stage == Held && !order.Again:
		return Outcome{}, o.heldError(e)
	case whole != e.Period && !order.Again:
		return Outcome{}, errors.New(sharedLoss(whole))
	case whole == e.Period && e.Stage == Begun:
		order.Again = false // what has become of that try may yet be found out
	}
	outcome, err := o.send(ctx, e, entered, whole, order)
	if err != nil && !entered && !order.DryRun {
		// The job never owed it, so it must not keep the job's own periods back.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTimeout)
		defer cancel()
		err = errors.Join(err, o.store.forget(ctx, e.Period))
	}
	return outcome, err
}

// find returns the period's entry, or what that would be.
func (o *round) find(ctx context.Context, p Period) (e *Entry, entered bool, err error) {
	e, err = o.store.named(ctx, p.Name)
	if e == nil && err == nil {
		e, err = o.store.entry(ctx, "since < ? AND until > ? ORDER BY since DESC", p.Until, p.Since)
		if e != nil && (e.Since.After(p.Since) || e.Until.Before(p.Until)) {
			return nil, false, fmt.Errorf("a part of %s is in the job's period %s, from before its schedule changed: name that, or export with --since and --until", p.Name, e.Name)
		}
	}
	switch {
	case e != nil || err != nil:
		return e, true, err
	case p.Until.After(o.now):
		return nil, false, notOver(p, o.now)
	}
	return &Entry{Period: p, Progress: Progress{Stage: Owed}}, false, nil
}

func notOver(p Period, now time.Time) error {
	return fmt.Errorf("the period is not over until %s, in %s: run this then", p.Until.Format(time.RFC3339), p.Until.Sub(now).Round(time.Second))
}

func (o *round) heldError(e *Entry) error {
	return fmt.Errorf("%s is held, since %s; %s", e.Name, e.Cause, o.Job.Fix(e.Name))
}

// markDelivered also frees the held periods that share a lost time with this one, since they are one file.
func (o *round) markDelivered(ctx context.Context, e *Entry, entered bool, whole Period, order Order) (Outcome, error) {
	e.Stage, e.Cause, e.By, e.At = Delivered, "", order.By, o.now
	if order.DryRun {
		return Outcome{Entry: *e, Changed: true}, nil
	}
	if !entered {
		if err := o.store.add(ctx, e.Period, Delivered, order.By); err != nil {
			return Outcome{}, err
		}
	}
	// It counts as a try, so that a restored state does not send it either.
	raised := o.raised(e.Period)
	if err := o.store.markDelivered(ctx, e.Period, whole, order.By, o.count, raised); err != nil {
		return Outcome{}, err
	}
	return Outcome{Entry: *e, Changed: true}, o.witness.write(ctx, raised)
}

// send goes on with an entry, or delivers whole in its place. What it leaves undone, the running job takes up.
func (o *round) send(ctx context.Context, e *Entry, entered bool, whole Period, order Order) (Outcome, error) {
	anew := !entered || order.Again
	if whole.Until.After(o.now) {
		return Outcome{}, notOver(whole, o.now)
	}
	if anew {
		e = &Entry{Period: whole, Progress: Progress{Stage: Owed}}
	}
	to, err := o.Job.destination(e.Period, order.Force || order.Again)
	if err != nil {
		return Outcome{}, err
	}
	batch, err := o.write(ctx, e.Period)
	if err != nil {
		return Outcome{}, err
	}
	defer batch.Close()
	if cause := o.mayRepeat(batch); cause != "" && entered && !order.Again {
		return Outcome{}, o.heldError(&Entry{Period: e.Period, Cause: cause})
	}
	e.By, e.At = order.By, o.now
	if order.DryRun {
		e.Manifest = &batch.Manifest
		return Outcome{Entry: *e, Out: to.String(), Changed: true}, nil
	}
	if anew {
		err = o.store.add(ctx, e.Period, Owed, order.By)
	} else {
		_, err = o.store.changeEntries(ctx, o.store.db, "changed_by = ?", "since = ?", order.By, e.Since)
	}
	if err != nil {
		return Outcome{}, err
	}
	err = o.Job.Settings.retry(ctx, logRetry(o.Log), func() error {
		if err := o.save(ctx); err != nil || e.Stage == Delivered {
			return err
		}
		err := o.deliver(ctx, e, batch, to)
		if errors.Is(err, errTakenOver) {
			return backoff.Permanent(err)
		}
		return err
	})
	switch {
	case err != nil:
		return Outcome{}, err
	case e.Stage == Held:
		return Outcome{}, o.heldError(e)
	}
	return Outcome{Entry: *e, Out: to.String(), Changed: true}, o.succeed(ctx)
}

// Recorded returns the period with the bounds that the job has for its name, if it has any.
func (r *Runner) Recorded(ctx context.Context, p Period) (Period, error) {
	e, err := r.records().named(ctx, p.Name)
	if e == nil {
		return p, err
	}
	return e.Period, nil
}

// History returns the job's latest entries and all that are not delivered, oldest first.
func (r *Runner) History(ctx context.Context, latest int) ([]Entry, error) {
	s := r.records()
	recent, err := s.entries(ctx, "TRUE ORDER BY since DESC LIMIT ?", latest)
	if len(recent) == 0 {
		return nil, err
	}
	from := recent[len(recent)-1].Since
	return s.entries(ctx, "(since >= ? OR stage <> 'delivered') ORDER BY since", from)
}
