package position_test

import (
	"database/sql"
	"errors"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/google/go-cmp/cmp"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/position"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

// stateSchema returns a pool for a new schema with the store's tables.
func stateSchema(t *testing.T) *sql.DB {
	t.Helper()
	server := stacktest.MySQLWithGTIDs(t)
	dsn, err := mysql.ParseDSN(server.DSN())
	must(t, err)
	db, err := connect.State(dsn, stacktest.Schema(t, stacktest.Open(t, server)))
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	must(t, position.NewStore(db, "").CreateTables(t.Context()))
	return db
}

func checkpointAt(offset uint64) position.Checkpoint {
	return position.Checkpoint{Position: position.Position{Server: "a", File: "binlog.000001", Offset: offset}}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%.3000s", what, diff)
	}
}
