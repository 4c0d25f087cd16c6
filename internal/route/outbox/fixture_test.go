package outbox_test

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/rs/zerolog"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/health"
	"github.com/binlane/binlane/internal/platform/state"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/route/outbox"
	"github.com/binlane/binlane/position"
)

func TestMain(m *testing.M) {
	// The tests mostly wait for a route's next save or try, so more run together than there are cores. A flag still decides.
	_ = flag.Set("test.parallel", "8")
	stacktest.Main(m)
}

const (
	// secret is in the types and other values that tests insert. Each fixture fails if its log has it.
	secret = "secret"
	// kind is the type of a message that a test gives none.
	kind = secret + "-type"

	plainColumns = `id BIGINT AUTO_INCREMENT PRIMARY KEY, message_id VARCHAR(36), message_type VARCHAR(100) DEFAULT '` + kind + `',
		message_key VARCHAR(100) DEFAULT '` + secret + `-key', payload LONGTEXT`
	statusColumns = plainColumns + `, status VARCHAR(10) DEFAULT 'WAITING', failures INT, sent_at TIMESTAMP(6) NULL, failed_at DATETIME, remark VARCHAR(200)`

	// stateSchema serves all tests, each as a pipeline of its own.
	stateSchema = "outbox_state"
)

var migration struct {
	sync.Once
	err error
}

// fixture is an outbox on a table of its own. Change its configuration, then start it.
type fixture struct {
	t      *testing.T
	name   string // of the schema and the pipeline
	db     *sql.DB
	dsn    *mysql.Config
	state  *sql.DB
	broker *broker
	log    logBuffer

	config outbox.Config
	others []outbox.Config

	host  *route.Host
	route *route.Route
	// stop returns once the host has ended.
	stop func()
}

