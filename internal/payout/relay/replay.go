package relay

import (
	"context"

	"github.com/binlane/binlane/internal/platform/follow"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

// ReplayOptions chooses what is published again.
type ReplayOptions struct {
	From position.Checkpoint
	// To is nil for the live position, which a replay never passes.
	To *position.Position
	// User, unless empty, keeps only that user's records.
	User   string
	DryRun bool
}

// Replayed is what a replay did.
type Replayed struct {
	Published int
	// To is where it ended.
	To position.Position
}

// Replay publishes a range of the log again. The records keep their event ids,
// so the ledger takes in only those that it lacks. At a gap, what came before
// is published and counted, and the error is a *cdc.Gap.
func (r *Relay) Replay(ctx context.Context, options ReplayOptions) (replayed Replayed, err error) {
	live, err := r.load(ctx)
	if err != nil {
		return replayed, err
	}
	replayed.To, err = r.Binlog.Plain().ReplayEnd(ctx, follow.Span{From: options.From, Until: options.To}, live.Checkpoint.Position, "binlane sweep")
	if err != nil {
		return replayed, err
	}
	out, err := r.publisherNow(ctx, options.DryRun)
	if err != nil {
		return replayed, err
	}
	defer out.close()
	err = r.Binlog.ReadThrough(ctx, Reading{
		From: options.From, Until: &replayed.To, Kind: transfer.KindReplay, User: options.User,
		Emit: func(record *transfer.Record) error {
			replayed.Published++
			return out.publish(ctx, record)
		},
	})
	if unsent := out.finish(ctx); unsent != nil {
		return Replayed{}, unsent
	}
	return replayed, err
}
