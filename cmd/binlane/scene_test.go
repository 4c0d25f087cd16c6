package main

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/bank"
	"github.com/binlane/binlane/internal/stack"
	"github.com/binlane/binlane/internal/stack/sidecar"
	"github.com/binlane/binlane/internal/stack/stacktest"
)

const (
	// asProgram makes the test binary run as binlane, so that the race detector watches that too.
	asProgram = "BINLANE_TEST_AS_PROGRAM"
	// No log may hold either of these.
	password = "pa55-w0rd-canary"
	account  = "3333011234567"

	withMarks    = "writeback: {claimed: PROCESSING, succeeded: DONE, rejected: FAILED}"
	withoutMarks = "writeback: {succeeded: DONE, rejected: FAILED}"
	withSchedule = "schedule: {from: DELAY, due: execute_at, every: 100ms}"
)

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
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
}

func newScene(t *testing.T, given setting) *scene {
	t.Helper()
	s := &scene{setting: given, t: t, expected: map[string][]string{}}
	if s.mysql == nil {
		s.mysql = stacktest.MySQL(t)
	}
	if s.kafka == nil {
		s.kafka = stacktest.Kafka(t)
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

// watch ends the process with the test, and judges its log.
func (s *scene) watch(p *sidecar.Process, err error) *sidecar.Process {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() {
		p.Kill()
		for _, forbidden := range []string{password, account, "DATA RACE", "panic:"} {
			if strings.Contains(p.Log(), forbidden) {
				s.t.Errorf("the log holds %q", forbidden)
			}
		}
		if log := p.Log(); s.t.Failed() && log != "" {
			s.t.Logf("the log of process %d ends:\n%s", p.PID(), log[max(0, len(log)-4000):])
		}
	})
	return p
}

func (s *scene) launch(args ...string) *sidecar.Process {
	s.t.Helper()
	return s.watch(s.program.Serve(args...))
}

func (s *scene) serve(args ...string) *sidecar.Process {
	s.t.Helper()
	p := s.launch(args...)
	s.awaitReady(p)
	return p
}

func (s *scene) awaitReady(p *sidecar.Process) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), 2*time.Minute)
	defer cancel()
	if err := p.AwaitReady(ctx); err != nil {
		s.t.Fatal(err)
	}
}

func (s *scene) awaitNotReady(p *sidecar.Process, cause string) (body string) {
	s.t.Helper()
	stacktest.Eventually(s.t, "/readyz to give 503 with "+cause, func() bool {
		var status int
		status, body = p.Get("/readyz")
		return status == 503 && strings.Contains(body, cause)
	})
	return body
}

func (s *scene) awaitLog(p *sidecar.Process, words string) {
	s.t.Helper()
	stacktest.Eventually(s.t, "the log to say "+words, func() bool { return strings.Contains(p.Log(), words) })
}

func (s *scene) stop(p *sidecar.Process) {
	s.t.Helper()
	if err := p.Stop(); err != nil {
		s.t.Fatalf("SIGTERM: %v", err)
	}
}

func (s *scene) awaitExit(p *sidecar.Process, want int) {
	s.t.Helper()
	select {
	case <-p.Done():
	case <-time.After(2 * time.Minute):
		s.t.Fatal("the process does not exit")
	}
	if got := p.ExitCode(); got != want {
		s.t.Fatalf("exit status %d, want %d", got, want)
	}
}

// command runs to its end, which must have the given exit status.
func (s *scene) command(exit int, args ...string) *sidecar.Process {
	s.t.Helper()
	p := s.watch(s.program.Start(args...))
	s.awaitExit(p, exit)
	return p
}

// ask runs a command with --json.
func ask[T any](s *scene, args ...string) (answer T) {
	s.t.Helper()
	if err := json.Unmarshal([]byte(s.command(0, append(args, "--json")...).Output()), &answer); err != nil {
		s.t.Fatal(err)
	}
	return answer
}

// awaitEntries waits until the transfer's entries are in the states, with commas between them.
func (s *scene) awaitEntries(id, states string) {
	s.t.Helper()
	stacktest.Eventually(s.t, "transfer "+id+" to be "+states, func() bool {
		return s.query("SELECT COALESCE(GROUP_CONCAT(state ORDER BY seq), '') FROM {name}_state.entries WHERE transfer_id = ?", id) == states
	})
}

// awaitPaid waits for the expected payments, and requires clean books.
func (s *scene) awaitPaid() {
	s.t.Helper()
	count := 0
	for _, ids := range s.expected {
		count += len(ids)
	}
	for paid := s.bank.Paid(); paid < count; paid = s.bank.Paid() {
		stacktest.Eventually(s.t, fmt.Sprintf("payment %d of %d", paid+1, count), func() bool { return s.bank.Paid() > paid })
	}
	if books := s.bank.Audit(s.expected); books != (bank.Report{Paid: count}) {
		s.t.Fatalf("the bank's books: %s", books)
	}
}

// drain pays one more transfer of each user. Lanes keep their order, so all earlier records have then had their effect.
func (s *scene) drain(users ...int) {
	s.t.Helper()
	s.book("PREPARATION", users...)
	s.awaitPaid()
}

func (s *scene) calls(id string) (calls []bank.Entry) {
	for _, call := range s.bank.Calls() {
		if call.TransferID == id {
			calls = append(calls, call)
		}
	}
	return calls
}

func (s *scene) wantCalls(id string, want int) []bank.Entry {
	s.t.Helper()
	calls := s.calls(id)
	if len(calls) != want {
		s.t.Fatalf("transfer %s had %d calls, want %d", id, len(calls), want)
	}
	return calls
}

func (s *scene) awaitCall(id string) {
	s.t.Helper()
	stacktest.Eventually(s.t, "a call for transfer "+id, func() bool { return len(s.calls(id)) > 0 })
}

// gate holds the bank's calls until it is opened, at the latest when the test ends.
type gate struct {
	context.Context
	open context.CancelFunc
}

func newGate(t *testing.T) gate {
	ctx, open := context.WithCancel(t.Context())
	return gate{ctx, open}
}

// holding returns a bank that keeps the first call for transfer id at the gate, and then does action with it.
func (g gate) holding(id string, action bank.Action) bank.Options {
	return bank.Options{Decide: func(call bank.Call) bank.Action {
		if call.TransferID != id || call.Number > 1 {
			return bank.Pay()
		}
		<-g.Done()
		return action
	}}
}

// firstCalls returns a bank that treats the calls for transfer id with the actions, and pays all others.
func firstCalls(id string, actions ...bank.Action) bank.Options {
	return bank.Options{Decide: func(call bank.Call) bank.Action {
		if call.TransferID == id && call.Number <= len(actions) {
			return actions[call.Number-1]
		}
		return bank.Pay()
	}}
}

func wantWords(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is missing from:\n%s", word, text)
		}
	}
}
