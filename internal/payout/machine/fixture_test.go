package machine_test

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/payout/step"
	"github.com/binlane/binlane/transfer"
)

const holder = 1

// world is a step.World with one owner. A transfer's id begins with its destination and a dash.
type world struct {
	t       *testing.T
	machine *machine.Machine
	limits  gate.Limits
	now     time.Time

	standing machine.Standing
	board    gate.Board
	// others have partitions too, and do nothing.
	others    []gate.Holder
	histories map[string]attempt.History
	// lanes has every entry of a user's, and heads those that have a chore.
	lanes map[string][]*attempt.Entry
	heads map[uint64]*attempt.Entry
	// marked are the rows in the claimed status.
	marked map[string]bool
	// markBy is the latest mark's.
	markBy time.Time

	// kafkaDown fails each Witness, and commitErr each Commit.
	kafkaDown bool
	commitErr error
	// checkTime is how long a row check takes, and unreadable a transfer that fails each check that has it.
	checkTime  time.Duration
	unreadable string

	delivered int64
	calls     []machine.Call
	// read counts by user the entries and places that the ledger has returned.
	read map[string]int
	// mostRemembered is the most after any step.
	mostRemembered int
	// mostQueues is the most that one read has asked for.
	mostQueues int
}

func newWorld(t *testing.T, rules attempt.Rules, limits gate.Limits) *world {
	rules.Timeout = 19 * time.Second
	rules.Body = func(*attempt.Entry, string, []byte) ([]byte, error) { return nil, nil }
	w := &world{
		t: t, machine: machine.New(rules, limits, 1), limits: limits, now: time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC),
		standing:  machine.Standing{Fence: 1, Offsets: map[int]int64{0: 0}, Numbers: machine.Numbers{Partitions: 1}},
		histories: map[string]attempt.History{}, lanes: map[string][]*attempt.Entry{}, heads: map[uint64]*attempt.Entry{},
		marked: map[string]bool{}, read: map[string]int{},
	}
	w.machine.Own(machine.Ownership{Holder: holder, Offsets: map[int]int64{0: 0}, Hashed: 1, Origin: w.now})
	return w
}

// move delivers count transfers of one user, or with "" each of a user of its own.
func (w *world) move(user, destination string, count int) {
	d := machine.Delivery{Holder: holder, Next: w.delivered + int64(count)}
	for ; w.delivered < d.Next; w.delivered++ {
		id := destination + "-" + strconv.FormatInt(w.delivered, 10)
		d.Arrivals = append(d.Arrivals, machine.Arrival{Transfer: id, User: cmp.Or(user, id), Event: id, Offset: w.delivered, Move: attempt.Move{At: w.now}})
	}
	w.machine.Deliver(d)
}

func (w *world) survey() {
	inquiry := w.machine.Inquire(w.now)
	w.board.Deal(inquiry.Request, append(w.others, holder), nil, w.now)
	w.machine.Surveyed(inquiry, machine.Survey{Board: w.board.Clone(), Fence: w.standing.Fence}, w.now)
}

// run lets time pass, takes the steps that are due, and returns their calls.
func (w *world) run(after time.Duration) []machine.Call {
	w.now, w.calls = w.now.Add(after), nil
	for w.survey(); !w.machine.Next(w.now).After(w.now); w.survey() {
		if _, err := step.Take(w.t.Context(), w.machine, w); err != nil && !errors.Is(err, errLost) {
			w.t.Fatal(err)
		}
		w.mostRemembered = max(w.mostRemembered, w.machine.Remembered())
	}
	return w.calls
}

// expect is run, and fails unless that makes so many calls.
func (w *world) expect(after time.Duration, want int) []machine.Call {
	w.t.Helper()
	calls := w.run(after)
	if len(calls) != want {
		w.t.Fatalf("got %d calls, want %d", len(calls), want)
	}
	return calls
}

func (w *world) answer(outcome transfer.Outcome, calls ...machine.Call) {
	for _, c := range calls {
		w.machine.Hear(machine.Answer{About: c.About, Answer: attempt.Answer{Claim: c.Claim, Outcome: outcome}, Reply: machine.Reply{Status: 200}})
	}
}

// edit is a change to the ledger by someone else.
func (w *world) edit(change func()) {
	change()
	w.standing.Fence++
}

