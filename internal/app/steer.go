package app

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/operator"
	"github.com/binlane/binlane/internal/payout/relay"
	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

// Controller carries out an operator's orders on a pipeline that has been started before, whether or not it runs now.
type Controller struct {
	*pipeline
	dryRun bool
}

// Steer gives work a Controller, which is valid until work returns.
// In a dry run each of its methods returns what it would have done, and changes nothing.
func Steer(o Options, dryRun bool, work func(*Controller) error) error {
	return withPipeline(o, func(p *pipeline) error { return work(&Controller{p, dryRun}) })
}

// DryRun reports whether the Controller changes nothing.
func (c *Controller) DryRun() bool { return c.dryRun }

// Pause stops the claims for a destination, or for gate.Whole, until a time unless that is zero. With wait, it returns once no such call is running.
func (c *Controller) Pause(ctx context.Context, destination string, until time.Time, by ledger.Signature, wait bool) (operator.PauseState, error) {
	order, err := c.order(ctx, destination, by)
	if err != nil {
		return operator.PauseState{}, err
	}
	order.Until = until.Truncate(time.Microsecond)
	state, err := order.Pause(ctx, wait)
	if errors.Is(err, operator.ErrPast) {
		err = Usagef("--until: %w; give a later time, with its zone", err)
	}
	return state, err
}

// Resume ends a pause and the backoffs, and resets the breaker.
func (c *Controller) Resume(ctx context.Context, destination string, by ledger.Signature) (operator.ResumeState, error) {
	order, err := c.order(ctx, destination, by)
	if err != nil {
		return operator.ResumeState{}, err
	}
	return order.Resume(ctx)
}

// order opens the table only for a destination. Repeats go out also while the table is down, so a pause of all calls must work then.
func (c *Controller) order(ctx context.Context, destination string, by ledger.Signature) (order operator.Order, err error) {
	order = operator.Order{Signature: by, DryRun: c.dryRun, Closed: limits(c.config).Closed}
	if destination == gate.Whole {
		order.Ledger, err = c.findLedger(ctx, nil)
		return order, err
	}
	t, err := c.findTransfers(ctx)
	if err != nil {
		return order, err
	}
	order.Ledger, order.Closed = t.ledger, spellWindows(t.table, order.Closed)
	order.Destination, err = spellDestination(t.table, destination)
	return order, err
}

// Decide applies d to the named transfers.
func (c *Controller) Decide(ctx context.Context, d ledger.Decision, names operator.Names, report operator.Report) error {
	t, err := c.findTransfers(ctx)
	if err != nil {
		return err
	}
	d.DryRun = c.dryRun
	err = t.desk().Decide(ctx, d, names, report)
	if _, bad := errors.AsType[operator.BadNames](err); bad {
		return UsageError{err}
	}
	return err
}

// DecideAll applies d to the transfers that the filter chooses. The filter is as it was typed.
func (c *Controller) DecideAll(ctx context.Context, d ledger.Decision, filter operator.Filter, report operator.Report) error {
	t, err := c.findTransfers(ctx)
	if err != nil {
		return err
	}
	if filter.Destination, err = spellDestination(t.table, filter.Destination); err != nil {
		return err
	}
	d.DryRun = c.dryRun
	return t.desk().DecideAll(ctx, d, filter, report)
}

// Recover goes on after the ledger lost writes, fills in r's counts, and reports whether the pipeline is paused.
func (c *Controller) Recover(ctx context.Context, r *ledger.Recovery) (paused bool, err error) {
	t, err := c.findTransfers(ctx)
	if err != nil {
		return false, err
	}
	r.Ledger, r.DryRun = t.ledger, c.dryRun
	if err := t.recover(ctx, r); err != nil {
		return false, err
	}
	standing, err := t.ledger.Standing(ctx)
	if err != nil {
		return false, err
	}
	return standing.Whole.Paused, nil
}

