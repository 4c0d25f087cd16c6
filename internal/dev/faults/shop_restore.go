package faults

import (
	"context"

	"github.com/binlane/binlane/internal/dev/rig"
	"github.com/binlane/binlane/internal/dev/stack"
)

// undone is what was committed, and then taken back by a restore. binlane may have delivered it, and does not owe it.
type undone struct {
	messages map[string]bool
	changes  map[change]bool
}

// restore notes what the journals lose.
func (s *shop) restore(ctx context.Context, rewind stack.Rewind) error {
	s.trading.Lock()
	defer s.trading.Unlock()
	before, err := s.readState(ctx)
	if err != nil {
		return err
	}
	if err := rewind(ctx); err != nil {
		return err
	}
	var after shopState
	if err := rig.Persist(ctx, "the restored shop", func() (err error) {
		after, err = s.readState(ctx)
		return err
	}); err != nil {
		return err
	}
	s.undone.mark(before, true)
	s.undone.mark(after, false)
	// No later change may be taken for one that was undone.
	_, err = s.db.ExecContext(ctx, s.sql("UPDATE {shop}.customers SET revision = revision + 100000"))
	return err
}

func (u undone) mark(b shopState, is bool) {
	for _, m := range b.messages {
		u.messages[m.id] = is
	}
	for _, c := range b.changes {
		u.changes[c] = is
	}
}

func (u undone) count() (messages, changes int) {
	for _, is := range u.messages {
		if is {
			messages++
		}
	}
	for _, is := range u.changes {
		if is {
			changes++
		}
	}
	return messages, changes
}
