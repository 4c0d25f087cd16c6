package main

import (
	"cmp"
	"database/sql"
	"flag"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/rig"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/sidecar"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

const (
	// asProgram makes the test binary run as binlane.
	asProgram = "BINLANE_TEST_AS_PROGRAM"
	// No log may hold either of these.
	password = "pa55-w0rd-canary"
	account  = rig.Account

	withMarks    = rig.WithMarks
	withoutMarks = rig.WithoutMarks
	withSchedule = "schedule: {from: DELAY, due: execute_at, every: 100ms}"
)

func TestMain(m *testing.M) {
	if bankURL := os.Getenv(asHost); bankURL != "" {
		runAsHost(bankURL)
		return
	}
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	// A scene waits for much of its time. The command line is parsed later, so -parallel still counts.
	if err := flag.Set("test.parallel", strconv.Itoa(runtime.GOMAXPROCS(0)+4)); err != nil {
		panic(err)
	}
	stacktest.Main(m)
}

// setting says how a scene differs from the plainest. Its strings are YAML.
type setting struct {
	mysql *stack.MySQL
	kafka *stack.Kafka
	bank  bank.Options
	// source and executor are more keys of those sections, with commas between them.
	source, executor string
	sections         []string
	stateDSN         string
}

// scene is one application, one bank and one pipeline, whose account has only the documented grants.
type scene struct {
	setting
	t       *testing.T
	db      *sql.DB
	name    string
	table   string
	bank    *bank.Bank
	program sidecar.Program
	app     *rig.Application
	// token is the page's, once get has needed it.
	token string
}

func newScene(t *testing.T, given setting) *scene {
	t.Helper()
	s := &scene{setting: given, t: t}
	if s.mysql == nil {
		s.mysql = stacktest.MySQL(t)
	}
	if s.kafka == nil {
		s.kafka = stacktest.Kafka(t)
		t.Cleanup(s.discardTopic)
	}
	s.db = stacktest.Open(t, s.mysql)
	s.name = stacktest.Schema(t, s.db)
	app, err := rig.NewApplication(t.Context(), s.db, s.name, rig.Columns)
	must(t, err)
	s.app, s.table = app, app.Table
	s.exec(`CREATE USER {name} IDENTIFIED BY '` + password + `';
		GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO {name};
		GRANT SELECT ON {table} TO {name};
		GRANT ALL ON {name}_state.* TO {name}`)
	if len(s.sections) > 0 {
		s.exec("GRANT UPDATE ON {table} TO {name}")
	}
	r, err := rig.New("scene")
	must(t, err)
	t.Cleanup(r.Close)
	s.bank, err = r.StartBank(given.bank)
	must(t, err)
	r.Binary = stacktest.Program(t)
	s.program, err = r.Configure(s.config(), asProgram+"=1", "GORACE=atexit_sleep_ms=0")
	must(t, err)
	return s
}

func (s *scene) dsn() string { return fmt.Sprintf("%s:%s@tcp(%s)/", s.name, password, s.mysql.Addr()) }

func (s *scene) config() rig.Config {
	return rig.Config{
		Name: s.name, DSN: s.dsn(), StateDSN: cmp.Or(s.stateDSN, s.dsn()), Table: s.table, Fields: []string{"amount", "account_no"},
		Brokers: []string{s.kafka.Addr()}, BankURL: s.bank.URL(),
		Source: s.source, Kafka: "session_timeout: 2s", Executor: s.executor, Sections: s.sections,
	}
}

// configure writes the configuration, with each pair of changes replaced in it.
func (s *scene) configure(changes ...string) {
	s.t.Helper()
	s.writeConfig(strings.NewReplacer(changes...).Replace(s.config().YAML()))
}

func (s *scene) writeConfig(text string) {
	s.t.Helper()
	must(s.t, os.WriteFile(s.program.Config, []byte(text), 0o600))
}

func (s *scene) sql(query string) string {
	return strings.NewReplacer("{table}", s.table, "{name}", s.name).Replace(query)
}

func (s *scene) exec(query string, args ...any) {
	s.t.Helper()
	stacktest.Exec(s.t, s.db, s.sql(query), args...)
}

// begin runs a statement of the application's, and leaves its transaction open.
func (s *scene) begin(statement string) *sql.Tx {
	s.t.Helper()
	tx, err := s.db.BeginTx(s.t.Context(), nil)
	must(s.t, err)
	stacktest.Exec(s.t, tx, s.sql(statement))
	return tx
}

func (s *scene) query(query string, args ...any) (value string) {
	s.t.Helper()
	if err := s.db.QueryRow(s.sql(query), args...).Scan(&value); err != nil {
		s.t.Fatal(err)
	}
	return value
}

func (s *scene) awaitQuery(query, want string) {
	s.t.Helper()
	stacktest.Eventually(s.t, want+" from "+query, func() bool { return s.query(query) == want })
}

// insert adds a row for each of users, in one statement, and returns their ids.
func (s *scene) insert(status string, users ...int) []string {
	s.t.Helper()
	ids, err := s.app.Insert(s.t.Context(), status, time.Time{}, users...)
	must(s.t, err)
	return ids
}

// book is insert, for transfers that must be paid.
func (s *scene) book(status string, users ...int) []string {
	s.t.Helper()
	ids, err := s.app.Book(s.t.Context(), status, time.Time{}, users...)
	must(s.t, err)
	return ids
}

func (s *scene) expect(user int, ids ...string) { s.app.Expect(user, ids...) }

func spread(count, users int) []int { return rig.Spread(count, users) }

func (s *scene) move(id, status string) {
	s.t.Helper()
	s.exec("UPDATE {table} SET status = ? WHERE id = ?", status, id)
}

func (s *scene) status(id string) string {
	s.t.Helper()
	return s.query("SELECT status FROM {table} WHERE id = ?", id)
}

func (s *scene) awaitStatus(id, status string) {
	s.t.Helper()
	stacktest.Eventually(s.t, "row "+id+" to be "+status, func() bool { return s.status(id) == status })
}

// awaitEntries waits until the transfer's entries are in the states, with commas between them.
func (s *scene) awaitEntries(id, states string) {
	s.t.Helper()
	stacktest.Eventually(s.t, "transfer "+id+" to be "+states, func() bool {
		return s.query("SELECT COALESCE(GROUP_CONCAT(state ORDER BY seq), '') FROM {name}_state.entries WHERE transfer_id = ?", id) == states
	})
}
