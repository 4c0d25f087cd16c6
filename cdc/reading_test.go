package cdc_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/position"
)

// commit is a transaction as Commit was given it.
type commit struct {
	Start       position.Position
	GTID        string
	CommittedAt time.Time
	Stamp       time.Time
	// Changes is like "+1,a 1,a>1,b -1,b" for an insert, an update and a delete.
	Changes string
}

// progress is a checkpoint, with the number of commits that came before it.
type progress struct {
	position.Checkpoint
	commits int
}

// reading records one call of Follow.
type reading struct {
	t      *testing.T
	cancel context.CancelFunc
	done   chan struct{}
	err    error

	mu        sync.Mutex // guards the rest until done is closed
	connected int
	commits   []commit
	progress  []progress
}

// follow starts reader. Its own Commit, if any, is called after the recording one.
func follow(t *testing.T, reader cdc.Reader, from position.Checkpoint) *reading {
	ctx, cancel := context.WithCancel(within(t))
	r := &reading{t: t, cancel: cancel, done: make(chan struct{})}
	then := reader.Commit
	reader.Connected = func(position.Position) { r.locked(func() { r.connected++ }) }
	reader.Commit = func(tx *cdc.Transaction) error {
		changes, err := describe(tx)
		if err != nil {
			return err
		}
		r.locked(func() { r.commits = append(r.commits, commit{tx.Start, tx.GTID, tx.CommittedAt, tx.Stamp, changes}) })
		if then != nil {
			return then(tx)
		}
		return nil
	}
	reader.Progress = func(checkpoint position.Checkpoint) error {
		r.locked(func() { r.progress = append(r.progress, progress{checkpoint, len(r.commits)}) })
		return nil
	}
	go func() {
		defer close(r.done)
		r.err = reader.Follow(ctx, from)
	}()
	t.Cleanup(func() { r.stop() })
	return r
}

func (r *reading) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

func (r *reading) wait() *reading {
	<-r.done
	return r
}

func (r *reading) stop() *reading {
	r.cancel()
	return r.wait()
}

// await waits for a condition on the record, and fails if Follow returns first.
func (r *reading) await(what string, condition func() bool) {
	r.t.Helper()
	stacktest.Eventually(r.t, what, func() (met bool) {
		select {
		case <-r.done:
			if !condition() {
				r.t.Fatalf("Follow returned %v before %s", r.err, what)
			}
		default:
		}
		r.locked(func() { met = condition() })
		return met
	})
}

func (r *reading) awaitProgress(to *position.Position) {
	r.t.Helper()
	r.await("progress to "+to.String(), func() bool { return len(r.progress) > 0 && r.latest().Position.Reached(*to) })
}

func (r *reading) awaitCommits(count int) {
	r.t.Helper()
	r.await(fmt.Sprint(count, " transactions"), func() bool { return len(r.commits) >= count })
}

func (r *reading) latest() position.Checkpoint {
	r.t.Helper()
	if len(r.progress) == 0 {
		r.t.Fatal("Progress was never called")
	}
	return r.progress[len(r.progress)-1].Checkpoint
}

func (r *reading) changes() []string {
	var changes []string
	for _, c := range r.commits {
		changes = append(changes, c.Changes)
	}
	return changes
}

// yields checks that Follow reached its end with these transactions.
func (r *reading) yields(want ...string) *reading {
	r.t.Helper()
	must(r.t, r.err)
	equal(r.t, "transactions", r.changes(), want)
	return r
}

// resumesAnywhere checks that each checkpoint leads to exactly the commits after it.
func (f *fixture) resumesAnywhere(r *reading) {
	f.t.Helper()
	for _, p := range r.progress {
		rest := f.read(p.Checkpoint)
		must(f.t, rest.err)
		equal(f.t, "commits from "+p.Position.String(), append(slices.Clone(r.commits[:p.commits]), rest.commits...), r.commits)
	}
}

func describe(tx *cdc.Transaction) (string, error) {
	var changes []string
	for change, err := range tx.Changes() {
		if err != nil {
			return "", err
		}
		switch {
		case change.Before == nil:
			changes = append(changes, "+"+describeRow(change.After))
		case change.After == nil:
			changes = append(changes, "-"+describeRow(change.Before))
		default:
			changes = append(changes, describeRow(change.Before)+">"+describeRow(change.After))
		}
	}
	return strings.Join(changes, " "), nil
}

// describeRow writes "?" for a column that the image leaves out.
func describeRow(row *column.Row) string {
	values := make([]string, len(row.Layout().Columns))
	for i := range values {
		text, err := row.AppendText(nil, i)
		switch {
		case !row.Has(i):
			values[i] = "?"
		case row.IsNull(i):
			values[i] = "NULL"
		case err != nil:
			values[i] = err.Error()
		default:
			values[i] = string(text)
		}
	}
	return strings.Join(values, ",")
}
