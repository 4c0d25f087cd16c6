package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/binlane/binlane/internal/platform/dbserver"
)

// Acceptance is an operator's word that an audit's finding is in order, for as long as the row's values have the digest.
type Acceptance struct {
	Transfer, Kind, Digest string
}

// Acceptances returns those of the transfers, of which there must be some.
func (l *Ledger) Acceptances(ctx context.Context, transfers []string) ([]Acceptance, error) {
	scan := func(rows *sql.Rows) (a Acceptance, err error) {
		err = rows.Scan(&a.Transfer, &a.Kind, &a.Digest)
		return a, err
	}
	found, err := dbserver.Collect(ctx, l.db, scan, "SELECT transfer_id, kind, digest FROM acceptances WHERE pipeline = ? AND transfer_id IN "+dbserver.List(transfers, dbserver.Literal), l.pipeline)
	if err != nil {
		return nil, fmt.Errorf("read the ledger: %w", err)
	}
	return found, nil
}

// Accept stores acceptances in one commit, with a decision for each transfer's story. A transfer's must stand together.
func (l *Ledger) Accept(ctx context.Context, accepted []Acceptance, s Signature) error {
	err := l.edit(ctx, editing{}, func(e *edit) error {
		acceptances := dbserver.Inserter{To: e.tx, Head: "REPLACE INTO acceptances (pipeline, transfer_id, kind, digest)"}
		var transfers []string
		for _, a := range accepted {
			if err := acceptances.Add(ctx, len(a.Transfer), l.pipeline, []byte(a.Transfer), a.Kind, []byte(a.Digest)); err != nil {
				return err
			}
			transfers = append(transfers, a.Transfer)
		}
		if err := acceptances.Finish(ctx); err != nil {
			return err
		}
		return e.sign(ctx, "accept", s, slices.Compact(transfers)...)
	})
	if err != nil {
		return fmt.Errorf("record the decision in the ledger: %w", err)
	}
	return nil
}
