package ledger_test

import (
	"database/sql"
	"fmt"
	"slices"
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

// instance is one consumer, which owns one of a pipeline's two partitions.
type instance struct {
	*ledger.Ledger
	t      *testing.T
	server *stack.MySQL
	db     *sql.DB
	rules  attempt.Rules
	limits gate.Limits
	owned  ledger.Ownership
	offset int64
}

// start begins a pipeline, and takes partition 0. A call's deadline is an hour
// off, so that only elapse makes it pass.
func start(t *testing.T) *instance {
	t.Helper()
	t.Parallel()
	return startOn(t, stacktest.MySQL(t))
}

func startOn(t *testing.T, server *stack.MySQL) *instance {
	t.Helper()
	in := &instance{t: t, server: server, limits: gate.Limits{MaxInFlight: 1000}, rules: attempt.Rules{
		Name: stacktest.Name(t), Timeout: time.Hour,
		Body: func(_ *attempt.Entry, key string, fields []byte) ([]byte, error) {
			return append([]byte(key), fields...), nil
		},
	}}
	return in.join(0)
}

// join returns another instance of the pipeline, which has taken the partition.
func (in *instance) join(partition int) *instance {
	t := in.t
	t.Helper()
	other := &instance{t: t, server: in.server, db: pool(t, in.server), rules: in.rules, limits: in.limits}
	var err error
	other.Ledger, err = ledger.Open(t.Context(), other.db, in.rules.Name, ledger.Source{Server: "server", Table: in.rules.Name})
	must(t, err)
	must(t, other.PinTopic(t.Context(), "topic", []int64{0, 0}))
	other.owned, other.offset, err = other.Take(t.Context(), partition)
	must(t, err)
	return other
}

func logged(offset uint64) position.Position {
	return position.Position{Server: "server", File: "binlog.000001", Offset: offset}
}

// checkedAt is the end of the binlog at every row check.
const checkedAt = 100

// arrival is a move from before every row check.
func arrival(id, user, event string) ledger.Arrival {
	return ledger.Arrival{Transfer: id, User: user, Event: event, Move: attempt.Move{Kind: transfer.KindBinlog, At: time.Now().UTC(), Start: logged(checkedAt - 1)}}
}

func (in *instance) intake(arrivals ...ledger.Arrival) []*attempt.Entry {
	in.t.Helper()
	from := in.offset
	in.offset += int64(len(arrivals))
	entered, err := in.Intake(in.t.Context(), ledger.Delivery{Owned: in.owned, Arrivals: arrivals, From: from, Next: in.offset})
	must(in.t, err)
	return entered
}

// enter takes in transfers such as "a1", whose user is their first letter.
func (in *instance) enter(ids ...string) {
	in.t.Helper()
	var arrivals []ledger.Arrival
	for _, id := range ids {
		arrivals = append(arrivals, arrival(id, id[:1], "move of "+id))
	}
	in.intake(arrivals...)
}

func (in *instance) chores(chore attempt.Chore) []ledger.Head {
	in.t.Helper()
	heads, err := in.Chores(in.t.Context(), chore, []int{in.owned.Partition}, 1000)
	must(in.t, err)
	return heads
}

// turns finds each head's row in the trigger status, with the head's user.
func (in *instance) turns(heads []ledger.Head) []ledger.Turn {
	var turns []ledger.Turn
	for _, h := range heads {
		row := attempt.Row{Finding: attempt.RowTriggered, User: h.RowUser, Fields: []byte(`{"amount":"1"}`), Checked: logged(checkedAt)}
		turns = append(turns, ledger.Turn{Ref: h.Ref, Owned: in.owned, Row: row})
	}
	return turns
}

func (in *instance) try(work ledger.Work) (ledger.Progress, error) {
	return in.Advance(in.t.Context(), in.rules, in.limits, func() ledger.Work { return work })
}

func (in *instance) advance(answers []ledger.Answer, turns []ledger.Turn) ledger.Progress {
	in.t.Helper()
	progress, err := in.try(ledger.Work{Answers: answers, Turns: turns})
	must(in.t, err)
	return progress
}

// claim gives every head its turn, and fails unless exactly these transfers are claimed.
func (in *instance) claim(want ...string) []ledger.Claim {
	in.t.Helper()
	claims := in.advance(nil, in.turns(slices.Concat(in.chores(attempt.ChoreAwait), in.chores(attempt.ChoreRepeat), in.chores(attempt.ChoreCall)))).Claims
	var got []string
	for _, c := range claims {
		got = append(got, c.Transfer)
	}
	equal(in.t, "the transfers claimed", got, want)
	return claims
}

func answerTo(c ledger.Claim, outcome transfer.Outcome) ledger.Answer {
	return ledger.Answer{Ref: c.Ref, Attempt: c.Attempt, Answer: attempt.Answer{Claim: c.Claim, Outcome: outcome, Cause: "the answer"}}
}

func (in *instance) answer(c ledger.Claim, outcome transfer.Outcome) ledger.Progress {
	in.t.Helper()
	return in.advance([]ledger.Answer{answerTo(c, outcome)}, nil)
}

// doubt enters a transfer, and lets its call's deadline pass without an answer.
func (in *instance) doubt(id string) ledger.Claim {
	in.t.Helper()
	in.enter(id)
	c := in.claim(id)[0]
	in.elapse(2 * time.Hour)
	in.claim()
	in.want(id, "in_doubt")
	return c
}

const ofPipeline = " pipeline = (SELECT id FROM pipelines WHERE name = ?)"

// elapse moves the pipeline's stored times back, as if so much time had passed.
func (in *instance) elapse(d time.Duration) {
	in.t.Helper()
	stacktest.Exec(in.t, in.db, "UPDATE entries SET due_at = due_at - INTERVAL ? MICROSECOND WHERE"+ofPipeline, d.Microseconds(), in.rules.Name)
	stacktest.Exec(in.t, in.db, "UPDATE pipelines SET next_call_at = next_call_at - INTERVAL ? MICROSECOND WHERE name = ?", d.Microseconds(), in.rules.Name)
}

func (in *instance) history(id string) attempt.History {
	in.t.Helper()
	histories, err := in.Histories(in.t.Context(), id)
	must(in.t, err)
	return histories[id]
}

// want fails unless the transfer's entries are in these states.
func (in *instance) want(id string, states ...transfer.State) {
	in.t.Helper()
	var got []transfer.State
	for _, e := range in.history(id) {
		got = append(got, e.State)
	}
	equal(in.t, fmt.Sprintf("the states of %q", id), got, states)
}

// stored returns an expression for the pipeline's rows of a table, joined by commas.
func (in *instance) stored(table, expression string) string {
	in.t.Helper()
	var found sql.NullString
	must(in.t, in.db.QueryRowContext(in.t.Context(), "SELECT GROUP_CONCAT("+expression+") FROM "+table+" WHERE"+ofPipeline, in.rules.Name).Scan(&found))
	return found.String
}
