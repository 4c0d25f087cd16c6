package main

import (
	"cmp"
	"database/sql"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/sidecar"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

const (
	// asProgram makes the test binary run as binlane, so that the race detector watches that too.
	asProgram = "BINLANE_TEST_AS_PROGRAM"
	// No log may hold either of these.
	password = "pa55-w0rd-canary"
	account  = "3333011234567"

	withMarks    = "writeback: {claimed: PROCESSING, succeeded: DONE, rejected: FAILED}"
	withoutMarks = "writeback: {without_claim: true, succeeded: DONE, rejected: FAILED}"
	withSchedule = "schedule: {from: DELAY, due: execute_at, every: 100ms}"
)

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	// A scene waits for much of its time. The command line is parsed later, so -parallel still counts.
	if err := flag.Set("test.parallel", strconv.Itoa(runtime.GOMAXPROCS(0)+1)); err != nil {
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
	// expected holds each user's transfers that must be paid, in order.
	expected map[string][]string
	lastID   int
	// token is the page's, once get has needed it.
	token string
}

func newScene(t *testing.T, given setting) *scene {
	t.Helper()
	s := &scene{setting: given, t: t, expected: map[string][]string{}}
	if s.mysql == nil {
		s.mysql = stacktest.MySQL(t)
	}
	if s.kafka == nil {
		s.kafka = stacktest.Kafka(t)
		t.Cleanup(s.discardTopic)
	}
	s.db = stacktest.Open(t, s.mysql)
	s.name = stacktest.Schema(t, s.db)
	s.table = s.name + ".transfers"
	s.exec(`CREATE TABLE {table} (id BIGINT PRIMARY KEY, user_id BIGINT, status VARCHAR(16) NOT NULL, amount DECIMAL(18,2) NOT NULL DEFAULT 10500,
			account_no VARCHAR(34) NOT NULL DEFAULT '` + account + `', execute_at TIMESTAMP(6) NOT NULL DEFAULT NOW(6), KEY (status, execute_at));
		CREATE USER {name} IDENTIFIED BY '` + password + `';
		GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO {name};
		GRANT SELECT ON {table} TO {name};
		GRANT ALL ON {name}_state.* TO {name}`)
	if len(s.sections) > 0 {
		s.exec("GRANT UPDATE ON {table} TO {name}")
	}
	var err error
	if s.bank, err = bank.Start(given.bank); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.bank.Close() })
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	s.program = sidecar.Program{Path: self, Config: filepath.Join(t.TempDir(), "binlane.yaml"), Env: []string{asProgram + "=1", "GORACE=atexit_sleep_ms=0"}}
	s.configure()
	return s
}

// configure writes the configuration, with each pair of changes replaced in it.
func (s *scene) configure(changes ...string) {
	dsn := fmt.Sprintf("%s:%s@tcp(%s)/", s.name, password, s.mysql.Addr())
	text := fmt.Sprintf(`name: %[1]s
source: {dsn: "%[2]s", table: %[3]s, fields: [amount, account_no], %[4]s}
state: {dsn: "%[5]s", schema: %[1]s_state}
kafka: {brokers: ["%[6]s"], session_timeout: 2s}
executor: {url: "%[7]s", outcomes: [{status: 200, json: {result: paid}, as: succeeded},
  {status: 200, json: {result: rejected}, as: rejected}, {status: [423, 429], as: not_executed}], %[8]s}
%[9]s
`, s.name, dsn, s.table, s.source, cmp.Or(s.stateDSN, dsn), s.kafka.Addr(), s.bank.URL(), s.executor, strings.Join(s.sections, "\n"))
	if err := os.WriteFile(s.program.Config, []byte(strings.NewReplacer(changes...).Replace(text)), 0o600); err != nil {
		s.t.Fatal(err)
	}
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
	ids, rows := make([]string, len(users)), make([]string, len(users))
	for i, user := range users {
		s.lastID++
		ids[i], rows[i] = strconv.Itoa(s.lastID), fmt.Sprintf("(%d, %d, '%s')", s.lastID, user, status)
	}
	s.exec("INSERT INTO {table} (id, user_id, status) VALUES " + strings.Join(rows, ","))
	return ids
}

// book is insert, for transfers that must be paid.
func (s *scene) book(status string, users ...int) []string {
	s.t.Helper()
	ids := s.insert(status, users...)
	for i, user := range users {
		s.expect(user, ids[i])
	}
	return ids
}

func (s *scene) expect(user int, ids ...string) {
	s.expected[strconv.Itoa(user)] = append(s.expected[strconv.Itoa(user)], ids...)
}

// spread returns count users, who take turns.
func spread(count, users int) []int {
	all := make([]int, count)
	for i := range all {
		all[i] = 1 + i%users
	}
	return all
}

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
