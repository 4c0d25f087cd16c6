package stacktest

import (
	"context"
	"database/sql"
	"testing"

	_ "github.com/go-sql-driver/mysql" // the driver that Open names

	"github.com/binlane/binlane/internal/dev/stack"
)

// Execer runs statements: a [sql.DB], a [sql.Conn] or a [sql.Tx].
type Execer interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
}

// Open returns a pool of root's connections that is closed at cleanup. A query
// without arguments may hold several statements.
func Open(t testing.TB, server *stack.MySQL) *sql.DB {
	t.Helper()
	db, err := sql.Open("mysql", server.DSN()+"?multiStatements=true")
	if err != nil {
		t.Fatalf("open MySQL at %s: %v", server.Addr(), err)
	}
	closeAtCleanup(t, db)
	return db
}

// Schema creates an empty schema, which is dropped at cleanup, and returns its name.
func Schema(t testing.TB, db *sql.DB) string {
	t.Helper()
	name := Name(t)
	Exec(t, db, "CREATE SCHEMA "+name)
	t.Cleanup(func() {
		// No failure: the test may have stopped its server, whose data goes anyway.
		if err := execute(db, "DROP SCHEMA IF EXISTS "+name); err != nil {
			t.Logf("schema %s was not dropped: %v", name, err)
		}
	})
	return name
}

// Exec runs a query and fails the test on an error. It works in a cleanup too.
func Exec(t testing.TB, db Execer, query string, args ...any) {
	t.Helper()
	if err := execute(db, query, args...); err != nil {
		t.Fatalf("%v\nin: %.1000s", err, query)
	}
}

// execute does not use the test's context, which ends before cleanups run.
func execute(db Execer, query string, args ...any) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	_, err := db.ExecContext(ctx, query, args...)
	return err
}
