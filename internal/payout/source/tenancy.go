package source

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/platform/beat"
)

const (
	// renewEvery must be well under the pool's wait_timeout, which frees a frozen holder's locks.
	renewEvery   = time.Second
	renewTimeout = 5 * time.Second
)

// ErrOccupied means that another pipeline runs on the table.
var ErrOccupied = errors.New("another pipeline, with a state of its own, is running on table")

// Tenancy keeps two pipelines from running on one table at once, wherever their states are.
//
// One of a pipeline's instances holds two named locks on the table's server, which need no
// grant: first the pipeline's, then the table's. So the table is another pipeline's if the
// two have different holders. The other instances wait for the first lock.
type Tenancy struct {
	db                      *sql.DB
	table                   string
	tableLock, pipelineLock string

	holder      *sql.Conn // nil unless this instance holds the locks
	wasReadOnly bool
}

// NewTenancy takes nothing yet. table is a Table's Key, and identity is the same for all that share a ledger.
func NewTenancy(db *sql.DB, table, identity string) *Tenancy {
	// Lock names are server-wide, and at most 64 characters long.
	name := func(of string) string { return fmt.Sprintf("binlane:table:%.20x", sha256.Sum256([]byte(of))) }
	return &Tenancy{db: db, table: table, tableLock: name(table), pipelineLock: name(table + "\x00" + identity)}
}

// Look reports whether an instance of this pipeline has the table, or returns ErrOccupied. It takes nothing.
func (t *Tenancy) Look(ctx context.Context) (ours bool, err error) {
	// The table's lock is read on both sides, so that a change of hands is not taken for a stranger.
	var before, pipeline, after sql.NullInt64
	err = t.db.QueryRowContext(ctx, "SELECT IS_USED_LOCK(?), IS_USED_LOCK(?), IS_USED_LOCK(?)", t.tableLock, t.pipelineLock, t.tableLock).
		Scan(&before, &pipeline, &after)
	if err != nil || !before.Valid || before != after {
		return false, err
	}
	if pipeline != before {
		return false, t.occupied()
	}
	return true, nil
}

func (t *Tenancy) occupied() error {
	return fmt.Errorf("%w %s, and both would pay its transfers: stop this one, or give it the other's name, state.dsn and state.schema "+
		"(on the source server, SELECT IS_USED_LOCK('%s') gives the other's connection)", ErrOccupied, t.table, t.tableLock)
}

// Enter returns once an instance of this pipeline has the table, or with ErrOccupied. Keep must follow.
func (t *Tenancy) Enter(ctx context.Context) error {
	for t.holder == nil {
		// Only take can tell a stranger from an instance that is just letting go.
		if ours, err := t.Look(ctx); ours || err != nil && !errors.Is(err, ErrOccupied) {
			return err
		}
		if err := t.take(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Keep holds the table, or stands by for the instance that does, and lets go when ctx ends.
// It returns ErrOccupied if another pipeline got in between, as it can during an outage.
func (t *Tenancy) Keep(ctx context.Context) error {
	defer t.leave()
	for ctx.Err() == nil {
		var err error
		if t.holder == nil {
			err = t.take(ctx)
		} else if readOnly, err := isReadOnly(ctx, t.holder); err != nil || readOnly && !t.wasReadOnly {
			t.leave() // a demoted server's locks keep nobody out of the promoted one
			continue
		}
		if errors.Is(err, ErrOccupied) {
			return err
		}
		if err != nil || t.holder != nil {
			select {
			case <-beat.Next(renewEvery):
			case <-ctx.Done():
			}
		}
	}
	return nil
}

// take returns nil without the locks if another instance keeps them for a second.
func (t *Tenancy) take(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, renewTimeout)
	defer cancel()
	t.holder, err = t.db.Conn(ctx)
	if err != nil {
		return err
	}
	var first, second sql.NullBool
	err = t.holder.QueryRowContext(ctx, "SELECT GET_LOCK(?, 1)", t.pipelineLock).Scan(&first)
	if err == nil && !first.Bool {
		_ = t.holder.Close() // it holds nothing, so the pool may have it back
		t.holder = nil
		return nil
	}
	if err == nil {
		err = t.holder.QueryRowContext(ctx, "SELECT GET_LOCK(?, 1)", t.tableLock).Scan(&second)
	}
	if err == nil && second.Valid && !second.Bool {
		err = t.occupied()
	}
	if err == nil {
		t.wasReadOnly, err = isReadOnly(ctx, t.holder)
	}
	if err != nil || !second.Bool {
		t.leave()
	}
	return err
}

// leave closes the session, which releases its locks, instead of returning it to the pool.
func (t *Tenancy) leave() {
	if t.holder != nil {
		_ = t.holder.Raw(func(any) error { return driver.ErrBadConn })
		t.holder = nil
	}
}

func isReadOnly(ctx context.Context, conn *sql.Conn) (readOnly bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, renewTimeout)
	defer cancel()
	err = conn.QueryRowContext(ctx, "SELECT @@GLOBAL.read_only").Scan(&readOnly)
	return readOnly, err
}
