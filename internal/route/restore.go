package route

import (
	"context"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/position"
)

// Topic returns the route's one topic.
func (r *Runner) Topic() *topic.Topic { return r.host.topic(r.route.Topic) }

// Position returns the place before which the route has read all.
func (r *Runner) Position() position.Position { return r.queue.progress().checkpoint.Position }

// SourceLacks is cdc.Lacks for the route's source.
func (r *Runner) SourceLacks(ctx context.Context, at position.Position) (lacks bool, err error) {
	err = Briefly(ctx, func(ctx context.Context) (err error) {
		lacks, err = cdc.Lacks(ctx, r.host.Source, r.host.Server, at)
		return err
	})
	return lacks, err
}

// Restored has a feed begin an epoch and a sweep, since the source or the state has gone back.
// The epoch and the turn are the greatest that its topic is known to have. No sweep may be under way in this runner.
func (r *Runner) Restored(ctx context.Context, epoch, turn int64, because string) {
	sweeps, remedy := true, "a new epoch and a snapshot follow"
	if r.unsweepable(ctx) {
		sweeps, remedy = false, "a new epoch follows, but no snapshot, since the table cannot be swept"
	}
	r.host.Log.Warn().Str("route", r.route.Name).Str("because", because).Msg("the source or the state was restored, so " + remedy)
	r.Update(func(n *Note) {
		n.Epoch, n.Turn, n.Basis = max(n.Epoch, epoch), max(n.Turn, turn), ""
		n.Jumps, n.Resend = n.Jumps+1, nil // no bookmark from before it is of use
		if sweeps {
			n.openSweep()
			n.Sweep.Restored, n.Undone = true, true
		}
	})
}

// SweepsAtGap reports whether a route with this note leaves a gap by itself.
func (s Spec) SweepsAtGap(note Note) bool {
	return s.SweepOnGap || note.Sweep.Open && note.Sweep.Restored
}
