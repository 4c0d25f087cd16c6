package state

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

var (
	// ErrHeld means that another process holds the lease.
	ErrHeld = errors.New("another process holds the lease")
	// ErrLeaseLost means that the lease's connection broke, or its server was demoted, while the work went on.
	ErrLeaseLost = errors.New("the connection that held the lease was lost")
)

const (
	// pingEvery must be well under the pool's wait_timeout, which frees a frozen holder's lease.
	pingEvery   = time.Second
	pingTimeout = 5 * time.Second
)

// Hold runs work while it holds the named lease of db's database. It returns
// ErrHeld if the lease is not free within a second. If the lease is lost, work's
// context ends.
func Hold(ctx context.Context, db *sql.DB, name string, work func(context.Context) error) error {
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := lock(ctx, conn, name); errors.Is(err, ErrHeld) {
		return err
	} else if err != nil {
		discard(conn)
		return fmt.Errorf("take a lease: %w", err)
	}
	defer discard(conn)
	wasReadOnly, err := isReadOnly(ctx, conn)
	if err != nil {
		return fmt.Errorf("take a lease: %w", err)
	}

	held, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	done := make(chan error, 1)
	go func() { done <- work(held) }()
	for {
		select {
		case err := <-done:
			if err != nil && errors.Is(context.Cause(held), ErrLeaseLost) {
				return ErrLeaseLost
			}
			return err
		case <-beat.Next(pingEvery):
			// The pings outlive ctx, so that work keeps the lease while it winds down.
			if readOnly, err := isReadOnly(context.WithoutCancel(ctx), conn); err != nil || readOnly && !wasReadOnly {
				lose(ErrLeaseLost)
			}
		}
	}
}

// HoldWhenFree is Hold, but waits for the lease as long as ctx lasts.
func HoldWhenFree(ctx context.Context, db *sql.DB, name string, work func(context.Context) error) error {
	for {
		if err := Hold(ctx, db, name, work); !errors.Is(err, ErrHeld) {
			return err
		}
	}
}

func lock(ctx context.Context, conn *sql.Conn, name string) error {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	var schema string
	if err := conn.QueryRowContext(ctx, "SELECT DATABASE()").Scan(&schema); err != nil {
		return err
	}
	// Lock names are server-wide, and at most 64 characters long.
	digest := sha256.Sum256([]byte(schema + "\x00" + name))
	var granted sql.NullBool
	if err := conn.QueryRowContext(ctx, "SELECT GET_LOCK(?, 1)", fmt.Sprintf("binlane:%x", digest[:20])).Scan(&granted); err != nil {
		return err
	}
	if !granted.Bool {
		return ErrHeld
	}
	return nil
}

// isReadOnly tells of a failover. The demoted server's locks keep nobody out of the promoted one.
func isReadOnly(ctx context.Context, conn *sql.Conn) (readOnly bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	err = conn.QueryRowContext(ctx, "SELECT @@GLOBAL.read_only").Scan(&readOnly)
	return readOnly, err
}

// discard closes the session, which releases its lock, instead of returning it to the pool.
func discard(conn *sql.Conn) {
	_ = conn.Raw(func(any) error { return driver.ErrBadConn })
}
