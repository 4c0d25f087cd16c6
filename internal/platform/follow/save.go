package follow

import (
	"context"
	"reflect"
	"time"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/platform/beat"
	"github.com/binlane/binlane/position"
)

const (
	// queryTimeout bounds one save, should the network stall.
	queryTimeout = 15 * time.Second
	// watchEvery is how often an idle holder looks at the fence, unless a save has just proved it.
	watchEvery = time.Second
	proofLasts = watchEvery * 3 / 4
)

// keepSaving returns when ctx ends, a save fails or the fence has moved.
func (h *Holder[P]) keepSaving(ctx context.Context) error {
	for {
		if h.pending.empty() {
			select {
			case <-h.offered:
			case <-beat.Next(watchEvery):
			case <-ctx.Done():
			}
		}
		if !h.pending.empty() {
			select {
			case <-beat.Next(h.config.SaveEvery):
			case <-ctx.Done():
			}
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err := h.Save(ctx); err != nil {
			return err
		}
	}
}

// Save stores the latest acknowledged progress now. The end of ctx does not cut it short.
func (h *Holder[P]) Save(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), queryTimeout)
	defer cancel()
	return h.save(ctx)
}

func (h *Holder[P]) save(ctx context.Context) error {
	h.saving.Lock()
	defer h.saving.Unlock()
	checkpoint, err := h.checkpoint(ctx)
	if err != nil {
		return err
	}
	if reflect.DeepEqual(checkpoint, h.saved) {
		return h.checkFence(ctx)
	}
	h.heardAt = time.Now()
	if err := h.config.Store.Save(ctx, h.config.Live.Fence, checkpoint); err != nil {
		return err
	}
	h.saved = checkpoint
	return nil
}

func (h *Holder[P]) checkFence(ctx context.Context) error {
	if time.Since(h.heardAt) < proofLasts {
		return nil
	}
	h.heardAt = time.Now()
	live, err := h.config.Store.Peek(ctx)
	if err == nil && live.Fence != h.config.Live.Fence {
		return position.ErrFenced
	}
	return err
}

func (h *Holder[P]) saveGap(ctx context.Context, gap *cdc.Gap) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	h.saving.Lock()
	defer h.saving.Unlock()
	checkpoint, err := h.checkpoint(ctx)
	if err != nil {
		return err
	}
	return h.config.Store.Replace(ctx, h.config.Live.Fence, checkpoint, &position.Gap{Cause: string(gap.Cause), Detail: gap.Detail})
}

// checkpoint is the source of all that is stored.
func (h *Holder[P]) checkpoint(ctx context.Context) (position.Checkpoint, error) {
	return h.config.Prepare(ctx, h.pending.latest(h.config.Output.Acknowledged()))
}
