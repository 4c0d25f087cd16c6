package operator

import (
	"context"
	"fmt"
	"iter"

	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/payout/source"
)

const recoveryRows = 256

// Recover takes a recovery through its steps. waiting is called while another transaction delays the scan.
func Recover(ctx context.Context, table *source.Table, r *ledger.Recovery, waiting func()) error {
	if err := r.Begin(ctx); err != nil {
		return fmt.Errorf("write to the ledger: %w", err)
	}
	err := r.Entries(ctx)
	if err == nil {
		err = recoverRows(ctx, r, table.MaybeSent(ctx, waiting))
	}
	if err == nil {
		err = r.End(ctx)
	}
	if err != nil && !r.DryRun {
		return fmt.Errorf("all calls stay stopped until binlane recover has run to its end: %w", err)
	}
	return err
}

func recoverRows(ctx context.Context, r *ledger.Recovery, scan iter.Seq2[source.Row, error]) error {
	var rows []machine.Arrival
	for row, err := range scan {
		if err != nil {
			return err
		}
		rows = append(rows, machine.Arrival{Transfer: row.ID, User: row.User})
		if len(rows) < recoveryRows {
			continue
		}
		if err := r.Rows(ctx, rows); err != nil {
			return err
		}
		rows = rows[:0]
	}
	return r.Rows(ctx, rows)
}
