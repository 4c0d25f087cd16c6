package relay

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

// mostRemovals bounds those that wait in memory.
const mostRemovals = 2000

// removals tells the ledger of the rows that the binlog shows to be gone, so that a new row
// with such an id is not taken for the old one. They gather, and share a statement.
//
// The ledger has a removal before its id's next record is published, and before the position passes it.
type removals struct {
	ledger *ledger.Ledger

	mu      sync.Mutex
	pending map[ledger.Removal]attempt.Move
}

// loggedAt places a change as a record places a move.
func loggedAt(start position.Position, gtid string, committedAt time.Time) attempt.Move {
	start.GTIDs = ""
	return attempt.Move{Kind: transfer.KindBinlog, At: committedAt, Start: start, GTID: gtid}
}

func newRemovals(book *ledger.Ledger) *removals {
	return &removals{ledger: book, pending: map[ledger.Removal]attempt.Move{}}
}

func (r *removals) note(ctx context.Context, removal ledger.Removal, at attempt.Move) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pending[removal] = at
	if len(r.pending) < mostRemovals && !removal.AnyRow {
		return nil
	}
	return r.store(ctx)
}

// precede stores the removals if one is of the transfer.
func (r *removals) precede(ctx context.Context, transferID string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, pending := r.pending[ledger.Removal{Transfer: transferID}]; !pending {
		return nil
	}
	return r.store(ctx)
}

func (r *removals) flush(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.store(ctx)
}

func (r *removals) store(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	if err := r.ledger.NoteRemovals(ctx, r.pending); err != nil {
		return fmt.Errorf("tell the ledger of deleted rows: %w", err)
	}
	clear(r.pending)
	return nil
}
