package audit

import (
	"context"
	"database/sql"

	"github.com/binlane/binlane/internal/platform/dbserver"
)

// storedFinding is what a short audit keeps of one discrepancy.
type storedFinding struct {
	Transfer string
	Kind     Kind
}

func scanFinding(rows *sql.Rows) (f storedFinding, err error) {
	err = rows.Scan(&f.Transfer, &f.Kind)
	return f, err
}

// findings returns those of the transfers, of which there must be some.
func (s Store) findings(ctx context.Context, transfers []string) ([]storedFinding, error) {
	return dbserver.Collect(ctx, s.DB, scanFinding, "SELECT transfer_id, kind FROM findings WHERE pipeline = ? AND transfer_id IN "+dbserver.List(transfers, dbserver.Literal), s.Pipeline)
}

// withFindings returns, in order, up to most of the transfers that have any, from an id on.
func (s Store) withFindings(ctx context.Context, from string, most int) ([]string, error) {
	return dbserver.Collect(ctx, s.DB, dbserver.ScanText, "SELECT DISTINCT transfer_id FROM findings WHERE pipeline = ? AND transfer_id >= ? ORDER BY transfer_id LIMIT ?",
		s.Pipeline, []byte(from), most)
}

// changeFindings adds before it removes, so a failure in between loses none.
func (s Store) changeFindings(ctx context.Context, added, removed []storedFinding) error {
	insert := dbserver.Inserter{To: s.DB, Head: "INSERT IGNORE INTO findings (pipeline, transfer_id, kind)"}
	for _, f := range added {
		if err := insert.Add(ctx, len(f.Transfer), s.Pipeline, []byte(f.Transfer), f.Kind); err != nil {
			return err
		}
	}
	if err := insert.Finish(ctx); err != nil {
		return err
	}
	byKind := map[Kind][]string{}
	for _, f := range removed {
		byKind[f.Kind] = append(byKind[f.Kind], f.Transfer)
	}
	for kind, transfers := range byKind {
		_, err := s.DB.ExecContext(ctx, "DELETE FROM findings WHERE pipeline = ? AND kind = ? AND transfer_id IN "+dbserver.List(transfers, dbserver.Literal), s.Pipeline, kind)
		if err != nil {
			return err
		}
	}
	return nil
}

// countFindings counts them by kind.
func (s Store) countFindings(ctx context.Context) (map[Kind]int, error) {
	counts := map[Kind]int{}
	scan := func(rows *sql.Rows) error {
		var (
			kind  Kind
			count int
		)
		err := rows.Scan(&kind, &count)
		counts[kind] = count
		return err
	}
	err := dbserver.Each(ctx, s.DB, scan, "SELECT kind, COUNT(*) FROM findings WHERE pipeline = ? GROUP BY kind", s.Pipeline)
	return counts, err
}
