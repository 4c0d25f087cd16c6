package transfer_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/google/go-cmp/cmp"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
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
	f.db.SetMaxIdleConns(0) // so that no session's settings come back
	f.table = cdc.Table{Schema: stacktest.Schema(t, f.db), Name: "transfers"}
	f.connect()
	f.exec(readFile(t, casesFolder, "schema.sql"))
	return f
}

// connect gives the fixture a new session.
func (f *fixture) connect() {
	f.t.Helper()
	session, err := f.db.Conn(f.t.Context())
	must(f.t, err)
	f.t.Cleanup(func() { _ = session.Close() })
	f.session = session
	f.exec("SET NAMES utf8mb4; USE " + f.table.Schema)
}

// restrict has the log read by an account with the fewest grants that will do.
func (f *fixture) restrict() {
	f.t.Helper()
	f.server.User = stacktest.Name(f.t)
	f.exec(strings.ReplaceAll("CREATE USER ?; GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO ?; GRANT SELECT ON transfers TO ?", "?", f.server.User))
}

// pool connects as the account that reads the log.
func (f *fixture) pool() *sql.DB {
	connector, err := mysql.NewConnector(f.server)
	must(f.t, err)
	return sql.OpenDB(connector)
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
	db := f.pool()
	defer db.Close()
	checkpoint, err := cdc.Now(f.t.Context(), db, f.server, f.table)
	must(f.t, err)
	return checkpoint
}

func (f *fixture) end() *position.Position {
	f.t.Helper()
	end, err := position.Current(f.t.Context(), f.db)
	must(f.t, err)
	return &end
}

// locate finds a place anew, with only what known tells of the table.
func (f *fixture) locate(spec position.Spec, known position.Checkpoint) position.Checkpoint {
	f.t.Helper()
	db := f.pool()
	defer db.Close()
	checkpoint, err := cdc.Locate(f.t.Context(), db, f.server, spec, known)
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
	reader := cdc.Reader{Server: f.server, Until: f.end(), Commit: commit}
	return reader.Follow(ctx, from)
}

// reading is what a relay holds: its records so far, and the checkpoint after them.
type reading struct {
	records []transfer.Record
	at      position.Checkpoint
}

// readOn goes on to the end of the log, or to the error that ends the reading.
func (f *fixture) readOn(r *reading, server *mysql.Config, kind transfer.Kind) error {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), time.Minute)
	defer cancel()
	rule := f.rule()
	reader := cdc.Reader{
		Server: server, Until: f.end(), Altered: rule.Admit,
		Commit: func(tx *cdc.Transaction) error { return rule.Fold(tx, kind, collect(&r.records)) },
		Progress: func(checkpoint position.Checkpoint) error {
			stored, err := json.Marshal(checkpoint)
			r.at = position.Checkpoint{}
			return errors.Join(err, json.Unmarshal(stored, &r.at))
		},
	}
	return reader.Follow(ctx, r.at)
}

// records returns what a consumer would parse, and the error that ended the reading.
func (f *fixture) records(from position.Checkpoint, kind transfer.Kind) ([]transfer.Record, error) {
	f.t.Helper()
	r := reading{at: from}
	err := f.readOn(&r, f.server, kind)
	return r.records, err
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
