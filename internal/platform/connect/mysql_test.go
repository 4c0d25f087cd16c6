package connect_test

import (
	"database/sql"
	"maps"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/connect"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

func parse(t *testing.T, text string) *mysql.Config {
	t.Helper()
	dsn, err := mysql.ParseDSN(text)
	if err != nil {
		t.Fatal(err)
	}
	return dsn
}

// pools opens both kinds, by the configuration's names for them.
func pools(t *testing.T, dsn *mysql.Config) map[string]*sql.DB {
	t.Helper()
	source, err := connect.Source(dsn)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = source.Close() })
	state, err := connect.State(dsn, "information_schema")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = state.Close() })
	return map[string]*sql.DB{"source": source, "state": state}
}

func wantValues(t *testing.T, pool string, db *sql.DB, want map[string]string) {
	t.Helper()
	for expression, value := range want {
		var got sql.NullString
		if err := db.QueryRowContext(t.Context(), "SELECT "+expression).Scan(&got); err != nil || got.String != value {
			t.Errorf("%s: %s is %q, %v, want %q", pool, expression, got.String, err, value)
		}
	}
}

func TestSessionSettingsHoldWhateverTheDSNSays(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		for name, parameters := range map[string]string{
			"nothing": "",
			"the same names": "autocommit=0&transaction_isolation='SERIALIZABLE'&wait_timeout=9999&sql_select_limit=1" +
				"&innodb_lock_wait_timeout=99&lock_wait_timeout=99",
			"other spellings": "AUTOCOMMIT=0&@@session.wait_timeout=9999&local transaction_isolation='SERIALIZABLE'&session sql_select_limit=1",
			"the driver's":    "charset=gbk&collation=gbk_bin&multiStatements=true&parseTime=true&loc=Asia%2FSeoul&timeTruncate=1h&clientFoundRows=false",
			"character sets":  "character_set_client=gbk&character_set_connection=latin1&character_set_results=latin1",
			"lost writes":     "completion_type=CHAIN&unique_checks=0&timestamp=1000",
			"unlogged writes": "sql_log_bin=0&@@SESSION.BINLOG_FORMAT='STATEMENT'&binlog_row_image='MINIMAL'",
		} {
			t.Run(name, func(t *testing.T) {
				dsn := parse(t, server.DSN()+"no_such_schema?"+parameters)
				before, isolation := dsn.FormatDSN(), "@@transaction_isolation"
				if server.IsMariaDB() {
					isolation = "@@tx_isolation"
				}
				for pool, db := range pools(t, dsn) {
					want := map[string]string{
						"@@autocommit": "1", "@@completion_type": "NO_CHAIN", isolation: "READ-COMMITTED", "@@wait_timeout": "5",
						"@@sql_select_limit": "18446744073709551615", "@@unique_checks": "1", "YEAR(NOW()) > 2000": "1",
						"@@sql_log_bin": "1", "@@binlog_format": "ROW", "@@binlog_row_image": "FULL",
						"@@character_set_client": "utf8mb4", "CHARSET('')": "utf8mb4", "'한😀'": "한😀",
					}
					maps.Copy(want, map[string]map[string]string{
						"source": {"@@innodb_lock_wait_timeout": "1", "@@lock_wait_timeout": "1", "DATABASE()": "", "DATE '2026-03-01'": "2026-03-01"},
						"state":  {"@@innodb_lock_wait_timeout": "8", "@@lock_wait_timeout": "8", "DATABASE()": "information_schema"},
					}[pool])
					wantValues(t, pool, db, want)
					if _, err := db.ExecContext(t.Context(), "DO 1; DO 2"); err != nil {
						t.Errorf("%s: two statements in one packet gave %v", pool, err)
					}
				}
				if after := dsn.FormatDSN(); after != before {
					t.Errorf("the caller's DSN became %s", after)
				}
			})
		}
	})
}

func TestOnlyTheSourceKeepsTheDSNsZoneAndMode(t *testing.T) {
	db := pools(t, parse(t, stacktest.MySQL(t).DSN()+"?time_zone='%2B09:00'&sql_mode='NO_BACKSLASH_ESCAPES'&loc=Asia%2FSeoul&timeTruncate=1h"))
	wantValues(t, "source", db["source"], map[string]string{"@@time_zone": "+09:00", "@@sql_mode": "NO_BACKSLASH_ESCAPES"})
	wantValues(t, "state", db["state"], map[string]string{"@@time_zone": "+00:00", "@@sql_mode": "STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION"})

	sent := time.Date(2026, 3, 2, 0, 30, 0, 123456000, time.FixedZone("", 9*3600))
	var stored string
	var read time.Time
	err := db["state"].QueryRowContext(t.Context(), "SELECT ?, CAST(? AS DATETIME(6))", sent, sent).Scan(&stored, &read)
	if err != nil || stored != "2026-03-01 15:30:00.123456" || !read.Equal(sent) {
		t.Errorf("a time is stored as %q and read as %v, %v", stored, read, err)
	}
}

func TestTheServerEndsATransactionThatIsLeftOpen(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		root := stacktest.Open(t, server)
		table := stacktest.Schema(t, root) + ".t"
		stacktest.Exec(t, root, "CREATE TABLE "+table+" (id INT PRIMARY KEY); INSERT INTO "+table+" VALUES (1)")
		state := pools(t, parse(t, server.DSN()))["state"]
		frozen, err := state.BeginTx(t.Context(), nil)
		if err != nil {
			t.Fatal(err)
		}
		stacktest.Exec(t, frozen, "DELETE FROM "+table)
		var id int
		if err := state.QueryRowContext(t.Context(), "SELECT id FROM "+table+" FOR UPDATE").Scan(&id); err != nil {
			t.Fatalf("another instance did not outlast the frozen one: %v", err)
		}
		if err := frozen.Commit(); !connect.Outage(err) {
			t.Errorf("the frozen instance's commit got %v, want an outage", err)
		}
	})
}
