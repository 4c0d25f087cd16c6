package state_test

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/pressly/goose/v3"
	"golang.org/x/sync/errgroup"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/state"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

// pool is one process's way to the schema.
func pool(t *testing.T, server *stack.MySQL, schema string) *sql.DB {
	t.Helper()
	dsn, err := mysql.ParseDSN(server.DSN())
	if err != nil {
		t.Fatal(err)
	}
	db, err := connect.State(dsn, schema)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func emptySchema(t *testing.T, server *stack.MySQL) string {
	t.Helper()
	return stacktest.Schema(t, stacktest.Open(t, server))
}

func text(t *testing.T, db *sql.DB, query string) string {
	t.Helper()
	var found sql.NullString
	if err := db.QueryRowContext(t.Context(), query).Scan(&found); err != nil {
		t.Fatal(err)
	}
	return found.String
}

const listTables = "SELECT GROUP_CONCAT(TABLE_NAME ORDER BY CAST(TABLE_NAME AS BINARY) SEPARATOR ' ') FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE()"

func migrate(t *testing.T, db *sql.DB) {
	t.Helper()
	if err := state.Migrate(t.Context(), db); err != nil {
		t.Fatal(err)
	}
}

// wantMigrated fails unless each version is recorded once, and the ledger's tables are there.
func wantMigrated(t *testing.T, db *sql.DB) {
	t.Helper()
	if got := text(t, db, "SELECT MIN(version_id) = 0 AND MAX(version_id) > 0 AND COUNT(*) = MAX(version_id) + 1 FROM schema_versions"); got != "1" {
		t.Errorf("the recorded versions are %s", text(t, db, "SELECT GROUP_CONCAT(version_id) FROM schema_versions"))
	}
	tables := strings.Fields(text(t, db, listTables))
	for want := range strings.FieldsSeq("answers checkpoint_layouts checkpoints collations decisions entries gates instance_heartbeats lanes named_checkpoints partitions pipelines") {
		if !slices.Contains(tables, want) {
			t.Errorf("%s is not among the tables %v", want, tables)
		}
	}
}

func TestCreateSchemaTakesAnyNameAndRepeats(t *testing.T) {
	t.Parallel()
	server := stacktest.MySQL(t)
	db, name := pool(t, server, ""), stacktest.Name(t)+"`; x"
	t.Cleanup(func() { stacktest.Exec(t, db, "DROP SCHEMA `"+strings.ReplaceAll(name, "`", "``")+"`") })
	for range 2 {
		if err := state.CreateSchema(t.Context(), db, name); err != nil {
			t.Fatal(err)
		}
	}
	if got := text(t, pool(t, server, name), "SELECT DATABASE()"); got != name {
		t.Errorf("the schema is %q, want %q", got, name)
	}
}

func TestProcessesMigrateSideBySide(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		schema := emptySchema(t, server)
		var processes errgroup.Group
		for range 4 {
			db := pool(t, server, schema)
			processes.Go(func() error { return state.Migrate(t.Context(), db) })
		}
		if err := processes.Wait(); err != nil {
			t.Fatal(err)
		}
		wantMigrated(t, pool(t, server, schema))
	})
}

func TestMigrateFinishesAfterACrash(t *testing.T) {
	t.Parallel()
	server := stacktest.MySQL(t)
	db := pool(t, server, emptySchema(t, server))
	migrate(t, db)
	stacktest.Exec(t, db, "INSERT INTO pipelines (name, source_table, source_server) VALUES ('kept', 't', 's')")
	for crash, statements := range map[string][]string{
		"before the first version was recorded": {"DELETE FROM schema_versions", "DROP TABLE answers, decisions"},
		"between two tables":                    {"DELETE FROM schema_versions WHERE version_id > 0", "DROP TABLE answers, decisions"},
		"after the last table":                  {"DELETE FROM schema_versions WHERE version_id > 0"},
		"after the end":                         nil,
	} {
		t.Run(crash, func(t *testing.T) {
			for _, statement := range statements {
				stacktest.Exec(t, db, statement)
			}
			migrate(t, db)
			wantMigrated(t, db)
			if got := text(t, db, "SELECT name FROM pipelines"); got != "kept" {
				t.Errorf("the pipeline is now %q", got)
			}
		})
	}
}

