package route

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/binlane/binlane/position"
)

const (
	// bookmarkEvery is the least time between two bookmarks of a route that only publishes.
	bookmarkEvery  = 5 * time.Second
	bookmarkPrefix = "at-"
)

// bookmark is a checkpoint that a route has passed. Kafka has every message before it, for as long as it holds the seals of its note.
type bookmark struct {
	name       string
	at         time.Time
	checkpoint position.Checkpoint
	note       Note
}

// bookmarks are the places that a route can go back to. They lie further apart with age, so a year has about forty.
type bookmarks struct {
	store *position.Store
	// kept is in order of time, and stale has the names of those that are to be deleted.
	kept  []bookmark
	stale []string
}

func (h *Host) bookmarkStore(route string) *position.Store {
	return position.NewStore(h.State, key(h.Pipeline, route)+"#bookmarks")
}

// loadBookmarks keeps those from which the log leads to a stored route's position.
func (h *Host) loadBookmarks(ctx context.Context, route string, s *Stored) (*bookmarks, error) {
	b := &bookmarks{store: h.bookmarkStore(route)}
	all, err := b.store.List(ctx)
	for _, named := range all {
		// The name has the time, since a renamed outbox saves each again.
		micros, _ := strconv.ParseInt(strings.TrimPrefix(named.Name, bookmarkPrefix), 10, 64)
		one := bookmark{name: named.Name, at: time.UnixMicro(micros), checkpoint: named.Checkpoint}
		if json.Unmarshal(named.Checkpoint.Note, &one.note) == nil && one.note.Jumps == s.Note.Jumps && s.Checkpoint.Position.Reached(one.checkpoint.Position) {
			b.kept = append(b.kept, one)
		} else {
			b.stale = append(b.stale, named.Name)
		}
	}
	return b, err
}

// pass makes a bookmark of acknowledged progress, if one is due. With soon, any new record makes it so.
func (b *bookmarks) pass(ctx context.Context, checkpoint position.Checkpoint, note Note, soon bool) error {
	for len(b.kept) > 0 && b.kept[0].note.Jumps != note.Jumps {
		b.stale, b.kept = append(b.stale, b.kept[0].name), b.kept[1:]
	}
	if len(b.kept) > 0 {
		last := b.kept[len(b.kept)-1]
		// Files are purged whole, and a sweep that has ended need not be done again.
		moved := checkpoint.Position.File != last.checkpoint.Position.File || note.Sweep.Open != last.note.Sweep.Open
		wrote := (soon || time.Since(last.at).Abs() >= bookmarkEvery) && len(note.Topics) > 0 && !reflect.DeepEqual(note.Topics, last.note.Topics)
		if !moved && !wrote {
			return nil
		}
	}
	now := time.Now()
	one := bookmark{name: bookmarkPrefix + strconv.FormatInt(now.UnixMicro(), 10), at: now, checkpoint: checkpoint, note: note}
	if err := b.store.SaveNamed(ctx, one.name, note.on(checkpoint)); err != nil {
		return err
	}
	b.kept = append(b.kept, one)
	b.thin(now)
	for ; len(b.stale) > 0; b.stale = b.stale[1:] {
		if err := b.store.DeleteNamed(ctx, b.stale[0]); err != nil {
			return fmt.Errorf("delete a bookmark: %w", err)
		}
	}
	return nil
}

// thin drops each bookmark whose neighbours are no further apart than the later one is old. Going back thus at most doubles what is repeated.
func (b *bookmarks) thin(now time.Time) {
	for i := len(b.kept) - 2; i > 0; i-- {
		if later := b.kept[i+1].at; later.Sub(b.kept[i-1].at) <= now.Sub(later) {
			b.stale = append(b.stale, b.kept[i].name)
			b.kept = slices.Delete(b.kept, i, i+1)
		}
	}
}
