package transfer_test

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/google/go-cmp/cmp"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/stack"
	"github.com/binlane/binlane/internal/stack/stacktest"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

const (
	casesFolder = "../testdata/binlog"
	trigger     = "PREPARATION"
	// secret is in every row, in a column that is no field.
	secret = "s3cret"
)

// fixture is a schema that holds the cases' table.
type fixture struct {
	t       *testing.T
	db      *sql.DB
	session *sql.Conn
	server  *mysql.Config
	table   cdc.Table
}

func newFixture(t *testing.T, server *stack.MySQL) *fixture {
	t.Helper()
	f := &fixture{t: t, db: stacktest.Open(t, server)}
	var err error
	f.server, err = mysql.ParseDSN(server.DSN())
	must(t, err)
	f.table = cdc.Table{Schema: stacktest.Schema(t, f.db), Name: "transfers"}
	f.session, err = f.db.Conn(t.Context())
	must(t, err)
	t.Cleanup(func() { _ = f.session.Close() })
	f.exec("USE "+f.table.Schema, readFile(t, casesFolder, "schema.sql"))
	return f
}

func withAndWithoutGTIDs(t *testing.T, test func(*testing.T, *stack.MySQL)) {
	t.Run("no GTIDs", func(t *testing.T) { test(t, stacktest.MySQL(t)) })
	t.Run("GTIDs", func(t *testing.T) { test(t, stacktest.MySQLWithGTIDs(t)) })
}

func (f *fixture) exec(statements ...string) {
	f.t.Helper()
	for _, statement := range statements {
		stacktest.Exec(f.t, f.session, statement)
	}
}

func (f *fixture) now() position.Checkpoint {
	f.t.Helper()
	checkpoint, err := cdc.Now(f.t.Context(), f.db, f.server, f.table)
	must(f.t, err)
	return checkpoint
}

func (f *fixture) rule() *transfer.Rule {
	return &transfer.Rule{
		Table: f.table, ID: "id", User: "user_id", Status: "status", Fields: []string{"amount", "memo"},
		IsTrigger: func(_ *column.Column, status []byte) (bool, error) { return string(status) == trigger, nil },
	}
}

// follow reads from a checkpoint to the end of the log.
func (f *fixture) follow(from position.Checkpoint, commit func(*cdc.Transaction) error) error {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), time.Minute)
	defer cancel()
	end := f.now().Position
	reader := cdc.Reader{Server: f.server, Until: &end, Commit: commit}
	return reader.Follow(ctx, from)
}

// records returns what a consumer would parse, and the error that ended the reading.
func (f *fixture) records(from position.Checkpoint, kind transfer.Kind) ([]transfer.Record, error) {
	f.t.Helper()
	var records []transfer.Record
	rule := f.rule()
	err := f.follow(from, func(tx *cdc.Transaction) error { return rule.Fold(tx, kind, collect(&records)) })
	return records, err
}

func collect(records *[]transfer.Record) func(*transfer.Record) error {
	return func(record *transfer.Record) error {
		parsed, err := transfer.Parse(record.AppendJSON(nil))
		*records = append(*records, parsed)
		return err
	}
}

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(content)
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
