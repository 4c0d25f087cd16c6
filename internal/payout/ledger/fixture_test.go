package ledger_test

import (
	"database/sql"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/google/go-cmp/cmp"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/payout/spelling"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/state"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

// All tests share one schema, each with a pipeline of its own. They use the same
// ids, so a statement that forgot its pipeline would show.
const schema = "ledger_tests"

var migrated sync.Map // a *sync.Once for each server

func pool(t *testing.T, server *stack.MySQL) *sql.DB {
	t.Helper()
	dsn, err := mysql.ParseDSN(server.DSN())
	must(t, err)
	db, err := connect.State(dsn, schema)
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	once, _ := migrated.LoadOrStore(server, new(sync.Once))
	once.(*sync.Once).Do(func() {
		must(t, state.CreateSchema(t.Context(), stacktest.Open(t, server), schema))
		must(t, state.Migrate(t.Context(), db))
	})
	return db
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// got returns the result of a call that must not fail. A panic has the caller's line, and needs no test passed in.
func got[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("got %v, want an error with %q", err, part)
	}
}

// onEach runs a test on each supported server, with an instance that owns a new pipeline's only partition.
func onEach(t *testing.T, test func(*testing.T, *instance)) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) { test(t, startOn(t, server, 1)) })
}

// start is for a test that is slow, or has no SQL that another lacks.
func start(t *testing.T) *instance {
	t.Helper()
	t.Parallel()
	return startOn(t, stacktest.MySQL(t), 1)
}

// startOn begins a pipeline, and takes partition 0. A call's deadline is an hour off, so that only elapse makes it pass.
func startOn(t *testing.T, server *stack.MySQL, partitions int) *instance {
	t.Helper()
	p := &pipeline{
		t: t, server: server, partitions: partitions, limits: gate.Limits{MaxInFlight: 1000},
		witnessed: map[int]uint64{}, rows: map[string]attempt.Row{}, marked: map[string]bool{},
	}
	p.rules = attempt.Rules{Name: stacktest.Name(t), Timeout: time.Hour, Body: func(_ *attempt.Entry, key string, fields []byte) ([]byte, error) {
		return append([]byte(key), fields...), nil
	}}
	return p.join(0)
}

// userIn returns one whose lane is in a partition of so many.
func userIn(partition, of int) string {
	user := "u"
	for machine.Home(user, of) != partition {
		user += "u"
	}
	return user
}

func logged(offset uint64) position.Position {
	return position.Position{Server: "server", File: "binlog.000001", Offset: offset}
}

// checkedAt is the end of the binlog at every row check.
const checkedAt = 100

func now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }

// arrival is a move from before every row check.
func arrival(id, user, event string) machine.Arrival {
	return machine.Arrival{Transfer: id, User: user, Event: event, Move: attempt.Move{Kind: transfer.KindBinlog, At: now(), Start: logged(checkedAt - 1)}}
}

// moves are of transfers such as "a1", whose user is their first letter.
func moves(ids ...string) (arrivals []machine.Arrival) {
	for _, id := range ids {
		arrivals = append(arrivals, arrival(id, id[:1], "move"))
	}
	return arrivals
}

// many are of the transfers that a prefix and a number name. user may have %d for that number.
func many(count int, prefix, user string) (arrivals []machine.Arrival) {
	for i := range count {
		n := strconv.Itoa(i)
		arrivals = append(arrivals, arrival(prefix+n, strings.ReplaceAll(user, "%d", n), "move"))
	}
	return arrivals
}

func (in *instance) topic() ledger.Topic { return got(in.Topic(in.ctx())) }

// standing leaves out what changes with no order.
func (in *instance) standing() ledger.Standing {
	s := got(in.Standing(in.ctx()))
	s.Now, s.Limits = time.Time{}, gate.Limits{}
	return s
}

// intake enters records by an edit, so that none has a turn yet.
func (in *instance) intake(arrivals ...machine.Arrival) {
	in.t.Helper()
	from := in.topic().Offsets[0]
	must(in.t, in.Intake(in.ctx(), "", from, machine.Delivery{Arrivals: arrivals, Next: from + int64(len(arrivals))}))
}

