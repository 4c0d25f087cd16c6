package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
)

// Loss is a time whose writes the ledger may have lost. An outcome that it forgot came at some unknown
// moment of it, and is dated Until once it is known again.
type Loss struct {
	Since, Until time.Time
	// TakenIn means that every move from before Until has its entry again.
	TakenIn bool
}

// noteLoss is for the transaction in which a recovery begins.
func (b *batch) noteLoss(ctx context.Context, since time.Time) error {
	if since.After(b.now) {
		since = b.now
	}
	_, err := b.tx.ExecContext(ctx, "INSERT INTO losses (pipeline, recovered_at, since) VALUES (?, ?, ?)", b.pipeline, b.now, since.UTC())
	return err
}

// Losses returns them in order. Those that overlap are one.
func (l *Ledger) Losses(ctx context.Context) (losses []Loss, err error) {
	scan := func(rows *sql.Rows) (loss Loss, err error) {
		err = rows.Scan(&loss.Since, &loss.Until, &loss.TakenIn)
		return loss, err
	}
	stored, err := collect(ctx, l.db, scan, "SELECT since, recovered_at, taken_in FROM losses WHERE pipeline = ? ORDER BY since", l.pipeline)
	if err != nil {
		return nil, fmt.Errorf("read the ledger: %w", err)
	}
	for _, loss := range stored {
		last := len(losses) - 1
		switch {
		case last < 0 || loss.Since.After(losses[last].Until):
			losses = append(losses, loss)
		case loss.Until.After(losses[last].Until):
			losses[last].Until, losses[last].TakenIn = loss.Until, loss.TakenIn
		}
	}
	return losses, nil
}

// NoteTakenIn records that every move from before the loss's end has its entry.
func (l *Ledger) NoteTakenIn(ctx context.Context, loss Loss) error {
	_, err := l.db.ExecContext(ctx, "UPDATE losses SET taken_in = TRUE WHERE pipeline = ? AND recovered_at <= ?", l.pipeline, loss.Until)
	return err
}

// Forgotten returns up to most of the transfers that may have had an outcome which the ledger lost, and are not decided.
func (l *Ledger) Forgotten(ctx context.Context, most int) ([]string, error) {
	row, err := l.readPipeline(ctx)
	if err != nil {
		return nil, err
	}
	var found []string
	for after := uint64(0); after < row.lastSeq && len(found) < most; {
		upTo := min(after+mostPassed, row.lastSeq)
		suspects, err := collect(ctx, l.db, scanRef, "SELECT seq, transfer_id FROM entries FORCE INDEX (PRIMARY) "+
			"WHERE pipeline = ? AND seq > ? AND seq <= ? AND suspect ORDER BY seq LIMIT ?", l.pipeline, after, upTo, most)
		if err != nil {
			return nil, fmt.Errorf("read the ledger: %w", err)
		}
		after = upTo
		if len(suspects) == most {
			after = suspects[most-1].Seq
		}
		for _, ref := range suspects {
			histories, err := l.Histories(ctx, ref.Transfer)
			if err != nil {
				return nil, fmt.Errorf("read the ledger: %w", err)
			}
			if histories[ref.Transfer].Forgotten(row.recoveredAt) && !slices.Contains(found, ref.Transfer) {
				found = append(found, ref.Transfer)
			}
		}
	}
	return found[:min(len(found), most)], nil
}

// dateForgotten puts the outcomes that a restore had taken back into the time that was lost. A file for that
// time may have had them already, so a later one must not. It comes after the touched entries are written.
func (b *batch) dateForgotten(ctx context.Context) error {
	if b.row.recoveredAt.IsZero() {
		return nil
	}
	var seqs []uint64
	for _, seq := range slices.Sorted(maps.Keys(b.touched)) {
		e, stored := b.touched[seq], b.entries[seq].stored
		changed := stored == nil || stored.State != e.State
		if changed && e.HasOutcome() && b.storedHistory(e).Forgotten(b.row.recoveredAt) {
			seqs = append(seqs, seq)
		}
	}
	if len(seqs) == 0 {
		return nil
	}
	_, err := b.tx.ExecContext(ctx, "UPDATE entries JOIN losses USING (pipeline) SET state_at = recovered_at "+
		"WHERE pipeline = ? AND seq IN ("+placeholders(len(seqs))+") AND recovered_at = ?", append(arguments(b.pipeline, seqs), b.row.recoveredAt)...)
	return err
}

// storedHistory returns the loaded entries of e's transfer as MySQL had them. An answer may have loaded only its own.
func (b *batch) storedHistory(e *attempt.Entry) (stored attempt.History) {
	loaded := b.histories[e.Transfer]
	if loaded == nil {
		loaded = attempt.History{e}
	}
	for _, other := range loaded {
		if was := b.entries[other.Seq].stored; was != nil {
			stored = append(stored, was)
		}
	}
	return stored
}
