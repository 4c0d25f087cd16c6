package export

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/payout/consumer"
	"github.com/binlane/binlane/internal/payout/ledger"
)

const (
	// askTimeout bounds what a round asks of the state and of Kafka before it makes a file.
	askTimeout = 30 * time.Second
	// stopGrace lets an upload end after its process was told to stop, since one that is cut off may have to be held.
	stopGrace = 20 * time.Second
)

// round is a job for as long as a process has its lease.
type round struct {
	*Runner
	*account
	store   store
	witness witness
	losses  []ledger.Loss
	now     time.Time
}

// open reads the job's account, which it begins if there is none, and holds what the state may have forgotten or the clock has reopened.
func (r *Runner) open(ctx context.Context) (_ *round, err error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	if err := r.begin(ctx); err != nil {
		return nil, err
	}
	o := &round{Runner: r, store: r.records()}
	if o.witness, err = r.findWitness(ctx); err != nil {
		return nil, err
	}
	// A count is in the state before Kafka has it, so Kafka is read first.
	known, err := o.witness.read(ctx)
	if err != nil {
		return nil, err
	}
	if err := o.read(ctx); err != nil {
		return nil, err
	}
	if o.account == nil {
		return nil, errTakenOver // by a process that has the job under another name
	}
	skew, err := r.Ledger.Skew(ctx)
	if err != nil {
		return nil, err
	}
	if err := o.holdReopened(ctx, skew); err != nil {
		return nil, err
	}
	if err := o.backdate(ctx, known); err != nil {
		return nil, err
	}
	if err := o.enterOver(ctx); err != nil {
		return nil, err
	}
	if err := o.holdForgotten(ctx, known); err != nil {
		return nil, err
	}
	// Kafka drops an offset that is not committed for a week.
	if err := o.witness.write(ctx, o.count); err != nil {
		return nil, err
	}
	return o, o.store.changeAccount(ctx, o.store.db, "witnessed = TRUE, seen_at = ?, skew = ?, receiver = ?", o.now, skew.Microseconds(), r.Job.receiver())
}

func (r *Runner) findWitness(ctx context.Context) (witness, error) {
	pinned, err := r.Ledger.Topic(ctx)
	if err != nil {
		return witness{}, err
	}
	if len(pinned.Offsets) == 0 {
		return witness{}, errors.New("the pipeline has no topic yet: start binlane run")
	}
	identity, err := r.Ledger.Identity(ctx)
	return witness{kafka: r.Kafka, group: r.Job.WitnessGroup(r.Group), topic: pinned.Name, ledger: identity, offset: pinned.Offsets[0]}, err
}

// read writes nothing. It leaves the account nil for a job that has not begun.
func (o *round) read(ctx context.Context) (err error) {
	if o.account, err = o.store.account(ctx); err != nil {
		return err
	}
	if o.losses, err = o.Ledger.Losses(ctx); err != nil {
		return err
	}
	o.now, err = o.store.now(ctx)
	return err
}

// backdate begins where the job once did, if the state is from before that.
func (o *round) backdate(ctx context.Context, known *count) error {
	if known == nil || o.last != "" || !known.First.Before(o.First) {
		return nil
	}
	o.First, o.next = known.First, known.First
	return mustChange(o.store.change(ctx, o.store.db, "export_jobs", "first_since = ?, next_since = ?", "last_name = ''", o.First, o.next))
}

// enterOver gives each period that is over its entry.
func (o *round) enterOver(ctx context.Context) error {
	for p := o.upcoming(); !p.Until.After(o.now); p = o.upcoming() {
		if err := o.store.enter(ctx, p); err != nil {
			return err
		}
		o.next, o.last = p.Until, p.Name
	}
	return nil
}

func (o *round) upcoming() Period { return o.Job.following(o.last, o.next) }

// widen returns the period with all those that share a lost time with it, since only one file can cover that.
func (o *round) widen(p Period) Period {
	for was := (Period{}); was != p; {
		was = p
		for _, loss := range o.losses {
			if !touches(p.Since, p.Until, loss) {
				continue
			}
			if first := o.Job.containing(loss.Since); p.Since.After(loss.Since) {
				p.Name, p.Since = first.Name, first.Since
			}
			if last := o.Job.containing(loss.Until); !p.Until.After(loss.Until) {
				p.Until, p.Due = last.Until, last.Due
			}
		}
	}
	return p
}

func sharedLoss(whole Period) string {
	return fmt.Sprintf("the ledger lost writes in a time that several periods share, so --again sends one file from %s to %s, "+
		"in place of any that the receiver has for a part of that", whole.Since.Format(time.RFC3339), whole.Until.Format(time.RFC3339))
}

// write makes a period's file. It does not wait for a consumer to notice that the ledger was restored.
func (o *round) write(ctx context.Context, p Period) (*Batch, error) {
	asking, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	if err := consumer.RequireWhole(asking, o.Ledger, o.Kafka, o.Group, o.Pipeline); err != nil {
		return nil, err
	}
	batch, err := o.Job.For(p).write(ctx, o.Source, o.Log)
	if _, namesTransfers := errors.AsType[undecided](err); namesTransfers {
		return nil, errors.New("the ledger lost writes in this period, and some transfers may have been paid then: " + decideThem)
	}
	return batch, err
}

// deliver makes one try, and holds the period if that leaves it in doubt.
func (o *round) deliver(ctx context.Context, e *Entry, batch *Batch, to Destination) error {
	ctx, cancel := withGrace(ctx, stopGrace)
	defer cancel()
	d := &delivery{Progress: e.Progress, batch: batch, record: periodRecord{o, e.Period}}
	err := d.try(ctx, to, o.Job.Settings.Timeout)
	e.Progress = d.Progress
	if d.unsaved {
		o.unsaved = d
	}
	switch {
	case err == nil:
		o.Log.Info().Str("period", e.Name).Stringer("to", to).Int("count", e.Manifest.Count).Str("sha256", e.Manifest.SHA256).Msg("delivered a file")
		return nil
	case inDoubt(err):
		return o.hold(ctx, e, err.Error())
	}
	return fmt.Errorf("export to %s: %w", to, err)
}

func (o *round) hold(ctx context.Context, e *Entry, cause string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTimeout)
	defer cancel()
	if err := o.store.hold(ctx, e.Period, e.Progress, cause); err != nil {
		return err
	}
	e.Stage, e.Cause = Held, cause
	o.Log.Error().Str("period", e.Name).Msgf("the period is held, since %s; %s", cause, o.Job.Fix(e.Name))
	return nil
}

// withGrace returns a context that ends some time after ctx.
func withGrace(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return longer, func() {
		stop()
		cancel()
	}
}

// periodRecord keeps a delivery's progress in its period's entry.
type periodRecord struct {
	*round
	period Period
}

func (r periodRecord) begin(ctx context.Context, p Progress) error {
	raised := r.raised(r.period)
	if err := r.store.begin(ctx, r.period, p, r.count, raised); err != nil {
		return recordError{err}
	}
	r.count = raised
	if err := r.witness.write(ctx, raised); err != nil {
		return recordError{err}
	}
	return nil
}

func (r periodRecord) note(ctx context.Context, p Progress) error {
	if err := r.store.note(ctx, r.period, p); err != nil {
		return recordError{err}
	}
	return nil
}

func (r periodRecord) confirm(ctx context.Context, p Progress) error {
	own, err := r.store.entry(ctx, "since = ? AND stage = 'begun' AND token = ?", r.period.Since, p.Token)
	if err := mustChange(own != nil, err); err != nil {
		return recordError{err}
	}
	return nil
}
