package cdc_test

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/google/go-cmp/cmp"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/position"
)

// Tests on a shared server must not be parallel: a write logged as a statement
// is a gap for every reader of that server.
func TestMain(m *testing.M) { stacktest.Main(m) }

// patience bounds a wait that a passing test never waits out.
const patience = time.Minute

// fixture is a schema with the followed table "ours" and the table "other".
type fixture struct {
	t       *testing.T
	db      *sql.DB
	session *sql.Conn
	server  *mysql.Config
	ours    cdc.Table
	start   position.Checkpoint
}

func newFixture(t *testing.T, server *stack.MySQL) *fixture {
	t.Helper()
	f := &fixture{t: t, db: stacktest.Open(t, server)}
	f.db.SetMaxIdleConns(0) // so that no session's settings come back
	var err error
	f.server, err = mysql.ParseDSN(server.DSN())
	must(t, err)
	f.ours = cdc.Table{Schema: stacktest.Schema(t, f.db), Name: "ours"}
	f.session = f.connect()
	f.exec("CREATE TABLE ours (id INT PRIMARY KEY, note LONGTEXT); CREATE TABLE other LIKE ours")
	f.start = f.now()
	return f
}

func withAndWithoutGTIDs(t *testing.T, test func(*testing.T, *fixture)) {
	t.Run("no GTIDs", func(t *testing.T) { test(t, newFixture(t, stacktest.MySQL(t))) })
	t.Run("GTIDs", func(t *testing.T) { test(t, newFixture(t, stacktest.MySQLWithGTIDs(t))) })
}

// connect opens a session in the fixture's schema.
func (f *fixture) connect() *sql.Conn {
	f.t.Helper()
	session, err := f.db.Conn(f.t.Context())
	must(f.t, err)
	f.t.Cleanup(func() { _ = session.Close() })
	stacktest.Exec(f.t, session, "USE "+f.ours.Schema)
	return session
}

func (f *fixture) exec(statements ...string) {
	f.t.Helper()
	for _, statement := range statements {
		stacktest.Exec(f.t, f.session, statement)
	}
}

func (f *fixture) holds(condition string, args ...any) bool {
	f.t.Helper()
	var holds bool
	must(f.t, f.db.QueryRowContext(f.t.Context(), "SELECT "+condition, args...).Scan(&holds))
	return holds
}

func (f *fixture) now() position.Checkpoint {
	f.t.Helper()
	checkpoint, err := cdc.Now(f.t.Context(), f.db, f.server, f.ours)
	must(f.t, err)
	return checkpoint
}

// end returns the end of the log, also when the followed table is gone.
func (f *fixture) end() *position.Position {
	f.t.Helper()
	end, err := cdc.End(f.t.Context(), f.db, f.server)
	must(f.t, err)
	return &end
}

// read follows from a checkpoint to the end of the log.
func (f *fixture) read(from position.Checkpoint) *reading {
	f.t.Helper()
	return follow(f.t, cdc.Reader{Server: f.server, Until: f.end()}, from).wait()
}

func within(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%.3000s", what, diff)
	}
}

// secret stands for whatever a statement or a row holds that no error may repeat.
const secret = "s3cret"

func wantGap(t *testing.T, err error, cause cdc.Cause) cdc.Gap {
	t.Helper()
	gap, ok := errors.AsType[*cdc.Gap](err)
	if !ok || gap.Cause != cause {
		t.Fatalf("got %#v (%[1]v), want a gap with the cause %s", err, cause)
	}
	if strings.Contains(gap.Error(), secret) {
		t.Errorf("the gap repeats the log's content: %v", gap)
	}
	return *gap
}
