package state_test

import (
	"database/sql"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	"golang.org/x/sync/errgroup"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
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

var nextID = regexp.MustCompile(` AUTO_INCREMENT=\d+`)

// definitions returns what the server shows of each table.
func definitions(t *testing.T, db *sql.DB) string {
	t.Helper()
	var all strings.Builder
	for table := range strings.FieldsSeq(text(t, db, listTables)) {
		var definition string
		if err := db.QueryRowContext(t.Context(), "SHOW CREATE TABLE "+table).Scan(&table, &definition); err != nil {
			t.Fatal(err)
		}
		all.WriteString(nextID.ReplaceAllString(definition, "") + "\n")
	}
	return all.String()
}

func migrate(t *testing.T, db *sql.DB) {
	t.Helper()
	if err := state.Migrate(t.Context(), db); err != nil {
		t.Fatal(err)
	}
}

// wantMigrated fails unless each version is recorded once, and the ledger's tables are there.
func wantMigrated(t *testing.T, db *sql.DB) {
	t.Helper()
	if got := text(t, db, "SELECT GROUP_CONCAT(version_id ORDER BY id) FROM schema_versions"); got != "0,10" {
		t.Errorf("the recorded versions are %s", got)
	}
	if err := state.Require(t.Context(), db); err != nil {
		t.Error(err)
	}
	tables := strings.Fields(text(t, db, listTables))
	for want := range strings.FieldsSeq("checkpoint_layouts checkpoints collations decisions entries instance_heartbeats journal lanes named_checkpoints partitions pipelines") {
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
	whole := definitions(t, db)
	stacktest.Exec(t, db, "INSERT INTO pipelines (name, source_table, source_server) VALUES ('kept', 't', 's')")
	for crash, statements := range map[string][]string{
		"before the first version was recorded": {"DELETE FROM schema_versions", "DROP TABLE journal, decisions"},
		"among the checkpoints' tables":         {"DELETE FROM schema_versions WHERE version_id > 0", "DROP TABLE checkpoint_layouts, named_checkpoints, entries"},
		"between two tables":                    {"DELETE FROM schema_versions WHERE version_id > 0", "DROP TABLE journal, decisions"},
		"after the last table":                  {"DELETE FROM schema_versions WHERE version_id > 0"},
		"after the end":                         nil,
	} {
		t.Run(crash, func(t *testing.T) {
			for _, statement := range statements {
				stacktest.Exec(t, db, statement)
			}
			migrate(t, db)
			wantMigrated(t, db)
			if got := definitions(t, db); got != whole {
				t.Errorf("the tables are:\n%s", got)
			}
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
