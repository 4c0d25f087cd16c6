package ledger

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// Survey tells the other instances of a request, and looks at what they have done. It locks nothing that a step needs,
// and takes one round trip unless the board changes.
func (o *Owner) Survey(ctx context.Context, r gate.Request) (machine.Survey, Counts, error) {
	h, clock, err := o.ledger.look(ctx)
	if err != nil || clock != o.clock {
		return machine.Survey{}, nil, err
	}
	dealt := h.board.Clone()
	dealt.Deal(r, h.holders(), nil, h.now)
	if !bytes.Equal(encodeBoard(dealt), encodeBoard(h.board)) {
		if h, err = o.deal(ctx, r); err != nil {
			return machine.Survey{}, nil, fmt.Errorf("share the limits with other instances: %w", err)
		}
	}
	return machine.Survey{Board: h.board, Fence: o.fence(h), Numbers: h.numbers}, h.counts(), nil
}

func (o *Owner) deal(ctx context.Context, r gate.Request) (header, error) {
	l := o.ledger
	tx, err := l.db.BeginTx(ctx, nil)
	if err != nil {
		return header{}, err
	}
	defer func() { _ = tx.Rollback() }()
	h, err := l.readHeader(ctx, tx, writeLock, unlocked)
	if err != nil || o.fence(h) == 0 {
		return h, err
	}
	running, err := l.running(ctx, tx, o.Now().Add(h.skew))
	if err != nil {
		return h, err
	}
	was := encodeBoard(h.board)
	h.board.Deal(r, h.holders(), running, h.now)
	board := encodeBoard(h.board)
	if bytes.Equal(board, was) {
		return h, nil
	}
	if _, err := tx.ExecContext(ctx, "UPDATE pipelines SET board = ? WHERE id = ?", board, l.pipeline); err != nil {
		return h, err
	}
	return h, tx.Commit()
}

// running counts the calls whose deadline is after a time of the steady clock.
func (l *Ledger) running(ctx context.Context, q dbserver.Querier, steady time.Time) (gate.Running, error) {
	running := gate.Running{}
	query := "SELECT COALESCE(holder, 0), destination, COUNT(*) FROM " + l.from("by_chore") + " AND chore = 'await' AND due_at > " + timeLiteral(steady) + " GROUP BY 1, 2"
	scan := func(rows *sql.Rows) error {
		var (
			holder      gate.Holder
			destination string
			calls       int
		)
		err := rows.Scan(&holder, &destination, &calls)
		running.Add(holder, destination, calls)
		return err
	}
	return running, dbserver.Each(ctx, q, scan, query)
}

// InFlight counts the calls to the destination, or to any with gate.Whole, that may be running.
func (l *Ledger) InFlight(ctx context.Context, destination string) (count int, err error) {
	h, err := l.header(ctx)
	if err != nil {
		return 0, err
	}
	running, err := l.running(ctx, l.db, h.now.Add(h.skew))
	return running.At(destination), err
}
