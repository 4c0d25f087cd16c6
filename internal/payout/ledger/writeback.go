package ledger

import (
	"context"
	"fmt"

	"github.com/binlane/binlane/internal/payout/attempt"
)

// Wrote ends the writeback chore of the entries done, and puts off that of the
// others. An entry whose chore has changed meanwhile is left alone.
func (l *Ledger) Wrote(ctx context.Context, heads []Head, done map[Ref]bool) error {
	transfers := make([]string, len(heads))
	for i, h := range heads {
		transfers[i] = h.Transfer
	}
	err := l.transact(ctx, func(b *batch) error {
		if err := b.load(ctx, transfers); err != nil {
			return err
		}
		for _, h := range heads {
			b.wrote(b.entry(h.Ref), h.Chore, done[h.Ref])
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("record writebacks in the ledger: %w", err)
	}
	return nil
}

func (b *batch) wrote(e *attempt.Entry, chore attempt.Chore, done bool) {
	if e == nil || e.Chore != chore {
		return
	}
	if done {
		e.Wrote()
	} else {
		e.WriteLater(b.now)
	}
	b.touch(e)
}
