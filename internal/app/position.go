package app

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/platform/follow"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
	"github.com/binlane/binlane/internal/platform/timespec"
	"github.com/binlane/binlane/position"
)

// PositionForms says how a position may be written.
const PositionForms = "A position is a saved name, FILE:OFFSET, a GTID set, a date or a time, how long ago like 24h, earliest or now."

// Range is a part of the binlog, in PositionForms. To may be "".
type Range struct{ From, To string }

// Position returns the live position of a route, or with "" that of the relay. So do the methods that follow.
func (r *Reader) Position(ctx context.Context, route string) (position.Live, error) {
	f, err := r.findBegun(ctx, route)
	if err != nil {
		return position.Live{}, err
	}
	return f.store.Load(ctx)
}

// NamedPosition is a position that has a name.
type NamedPosition struct {
	position.Named
	// Purged says why the source's binlog cannot be read from there, or is empty if it can.
	Purged string
	// Unchecked is why the source could not be asked about that, or nil.
	Unchecked error
}

// Positions returns those that have a name. It works while the source is down.
func (r *Reader) Positions(ctx context.Context, route string) ([]NamedPosition, error) {
	f, err := r.findBegun(ctx, route)
	if err != nil {
		return nil, err
	}
	all, err := f.store.List(ctx)
	list := make([]NamedPosition, len(all))
	var unchecked error
	for i, named := range all {
		list[i].Named = named
		if unchecked == nil {
			list[i].Purged, unchecked = f.whyPurged(ctx, named.Name)
		}
		list[i].Unchecked = unchecked
	}
	return list, err
}

// whyPurged asks as a replay would.
func (f *follower) whyPurged(ctx context.Context, name string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	checkpoint, err := f.store.LoadNamed(ctx, name)
	if err != nil {
		return "", f.explainState(err)
	}
	_, err = f.binlog.Locate(ctx, position.Spec{Form: position.FormName, Name: name}, checkpoint)
	if refusal, refused := errors.AsType[*cdc.PositionError](err); refused {
		return refusal.Reason, nil
	}
	return "", f.explainSource(err)
}

// SavePosition gives the live position a name. Only with replace may another have had it.
func (c *Controller) SavePosition(ctx context.Context, route, name string, replace bool) (position.Position, error) {
	f, err := c.findBegun(ctx, route)
	if err != nil {
		return position.Position{}, err
	}
	taken, err := f.store.LoadNamed(ctx, name)
	if err == nil && !replace {
		return position.Position{}, Usagef("%q already names %s: choose another name, or add --replace", name, taken.Position)
	}
	if err != nil && !errors.Is(err, position.ErrNotFound) {
		return position.Position{}, err
	}
	live, err := f.store.Load(ctx)
	if err == nil && !c.dryRun {
		err = f.store.SaveNamed(ctx, name, live.Checkpoint)
	}
	return live.Checkpoint.Position, err
}

// SetPosition moves the live position, and returns it with the gap that is then open, or nil.
func (c *Controller) SetPosition(ctx context.Context, route, written string) (position.Position, *position.Gap, error) {
	f, err := c.findBegun(ctx, route)
	if err != nil {
		return position.Position{}, nil, err
	}
	if err := f.checkLogged(ctx); err != nil {
		return position.Position{}, nil, err
	}
	to, err := f.locate(ctx, "the position", written)
	if err != nil {
		return position.Position{}, nil, err
	}
	if f.route != nil {
		gap, err := c.routes.host.Set(ctx, f.route, to, c.dryRun)
		return to.Position, gap, c.explainRoute(route, err)
	}
	t, err := c.findTransfers(ctx)
	if err != nil {
		return position.Position{}, nil, err
	}
	gap, err := t.relay.Set(ctx, to, c.dryRun)
	if errors.Is(err, position.ErrFenced) {
		err = errors.New("a relay or a sweep took the position at the same moment, so nothing was changed: run this again")
	}
	return to.Position, gap, err
}

// locateRange finds the bounds. An end that has yet to come is its UntilTime.
func (f *follower) locateRange(ctx context.Context, within Range) (follow.Span, error) {
	from, err := f.locate(ctx, "--from", within.From)
	if err != nil || within.To == "" {
		return follow.Span{From: from}, err
	}
	if spec, _ := f.parsePosition(ctx, within.To); spec.Time.After(time.Now()) {
		return follow.Span{From: from, UntilTime: spec.Time}, nil
	}
	to, err := f.locate(ctx, "--to", within.To)
	if err != nil {
		return follow.Span{}, err
	}
	ordered, err := f.binlog.Reached(ctx, to.Position, from.Position)
	if err == nil && !ordered {
		err = Usagef("--to (%s) does not come after --from (%s) in one binlog: swap or change them", to.Position, from.Position)
	}
	return follow.Span{From: from, Until: &to.Position}, err
}

// locate returns the checkpoint that the named argument stands for.
func (f *follower) locate(ctx context.Context, argument, written string) (position.Checkpoint, error) {
	spec, err := f.parsePosition(ctx, written)
	if err != nil {
		return position.Checkpoint{}, fmt.Errorf("%s: %w", argument, err)
	}
	if spec.Time.After(time.Now()) {
		return position.Checkpoint{}, Usagef("%s: %s has yet to come: correct its zone, or give now", argument, spec.Time.Format(time.RFC3339))
	}
	known, err := f.known(ctx, spec)
	if err != nil || spec.Form == position.FormNow {
		return known, err
	}
	found, err := f.binlog.Locate(ctx, spec, known)
	if _, refused := errors.AsType[*cdc.PositionError](err); refused {
		err = Usagef("%s: %w", argument, err)
	}
	return found, err
}

// parsePosition is position.Parse with each form of a time. A saved name comes first, since 2026-03-01 and 24h can be names.
func (f *follower) parsePosition(ctx context.Context, written string) (position.Spec, error) {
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
		if _, err := f.named(ctx, spec.Name); !isUnsaved(err) {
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
func (f *follower) known(ctx context.Context, spec position.Spec) (known position.Checkpoint, err error) {
	if spec.Form == position.FormName {
		known, err = f.named(ctx, spec.Name)
	} else {
		known, err = f.binlog.Now(ctx)
	}
	if err != nil || spec.Form == position.FormNow {
		return known, err
	}
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	live, err := f.store.Load(ctx)
	if err != nil {
		f.log.Debug().Err(err).Msg("there is no saved history of the table's layouts to use")
		return known, nil // a trial has no state, and its account may have no right to any
	}
	if spec.Form != position.FormName {
		known.Prepared = live.Checkpoint.Prepared
	}
	return cdc.Remember(known, live.Checkpoint)
}

func (f *follower) named(ctx context.Context, name string) (position.Checkpoint, error) {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	err := f.begun(ctx)
	if errors.Is(err, errNoPipeline) || errors.Is(err, errNotBegun) {
		return position.Checkpoint{}, Usagef("no position is saved as %q, since %w\n%s", name, err, PositionForms)
	} else if err != nil {
		return position.Checkpoint{}, err
	}
	checkpoint, err := f.store.LoadNamed(ctx, name)
	if errors.Is(err, position.ErrNotFound) {
		err = Usagef("no position is saved as %q: binlane position list%s shows the names\n%s", name, f.flag(), PositionForms)
	}
	return checkpoint, err
}
