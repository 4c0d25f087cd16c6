package route

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/binlane/binlane/position"
)

const askedName = "first"

// asked has the place where an outbox first failed to begin, until it does. Without that, a start that
// is tried again would succeed whenever the table happens to be empty, and miss the messages in between.
func (h *Host) asked(r *Route) *position.Store {
	return position.NewStore(h.State, key(h.Pipeline, r.Name)+"#asked")
}

// noteAsked keeps the earliest place.
func (h *Host) noteAsked(ctx context.Context, r *Route, now position.Checkpoint) error {
	if earlier, err := h.whenAsked(ctx, r); earlier != nil || err != nil {
		return err
	}
	note := Note{Table: r.Table.String()}
	return h.asked(r).SaveNamed(ctx, askedName, note.on(now))
}

// whenAsked returns that place as a former outbox of the route's own name, or nil.
func (h *Host) whenAsked(ctx context.Context, r *Route) (*Former, error) {
	checkpoint, err := h.asked(r).LoadNamed(ctx, askedName)
	if errors.Is(err, position.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	f := &Former{Name: r.Name, host: h, heir: r}
	f.Checkpoint = checkpoint
	if err := json.Unmarshal(checkpoint.Note, &f.Note); err != nil || f.Note.Table != r.Table.String() {
		return nil, err
	}
	return f, nil
}
