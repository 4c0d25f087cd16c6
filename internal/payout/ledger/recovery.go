package ledger

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/transfer"
)

const recoveryBatch = 256

// Recovery makes a ledger that has lost writes safe to use again. Call Begin, Entries,
// Rows for the whole table, and End. Until End no call is made, so it is safe to interrupt.
type Recovery struct {
	Ledger *Ledger
	// Since is a time up to which the ledger is whole.
	Since     time.Time
	Signature Signature
	// DryRun counts, and stores nothing.
	DryRun bool

	// Held counts the entries that now wait for an operator. Watched counts those that had ended,
	// and the rows: a later record of one of their transfers is held.
	Held, Watched int

	began time.Time
}

var errDisturbed = errors.New("the ledger lost writes again, or another binlane recover began: run it again, alone, once the restore is complete")

// Begin stops all calls. From here on, intake holds each move that was made before now.
// The count of writes goes on from the clock, which no witness is ahead of.
func (r *Recovery) Begin(ctx context.Context) error {
	return r.transact(ctx, func(b *batch) error {
		r.began, b.row.stoppedAt, b.row.recoveredAt = b.now, b.now, b.now
		b.row.writes = max(b.row.writes, uint64(b.now.UnixMilli())<<21) // 2 million claims a second
		if r.DryRun {
			return nil
		}
		return b.noteLoss(ctx, r.Since)
	})
}

// Entries makes those suspect whose transfers may have been sent.
func (r *Recovery) Entries(ctx context.Context) error {
	for after := uint64(0); ; {
		found, err := r.candidates(ctx, after)
		if err != nil || len(found) == 0 {
			return err
		}
		after = found[len(found)-1].Seq
		transfers := make([]string, len(found))
		for i, c := range found {
			transfers[i] = c.Transfer
		}
		err = r.count(ctx, transfers, func(b *batch) (suspects []*attempt.Entry) {
			for _, c := range found {
				if e := b.entry(c.Ref); e != nil && b.histories[c.Transfer].Recover(e, c.changedAt, r.Since) {
					suspects = append(suspects, e)
				}
			}
			return suspects
		})
		if err != nil {
			return err
		}
	}
}

type candidate struct {
	Ref
	changedAt time.Time
}

func (r *Recovery) candidates(ctx context.Context, after uint64) (found []candidate, err error) {
	scan := func(rows *sql.Rows) (c candidate, err error) {
		err = rows.Scan(&c.Seq, &c.Transfer, &c.changedAt)
		return c, err
	}
	return collect(ctx, r.Ledger.db, scan, `SELECT seq, transfer_id, changed_at FROM entries FORCE INDEX (PRIMARY) WHERE pipeline = ? AND seq > ?
		AND state <> 'succeeded' AND (turn IS NOT NULL OR chore <> 'none' OR changed_at >= ?) ORDER BY seq LIMIT ?`,
		r.Ledger.pipeline, after, r.Since, recoveryBatch)
}

// Rows makes the transfers of rows in the trigger or the claimed status suspect, unless they have succeeded. If
// Kafka has lost their records too, only a sweep brings them, and its time says nothing of their moves.
func (r *Recovery) Rows(ctx context.Context, rows []Arrival) error {
	if !r.DryRun {
		if err := r.Ledger.nameLanes(ctx, rows); err != nil {
			return err
		}
	}
	return r.count(ctx, transfersOf(rows), func(b *batch) (suspects []*attempt.Entry) {
		for _, row := range rows {
			h := b.histories[row.Transfer]
			if !h.Unaccounted() || r.DryRun && h.Find(func(e *attempt.Entry) bool { return !e.State.Ended() }) != nil {
				continue
			}
			row.Event, row.Offset, row.Move = rand.Text(), -1, attempt.Move{Kind: attempt.KindRecovery, At: b.now}
			e := row.entry()
			e.State, e.Reason, e.Suspect = transfer.StateSkipped, "its row was in the trigger or the claimed status at binlane recover", true
			b.add(e)
			suspects = append(suspects, e)
		}
		return suspects
	})
}

// End lets calls go on, unless the stop is no longer the one that Begin made.
func (r *Recovery) End(ctx context.Context) error {
	if r.DryRun {
		return nil
	}
	var disturbed bool
	err := r.transact(ctx, func(b *batch) error {
		disturbed = !b.row.stoppedAt.Equal(r.began)
		if disturbed {
			return nil // so that a stop which was made just now is stored
		}
		b.row.stoppedAt = time.Time{}
		return b.sign(ctx, "recover", Signature{r.Signature.By, "since " + r.Since.UTC().Format(time.RFC3339) + ": " + r.Signature.Note})
	})
	if err == nil && disturbed {
		return errDisturbed
	}
	return err
}

func (r *Recovery) count(ctx context.Context, transfers []string, suspect func(*batch) []*attempt.Entry) error {
	var suspects []*attempt.Entry
	err := r.transact(ctx, func(b *batch) error {
		if err := b.load(ctx, transfers); err != nil {
			return err
		}
		suspects = suspect(b)
		b.row.writes += decisionWrites // so that End notices if this batch is lost
		for _, e := range suspects {
			b.touch(e)
		}
		return nil
	})
	for _, e := range suspects {
		if e.State.Ended() {
			r.Watched++
		} else {
			r.Held++
		}
	}
	return err
}

func (r *Recovery) transact(ctx context.Context, work func(*batch) error) error {
	return r.Ledger.transactUnless(ctx, r.DryRun, work)
}
