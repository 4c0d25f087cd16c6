package column

import (
	"database/sql"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

// database is one test's own schema, with a pool of root's connections that use it.
type database struct {
	*sql.DB
	server *stack.MySQL
	schema string
}

func newDatabase(t *testing.T, server *stack.MySQL) *database {
	t.Helper()
	root := stacktest.Open(t, server)
	d := &database{server: server, schema: stacktest.Schema(t, root)}
	// Some builds of MySQL default to utf8mb3.
	stacktest.Exec(t, root, "ALTER SCHEMA "+d.schema+" CHARACTER SET utf8mb4")
	return d.with(t, "")
}

func sharedDatabase(t *testing.T) *database {
	t.Helper()
	return newDatabase(t, stacktest.MySQL(t))
}

func (d *database) is(versions ...string) bool { return slices.Contains(versions, d.server.Version()) }

func (d *database) mariaDB() bool { return d.is(mariaDBOnly...) }

// The servers that have some feature.
var (
	mysqlOnly     = []string{"5.7", "8.0", "8.4", "9"}
	since8        = []string{"8.0", "8.4", "9"}
	withGenerated = append(slices.Clone(mysqlOnly), stack.MariaDB) // in every row image
	mariaDBOnly   = []string{stack.MariaDB, stack.MariaDB11}
)

// has reports whether the server is among those of a test case, which names none if it is for all.
func (d *database) has(versions []string) bool { return versions == nil || d.is(versions...) }

func forEachServer(t *testing.T, test func(t *testing.T, d *database), also ...string) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) { test(t, newDatabase(t, server)) }, also...)
}

// TestFullMetadata repeats the tests that binlog_row_metadata bears on. That is a global setting, so
// they share a server of their own.
func TestFullMetadata(t *testing.T) {
	t.Parallel()
	stacktest.EachVersion(t, func(t *testing.T, version string) {
		if version == "5.7" {
			return // it has no such setting
		}
		server := stacktest.OwnMySQL(t, stack.MySQLOptions{Version: version, GTID: true, Flags: []string{"--binlog-row-metadata=FULL"}})
		for name, test := range map[string]func(*testing.T, *database){
			"Parity": testParity, "Images": testImages, "NewDecoderRefusesAnotherLayout": testNewDecoderRefusesAnotherLayout,
			"LayoutOfRefuses": testLayoutOfRefuses,
		} {
			t.Run(name, func(t *testing.T) { test(t, newDatabase(t, server)) })
		}
		if path, ok := samplePaths[version]; ok {
			t.Run("Sample", func(t *testing.T) { testSampleIsWhatTheServerLogs(t, newDatabase(t, server), path) })
		}
	})
}

// metadata is how much a server's table maps tell.
type metadata int

const (
	noMetadata metadata = iota
	minimalMetadata
	fullMetadata
)

func (d *database) metadata(t *testing.T) metadata {
	t.Helper()
	if d.is("5.7") {
		return noMetadata
	}
	return metadata(slices.Index([]string{"NO_LOG", "MINIMAL", "FULL"}, d.value(t, "SELECT @@binlog_row_metadata")))
}

// with returns another pool for the schema, whose sessions have settings such as "a=1; b='x,y'".
func (d *database) with(t *testing.T, settings string) *database {
	t.Helper()
	dsn := d.server.DSN() + d.schema + "?multiStatements=true"
	for setting := range strings.SplitSeq(settings, "; ") {
		if name, value, ok := strings.Cut(setting, "="); ok {
			dsn += "&" + name + "=" + url.QueryEscape(value)
		}
	}
	return &database{DB: open(t, dsn), server: d.server, schema: d.schema}
}

// account returns a pool for a new account that has only grants such as "SELECT ON t".
func (d *database) account(t *testing.T, grants ...string) *sql.DB {
	t.Helper()
	name := stacktest.Name(t)
	d.run(t, "CREATE USER "+name)
	t.Cleanup(func() { stacktest.Exec(t, d, "DROP USER "+name) })
	for _, grant := range grants {
		d.run(t, "GRANT "+grant+" TO "+name)
	}
	return open(t, name+"@tcp("+d.server.Addr()+")/")
}

// open returns a pool of one connection, so that a test sees what is left in its session.
func open(t *testing.T, dsn string) *sql.DB {
	t.Helper()
	db, err := sql.Open("mysql", dsn)
	must(t, err)
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

func (d *database) run(t *testing.T, statements string) {
	t.Helper()
	if _, err := d.ExecContext(t.Context(), statements); err != nil {
		t.Fatalf("%.300s: %v", statements, err)
	}
}

func (d *database) load(t *testing.T, table string) *Layout {
	t.Helper()
	layout, err := Load(t.Context(), d.DB, d.schema, table)
	must(t, err)
	return layout
}

// query returns every value of a result, with nil for NULL. An argument makes it a prepared statement.
func (d *database) query(t *testing.T, query string, args ...any) [][][]byte {
	t.Helper()
	rows, err := d.QueryContext(t.Context(), query, args...)
	if err != nil {
		t.Fatalf("%.300s: %v", query, err)
	}
	defer rows.Close()
	names, err := rows.Columns()
	must(t, err)
	var result [][][]byte
	for rows.Next() {
		values, targets := make([][]byte, len(names)), make([]any, len(names))
		for i := range values {
			targets[i] = &values[i]
		}
		must(t, rows.Scan(targets...))
		result = append(result, values)
	}
	must(t, rows.Err())
	return result
}

// value returns the first value of a result.
func (d *database) value(t *testing.T, query string) string {
	t.Helper()
	return string(d.query(t, query)[0][0])
}

// selectAll returns a query for every column of a table, through Column.Select.
func selectAll(layout *Layout, table string) string {
	var expressions []string
	for i := range layout.Columns {
		expressions = append(expressions, layout.Columns[i].Select())
	}
	return "SELECT " + strings.Join(expressions, ", ") + " FROM " + QuoteName(table)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("the error is %v, want one with %q", err, part)
	}
}
