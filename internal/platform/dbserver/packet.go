package dbserver

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"strings"
)

// Require returns a statement that gives one row, or fails unless the condition is true. That ends its packet.
func Require(condition string) string {
	return "SELECT 18446744073709551615 + ((" + condition + ") IS NOT TRUE) AS met"
}

// Answers are the results of statements that went to the server as one packet, which stops at its first error.
// A statement that gives no result set, such as an UPDATE, has no answer.
type Answers struct {
	rows  *sql.Rows
	begun bool
}

// Send runs the statements in one round trip, and has read take the answers that it wants.
// The session must allow several statements in one packet.
func Send(ctx context.Context, session Querier, statements []string, read func(*Answers) error) error {
	rows, err := session.QueryContext(ctx, strings.Join(statements, ";"))
	if err != nil {
		return err
	}
	defer rows.Close()
	a := &Answers{rows: rows}
	if err := read(a); err != nil {
		return err
	}
	for a.advance() {
		continue // a later statement may yet fail
	}
	return cmp.Or(rows.Err(), rows.Close())
}

// Transact is Send for statements that make one transaction. After an error it may or may not have committed,
// but its connection never goes back to the pool inside it.
func Transact(ctx context.Context, db *sql.DB, statements []string, read func(*Answers) error) error {
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	ended := false
	defer func() {
		if !ended {
			_ = conn.Raw(func(any) error { return driver.ErrBadConn }) // which closes it
		}
	}()
	// In MariaDB's Oracle mode, BEGIN opens a block.
	err = Send(ctx, conn, append(append([]string{"START TRANSACTION"}, statements...), "COMMIT"), read)
	if err == nil {
		ended = true
		return nil
	}
	_, rollbackErr := conn.ExecContext(ctx, "ROLLBACK")
	ended = rollbackErr == nil
	return err
}

// Next returns the next answer's rows. They are not to be closed.
func (a *Answers) Next() (*sql.Rows, error) {
	if a.begun && !a.advance() {
		return nil, cmp.Or(a.rows.Err(), sql.ErrNoRows)
	}
	a.begun = true
	return a.rows, nil
}

// advance reads each row itself. If the driver meets an error while it skips rows, it waits for more until the server hangs up.
func (a *Answers) advance() bool {
	for a.rows.Next() {
		continue
	}
	return a.rows.NextResultSet()
}

// Scan reads the first row of the next answer.
func (a *Answers) Scan(targets ...any) error {
	rows, err := a.Next()
	if err != nil {
		return err
	}
	if !rows.Next() {
		return cmp.Or(rows.Err(), sql.ErrNoRows)
	}
	return rows.Scan(targets...)
}

// Met reads the answer to a Require.
func (a *Answers) Met() error { return a.Scan(new(uint64)) }
