package relay

import (
	"context"
	"sync"
	"time"

	"github.com/binlane/binlane/internal/platform/beat"
	"github.com/binlane/binlane/position"
)

const saveEvery = 100 * time.Millisecond

// saver moves the live position behind Kafka's acknowledgements.
type saver struct {
	positions    *position.Store
	removed      *removals
	fence        uint64
	acknowledged func() uint64
	offered      chan struct{} // holds one signal

	mu sync.Mutex
	// Under load the newest mark is never acknowledged yet, so an older one is kept as well.
	older, newest *mark

	heardAt time.Time // when the fence last proved to be ours
}

// mark is a checkpoint, and the number of the last message before it.
type mark struct {
	checkpoint position.Checkpoint
	sent       uint64
}

func (s *saver) offer(checkpoint position.Checkpoint, sent uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.newest = &mark{checkpoint, sent}
	if s.older == nil {
		s.older = s.newest
	}
	notify(s.offered)
}

func (s *saver) holdsMarks() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.older != nil
}

// take removes and returns the latest mark that may be saved, or nil.
func (s *saver) take() (m *mark) {
	acknowledged := s.acknowledged()
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.newest != nil && s.newest.sent <= acknowledged:
		m, s.older, s.newest = s.newest, nil, nil
	case s.older != nil && s.older.sent <= acknowledged:
		m, s.older = s.older, s.newest
	}
	return m
}

// run returns when ctx ends, a save fails or the fence has moved.
func (s *saver) run(ctx context.Context) error {
	for {
		if !s.holdsMarks() {
			select {
			case <-s.offered:
			case <-beat.Next(watchEvery):
			case <-ctx.Done():
			}
		}
		if s.holdsMarks() {
			pause(ctx, saveEvery)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		// A save that was cut short could still commit after the last one, and move the position back.
		query, cancel := context.WithTimeout(context.WithoutCancel(ctx), queryTimeout)
		err := s.save(query)
		if err == nil && time.Since(s.heardAt) >= watchEvery/2 {
			err = s.checkFence(query)
		}
		if cancel(); err != nil {
			return err
		}
	}
}

func (s *saver) save(ctx context.Context) error {
	m := s.take()
	if m == nil {
		return nil
	}
	if err := s.removed.flush(ctx); err != nil {
		return err
	}
	s.heardAt = time.Now()
	return s.positions.Save(ctx, s.fence, m.checkpoint)
}

func (s *saver) checkFence(ctx context.Context) error {
	s.heardAt = time.Now()
	live, err := s.positions.Peek(ctx)
	if err == nil && live.Fence != s.fence {
		return position.ErrFenced
	}
	return err
}
