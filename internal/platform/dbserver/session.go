package dbserver

import (
	"context"
	"database/sql"
	"errors"
)

// Querier is a pool or a transaction.
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// ErrReadOnly means that nothing was read, because the server may lack what the primary has.
var ErrReadOnly = errors.New("the source server is read-only, so it may be a replica that is behind: wait for the failover to end, or point source.dsn at the primary")

// Fit fails unless a transaction's server may be believed. A pool's connections
// can lead to different servers, so only the transaction itself can tell.
type Fit func(context.Context, *sql.Tx) error

// AnyServer is the Fit that passes every server.
func AnyServer(context.Context, *sql.Tx) error { return nil }

// ReadOnly is the SQL condition that the server is no primary.
const ReadOnly = "@@GLOBAL.read_only OR @@GLOBAL.innodb_read_only"

// Primary passes a server that is not read-only. It must come before the reads. Asked after them, it would pass a replica that was promoted in between.
func Primary(ctx context.Context, tx *sql.Tx) error {
	var readOnly bool
	err := tx.QueryRowContext(ctx, "SELECT "+ReadOnly).Scan(&readOnly)
	if err == nil && readOnly {
		return ErrReadOnly
	}
	return err
}

// Fingerprint tells a session's server from any other. MariaDB has no server_uuid, and two of its servers may well share a server_id.
func Fingerprint(ctx context.Context, session Querier) (server string, err error) {
	err = session.QueryRowContext(ctx, "SELECT CONCAT_WS(' ', /*!50700 @@server_uuid, */ @@server_id, @@hostname, @@port, @@datadir)").Scan(&server)
	return server, err
}
