package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// Loss is a time whose writes the ledger may have lost. An outcome that it forgot came at some unknown
// moment of it, and is dated Until once it is known again.
type Loss struct {
	Since, Until time.Time
	// TakenIn means that every move from before Until has its entry again.
	TakenIn bool
}

// noteLoss is for the transaction in which a recovery begins.
func (e *edit) noteLoss(ctx context.Context, since time.Time) error {
	if since.After(e.now) {
		since = e.now
	}
	_, err := e.tx.ExecContext(ctx, "INSERT INTO losses (pipeline, recovered_at, since) VALUES (?, ?, ?)", e.pipeline, e.now, since.UTC())
	return err
}

// Losses returns them in order. Those that overlap are one.
func (l *Ledger) Losses(ctx context.Context) (losses []Loss, err error) {
	scan := func(rows *sql.Rows) (loss Loss, err error) {
		err = rows.Scan(&loss.Since, &loss.Until, &loss.TakenIn)
		return loss, err
	}
	stored, err := dbserver.Collect(ctx, l.db, scan, "SELECT since, recovered_at, taken_in FROM losses WHERE pipeline = ? ORDER BY since", l.pipeline)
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
	h, err := l.header(ctx)
	if err != nil {
		return nil, err
	}
	var found []string
	err = l.eachPage(ctx, Filter{Suspect: true}, readBatch, func(suspects []attempt.Ref) (bool, error) {
		histories, err := l.Histories(ctx, transfersOf(suspects)...)
		for _, ref := range suspects {
			if err == nil && len(found) < most && histories[ref.Transfer].Forgotten(h.recoveredAt) && !slices.Contains(found, ref.Transfer) {
				found = append(found, ref.Transfer)
			}
		}
		return len(found) < most, err
	})
	if err != nil {
		return nil, fmt.Errorf("read the ledger: %w", err)
	}
	return found, nil
}
