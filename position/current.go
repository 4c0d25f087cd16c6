package position

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// Session is one connection to MySQL: a *sql.Conn or a *sql.Tx.
type Session interface {
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

const errorSyntax = 1064

// Current returns the end of the server's binlog, without FileCreated, which
// SQL cannot tell. It needs the REPLICATION CLIENT privilege.
func Current(ctx context.Context, session Session) (Position, error) {
	var p Position
	if err := session.QueryRowContext(ctx, "SELECT @@server_uuid").Scan(&p.Server); err != nil {
		return Position{}, fmt.Errorf("read the server's identity: %w", err)
	}
	var doDB, ignoreDB string
	read := func(statement string) error {
		return session.QueryRowContext(ctx, statement).Scan(&p.File, &p.Offset, &doDB, &ignoreDB, &p.GTIDs)
	}
	err := read("SHOW BINARY LOG STATUS")
	if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok && refusal.Number == errorSyntax {
		err = read("SHOW MASTER STATUS") // its name before MySQL 8.2
	}
	if errors.Is(err, sql.ErrNoRows) {
		return Position{}, errors.New("the server keeps no binlog: start it with log_bin on")
	}
	if err != nil {
		return Position{}, fmt.Errorf("read the binlog position: %w", err)
	}
	p.GTIDs = strings.ReplaceAll(p.GTIDs, "\n", "")
	return p, nil
}
