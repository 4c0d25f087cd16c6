package upgrade_test

import (
	"database/sql"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/google/go-cmp/cmp"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/upgrade"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/state"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

// The states that the first release wrote. Each file says what it has.
const (
	released = "testdata/42b3e96.sql"
	payouts  = "testdata/payouts/state.sql"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func wantError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got %v, want %q", err, word)
		}
	}
}

// fixture is one state schema.
type fixture struct {
	t      *testing.T
	dsn    *mysql.Config
	schema string
	db     *sql.DB
}

func emptyState(t *testing.T, server *stack.MySQL) *fixture {
	t.Helper()
	dsn, err := mysql.ParseDSN(server.DSN())
	must(t, err)
	f := &fixture{t: t, dsn: dsn, schema: stacktest.Schema(t, stacktest.Open(t, server))}
	f.db = f.pool(dsn)
	return f
}

func loadState(t *testing.T, server *stack.MySQL, path string) *fixture {
	t.Helper()
	dump, err := os.ReadFile(path)
	must(t, err)
	f := emptyState(t, server)
	f.exec(string(dump))
	return f
}

func (f *fixture) pool(dsn *mysql.Config) *sql.DB {
	f.t.Helper()
	db, err := connect.State(dsn, f.schema)
	must(f.t, err)
	f.t.Cleanup(func() { _ = db.Close() })
	return db
}

func (f *fixture) exec(query string, args ...any) {
	f.t.Helper()
	stacktest.Exec(f.t, f.db, query, args...)
}

// lines returns the one column of a query.
func (f *fixture) lines(query string) (lines []string) {
	f.t.Helper()
	rows, err := f.db.QueryContext(f.t.Context(), query)
	must(f.t, err)
	defer rows.Close()
	for rows.Next() {
		var line string
		must(f.t, rows.Scan(&line))
		lines = append(lines, line)
	}
	must(f.t, rows.Err())
	return lines
}

func (f *fixture) upgrade() {
	f.t.Helper()
	must(f.t, upgrade.Run(f.t.Context(), f.db, func(upgrade.Progress) {}))
	must(f.t, state.Require(f.t.Context(), f.db))
}

func (f *fixture) ledger(name string) *ledger.Ledger {
	f.t.Helper()
	l, err := ledger.Find(f.t.Context(), f.db, name, ledger.Source{})
	must(f.t, err)
	return l
}

var nextID = regexp.MustCompile(` AUTO_INCREMENT=\d+`)

// definitions returns what the server shows of each of binlane's own tables.
func (f *fixture) definitions() map[string]string {
	f.t.Helper()
	all := map[string]string{}
	for _, table := range f.lines("SHOW TABLES") {
		var definition string
		must(f.t, f.db.QueryRowContext(f.t.Context(), "SHOW CREATE TABLE "+table).Scan(new(string), &definition))
		all[table] = nextID.ReplaceAllString(definition, "")
	}
	delete(all, "schema_versions")
	return all
}

func (f *fixture) checksums(tables string) map[string]int64 {
	f.t.Helper()
	sums := map[string]int64{}
	for table := range strings.FieldsSeq(tables) {
		var sum int64
		must(f.t, f.db.QueryRowContext(f.t.Context(), "CHECKSUM TABLE "+table).Scan(new(string), &sum))
		sums[table] = sum
	}
	return sums
}

// numbers returns a table whose column n counts from 1 to at most 10,000.
func numbers(count int) string {
	const digits = "(SELECT 0 d UNION SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4 UNION SELECT 5 UNION SELECT 6 UNION SELECT 7 UNION SELECT 8 UNION SELECT 9)"
	return fmt.Sprintf("(SELECT 1 + a.d + 10*b.d + 100*c.d + 1000*e.d n FROM %s a, %[1]s b, %[1]s c, %[1]s e HAVING n <= %d) numbers", digits, count)
}

// addPaid adds copies of the entry of the paid transfer 13, with its answers, to the old ledger of payouts.
// transfer and body are SQL, in which n is the copy's number.
func (f *fixture) addPaid(count int, transfer, body string) {
	f.t.Helper()
	const kept = "pipeline, user_id, part, kafka_offset, move, entered_at, state, reason, chore, due_at, tries, attempt, last_call, claim, doubted, " +
		"marked, marked_as, approved, lifted, sent_at, checked, fields, changed_at, destination, deadline, state_at"
	const said = "pipeline, claim, outcome, attempt, status, cause, body, recorded_at"
	f.exec("INSERT INTO entries (seq, transfer_id, event_id, body, " + kept + ") SELECT 35 + n, " + transfer + ", n, " + body + ", " + kept +
		" FROM entries, " + numbers(count) + " WHERE pipeline = 1 AND seq = 8")
	f.exec("INSERT INTO answers (seq, " + said + ") SELECT 35 + n, " + said + " FROM answers, " + numbers(count) + " WHERE pipeline = 1 AND seq = 8")
	f.exec("UPDATE pipelines SET last_seq = last_seq + ? WHERE id = 1", count)
}
