package source_test

import (
	"database/sql"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/google/go-cmp/cmp"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

const usualColumns = `id BIGINT PRIMARY KEY, user_id VARCHAR(20), status VARCHAR(20) NOT NULL,
	due DATETIME(6), amount DECIMAL(10,2) NOT NULL DEFAULT 1, KEY (status, due)`

// fixture is an application's table named transfers, in a schema of its own.
type fixture struct {
	t *testing.T
	// app is the application's pool, whose database is the schema. dsn is binlane's.
	app    *sql.DB
	dsn    *mysql.Config
	config source.Config
}

func create(t *testing.T, columns string) *fixture {
	t.Helper()
	return createOn(t, stacktest.MySQL(t), columns)
}

// createOn gives the table a collation that ignores case and accents. Only MySQL 8's does not pad.
func createOn(t *testing.T, server *stack.MySQL, columns string) *fixture {
	t.Helper()
	schema := stacktest.Schema(t, stacktest.Open(t, server))
	app, err := sql.Open("mysql", server.DSN()+schema+"?multiStatements=true")
	must(t, err)
	t.Cleanup(func() { _ = app.Close() })
	dsn, err := mysql.ParseDSN(server.DSN())
	must(t, err)
	f := &fixture{t: t, app: app, dsn: dsn, config: source.Config{
		Schema: schema, Table: "transfers", ID: []string{"id"}, User: "user_id", Status: "status", Fields: []string{"amount"},
		Statuses: map[source.Status][]string{
			source.StatusTrigger: {"PREPARATION"}, source.StatusBooked: {"DELAY"},
			source.StatusClaimed: {"PROCESSING"}, source.StatusSucceeded: {"DONE"}, source.StatusRejected: {"FAILED"},
		},
		Due: "due", Zone: time.UTC, MaxIDBytes: 1020, MaxFieldsBytes: 1 << 10,
	}}
	f.exec("ALTER SCHEMA " + schema + " CHARACTER SET utf8mb4")
	f.exec("USE " + schema + "; CREATE TABLE transfers (" + columns + ")")
	return f
}

func (f *fixture) tryOpen() (*source.Table, error) {
	f.t.Helper()
	db, err := connect.Source(f.dsn)
	must(f.t, err)
	f.t.Cleanup(func() { _ = db.Close() })
	return source.Open(f.t.Context(), db, f.config)
}

// open returns one more instance's view of the table.
func (f *fixture) open() *source.Table {
	f.t.Helper()
	table, err := f.tryOpen()
	must(f.t, err)
	return table
}

func (f *fixture) exec(query string, args ...any) {
	f.t.Helper()
	stacktest.Exec(f.t, f.app, query, args...)
}

const insertInto = "INSERT INTO transfers (id, user_id, status, due) VALUES "

// begin runs a statement of the application's, and leaves its transaction open.
func (f *fixture) begin(statement string) *sql.Tx {
	f.t.Helper()
	tx, err := f.app.BeginTx(f.t.Context(), &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	must(f.t, err)
	stacktest.Exec(f.t, tx, statement)
	return tx
}

func (f *fixture) text(query string, args ...any) string {
	f.t.Helper()
	var found sql.NullString
	must(f.t, f.app.QueryRowContext(f.t.Context(), query, args...).Scan(&found))
	return found.String
}

// idsIn returns the ids of the rows in a status, joined by commas.
func (f *fixture) idsIn(status string) string {
	f.t.Helper()
	return f.text("SELECT GROUP_CONCAT(id ORDER BY id) FROM transfers WHERE status = ?", status)
}

func (f *fixture) lock(table *source.Table, mode dbserver.Mode, ids ...string) *source.Locked {
	f.t.Helper()
	locked, err := table.Lock(f.t.Context(), ids, mode)
	must(f.t, err)
	f.t.Cleanup(locked.Release)
	return locked
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got %v, want an error with %q", err, part)
		}
	}
}
