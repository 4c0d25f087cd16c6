package main

import (
	"context"
	"errors"
	"strings"

	"github.com/binlane/binlane/position"
)

// place returns the checkpoint that a position on the command line stands for. It needs openTable, and writes nothing.
func (p *pipeline) place(ctx context.Context, written string) (position.Checkpoint, error) {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	if strings.EqualFold(written, "now") {
		return p.binlog.Now(ctx)
	}
	if position.CheckName(written) != nil {
		return position.Checkpoint{}, usagef("%.80q is not a position that this version reads: give now, or a name from binlane position save", written)
	}
	if err := p.findState(ctx); err != nil {
		return position.Checkpoint{}, err
	}
	checkpoint, err := p.positions.LoadNamed(ctx, written)
	if errors.Is(err, position.ErrNotFound) {
		err = usagef("no position is saved as %q: binlane position list shows the names", written)
	}
	return checkpoint, err
}

// span reads --from and --to. The end is nil without --to.
func (p *pipeline) span(ctx context.Context, from, to string) (position.Checkpoint, *position.Position, error) {
	start, err := p.place(ctx, from)
	if err != nil || to == "" {
		return start, nil, err
	}
	end, err := p.place(ctx, to)
	if err == nil && !end.Position.Reached(start.Position) {
		err = usagef("--to (%s) does not come after --from (%s) in one binlog: swap or change them", end.Position, start.Position)
	}
	return start, &end.Position, err
}
