package route

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/position"
)

// ErrSlowSearch means that a search of the log took longer than the route's Patience.
var ErrSlowSearch = errors.New("the binlog was not searched to its end in time")

// Former is an outbox that the configuration no longer has, and that a new one may be under another name.
type Former struct {
	Name string
	// Stored has a checkpoint that follows the new outbox's table.
	Stored
	host *Host
	heir *Route
}

// Search has a reader go through the log that the outbox has left unread. It returns a callback's error, a *cdc.Gap or ErrSlowSearch.
func (f *Former) Search(ctx context.Context, reader cdc.Reader) error {
	end, err := cdc.End(ctx, f.host.Source, f.host.Server)
	if err != nil {
		return err
	}
	if patience := f.heir.Patience; patience > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeoutCause(ctx, patience, ErrSlowSearch)
		defer cancel()
	}
	reader.Server, reader.Until, reader.FindsPrepared, reader.Doubted = f.host.Server, &end, true, ignoreDoubt
	if err = reader.Follow(ctx, f.Checkpoint); err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// bequeath gives the new outbox what the state has beside the checkpoint, so that no key changes its partition and a loss can be made good.
func (f *Former) bequeath(ctx context.Context) error {
	h := f.host
	if err := h.pins(f.heir).inherit(ctx, key(h.Pipeline, f.Name)); err != nil {
		return err
	}
	marks, err := h.loadBookmarks(ctx, f.Name, &f.Stored)
	if err != nil {
		return err
	}
	for _, b := range marks.kept {
		if f.Note.follows(f.heir) != nil {
			if b.checkpoint, err = cdc.Join(b.checkpoint, *f.Note.Renamed); err != nil {
				return err
			}
		}
		if err := h.bookmarkStore(f.heir.Name).SaveNamed(ctx, b.name, b.checkpoint); err != nil {
			return err
		}
	}
	return nil
}

// former returns the outbox that last had the route's table, under whichever name of that, or nil.
func (h *Host) former(ctx context.Context, r *Route) (*Former, error) {
	if h.State == nil {
		return nil, nil
	}
	left, err := h.leftOutboxes(ctx, r)
	if err != nil {
		return nil, err
	}
	for _, f := range left {
		if f.Note.follows(r) == nil {
			return f, nil
		}
		if renamed, err := f.followRename(ctx); renamed || err != nil {
			return f, err
		}
	}
	return h.whenAsked(ctx, r)
}

// leftOutboxes returns those that the state has and the configuration lacks. The ones with the route's topic
// come first, since a table may have several outboxes, and then the ones that ran last.
func (h *Host) leftOutboxes(ctx context.Context, r *Route) ([]*Former, error) {
	names, err := h.storedNames(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the stored routes: %w", err)
	}
	var alike, others []*Former
	for _, name := range names {
		if slices.ContainsFunc(h.Routes, func(r *Route) bool { return r.Name == name }) {
			continue
		}
		stored, err := Load(ctx, h.State, h.Pipeline, name)
		if err != nil {
			return nil, err
		}
		f := &Former{Name: name, Stored: stored, host: h, heir: r}
		switch isFeed := stored.Note.Epoch != 0; {
		case isFeed:
		case stored.Note.Topic == r.Topic:
			alike = append(alike, f)
		default:
			others = append(others, f)
		}
	}
	return append(alike, others...), nil
}

func (h *Host) storedNames(ctx context.Context) ([]string, error) {
	prefix := key(h.Pipeline, "")
	names, err := dbserver.Collect(ctx, h.State, dbserver.ScanText,
		"SELECT reader FROM "+position.LiveTable+" WHERE LEFT(reader, ?) = ? ORDER BY saved_at DESC", len(prefix), prefix)
	for i, reader := range names {
		names[i] = strings.TrimPrefix(reader, prefix)
	}
	return names, err
}