type logBuffer struct {
	sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(line []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(line)
}

func (b *logBuffer) String() string {
	b.Lock()
	defer b.Unlock()
	return b.text.String()
}

func newFixture(t *testing.T, columns string) *fixture {
	t.Parallel()
	return newFixtureOn(t, stacktest.MySQL(t), columns)
}

// newFixtureOn keeps a status if the columns are statusColumns.
func newFixtureOn(t *testing.T, server *stack.MySQL, columns string) *fixture {
	f := &fixture{t: t, db: stacktest.Open(t, server), dsn: dsnOf(t, server), state: openState(t), broker: newBroker(t), stop: func() {}}
	f.name = stacktest.Schema(t, f.db)
	f.exec("CREATE TABLE {table} (" + columns + ")")
	f.config = outbox.Config{
		Spec:     route.Spec{Name: "events", Table: cdc.Table{Schema: f.name, Name: "outbox"}, Topic: f.topic(outbox.TypePlaceholder)},
		Columns:  outbox.Columns{ID: "id", MessageID: "message_id", Type: "message_type", Key: "message_key", Payload: "payload"},
		Statuses: outbox.Statuses{Waiting: "WAITING", Done: "DONE", Failed: "FAILED", Excluded: "EXCLUDED"},
	}
	if columns == statusColumns {
		c := &f.config.Columns
		c.Status, c.Failures, c.SentAt, c.FailedAt, c.Remark = "status", "failures", "sent_at", "failed_at", "remark"
	}
	t.Cleanup(func() {
		if log := f.log.String(); strings.Contains(log, secret) {
			t.Errorf("the log has a row's value:\n%s", log)
		} else if t.Failed() {
			t.Log(log)
		}
	})
	return f
}

func dsnOf(t *testing.T, server *stack.MySQL) *mysql.Config {
	dsn, err := mysql.ParseDSN(server.DSN())
	must(t, err)
	return dsn
}

func openState(t *testing.T) *sql.DB {
	server := stacktest.MySQL(t)
	db, err := connect.State(dsnOf(t, server), stateSchema)
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	migration.Do(func() {
		migration.err = errors.Join(state.CreateSchema(t.Context(), stacktest.Open(t, server), stateSchema), state.Migrate(t.Context(), db))
	})
	must(t, migration.err)
	return db
}

// begin does what a new process does before it runs its routes.
func (f *fixture) begin() error {
	source, err := connect.Source(f.dsn)
	must(f.t, err)
	f.t.Cleanup(func() { _ = source.Close() })
	log := zerolog.New(&f.log)
	f.host = &route.Host{
		Pipeline: f.name, Server: f.dsn, Source: source, State: f.state, Share: &cdc.Share{}, Kafka: f.broker.faulty,
		Partitions: 1, ReplicationFactor: 1, Health: health.NewBoard(log), Log: log,
	}
	for _, config := range append([]outbox.Config{f.config}, f.others...) {
		r := outbox.New(config, source)
		r.Tracker.Attach(r.Name, f.host.Health)
		f.host.Routes = append(f.host.Routes, r)
	}
	f.route = f.host.Routes[0]
	return f.host.Begin(f.t.Context())
}

// launch starts the host.
func (f *fixture) launch() {
	f.t.Helper()
	must(f.t, f.begin())
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	host := f.host
	running.Go(func() { host.Run(ctx) })
	f.stop = func() { cancel(); running.Wait() }
	f.t.Cleanup(f.stop)
}

// start also waits for the first sweep, so that what follows comes from the log.
func (f *fixture) start() {
	f.t.Helper()
	f.launch()
	if f.route.SweepFirst {
		f.awaitSweep(1)
	}
}

func (f *fixture) sql(text string) string {
	return strings.NewReplacer("{table}", f.name+".outbox", "{name}", f.name).Replace(text)
}

func (f *fixture) exec(statements string) {
	f.t.Helper()
	stacktest.Exec(f.t, f.db, f.sql(statements))
}

// insert commits one small message for each id, together.
func (f *fixture) insert(ids ...string) {
	f.t.Helper()
	f.exec(inserting(ids...))
}

func inserting(ids ...string) string {
	const rest = "', '" + secret + "')"
	return "INSERT INTO {table} (message_id, payload) VALUES ('" + strings.Join(ids, rest+", ('") + rest + ";"
}

// open returns a transaction of the application's that has run the statements.
func (f *fixture) open(statements string) *sql.Tx {
	f.t.Helper()
	tx, err := f.db.BeginTx(f.t.Context(), nil)
	must(f.t, err)
	stacktest.Exec(f.t, tx, f.sql(statements))
	return tx
}

func (f *fixture) query(query string) string {
	f.t.Helper()
	var value sql.NullString
	must(f.t, f.db.QueryRow(f.sql(query)).Scan(&value))
	return value.String
}

// rows returns an expression's value for each row, by id.
func (f *fixture) rows(expression string) string {
	f.t.Helper()
	return f.query("SELECT GROUP_CONCAT(IFNULL(" + expression + ", '-') ORDER BY id SEPARATOR ' ') FROM {table}")
}

func (f *fixture) awaitRows(expression, want string) {
	f.t.Helper()
	stacktest.Eventually(f.t, "the rows' "+expression+" to be "+want, func() bool { return f.rows(expression) == want })
}

func (f *fixture) wantRows(expression, want string) {
	f.t.Helper()
	if got := f.rows(expression); got != want {
		f.t.Errorf("the rows' %s is %q, want %q", expression, got, want)
	}
}

func (f *fixture) stored() route.Stored {
	f.t.Helper()
	stored, err := route.Peek(f.t.Context(), f.state, f.name, f.config.Name)
	must(f.t, err)
	return stored
}

func (f *fixture) awaitSweep(number int) {
	f.t.Helper()
	stacktest.Eventually(f.t, "the sweep's end", func() bool {
		sweep := f.stored().Note.Sweep
		return sweep.Number == number && !sweep.Open
	})
}

// end returns the end of the binlog.
func (f *fixture) end() position.Position {
	f.t.Helper()
	end, err := cdc.End(f.t.Context(), f.host.Source, f.dsn)
	must(f.t, err)
	return end
}

// awaitSaved waits until the saved position is past all that is committed.
func (f *fixture) awaitSaved() {
	f.t.Helper()
	end := f.end()
	f.exec("CREATE TABLE {name}." + stacktest.Name(f.t) + " (id INT PRIMARY KEY)") // the log may end in a save, which moves no position
	stacktest.Eventually(f.t, "the position to be saved", func() bool { return f.stored().Checkpoint.Position.Reached(end) })
}

func (f *fixture) awaitObstacle(words string) route.Standing {
	f.t.Helper()
	var standing route.Standing
	stacktest.Eventually(f.t, "the obstacle "+words, func() bool {
		standing = f.route.Tracker.Standing()
		return strings.Contains(standing.Obstacle, words)
	})
	return standing
}

func (f *fixture) awaitFree() {
	f.t.Helper()
	stacktest.Eventually(f.t, "no obstacle", func() bool {
		return f.route.Tracker.Standing().Obstacle == "" && len(f.host.Health.Obstacles()) == 0
	})
}

func (f *fixture) topic(kind string) string { return f.name + "." + kind }

// published returns the ids on the usual topic, in the order of their first records.
func (f *fixture) published() (ids []string) {
	f.t.Helper()
	seen := map[string]bool{}
	for _, r := range f.broker.records(f.topic(kind)) {
		if !seen[r.ID] {
			seen[r.ID], ids = true, append(ids, r.ID)
		}
	}
	return ids
}

// awaitPublished waits for the last of the ids, and fails unless just these came, in order.
func (f *fixture) awaitPublished(want ...string) {
	f.t.Helper()
	var got []string
	stacktest.Eventually(f.t, "message "+want[len(want)-1], func() bool {
		got = f.published()
		return slices.Contains(got, want[len(want)-1])
	})
	if !slices.Equal(got, want) {
		f.t.Fatalf("published %.500q, want %.500q", strings.Join(got, " "), strings.Join(want, " "))
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got the error %v, want one with %q", err, words)
	}
}