func (w *world) Now() time.Time                                { return w.now }
func (w *world) Verify(context.Context) bool                   { return true }
func (w *world) Witness(context.Context, uint64) bool          { return !w.kafkaDown }
func (w *world) Forward(context.Context, machine.Strays) error { panic("every lane is the owner's") }
func (w *world) Call(c machine.Call)                           { w.calls = append(w.calls, c) }

func (w *world) Recall(context.Context) (*machine.Standing, error) {
	w.standing.Gates = w.board.Gates
	return &w.standing, nil
}

func (w *world) Read(_ context.Context, wants machine.Wants) (machine.Found, error) {
	found := machine.Found{Histories: map[string]attempt.History{}, Lanes: map[string]machine.Stretch{}, Queues: map[machine.Queue]machine.Front{}}
	for _, id := range wants.Transfers {
		for _, e := range w.histories[id] {
			found.Histories[id] = append(found.Histories[id], new(*e))
			w.read[e.User]++
		}
	}
	for _, c := range wants.Lanes {
		var s machine.Stretch
		for _, e := range w.lanes[c.User] {
			s.More = len(s.Places) == wants.Depth
			if s.More {
				break
			}
			if e.Seq > c.After && e.InLane() {
				s.Places = append(s.Places, machine.Place{Ref: e.Ref(), Head: e.Chore != attempt.ChoreNone})
				w.read[e.User]++
			}
		}
		found.Lanes[c.User] = s
	}
	w.mostQueues = max(w.mostQueues, len(wants.Queues))
	for _, q := range wants.Queues {
		found.Queues[q] = w.front(q)
	}
	return found, nil
}

func (w *world) front(q machine.Queue) (f machine.Front) {
	for _, e := range w.heads {
		if machine.QueueOf(e) == q {
			f.Heads = append(f.Heads, machine.Head{Ref: e.Ref(), User: e.User, Destination: e.Destination, DueAt: e.DueAt})
		}
	}
	slices.SortFunc(f.Heads, func(a, b machine.Head) int { return cmp.Or(a.DueAt.Compare(b.DueAt), cmp.Compare(a.Seq, b.Seq)) })
	if len(f.Heads) > q.Size() {
		f.Heads, f.Until = f.Heads[:q.Size()], f.Heads[q.Size()].DueAt
	}
	return f
}

func (w *world) Check(_ context.Context, c machine.Check) (machine.Rows, error) {
	rows := machine.Rows{Found: map[machine.Question]attempt.Row{}, At: w.now}
	if len(c.Marks)+len(c.Reads) > 0 {
		w.now = w.now.Add(w.checkTime)
	}
	if slices.ContainsFunc(c.Reads, func(q machine.Question) bool { return q.Transfer == w.unreadable }) {
		return machine.Rows{}, errLost
	}
	for _, q := range c.Marks {
		w.marked[q.Transfer], w.markBy = true, c.MarkBy
	}
	for _, q := range slices.Concat(c.Marks, c.Reads) {
		row := attempt.Row{Finding: attempt.RowTriggered, User: q.User}
		row.Destination, _, _ = strings.Cut(q.Transfer, "-")
		if w.marked[q.Transfer] {
			row.Finding = attempt.RowClaimed
		}
		rows.Found[q] = row
	}
	return rows, nil
}

func (w *world) Commit(_ context.Context, s machine.Step) (machine.Receipt, error) {
	if w.commitErr != nil {
		return machine.Receipt{}, w.commitErr
	}
	if s.Fence != w.standing.Fence {
		return machine.Receipt{}, step.ErrOutdated
	}
	s.Date(w.now)
	for _, c := range s.Changes {
		if c.Was == nil {
			e := &attempt.Entry{}
			w.histories[c.Entry.Transfer] = append(w.histories[c.Entry.Transfer], e)
			w.lanes[c.Entry.User] = append(w.lanes[c.Entry.User], e)
		}
		e := w.histories[c.Entry.Transfer][c.Entry.Ordinal]
		*e = *c.Entry
		w.heads[e.Seq] = e
		if e.Chore == attempt.ChoreNone {
			delete(w.heads, e.Seq)
		}
	}
	w.standing.Fence++
	w.standing.Numbers = s.Numbers
	w.standing.Offsets[0] = max(w.standing.Offsets[0], s.Offsets[0])
	return machine.Receipt{Fence: w.standing.Fence, At: w.now}, nil
}
