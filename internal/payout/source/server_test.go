package source_test

import (
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// fix runs the statement that an error advises.
func fix(t *testing.T, db stacktest.Execer, err error) {
	t.Helper()
	wantError(t, err, ": run ")
	_, advice, _ := strings.Cut(err.Error(), ": run ")
	statement, _, _ := strings.Cut(advice, "; ")
	stacktest.Exec(t, db, statement)
}

func TestEachMissingGrantIsNamedAndSuffices(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := createOn(t, server, usualColumns)
		f.exec(insertInto + "(1, 'a', 'PREPARATION', NULL), (2, 'a', 'DELAY', '2020-01-01')")
		f.dsn.User = stacktest.Name(t)
		f.exec("CREATE USER " + f.dsn.User)
		_, err := f.tryOpen()
		wantError(t, err, "source.table", "GRANT SELECT")

		f.exec("GRANT SELECT ON transfers TO " + f.dsn.User)
		locked := f.lock(f.open(), dbserver.ForReading, "1")
		equal(t, "rows locked with SELECT alone", idsOf(locked.Rows), []string{"1"})
		locked.Release()
		equal(t, "rows swept with SELECT alone", f.triggered(f.open()), []string{"1"})

		_, err = f.open().CheckBinlog(t.Context())
		fix(t, f.app, err)
		writable := func() error {
			server, err := f.open().CheckBinlog(t.Context())
			must(t, err)
			writable, err := server.Writable(t.Context(), f.config.Schema, "transfers", "status", "")
			must(t, err)
			return writable.Err()
		}
		fix(t, f.app, writable())
		must(t, writable())
		table := f.open()
		equal(t, "rows moved", f.moveDue(table), 1)
	})
}

func TestAServerThatWouldMisleadIsRefused(t *testing.T) {
	t.Parallel()
	server := stacktest.OwnMySQL(t, stack.MySQLOptions{Flags: []string{
		"--binlog-format=MIXED", "--binlog-row-image=MINIMAL", "--binlog-ignore-db=other", "--binlog-ignore-db=unlogged", "--log-replica-updates=OFF",
	}})
	root := stacktest.Open(t, server)
	dsn, err := mysql.ParseDSN(server.DSN())
	must(t, err)
	db, err := connect.Source(dsn)
	must(t, err)
	defer db.Close()
	open := func(schema string) *source.Table {
		stacktest.Exec(t, root, "CREATE SCHEMA "+schema+"; CREATE TABLE "+schema+".transfers ("+usualColumns+")")
		table, err := source.Open(t.Context(), db, source.Config{
			Schema: schema, Table: "transfers", ID: []string{"id"}, User: "user_id", Status: "status", Statuses: map[source.Status][]string{source.StatusTrigger: {"GO"}},
		})
		must(t, err)
		return table
	}
	table := open("bank")
	for _, setting := range []string{"binlog_format is MIXED", "binlog_row_image is MINIMAL"} {
		_, err = table.CheckBinlog(t.Context())
		wantError(t, err, setting)
		fix(t, root, err)
	}
	_, err = table.CheckBinlog(t.Context())
	must(t, err)
	_, err = open("unlogged").CheckBinlog(t.Context())
	wantError(t, err, "binlog-ignore-db")

	primary := func() error {
		server, err := dbserver.Inspect(t.Context(), db)
		must(t, err)
		return server.Primary().Err()
	}
	must(t, primary())
	stacktest.Exec(t, root, "SET GLOBAL read_only = ON")
	wantError(t, primary(), "point source.dsn at the primary")
	_, err = table.CheckBinlog(t.Context())
	wantError(t, err, "log_replica_updates is OFF")
}
