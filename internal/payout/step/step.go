// Package step carries out what a machine decides. It has the one function that leads to a call.
//
// Invariants:
//   - A call leaves only after its row was checked, its claim was committed, and Kafka has witnessed that commit.
//     A row is marked only after such a commit too, so that no restore leaves a mark of which nobody knows.
//   - No row of the application's and no lock of the ledger's is held from one of those to the next.
//   - After any error of the ledger's, the machine is told to forget.
package step

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/binlane/binlane/internal/payout/machine"
)

// ErrOutdated means that the ledger has refused a step, since someone else has changed what it rests on.
var ErrOutdated = errors.New("the ledger has changed since it was read")

// World is the ledger, the application's table, Kafka and the executor, as the machine's present holder has them.
type World interface {
	Now() time.Time
	// Recall returns nil if the partitions are no longer the holder's.
	Recall(context.Context) (*machine.Standing, error)
	// Verify reports whether the ledger has all that Kafka has witnessed. If it has not, Verify stops it.
	Verify(context.Context) bool
	Forward(context.Context, machine.Strays) error
	Read(context.Context, machine.Wants) (machine.Found, error)
	// Check returns the rows that it could read, also with an error.
	Check(context.Context, machine.Check) (machine.Rows, error)
	Commit(context.Context, machine.Step) (machine.Receipt, error)
	// Witness reports whether Kafka has acknowledged the count.
	Witness(ctx context.Context, count uint64) bool
	// Call does not wait for the answer, which the machine is to Hear.
	Call(machine.Call)
}

// Take takes one step, and returns it if it was committed.
func Take(ctx context.Context, m *machine.Machine, w World) (machine.Step, error) {
	if err := prepare(ctx, m, w); err != nil || m.Holder() == 0 {
		return fail(m, w, err)
	}

	// Without the application's table there are no claims, but the answers must not wait.
	rows, checkErr := w.Check(ctx, m.Check())
	rows.Failed = checkErr != nil
	m.TakeTurns(rows, w.Now())
	if err := learn(ctx, m, w, m.Lead(w.Now())); err != nil {
		return fail(m, w, err)
	}

	s, due := m.Close()
	if !due {
		return s, checkErr
	}
	receipt, err := w.Commit(ctx, s)
	if err != nil {
		return fail(m, w, err)
	}
	calls := m.Committed(s, receipt, w.Now())

	if s.Claims && !w.Witness(ctx, receipt.Count) {
		m.Unwitnessed(calls, w.Now())
		return s, checkErr
	}
	for _, call := range calls {
		w.Call(call)
	}
	return s, checkErr
}

func prepare(ctx context.Context, m *machine.Machine, w World) error {
	if m.Forgetful() {
		standing, err := w.Recall(ctx)
		if err != nil {
			return err
		}
		m.Recall(standing)
	}
	for strays, found := m.Strays(); found; strays, found = m.Strays() {
		if err := w.Forward(ctx, strays); err != nil {
			return err
		}
		m.Forwarded(strays)
	}
	if m.Holder() == 0 {
		return nil
	}
	if m.NeedsWitness(w.Now()) {
		m.Witnessed(w.Verify(ctx), w.Now())
	}
	return learn(ctx, m, w, m.Prepare(w.Now()))
}

func learn(ctx context.Context, m *machine.Machine, w World, all iter.Seq[machine.Wants]) error {
	for wants := range all {
		found, err := w.Read(ctx, wants)
		if err != nil {
			return err
		}
		m.Learn(wants, found)
	}
	return nil
}

// fail is silent about a step that was only outdated, which the next puts right.
func fail(m *machine.Machine, w World, err error) (machine.Step, error) {
	outdated := errors.Is(err, ErrOutdated)
	if err != nil {
		m.Failed(outdated, w.Now())
	}
	if outdated {
		err = nil
	}
	return machine.Step{}, err
}
