package dbserver

import (
	"context"
	"database/sql"
	"errors"
	"strings"

	"github.com/binlane/binlane/internal/platform/mysqlerr"
)

// ErrWarned means that a statement gave a warning about a value, and that its packet ended there.
var ErrWarned = errors.New("the server warned of a value")

// WithoutWarnings returns statements for a packet, which ends after the statement if that warns of a value. Some warnings
// are about the SQL itself, such as a deprecated spelling. So the rehearsal, which has the same SQL and touches no row, counts those first.
func WithoutWarnings(rehearsal, statement string) []string {
	return []string{rehearsal, "SET @binlane_warnings = @@warning_count", statement, Require("@@warning_count <= @binlane_warnings")}
}

// NoWarnings reads the last answer to WithoutWarnings.
func (a *Answers) NoWarnings() error { return asWarned(a.Met()) }

// ExecWithoutWarnings runs the statements of WithoutWarnings, and returns the statement's result. After ErrWarned its writes are still there.
func ExecWithoutWarnings(ctx context.Context, tx *sql.Tx, rehearsal, statement string) (sql.Result, error) {
	statements := WithoutWarnings(rehearsal, statement)
	last := len(statements) - 1
	result, err := tx.ExecContext(ctx, strings.Join(statements[:last], ";"))
	if err != nil {
		return nil, err
	}
	return result, asWarned(Send(ctx, tx, statements[last:], (*Answers).Met))
}

// asWarned knows how a Require fails.
func asWarned(err error) error {
	if mysqlerr.Is(err, mysqlerr.Overflow) {
		return ErrWarned
	}
	return err
}