func TestMigrateRefusesALaterVersion(t *testing.T) {
	t.Parallel()
	server := stacktest.MySQL(t)
	db := pool(t, server, emptySchema(t, server))
	migrate(t, db)
	stacktest.Exec(t, db, "INSERT INTO schema_versions (version_id, is_applied) VALUES (9000, TRUE)")
	err := state.Migrate(t.Context(), db)
	if err == nil || !strings.Contains(err.Error(), "version 9000") || !strings.Contains(err.Error(), "upgrade binlane") {
		t.Errorf("got %v, want the version found and the advice to upgrade", err)
	}
}

func TestMigrateLeavesAnotherProgramsVersionTable(t *testing.T) {
	t.Parallel()
	server := stacktest.MySQL(t)
	db := pool(t, server, emptySchema(t, server))
	stacktest.Exec(t, db, "CREATE TABLE schema_versions (script VARCHAR(100) PRIMARY KEY)")
	if err := state.Migrate(t.Context(), db); err == nil {
		t.Error("it migrated a schema that belongs to another program")
	}
	if got := text(t, db, "SELECT COUNT(script) FROM schema_versions") + " " + text(t, db, listTables); got != "0 schema_versions" {
		t.Errorf("rows and tables: %s", got)
	}
}

// wantRecounted fails unless the counts of the pipeline "old" are known to be wrong, and right after a recount.
func wantRecounted(t *testing.T, db *sql.DB, want string) {
	t.Helper()
	book, err := ledger.Find(t.Context(), db, "old", ledger.Source{})
	if err != nil {
		t.Fatal(err)
	}
	before, beforeErr := book.Census(t.Context())
	recountErr := book.Recount(t.Context())
	after, err := book.Census(t.Context())
	if err = errors.Join(beforeErr, recountErr, err); err != nil || before.Sound || !after.Sound || fmt.Sprint(after.Counts) != want {
		t.Errorf("the counts were %+v, and are %+v: %v", before, after, err)
	}
}

func TestAVersionOneLedgerOpensWhole(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		db := pool(t, server, emptySchema(t, server))
		first, err := goose.NewProvider(goose.DialectMySQL, db, os.DirFS("migrations"), goose.WithTableName("schema_versions"))
		if err == nil {
			_, err = first.UpTo(t.Context(), 1)
		}
		if err != nil {
			t.Fatal(err)
		}
		for seq, state := range []string{"'succeeded', 'write_success'", "'waiting', 'call'", "'sending', 'await'", "'in_doubt', 'call'", "'in_doubt', 'decide'"} {
			stacktest.Exec(t, db, `INSERT INTO entries (pipeline, seq, transfer_id, user_id, event_id, part, kafka_offset, move, entered_at, state, chore, reason,
				due_at, changed_at, tries, attempt, last_call, claim, doubted, marked, marked_as, approved, lifted)
				VALUES (1, ?, ?, ?, 'e', 0, 0, '{}', NOW(), `+state+`, '', '2026-01-02', '2026-01-01', 0, 0, 0, 0, 0, 0, '', 0, 0)`, seq, seq, seq)
		}
		stacktest.Exec(t, db, "INSERT INTO pipelines (id, name, source_table, source_server, last_seq) VALUES (1, 'old', 't', 's', 5)")
		migrate(t, db)
		wantRecounted(t, db, "map[deferred:0 excluded:0 held:0 in_doubt:2 rejected:0 sending:1 skipped:0 succeeded:1 waiting:1]")
		want := "succeeded write_success,waiting call,sending await 2026-01-02,in_doubt repeat 2026-01-02,in_doubt decide 2026-01-02"
		if got := text(t, db, "SELECT GROUP_CONCAT(CONCAT_WS(' ', state, chore, DATE(deadline)) ORDER BY seq) FROM entries"); got != want {
			t.Errorf("the entries are %s", got)
		}
	})
}
