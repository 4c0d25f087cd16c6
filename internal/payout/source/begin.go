package source

import (
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"time"

	"github.com/binlane/binlane/internal/platform/dbserver"
)

// Fit fails unless a transaction's server may be believed. A pool's connections
// can lead to different servers, so only the transaction itself can tell.
type Fit func(context.Context, *sql.Tx) error

// begin opens a transaction that holds the table's metadata lock, so that the
// shape that it returns stays true until it ends.
func (t *Table) begin(ctx context.Context, fit Fit, options *sql.TxOptions) (*sql.Tx, *shape, error) {
	for {
		tx, err := t.db.BeginTx(ctx, options)
		if err != nil {
			return nil, nil, err
		}
		var found outline
		if err = fit(ctx, tx); err == nil {
			found, err = t.outline(ctx, tx)
		}
		if s := t.shape.Load(); err == nil && s.outline == found {
			return tx, s, nil
		}
		_ = tx.Rollback() // first, or a waiting ALTER would block the reload behind this lock
		if err == nil {
			err = t.reload(ctx)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("open table %s: %w", t, err)
		}
	}
}

// reviewPause is how long a look at the table may take, and the pause after one that failed.
const reviewPause = 5 * time.Second

// recentShape is for a process that may go long without a transaction on the table,
// as a relay does. It looks at the table only once the binlog has shown a new layout.
// While the table is locked or missing, the last shape serves.
func (t *Table) recentShape(ctx context.Context) *shape {
	if at := t.reviewAt.Load(); at != nil && time.Now().After(*at) && t.reviewAt.CompareAndSwap(at, nil) {
		ctx, cancel := context.WithTimeout(ctx, reviewPause)
		defer cancel()
		found, err := t.outline(ctx, t.db)
		if err == nil && found != t.shape.Load().outline {
			err = t.reload(ctx)
		}
		if err != nil {
			t.reviewAt.Store(new(time.Now().Add(reviewPause)))
		}
	}
	return t.shape.Load()
}

// outline is quick to read, and changes whenever the shape has to.
type outline struct {
	dialect    dbserver.Dialect
	definition string
}

var nextAutoIncrement = regexp.MustCompile(` AUTO_INCREMENT=\d+`)

// outline also takes the table's metadata lock, for as long as q's transaction lasts.
func (t *Table) outline(ctx context.Context, q dbserver.Querier) (outline, error) {
	var version, name, definition string
	err := q.QueryRowContext(ctx, "SELECT VERSION() FROM DUAL WHERE NOT EXISTS (SELECT 1 FROM "+t.name+" WHERE FALSE)").Scan(&version)
	if err == nil {
		err = q.QueryRowContext(ctx, "SHOW CREATE TABLE "+t.name).Scan(&name, &definition)
	}
	return outline{dbserver.DialectOf(version), nextAutoIncrement.ReplaceAllString(definition, "")}, err
}
