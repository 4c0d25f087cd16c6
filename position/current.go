package position

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/binlane/binlane/internal/platform/gtid"
)

// Session is one connection to MySQL: a *sql.Conn or a *sql.Tx.
type Session interface {
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// Identity returns what a Position calls the session's server.
func Identity(ctx context.Context, session Session) (server string, err error) {
	if err := session.QueryRowContext(ctx, "SELECT "+gtid.ServerName).Scan(&server); err != nil {
		return "", fmt.Errorf("read the server's identity: %w", err)
	}
	return server, nil
}

// Current returns the end of the server's binlog, without FileCreated, which
// SQL cannot tell. Its GTIDs may lack those of commits that are under way. It
// needs the REPLICATION CLIENT privilege.
func Current(ctx context.Context, session Session) (Position, error) {
	var end gtid.End
	if err := end.ScanServer(session.QueryRowContext(ctx, gtid.ServerQuery)); err != nil {
		return Position{}, err
	}
	if err := end.ScanStatus(session.QueryRowContext(ctx, end.StatusQuery())); err != nil {
		return Position{}, err
	}
	return Position{Server: end.Server, File: end.File, Offset: end.Offset, GTIDs: end.GTIDs}, nil
}
