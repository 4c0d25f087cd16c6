package route

import (
	"context"
	"errors"
	"strings"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/position"
)

var errRenameFound = errors.New("the rename was found")

func ignoreDoubt(cdc.Doubt) error { return nil }

// follow is reader.Follow for a reader with Progress. Where the route began before its table had its name, it follows
// the former name too, as far as Note.Renamed. A table that has that name later is another.
func (r *Runner) follow(ctx context.Context, reader cdc.Reader, from position.Checkpoint) error {
	if r.renamed == nil || !r.renamed.Position.Reached(from.Position) {
		return reader.Follow(ctx, from)
	}
	both := reader
	both.Until, both.Doubted = &r.renamed.Position, ignoreDoubt // the first sweep came after all those doubts
	if err := both.Follow(ctx, from); err != nil {
		return err
	}
	if err := reader.Progress(*r.renamed); err != nil {
		return err
	}
	return reader.Follow(ctx, *r.renamed)
}

// followRename reports whether the outbox's table is gone since it became the new outbox's, and has it follow that too.
func (f *Former) followRename(ctx context.Context) (bool, error) {
	to := f.heir.Table
	schema, name, _ := strings.Cut(f.Note.Table, ".")
	var exists bool
	err := f.host.Source.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM information_schema.TABLES
		WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? AND TABLE_TYPE <> 'VIEW') LIMIT 1`, schema, name).Scan(&exists)
	if exists || err != nil {
		return false, err
	}
	now, err := cdc.Now(ctx, f.host.Source, f.host.Server, to)
	if err == nil {
		f.Checkpoint, err = cdc.Join(f.Checkpoint, now)
	}
	if err != nil {
		return false, err
	}
	var left, arrived position.Position
	err = f.Search(ctx, cdc.Reader{Commit: func(*cdc.Transaction) error { return nil }, Altered: func(a cdc.Alteration) error {
		if a.Table == to {
			arrived = a.At
		} else if a.Missing && !a.Emptied {
			left = a.At
		}
		if left.File != "" && left == arrived {
			return errRenameFound
		}
		return nil
	}})
	if errors.Is(err, errRenameFound) {
		f.Note.Renamed = &now
		return true, nil
	}
	if _, atGap := errors.AsType[*cdc.Gap](err); atGap {
		return false, nil
	}
	return false, err
}
