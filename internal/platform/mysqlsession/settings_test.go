package mysqlsession_test

import (
	"database/sql"
	"maps"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/mysqlsession"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

// change is a value that a session may begin with, and the one that it must end with.
type change struct{ from, to string }

const unlimited = "18446744073709551615"

var (
	everywhere = map[string]change{
		"autocommit": {"0", "1"}, "completion_type": {"CHAIN", "NO_CHAIN"}, "sql_safe_updates": {"1", "0"}, "sql_select_limit": {"0", unlimited},
		"sql_auto_is_null": {"1", "0"}, "unique_checks": {"0", "1"}, "max_join_size": {"1", unlimited}, "sql_big_selects": {"0", "1"},
		"sql_buffer_result": {"1", "0"}, "sql_quote_show_create": {"0", "1"}, "lc_messages": {"de_DE", "en_US"}, "max_sort_length": {"64", "4096"},
		"net_read_timeout": {"3600", "30"}, "net_write_timeout": {"3600", "60"}, "character_set_results": {"latin1", "utf8mb4"},
		"wait_timeout": {"3600", "5"}, "innodb_lock_wait_timeout": {"3600", "1"}, "lock_wait_timeout": {"3600", "1"},
		// These belong to the application.
		"div_precision_increment": {"9", "9"}, "group_concat_max_len": {"99", "99"}, "foreign_key_checks": {"0", "0"},
		"auto_increment_increment": {"7", "7"}, "time_zone": {"'+09:00'", "+09:00"}, "sql_mode": {"ANSI_QUOTES", "ANSI_QUOTES"},
	}
	onMySQL = map[string]change{
		"max_execution_time": {"60000", "0"}, "range_optimizer_max_mem_size": {"1", "0"},
		"transaction_read_only": {"1", "0"}, "transaction_isolation": {"'SERIALIZABLE'", "READ-COMMITTED"},
	}
	onMariaDB = map[string]change{
		"max_statement_time": {"60", "0"}, "in_predicate_conversion_threshold": {"2", "0"}, "idle_transaction_timeout": {"3600", "0"},
		"idle_readonly_transaction_timeout": {"3600", "0"}, "idle_write_transaction_timeout": {"3600", "0"},
		"tx_read_only": {"1", "0"}, "tx_isolation": {"'SERIALIZABLE'", "READ-COMMITTED"}, "sql_mode": {"EMPTY_STRING_IS_NULL", "NO_ENGINE_SUBSTITUTION"},
	}
)

func open(t *testing.T, dsn string) *sql.DB {
	t.Helper()
	db, err := sql.Open("mysql", dsn)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	db.SetMaxOpenConns(1)
	return db
}

func read(t *testing.T, db *sql.DB, query string) string {
	t.Helper()
	var value sql.NullString
	if err := db.QueryRowContext(t.Context(), query).Scan(&value); err != nil {
		t.Fatalf("%v in %s", err, query)
	}
	return value.String
}

func TestAnAccountWithoutGrantsGetsTheSettingsOnEachServer(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		name := stacktest.Name(t)
		stacktest.Exec(t, stacktest.Open(t, server), "CREATE USER "+name)
		db := open(t, name+"@tcp("+server.Addr()+")/")
		changes := maps.Clone(everywhere)
		if strings.HasPrefix(server.Version(), "mariadb") {
			maps.Copy(changes, onMariaDB)
		} else {
			maps.Copy(changes, onMySQL)
		}
		for variable, c := range changes {
			stacktest.Exec(t, db, "SET SESSION "+variable+" = "+c.from)
		}
		if missing := read(t, db, mysqlsession.Source.Missing()); !strings.Contains(missing, "autocommit, completion_type, sql_safe_updates") {
			t.Errorf("before the settings, only %q are missing", missing)
		}
		for i, kind := range []mysqlsession.Settings{mysqlsession.Source, mysqlsession.State, mysqlsession.Scan, mysqlsession.Copy, mysqlsession.Binlog} {
			stacktest.Exec(t, db, kind.Set())
			stacktest.Exec(t, db, mysqlsession.Transactions)
			if missing := read(t, db, kind.Missing()); missing != "" {
				t.Errorf("with %+v, %s are missing", kind, missing)
			}
			if i > 0 {
				continue
			}
			for variable, c := range changes {
				if got := read(t, db, "SELECT @@SESSION."+variable); got != c.to {
					t.Errorf("%s is %s, want %s", variable, got, c.to)
				}
			}
		}
	})
}

func TestADSNKeepsOnlyTheWayToItsServer(t *testing.T) {
	dsn, err := mysql.ParseDSN("u:p@tcp(db:3306)/app?tls=skip-verify&compress=true&timeout=2s&allowCleartextPasswords=true&readTimeout=50ms" +
		"&columnsWithAlias=true&rejectReadOnly=true&parseTime=true&loc=Local&maxAllowedPacket=100&charset=gbk&allowAllFiles=true&sql_log_bin=0")
	if err != nil {
		t.Fatal(err)
	}
	const want = "u:p@tcp(db:3306)/?allowCleartextPasswords=true&clientFoundRows=true&compress=true&interpolateParams=true&readTimeout=1m0s&timeout=2s&tls=skip-verify"
	if got := mysqlsession.DriverConfig(dsn).FormatDSN(); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
