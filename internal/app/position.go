package app

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/payout/relay"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
	"github.com/binlane/binlane/internal/platform/timespec"
	"github.com/binlane/binlane/position"
)

// PositionForms says how a position may be written.
const PositionForms = "A position is a saved name, FILE:OFFSET, a GTID set, a date or a time, how long ago like 24h, earliest or now."

// Range is a part of the binlog, in PositionForms. To may be "".
type Range struct{ From, To string }

// Position returns the live position.
func (r *Reader) Position(ctx context.Context) (position.Live, error) {
	if err := r.findState(ctx); err != nil {
		return position.Live{}, err
	}
	return r.positions.Load(ctx)
}

// Positions returns those that have a name.
func (r *Reader) Positions(ctx context.Context) ([]position.Named, error) {
	if err := r.findState(ctx); err != nil {
		return nil, err
	}
	return r.positions.List(ctx)
}

// SavePosition gives the live position a name. Only with replace may another have had it.
func (c *Controller) SavePosition(ctx context.Context, name string, replace bool) (position.Position, error) {
	if err := c.findState(ctx); err != nil {
		return position.Position{}, err
	}
	taken, err := c.positions.LoadNamed(ctx, name)
	if err == nil && !replace {
		return position.Position{}, Usagef("%q already names %s: choose another name, or add --replace", name, taken.Position)
	}
	if err != nil && !errors.Is(err, position.ErrNotFound) {
		return position.Position{}, err
	}
	live, err := c.positions.Load(ctx)
	if err == nil && !c.dryRun {
		err = c.positions.SaveNamed(ctx, name, live.Checkpoint)
	}
	return live.Checkpoint.Position, err
}

// SetPosition moves the live position, and returns it with the gap that is then open, or nil.
func (c *Controller) SetPosition(ctx context.Context, written string) (position.Position, *position.Gap, error) {
	t, err := c.findTransfers(ctx)
	if err != nil {
		return position.Position{}, nil, err
	}
	to, err := c.locate(ctx, t.relay.Binlog, "the position", written)
	if err != nil {
		return position.Position{}, nil, err
	}
	gap, err := t.relay.Set(ctx, to, c.dryRun)
	if errors.Is(err, position.ErrFenced) {
		err = errors.New("a relay or a sweep took the position at the same moment, so nothing was changed: run this again")
	}
	return to.Position, gap, err
}

// locateRange returns a reading that has only its bounds. An end that has yet to come is its UntilTime.
func (p *pipeline) locateRange(ctx context.Context, binlog *relay.Binlog, within Range) (relay.Reading, error) {
	from, err := p.locate(ctx, binlog, "--from", within.From)
	if err != nil || within.To == "" {
		return relay.Reading{From: from}, err
	}
	if spec, _ := p.parsePosition(ctx, within.To); spec.Time.After(time.Now()) {
		return relay.Reading{From: from, UntilTime: spec.Time}, nil
	}
	to, err := p.locate(ctx, binlog, "--to", within.To)
	if err != nil {
		return relay.Reading{}, err
	}
	ordered, err := binlog.Reached(ctx, to.Position, from.Position)
	if err == nil && !ordered {
		err = Usagef("--to (%s) does not come after --from (%s) in one binlog: swap or change them", to.Position, from.Position)
	}
	return relay.Reading{From: from, Until: &to.Position}, err
}

// locate returns the checkpoint that the named argument stands for.
func (p *pipeline) locate(ctx context.Context, binlog *relay.Binlog, argument, written string) (position.Checkpoint, error) {
	spec, err := p.parsePosition(ctx, written)
	if err != nil {
		return position.Checkpoint{}, fmt.Errorf("%s: %w", argument, err)
	}
	if spec.Time.After(time.Now()) {
		return position.Checkpoint{}, Usagef("%s: %s has yet to come: correct its zone, or give now", argument, spec.Time.Format(time.RFC3339))
	}
	known, err := p.known(ctx, binlog, spec)
	if err != nil || spec.Form == position.FormNow {
		return known, err
	}
	found, err := binlog.Locate(ctx, spec, known)
	if _, refused := errors.AsType[*cdc.PositionError](err); refused {
		err = Usagef("%s: %w", argument, err)
	}
	return found, err
}

// parsePosition is position.Parse with each form of a time. A saved name comes first, since 2026-03-01 and 24h can be names.
func (p *pipeline) parsePosition(ctx context.Context, written string) (position.Spec, error) {
	spec, err := position.Parse(written)
	if err == nil && spec.Form != position.FormName {
		return spec, nil
	}
	read, timeErr := timespec.Parse(written, time.Now(), timespec.Back)
	switch {
	case timeErr != nil && err == nil:
		return spec, nil
	case errors.Is(timeErr, timespec.ErrNoTime):
		return spec, UsageError{err}
	case timeErr != nil:
		return spec, UsageError{timeErr}
	case err == nil:
		if _, err := p.named(ctx, spec.Name); !isUnsaved(err) {
			return spec, err
		}
	}
	return position.Spec{Form: position.FormTime, Time: read.At}, nil
}

// isUnsaved reports whether an error of named says that this account knows no such name. A trial's may have no right to any state.
func isUnsaved(err error) bool {
	return errors.As(err, new(UsageError)) || mysqlerr.Is(err, mysqlerr.SchemaDenied, mysqlerr.TableDenied)
}

// known returns the checkpoint that tells the most of the table's layouts: a name's own, or else today's.
func (p *pipeline) known(ctx context.Context, binlog *relay.Binlog, spec position.Spec) (known position.Checkpoint, err error) {
	if spec.Form == position.FormName {
		known, err = p.named(ctx, spec.Name)
	} else {
		known, err = binlog.Now(ctx)
	}
	if err != nil || spec.Form == position.FormNow {
		return known, err
	}
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	live, err := p.positions.Load(ctx)
	if err != nil {
		p.log.Debug().Err(err).Msg("there is no saved history of the table's layouts to use")
		return known, nil // a trial has no state, and its account may have no right to any
	}
	if spec.Form != position.FormName {
		known.Prepared = live.Checkpoint.Prepared
	}
	return cdc.Remember(known, live.Checkpoint)
}

func (p *pipeline) named(ctx context.Context, name string) (position.Checkpoint, error) {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	err := p.findState(ctx)
	if errors.Is(err, errNoPipeline) {
		return position.Checkpoint{}, Usagef("no position is saved as %q, since %w\n%s", name, err, PositionForms)
	} else if err != nil {
		return position.Checkpoint{}, err
	}
	checkpoint, err := p.positions.LoadNamed(ctx, name)
	if errors.Is(err, position.ErrNotFound) {
		err = Usagef("no position is saved as %q: binlane position list shows the names\n%s", name, PositionForms)
	}
	return checkpoint, err
}
