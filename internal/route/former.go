package route

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/position"
)

// formerPatience bounds a search of the log that a former outbox has left unread.
const formerPatience = 8 * time.Second

// ErrUnsearched means that such a search met a gap, or took too long.
var ErrUnsearched = errors.New("the binlog cannot be searched to its end")

var errRenameFound = errors.New("the rename was found")

// Former is an outbox that the configuration no longer has, and that a new one may be under another name.
type Former struct {
	Name string
	// Stored has a checkpoint that follows the new outbox's table.
	Stored
	host *Host
}

// Renamed is in the note of an outbox that began before its table had its name. Its checkpoint follows the former name too.
type Renamed struct {
	// Until is where the outbox was created. A table that has the former name after that is another.
	Until position.Position `json:"until"`
}

// Follows reports whether the changes to a table in a transaction are the route's.
func (r *Runner) Follows(table cdc.Table, tx *cdc.Transaction) bool {
	return r.renamed == nil || table == r.route.Table || r.renamed.covers(tx.Start)
}

// covers may be called on nil.
func (r *Renamed) covers(at position.Position) bool { return r != nil && precedes(at, r.Until) }

// precedes reports whether a place is known to come before an end.
func precedes(at, end position.Position) bool { return end.Reached(at) && !at.Reached(end) }

// Search has a reader go through the log that the outbox has left unread. It returns a callback's error, or ErrUnsearched.
func (f *Former) Search(ctx context.Context, reader cdc.Reader) error {
	end, err := cdc.End(ctx, f.host.Source, f.host.Server)
	if err != nil {
		return err
	}
	reading, cancel := context.WithTimeout(ctx, formerPatience)
	defer cancel()
	reader.Server, reader.Until, reader.FindsPrepared = f.host.Server, &end, true
	reader.Doubted = func(cdc.Doubt) error { return nil }
	err = reader.Follow(reading, f.Checkpoint)
	if _, atGap := errors.AsType[*cdc.Gap](err); atGap || err != nil && reading.Err() != nil && ctx.Err() == nil {
		return ErrUnsearched
	}
	return err
}

// former returns the outbox that last had the route's table, under whichever name of that, or nil.
func (h *Host) former(ctx context.Context, r *Route) (*Former, error) {
	left, err := h.leftOutboxes(ctx)
	if err != nil {
		return nil, err
	}
	for _, f := range left {
		if f.Note.follows(r) == nil {
			return f, nil
		}
		if renamed, err := f.followRename(ctx, r.Table); renamed || err != nil {
			return f, err
		}
	}
	return nil, nil
}

// followRename reports whether the outbox's table is gone since it was given another name, and has it follow that too.
func (f *Former) followRename(ctx context.Context, to cdc.Table) (bool, error) {
	schema, name, _ := strings.Cut(f.Note.Table, ".")
	var exists bool
	err := f.host.Source.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM information_schema.TABLES WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?) LIMIT 1",
		schema, name).Scan(&exists)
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
		f.Note.Renamed = &Renamed{Until: now.Position}
		return true, nil
	} else if errors.Is(err, ErrUnsearched) {
		return false, nil
	}
	return false, err
}

// leftOutboxes returns those that the state has and the configuration lacks, the one that ran last first.
func (h *Host) leftOutboxes(ctx context.Context) (left []*Former, err error) {
	if h.State == nil {
		return nil, nil
	}
	names, err := h.storedNames(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the stored routes: %w", err)
	}
	for _, name := range names {
		if slices.ContainsFunc(h.Routes, func(r *Route) bool { return r.Name == name }) {
			continue
		}
		stored, err := Load(ctx, h.State, h.Pipeline, name)
		if err != nil {
			return nil, err
		}
		if isFeed := stored.Note.Epoch != 0; !isFeed {
			left = append(left, &Former{Name: name, Stored: stored, host: h})
		}
	}
	return left, nil
}

func (h *Host) storedNames(ctx context.Context) (names []string, err error) {
	prefix := key(h.Pipeline, "")
	rows, err := h.State.QueryContext(ctx, "SELECT reader FROM "+position.LiveTable+" WHERE LEFT(reader, ?) = ? ORDER BY saved_at DESC", len(prefix), prefix)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var reader string
		if err := rows.Scan(&reader); err != nil {
			return nil, err
		}
		names = append(names, strings.TrimPrefix(reader, prefix))
	}
	return names, rows.Err()
}