// recover also accounts for any other pipeline that has had the table, since its calls are like forgotten ones.
func (t *transfers) recover(ctx context.Context, r *ledger.Recovery) error {
	waiting := func() { t.log.Info().Msg("waiting for a transaction that holds a row") }
	if r.DryRun {
		return operator.Recover(ctx, t.table, r, waiting)
	}
	now, err := t.table.Now(ctx)
	if err != nil {
		return err
	}
	own, tenancy, err := t.findTenure(ctx)
	if err != nil {
		return err
	}
	if _, err := tenancy.Look(ctx); err != nil { // one that still runs would go on calling
		return err
	}
	if err := operator.Recover(ctx, t.table, r, waiting); err != nil {
		return err
	}
	return own.Account(ctx, now)
}

// Sweep publishes the rows that are in the trigger status now, and clears a gap. It tells leftOut of those that it does not.
func (c *Controller) Sweep(ctx context.Context, leftOut func(id string, because transfer.State)) (relay.Swept, error) {
	t, err := c.findTransfers(ctx)
	if err != nil {
		return relay.Swept{}, err
	}
	if err := checkBinlog(ctx, t.table); err != nil {
		return relay.Swept{}, err
	}
	if err := c.prepareToPublish(ctx, t); err != nil {
		return relay.Swept{}, err
	}
	if !c.dryRun {
		if err := t.rescope(ctx); err != nil {
			return relay.Swept{}, err
		}
	}
	return t.relay.Sweep(ctx, relay.SweepOptions{DryRun: c.dryRun, LeftOut: leftOut})
}

// Replayed is the range that a replay read, and its count of records. The count holds also after an error.
type Replayed struct {
	Published int
	// Refused counts a route's messages that Kafka will never take.
	Refused  int
	From, To position.Position
}

// Replay publishes a range of the binlog again, or only the records of one user in it.
func (c *Controller) Replay(ctx context.Context, within Range, user string) (Replayed, error) {
	f, err := c.findFollower("")
	if err != nil {
		return Replayed{}, err
	}
	t, err := c.findTransfers(ctx)
	if err != nil {
		return Replayed{}, err
	}
	if err := c.prepareToPublish(ctx, t); err != nil {
		return Replayed{}, err
	}
	reading, err := f.locateRange(ctx, within)
	if err != nil {
		return Replayed{}, err
	}
	replayed, err := t.relay.Replay(ctx, relay.ReplayOptions{From: reading.From, To: reading.Until, User: user, DryRun: c.dryRun})
	return Replayed{Published: replayed.Published, From: reading.From.Position, To: replayed.To}, err
}

// prepareToPublish spares a command from waiting for a broker that is down. A topic that was replaced is a gap from here on.
func (c *Controller) prepareToPublish(ctx context.Context, t *transfers) error {
	if c.dryRun {
		return nil
	}
	if err := t.bindTopic(ctx); err != nil {
		return err
	}
	if err := t.relay.CheckTopic(ctx); !errors.Is(err, topic.ErrReplaced) {
		return err
	}
	return nil
}

// Repartition spreads users over count partitions of the topic, whose name it returns.
func (c *Controller) Repartition(ctx context.Context, count int) (name string, done relay.Repartitioned, err error) {
	t, err := c.findTransfers(ctx)
	if err != nil {
		return "", done, err
	}
	if err := t.findTopic(ctx); err != nil { // which keeps bindTopic from creating one
		return "", done, err
	}
	ctx, stop := context.WithCancel(ctx)
	var relief sync.WaitGroup
	defer relief.Wait()
	defer stop()
	if !c.dryRun {
		if err := t.bindTopic(ctx); err != nil {
			return "", done, err
		}
		intake := t.intake()
		relief.Go(func() { intake.Relieve(ctx) })
	}
	done, err = t.relay.Repartition(ctx, count, c.dryRun)
	return t.relay.Topic.Name, done, err
}
