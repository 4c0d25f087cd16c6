package check_test

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	gocmp "github.com/google/go-cmp/cmp"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/state"
	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/internal/report/check"
	"github.com/binlane/binlane/position"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

const (
	password     = "pa55-w0rd-canary"
	usualColumns = "id BIGINT PRIMARY KEY, user_id BIGINT, status VARCHAR(20) NOT NULL, amount INT, due TIMESTAMP NULL"
)

// fixture is a table, an account without grants, and a pipeline that has not been started.
type fixture struct {
	check.Pipeline
	t    *testing.T
	root *sql.DB
}

// create takes what follows the table's name in CREATE TABLE.
func create(t *testing.T, server *stack.MySQL, definition string) *fixture {
	t.Helper()
	f := &fixture{t: t, root: stacktest.Open(t, server)}
	name := stacktest.Schema(t, f.root)
	dsn, err := mysql.ParseDSN(fmt.Sprintf("%s:%s@tcp(%s)/", name, password, server.Addr()))
	must(t, err)
	f.Pipeline = check.Pipeline{
		Name: name, SourceDSN: dsn, StateDSN: dsn.Clone(), StateSchema: name + "_state", Executes: true,
		Table: source.Config{
			Schema: name, Table: "transfers", ID: []string{"id"}, User: "user_id", Status: "status", Fields: []string{"amount"},
			Statuses: map[source.Status][]string{source.StatusTrigger: {"PREPARATION"}}, MaxIDBytes: 1020, MaxFieldsBytes: 1024,
		},
		Topic: topic.Spec{Name: name, Partitions: 2, ReplicationFactor: 1},
	}
	broker, err := stack.StartInProcessKafka()
	must(t, err)
	t.Cleanup(func() { _ = broker.Close() })
	f.useKafka(broker.Addr())
	f.exec("CREATE USER {name} IDENTIFIED BY '" + password + "'; CREATE TABLE {name}.users (id BIGINT PRIMARY KEY); CREATE TABLE {table} " + definition)
	return f
}

const grants = "GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO {to}; GRANT SELECT, UPDATE ON {table} TO {to}; GRANT ALL ON {name}_state.* TO {to}"

// granted is create, with the documented grants.
func granted(t *testing.T, server *stack.MySQL, definition string) *fixture {
	t.Helper()
	f := create(t, server, definition)
	f.exec(strings.ReplaceAll(grants, "{to}", "{name}"))
	return f
}

func (f *fixture) useKafka(address string) {
	f.Kafka = connect.NewKafka([]string{address})
	f.t.Cleanup(f.Kafka.Close)
}

func (f *fixture) exec(query string) {
	f.t.Helper()
	stacktest.Exec(f.t, f.root, strings.NewReplacer("{table}", f.Table.Schema+".transfers", "{name}", f.Table.Schema).Replace(query))
}

type findings struct {
	t   *testing.T
	all []check.Finding
}

func (f *fixture) check() findings {
	f.t.Helper()
	for _, c := range f.Targets {
		if c.MySQL != nil {
			c.MySQL.Feed = f.Feeds[0] // as the test has changed it by now
		}
	}
	all, err := check.Run(f.t.Context(), f.Pipeline)
	must(f.t, err)
	if text := fmt.Sprint(all); strings.Contains(text, password) {
		f.t.Fatalf("the password is in %s", text)
	}
	return findings{f.t, all}
}

// want returns a finding of the check that has the result, and holds the words.
func (fs findings) want(name string, result check.Result, words ...string) check.Finding {
	fs.t.Helper()
	for _, finding := range fs.all {
		lacks := func(word string) bool { return !strings.Contains(fmt.Sprint(finding), word) }
		if finding.Name() == name && finding.Result == result && !slices.ContainsFunc(words, lacks) {
			return finding
		}
	}
	fs.t.Fatalf("want %s to be %s with %q, but got:\n%s", name, result, words, fs)
	return check.Finding{}
}

// wantWrong takes the names of all the findings that are wrong, in order.
func (fs findings) wantWrong(names ...string) findings {
	fs.t.Helper()
	var got []string
	for _, finding := range fs.all {
		if finding.Result == check.Wrong {
			got = append(got, finding.Name())
		}
	}
	if diff := gocmp.Diff(names, got); diff != "" {
		fs.t.Fatalf("the wrong findings (-want +got):\n%s\n%s", diff, fs)
	}
	return fs
}

func (fs findings) String() (text string) {
	for _, finding := range fs.all {
		text += fmt.Sprintln(finding.Result, finding.Name()+":", finding.Found)
	}
	return text
}

// cure runs a finding's SQL, and returns the findings after it, in which its check must be ok.
func (f *fixture) cure(finding check.Finding) findings {
	f.t.Helper()
	stacktest.Exec(f.t, f.root, finding.SQL)
	after := f.check()
	after.want(finding.Name(), check.OK)
	return after
}

// started is a pipeline after its first start.
type started struct {
	ledger    *ledger.Ledger
	positions *position.Store
}

func (f *fixture) pool(db *sql.DB, err error) *sql.DB {
	f.t.Helper()
	must(f.t, err)
	f.t.Cleanup(func() { _ = db.Close() })
	return db
}

// start takes the steps of binlane run in MySQL.
func (f *fixture) start() (s started, err error) {
	f.t.Helper()
	ctx := f.t.Context()
	sourceDB, stateDB := f.pool(connect.Source(f.SourceDSN)), f.pool(connect.State(f.StateDSN, f.StateSchema))
	if err := check.StartOnMySQL(ctx, f.Pipeline); err != nil {
		return s, err
	}
	table, err := source.Open(ctx, sourceDB, f.Table)
	if err != nil {
		return s, err
	}
	now, err := cdc.Now(ctx, sourceDB, f.SourceDSN, cdc.Table{Schema: f.Table.Schema, Name: f.Table.Table})
	if err == nil && stateDB.PingContext(ctx) != nil {
		err = state.CreateSchema(ctx, f.pool(connect.State(f.StateDSN, "")), f.StateSchema)
	}
	if err == nil {
		err = state.Migrate(ctx, stateDB)
	}
	if err == nil {
		s.ledger, err = ledger.Open(ctx, stateDB, f.Name, ledger.Source{Server: now.Position.Server, Table: table.String()})
	}
	s.positions = position.NewStore(stateDB, f.Name)
	if _, missing := s.positions.Load(ctx); err == nil && missing != nil {
		err = s.positions.Create(ctx, now, nil)
	}
	return s, err
}

func (f *fixture) mustStart() started {
	f.t.Helper()
	s, err := f.start()
	must(f.t, err)
	return s
}

func (f *fixture) wantRefusal(words string) {
	f.t.Helper()
	if _, err := f.start(); err == nil || !strings.Contains(err.Error(), words) {
		f.t.Fatalf("the start gave %v, want an error with %q", err, words)
	}
}

// end returns the end of the binlog.
func (f *fixture) end() position.Position {
	f.t.Helper()
	at, err := position.Current(f.t.Context(), f.root)
	must(f.t, err)
	return at
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
