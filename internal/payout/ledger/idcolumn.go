package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/binlane/binlane/internal/platform/table"
)

// nameSeparator is in no column's name.
const nameSeparator = "\x00"

// CheckIDColumn fails if the pipeline's transfers are known by other columns than the source's, which
// would make each of them a new one. A column that is gone was renamed, or the relay has a gap for it.
func CheckIDColumn(ctx context.Context, db *sql.DB, name string, source Source) error {
	var known string
	err := db.QueryRowContext(ctx, "SELECT id_column FROM id_columns WHERE name = ?", name).Scan(&known)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	columns := strings.Split(known, nameSeparator)
	if err != nil || slices.EqualFunc(columns, source.ID, func(was, is string) bool { return strings.EqualFold(was, is) || !source.HasColumn(was) }) {
		return err
	}
	return fmt.Errorf("the ledger knows what it has paid by column %s, and would pay it again by %s: set source.columns.id to %[1]s, "+
		"or cut over to a new name and state.schema with source.existing set to exclude", table.ListText(columns), table.ListText(source.ID))
}

func (l *Ledger) pinIDColumn(ctx context.Context, name string, source Source) error {
	if len(source.ID) == 0 {
		return nil
	}
	if err := CheckIDColumn(ctx, l.db, name, source); err != nil {
		return err
	}
	_, err := l.db.ExecContext(ctx, "INSERT INTO id_columns (name, id_column) VALUES (?, ?) ON DUPLICATE KEY UPDATE id_column = VALUES(id_column)", name, strings.Join(source.ID, nameSeparator))
	return err
}
