package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
)

// Finding is what a short audit keeps of one discrepancy. No decision reads it, so writing it is no edit.
type Finding struct{ Transfer, Kind string }

func scanFinding(rows *sql.Rows) (f Finding, err error) {
	err = rows.Scan(&f.Transfer, &f.Kind)
	return f, err
}

// Findings returns those of the transfers, of which there must be some.
func (l *Ledger) Findings(ctx context.Context, transfers []string) ([]Finding, error) {
	return collect(ctx, l.db, scanFinding, "SELECT transfer_id, kind FROM findings WHERE pipeline = ? AND transfer_id IN ("+placeholders(len(transfers))+")",
		arguments(l.pipeline, transfers)...)
}

// WithFindings returns, in order, up to most of the transfers that have any, from an id on.
func (l *Ledger) WithFindings(ctx context.Context, from string, most int) ([]string, error) {
	return collect(ctx, l.db, scanText, "SELECT DISTINCT transfer_id FROM findings WHERE pipeline = ? AND transfer_id >= ? ORDER BY transfer_id LIMIT ?",
		l.pipeline, []byte(from), most)
}

// ChangeFindings adds before it removes, so a failure in between loses none.
func (l *Ledger) ChangeFindings(ctx context.Context, added, removed []Finding) error {
	insert := inserter{to: l.db, head: "INSERT IGNORE INTO findings (pipeline, transfer_id, kind)"}
	for _, f := range added {
		if err := insert.add(ctx, len(f.Transfer), l.pipeline, []byte(f.Transfer), f.Kind); err != nil {
			return err
		}
	}
	if err := insert.finish(ctx); err != nil {
		return err
	}
	byKind := map[string][]string{}
	for _, f := range removed {
		byKind[f.Kind] = append(byKind[f.Kind], f.Transfer)
	}
	for kind, transfers := range byKind {
		_, err := l.db.ExecContext(ctx, "DELETE FROM findings WHERE pipeline = ? AND transfer_id IN ("+placeholders(len(transfers))+") AND kind = ?",
			append(arguments(l.pipeline, transfers), kind)...)
		if err != nil {
			return err
		}
	}
	return nil
}

// CountFindings counts them by kind.
func (l *Ledger) CountFindings(ctx context.Context) (map[string]int, error) {
	type tally struct {
		kind  string
		count int
	}
	scan := func(rows *sql.Rows) (t tally, err error) {
		err = rows.Scan(&t.kind, &t.count)
		return t, err
	}
	tallies, err := collect(ctx, l.db, scan, "SELECT kind, COUNT(*) FROM findings WHERE pipeline = ? GROUP BY kind", l.pipeline)
	counts := map[string]int{}
	for _, t := range tallies {
		counts[t.kind] = t.count
	}
	return counts, err
}

// Acceptance is an operator's word that a finding is in order, for as long as the row's values have the digest.
type Acceptance struct {
	Finding
	Digest string
}

// Acceptances returns those of the transfers, of which there must be some.
func (l *Ledger) Acceptances(ctx context.Context, transfers []string) ([]Acceptance, error) {
	scan := func(rows *sql.Rows) (a Acceptance, err error) {
		err = rows.Scan(&a.Transfer, &a.Kind, &a.Digest)
		return a, err
	}
	found, err := collect(ctx, l.db, scan, "SELECT transfer_id, kind, digest FROM acceptances WHERE pipeline = ? AND transfer_id IN ("+placeholders(len(transfers))+")",
		arguments(l.pipeline, transfers)...)
	if err != nil {
		return nil, fmt.Errorf("read the ledger: %w", err)
	}
	return found, nil
}

// Accept stores acceptances in one commit, with a decision for each transfer's story. A transfer's must stand together.
func (l *Ledger) Accept(ctx context.Context, accepted []Acceptance, s Signature) error {
	err := l.edit(ctx, editing{}, func(e *edit) error {
		acceptances := inserter{to: e.tx, head: "REPLACE INTO acceptances (pipeline, transfer_id, kind, digest)"}
		var transfers []string
		for _, a := range accepted {
			if err := acceptances.add(ctx, len(a.Transfer), l.pipeline, []byte(a.Transfer), a.Kind, []byte(a.Digest)); err != nil {
				return err
			}
			transfers = append(transfers, a.Transfer)
		}
		if err := acceptances.finish(ctx); err != nil {
			return err
		}
		return e.sign(ctx, "accept", s, slices.Compact(transfers)...)
	})
	if err != nil {
		return fmt.Errorf("record the decision in the ledger: %w", err)
	}
	return nil
}
