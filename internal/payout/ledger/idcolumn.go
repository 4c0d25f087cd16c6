package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
)

// CheckIDColumn fails if the pipeline's transfers are known by another column than the source's, which
// would make each of them a new one. A column that is gone was renamed, or the relay has a gap for it.
func CheckIDColumn(ctx context.Context, db *sql.DB, name string, source Source) error {
	var known string
	err := db.QueryRowContext(ctx, "SELECT id_column FROM id_columns WHERE name = ?", name).Scan(&known)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return nil
	case err == nil && !strings.EqualFold(known, source.ID) && source.HasColumn(known):
		return fmt.Errorf("the ledger knows what it has paid by column %s, and would pay it again by %s: set source.columns.id to %[1]s, "+
			"or cut over to a new name and state.schema with source.existing set to exclude", known, source.ID)
	}
	return err
}

func (l *Ledger) pinIDColumn(ctx context.Context, name string, source Source) error {
	if source.ID == "" {
		return nil
	}
	if err := CheckIDColumn(ctx, l.db, name, source); err != nil {
		return err
	}
	_, err := l.db.ExecContext(ctx, "INSERT INTO id_columns (name, id_column) VALUES (?, ?) ON DUPLICATE KEY UPDATE id_column = VALUES(id_column)", name, source.ID)
	return err
}
