package ledger_test

import (
	"context"
	"database/sql"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/payout/step"
	"github.com/binlane/binlane/transfer"
)

// pipeline is what its instances share: the settings, and stand-ins for Kafka and the application's table.
type pipeline struct {
	t          *testing.T
	server     *stack.MySQL
	partitions int
	// A change to rules or limits counts from the next join or restart.
	rules  attempt.Rules
	limits gate.Limits

	witnessed map[int]uint64
	// rows has the Fields and Destination of some transfers. Every row is in the trigger status until it is marked.
	rows   map[string]attempt.Row
	marked map[string]bool
}

func (p *pipeline) ctx() context.Context { return p.t.Context() }

// instance is one consumer: the real machine and step, on the real ledger.
type instance struct {
	*pipeline
	*ledger.Ledger
	db      *sql.DB
	owner   *ledger.Owner
	machine *machine.Machine
	// calls are those that no test has taken yet.
	calls []machine.Call
	// beforeCommit runs once, between a step's reads and its commit. refusal is what that commit came to.
	beforeCommit func()
	refusal      error
	// frozen is how long the process stands still after each row check, and ahead what that has added to its clock.
	frozen, ahead time.Duration
	// last is the latest step that was committed.
	last machine.Step
}

// join returns another instance, which has taken the partitions.
func (p *pipeline) join(partitions ...int) *instance {
	p.t.Helper()
	in := &instance{pipeline: p, db: pool(p.t, p.server)}
	in.Ledger = in.process(nil)
	must(p.t, in.PinTopic(p.ctx(), "topic", make([]int64, p.partitions)))
	in.owner = &ledger.Owner{Partitions: partitions}
	in.restart()
	return in
}

func (in *instance) restart() {
	in.machine = machine.New(in.rules, in.limits, 1)
	in.machine.Hurry(true)
	in.retake()
}

func (in *instance) retake() {
	in.owner = got(in.Take(in.ctx(), in.owner.Partitions))
	in.machine.Own(in.owner.Ownership)
}

// deliver gives the machine the next records of its lowest partition.
func (in *instance) deliver(arrivals ...machine.Arrival) {
	d := machine.Delivery{Holder: in.owner.Holder, Partition: in.owner.Partitions[0]}
	d.Next = in.topic().Offsets[d.Partition]
	for _, a := range arrivals {
		a.Partition, a.Offset = d.Partition, d.Next
		d.Arrivals = append(d.Arrivals, a)
		d.Next++
	}
	in.machine.Deliver(d)
}

func (in *instance) survey() {
	in.t.Helper()
	inquiry := in.machine.Inquire(now())
	survey, _, err := in.owner.Survey(in.ctx(), inquiry.Request)
	must(in.t, err)
	in.machine.Surveyed(inquiry, survey, now())
}

// share lets owners give up the slots that the others lack, and take those that they may have.
func share(owners ...*instance) {
	for range 3 {
		for _, in := range owners {
			in.survey()
		}
	}
}

func (in *instance) step() error {
	_, err := step.Take(in.ctx(), in.machine, world{in})
	return err
}

// settle takes the steps that are due.
func (in *instance) settle() {
	in.t.Helper()
	for range 1000 {
		in.survey()
		if at := now(); in.machine.Next(at).After(at) {
			return
		}
		must(in.t, in.step())
	}
	in.t.Fatal("the steps do not end")
}

// run settles, and returns the calls since the last run, in order of their transfers.
func (in *instance) run() []machine.Call {
	in.t.Helper()
	in.settle()
	calls := in.calls
	in.calls = nil
	slices.SortFunc(calls, func(a, b machine.Call) int { return strings.Compare(a.Transfer, b.Transfer) })
	return calls
}

// claim runs, and fails unless exactly these transfers were called.
func (in *instance) claim(want ...string) []machine.Call {
	in.t.Helper()
	calls := in.run()
	var ids []string
	for _, c := range calls {
		ids = append(ids, c.Transfer)
	}
	equal(in.t, "the transfers claimed", ids, slices.Sorted(slices.Values(want)))
	return calls
}

// answerTo asks for an hour's pause, so that only elapse brings a refused call again.
func answerTo(c machine.Call, outcome transfer.Outcome) machine.Answer {
	return machine.Answer{
		About: c.About, Reply: machine.Reply{Attempt: c.Attempt, Status: 200},
		Answer: attempt.Answer{Claim: c.Claim, Outcome: outcome, Cause: "the answer", RetryAfter: time.Hour},
	}
}

func (in *instance) hear(facts ...machine.Fact) {
	in.t.Helper()
	in.machine.Hear(facts...)
	in.settle()
}

func (in *instance) answer(outcome transfer.Outcome, calls ...machine.Call) {
	in.t.Helper()
	for _, c := range calls {
		in.machine.Hear(answerTo(c, outcome))
	}
	in.settle()
}

// world is an instance as a step has it. The servers are on this machine, and have its clock.
type world struct{ *instance }

func (w world) Now() time.Time      { return now().Add(w.ahead) }
func (w world) Call(c machine.Call) { w.calls = append(w.calls, c) }

func (w world) Recall(ctx context.Context) (*machine.Standing, error) { return w.owner.Recall(ctx) }

func (w world) Verify(ctx context.Context) bool {
	return got(w.Ledger.Verify(ctx, w.witnessed, false)) != nil
}

func (w world) Witness(_ context.Context, count uint64) bool {
	w.witnessed[w.owner.Partitions[0]] = count
	return true
}

func (w world) Forward(ctx context.Context, s machine.Strays) error {
	_, err := w.Ledger.Forward(ctx, w.rules, s)
	return err
}

func (w world) Read(ctx context.Context, wants machine.Wants) (machine.Found, error) {
	return w.owner.Read(ctx, wants)
}

const usualFields = `{"amount":"1"}`

func (w world) Check(_ context.Context, c machine.Check) (machine.Rows, error) {
	rows := machine.Rows{Found: map[machine.Question]attempt.Row{}, At: now()}
	for _, q := range c.Marks {
		w.marked[q.Transfer] = true
	}
	for _, q := range slices.Concat(c.Marks, c.Reads) {
		row := w.rows[q.Transfer]
		row.Finding, row.User, row.Checked = attempt.RowTriggered, q.User, logged(checkedAt)
		if w.marked[q.Transfer] {
			row.Finding = attempt.RowClaimed
		}
		if row.Fields == nil {
			row.Fields = []byte(usualFields)
		}
		rows.Found[q] = row
	}
	w.ahead += w.frozen
	return rows, nil
}

func (w world) Commit(ctx context.Context, s machine.Step) (machine.Receipt, error) {
	before := w.beforeCommit
	w.beforeCommit = nil
	if before != nil {
		before()
	}
	receipt, err := w.owner.Commit(ctx, s)
	if before != nil {
		w.refusal = err
	}
	if err == nil {
		w.last = s
	}
	return receipt, err
}
