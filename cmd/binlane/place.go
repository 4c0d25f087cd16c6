package main

import (
	"context"
	"errors"
	"time"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/position"
)

const positionForms = "A position is a saved name, FILE:OFFSET, a GTID set, an RFC 3339 time, earliest or now."

// span is a range of the binlog, as --from and --to give it.
type span struct {
	from position.Checkpoint
	// to is nil without --to, and for a time that has yet to come, which is then toTime.
	to     *position.Position
	toTime time.Time
}

// span needs openTable, and writes nothing.
func (p *pipeline) span(ctx context.Context, from, to string) (s span, err error) {
	if s.from, err = p.place(ctx, "--from", from); err != nil || to == "" {
		return s, err
	}
	if spec, _ := position.Parse(to); spec.Time.After(time.Now()) {
		s.toTime = spec.Time
		return s, nil
	}
	end, err := p.place(ctx, "--to", to)
	if err != nil {
		return s, err
	}
	s.to = &end.Position
	ordered, err := p.binlog.Reached(ctx, end.Position, s.from.Position)
	if err == nil && !ordered {
		err = usagef("--to (%s) does not come after --from (%s) in one binlog: swap or change them", end.Position, s.from.Position)
	}
	return s, err
}

// place returns the checkpoint that the named argument stands for.
func (p *pipeline) place(ctx context.Context, argument, written string) (position.Checkpoint, error) {
	spec, err := position.Parse(written)
	if err != nil {
		return position.Checkpoint{}, usagef("%s: %w", argument, err)
	}
	if spec.Time.After(time.Now()) {
		return position.Checkpoint{}, usagef("%s: %s has yet to come: correct its zone, or give now", argument, spec.Time.Format(time.RFC3339))
	}
	known, err := p.known(ctx, spec)
	if err != nil || spec.Form == position.FormNow {
		return known, err
	}
	found, err := p.binlog.Locate(ctx, spec, known)
	if _, refused := errors.AsType[*cdc.PositionError](err); refused {
		err = usagef("%s: %w", argument, err)
	}
	return found, err
}

// known returns the checkpoint that tells the most of the table's layouts: a name's own, or else today's.
func (p *pipeline) known(ctx context.Context, spec position.Spec) (known position.Checkpoint, err error) {
	if spec.Form == position.FormName {
		known, err = p.named(ctx, spec.Name)
	} else {
		known, err = p.binlog.Now(ctx)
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
		return position.Checkpoint{}, usagef("no position is saved as %q, since %w\n%s", name, err, positionForms)
	} else if err != nil {
		return position.Checkpoint{}, err
	}
	checkpoint, err := p.positions.LoadNamed(ctx, name)
	if errors.Is(err, position.ErrNotFound) {
		err = usagef("no position is saved as %q: binlane position list shows the names\n%s", name, positionForms)
	}
	return checkpoint, err
}
