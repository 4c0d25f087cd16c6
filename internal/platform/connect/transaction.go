package connect

import (
	"context"
	"database/sql/driver"
	"time"
)

const (
	// commitTimeout outlasts a wait for a semi-synchronous replica. After it, the commit's outcome is unknown, as after any lost connection.
	commitTimeout = time.Minute
	// rollbackTimeout can be short, since the server also rolls back when the connection closes.
	rollbackTimeout = 5 * time.Second
)

// transaction ends within a time limit. The driver's own heeds no context, so a network
// that went silent during its COMMIT or ROLLBACK would stop the caller for ever.
type transaction struct{ conn driverConn }

func (p *pooled) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	if _, err := p.driverConn.BeginTx(ctx, options); err != nil {
		return nil, err
	}
	return transaction{p.driverConn}, nil
}

func (t transaction) Commit() error { return t.end("COMMIT", commitTimeout) }

func (t transaction) Rollback() error { return t.end("ROLLBACK", rollbackTimeout) }

func (t transaction) end(statement string, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	_, err := t.conn.ExecContext(ctx, statement, nil)
	return err
}