func (in *instance) enter(ids ...string) {
	in.t.Helper()
	in.intake(moves(ids...)...)
}

// doubt enters transfers, and lets their calls' deadline pass without an answer. It returns the first call.
func (in *instance) doubt(ids ...string) machine.Call {
	in.t.Helper()
	in.enter(ids...)
	calls := in.claim(ids...)
	in.elapse(2 * time.Hour)
	in.claim()
	in.want(ids[0], "in_doubt")
	return calls[0]
}

// pay has the transfers succeed. Each must be of another user.
func (in *instance) pay(arrivals ...machine.Arrival) {
	in.t.Helper()
	in.deliver(arrivals...)
	for calls := in.run(); len(calls) > 0; calls = in.run() {
		in.answer(transfer.OutcomeSucceeded, calls...)
	}
}

func (in *instance) history(id string) attempt.History {
	return got(in.HistoriesWithFields(in.ctx(), id))[id]
}

// want fails unless the transfer's entries are in these states.
func (in *instance) want(id string, states ...transfer.State) {
	in.t.Helper()
	var has []transfer.State
	for _, e := range in.history(id) {
		has = append(has, e.State)
	}
	equal(in.t, fmt.Sprintf("the states of %q", id), has, states)
}

func idsOf(entries []*attempt.Entry) string {
	var ids []string
	for _, e := range entries {
		ids = append(ids, e.Transfer)
	}
	return strings.Join(ids, " ")
}

func (in *instance) chores(chore attempt.Chore) []machine.Head {
	return got(in.owner.Chores(in.ctx(), chore, 1000))
}

func headIDs(heads []machine.Head) string {
	var ids []string
	for _, h := range heads {
		ids = append(ids, h.Transfer)
	}
	return strings.Join(ids, " ")
}

// own returns the condition for the pipeline's rows of a table.
func (in *instance) own(table string) string {
	if table == "pipelines" {
		return "name = '" + in.rules.Name + "'"
	}
	return "pipeline = (SELECT id FROM pipelines WHERE name = '" + in.rules.Name + "')"
}

// update changes those of the pipeline's rows that meet a condition.
func (in *instance) update(table, set, condition string, args ...any) {
	in.t.Helper()
	stacktest.Exec(in.t, in.db, "UPDATE "+table+" SET "+set+" WHERE "+condition+" AND "+in.own(table), args...)
}

// stored returns an expression for the pipeline's rows of a table, joined by commas.
func (in *instance) stored(table, expression string) string {
	in.t.Helper()
	var found sql.NullString
	must(in.t, in.db.QueryRowContext(in.ctx(), "SELECT GROUP_CONCAT("+expression+") FROM "+table+" WHERE "+in.own(table)).Scan(&found))
	return found.String
}

// elapse moves the steady clock on, as if so much time had passed. That deposes the owner, so it takes its partitions again.
func (in *instance) elapse(d time.Duration) {
	in.t.Helper()
	in.update("pipelines", "skew = skew + ?", "TRUE", d.Microseconds())
	in.retake()
}

// backup returns a function that puts the pipeline's ledger back as it is now.
func (in *instance) backup() (restore func()) {
	tables, name := []string{"pipelines", "partitions", "entries", "journal"}, stacktest.Name(in.t)
	for _, table := range tables {
		stacktest.Exec(in.t, in.db, fmt.Sprintf("CREATE TABLE %s_%s AS SELECT * FROM %[2]s WHERE %s", name, table, in.own(table)))
	}
	return func() {
		for _, table := range tables {
			stacktest.Exec(in.t, in.db, fmt.Sprintf("DELETE FROM %s WHERE %s; INSERT INTO %[1]s SELECT * FROM %[3]s_%[1]s", table, in.own(table), name))
		}
	}
}

// process returns a ledger with a cache and a clock of its own.
func (in *instance) process(users spelling.Users) *ledger.Ledger {
	return got(ledger.Open(in.ctx(), in.db, in.rules.Name, ledger.Source{Server: "server", Table: in.rules.Name, Users: users}))
}
