package state_test

import (
	"context"
	"database/sql"
	"errors"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/state"
)

var errWork = errors.New("the work's own error")

func failAtOnce(context.Context) error { return errWork }

// sessions counts the schema's other sessions that meet a condition.
func sessions(t *testing.T, db *sql.DB, condition string) string {
	t.Helper()
	return text(t, db, "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE DB = DATABASE() AND ID <> CONNECTION_ID() AND "+condition)
}

func TestALeaseHasOneHolderPerNameAndSchema(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		schema := emptySchema(t, server)
		first, second, elsewhere := pool(t, server, schema), pool(t, server, schema), pool(t, server, emptySchema(t, server))
		err := state.Hold(t.Context(), first, "relay", func(ctx context.Context) error {
			if err := state.Hold(ctx, second, "relay", failAtOnce); !errors.Is(err, state.ErrHeld) {
				t.Errorf("the same lease: got %v, want ErrHeld", err)
			}
			if err := state.Hold(ctx, second, "other", failAtOnce); !errors.Is(err, errWork) {
				t.Errorf("another name: got %v, want the work to run", err)
			}
			if err := state.Hold(ctx, elsewhere, "relay", failAtOnce); !errors.Is(err, errWork) {
				t.Errorf("another schema: got %v, want the work to run", err)
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		if err := state.Hold(t.Context(), second, "relay", failAtOnce); !errors.Is(err, errWork) {
			t.Errorf("after the release: got %v, want the work to run", err)
		}
	})
}

func TestAStandbyTakesOverWhenTheHolderHasWoundDown(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		schema := emptySchema(t, server)
		holder, standby := pool(t, server, schema), pool(t, server, schema)
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		holding, windDown, held, tookOver := make(chan struct{}), make(chan struct{}), make(chan error, 1), make(chan error, 1)
		go func() {
			held <- state.Hold(ctx, holder, "relay", func(ctx context.Context) error {
				close(holding)
				<-ctx.Done()
				<-windDown
				return ctx.Err()
			})
		}()
		select {
		case <-holding:
		case err := <-held:
			t.Fatal(err)
		}
		stop()
		go func() { tookOver <- state.HoldWhenFree(t.Context(), standby, "relay", failAtOnce) }()
		stacktest.Eventually(t, "the standby to ask", func() bool { return sessions(t, standby, "STATE = 'User lock'") == "1" })
		// Two refusals take longer than the pause between the holder's pings.
		for range 2 {
			if err := state.Hold(t.Context(), standby, "relay", failAtOnce); !errors.Is(err, state.ErrHeld) {
				t.Errorf("while the holder winds down: got %v, want ErrHeld", err)
			}
		}
		close(windDown)
		if err := <-held; !errors.Is(err, context.Canceled) {
			t.Errorf("the holder got %v, want its work's error", err)
		}
		if err := <-tookOver; !errors.Is(err, errWork) {
			t.Errorf("the standby got %v, want its work to run", err)
		}
	})
}

func TestLosingTheConnectionEndsTheWork(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		schema := emptySchema(t, server)
		holder, observer := pool(t, server, schema), pool(t, server, schema)
		observer.SetMaxOpenConns(1)
		working, held := make(chan struct{}), make(chan error, 1)
		go func() {
			held <- state.Hold(t.Context(), holder, "relay", func(ctx context.Context) error {
				close(working)
				<-ctx.Done()
				return ctx.Err()
			})
		}()
		select {
		case <-working:
		case err := <-held:
			t.Fatal(err)
		}
		stacktest.Exec(t, observer, "KILL "+text(t, observer, "SELECT ID FROM information_schema.PROCESSLIST WHERE DB = DATABASE() AND ID <> CONNECTION_ID()"))
		stacktest.Eventually(t, "the work to end", func() bool { return len(held) > 0 })
		if err := <-held; !errors.Is(err, state.ErrLeaseLost) {
			t.Errorf("got %v, want ErrLeaseLost", err)
		}
	})
}

func TestAStandbyStopsWithItsContext(t *testing.T) {
	t.Parallel()
	server := stacktest.MySQL(t)
	db := pool(t, server, emptySchema(t, server))
	ctx, stop := context.WithCancel(t.Context())
	stop()
	if err := state.HoldWhenFree(ctx, db, "relay", failAtOnce); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
}

func TestADemotedServersLeaseEndsTheWork(t *testing.T) {
	t.Parallel()
	server := stacktest.OwnMySQL(t, stack.MySQLOptions{Version: "5.7"})
	db := pool(t, server, emptySchema(t, server))
	err := state.Hold(t.Context(), db, "relay", func(ctx context.Context) error {
		_, err := db.ExecContext(ctx, "SET GLOBAL read_only = ON")
		select {
		case <-ctx.Done():
		case <-time.After(time.Minute):
		}
		return errors.Join(err, ctx.Err())
	})
	if !errors.Is(err, state.ErrLeaseLost) {
		t.Errorf("got %v, want ErrLeaseLost", err)
	}
}
