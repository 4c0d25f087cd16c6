package route

import (
	"context"
	"sync"
	"time"

	"github.com/binlane/binlane/internal/platform/beat"
	"github.com/binlane/binlane/position"
)

const (
	saveEvery = 500 * time.Millisecond
	// watchEvery is how soon an idle route notices an operator's command.
	watchEvery = time.Second
)

// saver stores a turn's mark behind Kafka's acknowledgements.
type saver struct {
	turn  *Turn
	fence uint64

	mu sync.Mutex // keeps saves in order
	// edition and refused are as they were saved.
	edition uint64
	refused *Message
	heardAt time.Time // when the fence last proved to be ours
}

// run returns when ctx ends, a save fails or the fence has moved.
func (s *saver) run(ctx context.Context) error {
	t := s.turn
	for {
		select {
		case <-beat.Next(saveEvery):
		case <-ctx.Done():
			return ctx.Err()
		}
		_, done := t.queue.marks()
		if !done.through.IsZero() {
			t.route.Tracker.Advance(done.through)
		}
		if note := done.note; len(note.Skipped) > 0 && !note.Sweep.Open && done.through.After(note.SkippedAt) {
			// The route is past all that the operator can have meant.
			t.skips.grant(nil)
			t.Update(func(n *Note) { n.Skipped, n.SkippedAt = nil, time.Time{} })
		}
		// A save that was cut short could still commit after the last one, and move the position back.
		if err := Briefly(context.WithoutCancel(ctx), s.save); err != nil {
			return err
		}
	}
}

func (s *saver) save(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.turn
	store, refused := t.host.store(t.route), t.out.parkedBy()
	_, done := t.queue.marks()
	if done.edition == s.edition && refused == s.refused {
		if time.Since(s.heardAt) < watchEvery-saveEvery/2 {
			return nil
		}
		s.heardAt = time.Now()
		live, err := store.Peek(ctx)
		if err == nil && live.Fence != s.fence {
			return position.ErrFenced
		}
		return err
	}
	err := store.Save(ctx, s.fence, s.checkpoint(done, refused))
	if err == nil {
		s.edition, s.refused, s.heardAt = done.edition, refused, time.Now()
	}
	return err
}

func (s *saver) saveGap(ctx context.Context, gap *position.Gap) error {
	t := s.turn
	_, done := t.queue.marks()
	return t.host.store(t.route).Replace(ctx, s.fence, s.checkpoint(done, nil), gap)
}

func (s *saver) checkpoint(done mark, refused *Message) position.Checkpoint {
	if done.note.Refused, done.note.Skipped = nil, s.turn.skips.ahead(&done); refused != nil {
		done.note.Refused = &refused.Row
	}
	return done.note.on(done.checkpoint)
}
