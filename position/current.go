package position

import (
	"context"
	"database/sql"
	"errors"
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
	var (
		p       Position
		state   sql.NullString // MariaDB's GTIDs, which its status leaves out
		renamed bool
	)
	err := session.QueryRowContext(ctx, "SELECT "+gtid.ServerName+", /*!50700 NULL */ /*M! @@GLOBAL.gtid_binlog_state */, 0 /*!80200 + 1 */").
		Scan(&p.Server, &state, &renamed)
	if err != nil {
		return Position{}, fmt.Errorf("read the server's identity: %w", err)
	}
	statement := "SHOW MASTER STATUS"
	if renamed {
		statement = "SHOW BINARY LOG STATUS"
	}
	var filter string
	if row := session.QueryRowContext(ctx, statement); state.Valid {
		err = row.Scan(&p.File, &p.Offset, &filter, &filter)
	} else {
		err = row.Scan(&p.File, &p.Offset, &filter, &filter, &state)
	}
	if errors.Is(err, sql.ErrNoRows) {
		return Position{}, errors.New("the server keeps no binlog: start it with log_bin on")
	}
	if err != nil {
		return Position{}, fmt.Errorf("read the binlog position: %w", err)
	}
	set, err := gtid.Parse(state.String)
	if err != nil {
		return Position{}, errors.New("read the binlog position: the server's GTID set is in an unknown form")
	}
	p.GTIDs = set.String()
	return p, nil
}
