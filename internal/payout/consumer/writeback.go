package consumer

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/beat"
	"github.com/binlane/binlane/internal/platform/health"
)

const (
	writeBatch = 512
	// unmarkedBatch is larger, because each such batch waits for the relay's next save.
	unmarkedBatch = 2048
	// fewChores are all that there are, whichever partitions they are in.
	fewChores = 32
	writePoll = time.Second
	// writeGather lets outcomes share a commit. No lane waits for a writeback.
	writeGather = 50 * time.Millisecond
	// lockedWait is the longest that rows stay locked while the ledger catches up.
	lockedWait = 2 * time.Second
)

// writer does one kind of writeback chore. Refusals have their own, since they may have to wait.
type writer struct {
	*Consumer
	chore attempt.Chore
	wake  signal
}

func (w *writer) run(ctx context.Context) {
	for ctx.Err() == nil {
		next, err := w.drain(ctx)
		if ctx.Err() != nil {
			return
		}
		w.Health.Warn(health.Name(w.chore), err)
		if err != nil && !pause(ctx, pauseAfterError) {
			return
		}
		select {
		case <-w.wake:
			pause(ctx, writeGather)
		case <-time.After(time.Until(next)):
		case <-ctx.Done():
		}
	}
}

// drain does a batch of the chores that are due, and returns when to look again.
func (w *writer) drain(ctx context.Context) (next time.Time, err error) {
	most := writeBatch
	if w.Rules.Mark == "" {
		most = unmarkedBatch
	}
	next = beat.After(time.Now(), writePoll)
	owner := w.owner.Load()
	if owner == nil {
		return next, nil
	}
	query, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	heads, err := owner.Chores(query, w.chore, most)
	now := owner.Now()
	if i := slices.IndexFunc(heads, func(h machine.Head) bool { return h.DueAt.After(now) }); i >= 0 {
		next = time.Now().Add(min(time.Until(next), heads[i].DueAt.Sub(now)))
		heads = heads[:i]
	}
	if err != nil || len(heads) == 0 {
		return next, err
	}
	b := &batch{heads: heads, done: map[string]bool{}, untried: map[string]bool{}}
	err = w.write(query, b)
	w.logOmitted(b)
	var facts []machine.Fact
	for _, h := range heads {
		// What was not tried stays due, and so does not come back together with the blocked row.
		if !b.untried[h.Transfer] {
			facts = append(facts, machine.Writeback{
				About: machine.About{Ref: h.Ref, User: h.User}, Chore: w.chore, Done: b.done[h.Transfer], Omitted: b.omissionsOf(h.Transfer),
			})
		}
	}
	if len(b.done) < len(heads) || len(heads) >= fewChores {
		next = time.Now()
	}
	return next, errors.Join(err, b.refusal, w.record(ctx, facts...))
}

// batch is some chores, and what has come of them by transfer.
type batch struct {
	heads         []machine.Head
	done, untried map[string]bool
	// refusal is why some row was not written.
	refusal error
	// results and omitted are for writeback.set.
	results source.Results
	omitted map[string][]source.Omission
}

func transfersOf(heads []machine.Head) []string {
	ids := make([]string, len(heads))
	for i, h := range heads {
		ids[i] = h.Transfer
	}
	return ids
}

// note takes what a committed write has left of some chores.
func (b *batch) note(heads []machine.Head, busy map[string]bool, unwritten map[string]error) {
	for _, h := range heads {
		switch why := unwritten[h.Transfer]; {
		case errors.Is(why, source.ErrPassedOver):
			b.untried[h.Transfer] = true
		case why != nil:
			b.refusal = why
		case !busy[h.Transfer]:
			b.done[h.Transfer] = true
		}
	}
}

// lockedBytes bounds the fields of the rows that are locked together, but for one row's.
const lockedBytes = 2 << 20

// fitting returns all chores of the first transfers, and leaves the rest untried. A row is taken to be as large as when it was sent.
func (b *batch) fitting(heads []machine.Head, histories map[string]attempt.History) (tried []machine.Head) {
	bytes, fits := 0, map[string]bool{}
	for _, h := range heads {
		if !fits[h.Transfer] && bytes < lockedBytes {
			fits[h.Transfer] = true
			for _, e := range histories[h.Transfer] {
				bytes += e.PayloadBytes
			}
		}
		if fits[h.Transfer] {
			tried = append(tried, h)
		} else {
			b.untried[h.Transfer] = true
		}
	}
	return tried
}

// write is compare-and-set: a row that the application has changed is left as it is.
func (w *writer) write(ctx context.Context, b *batch) error {
	if err := w.readResults(ctx, b); err != nil {
		return err
	}
	switch {
	case w.chore == attempt.ChoreWriteRefusal:
		return w.writeLocked(ctx, b, b.heads, w.planRefusals)
	case !w.Rules.WritesSucceeded: // the chore dates from another configuration
		b.note(b.heads, nil, nil)
		return nil
	case w.Rules.Mark == "":
		return w.writeLocked(ctx, b, b.heads, w.planUnmarked)
	}
	changed, err := w.Table.Change(ctx, transfersOf(b.heads), source.Change{From: source.StatusClaimed, To: source.StatusSucceeded, Results: b.results})
	if err != nil {
		return err
	}
	var marked, unmarked []machine.Head
	for _, h := range b.heads {
		switch {
		case changed.Left[h.Transfer]:
			b.untried[h.Transfer] = true
		case changed.Rows[h.Transfer].Status == source.StatusTrigger:
			unmarked = append(unmarked, h)
		default:
			marked = append(marked, h)
		}
	}
	b.note(marked, changed.Busy, changed.Unwritten)
	b.noteOmitted(changed.Omitted)
	if len(unmarked) == 0 {
		return nil
	}
	return w.writeLocked(ctx, b, unmarked, w.planUnmarked)
}

type statusMove struct{ from, to source.Status }

// plan locks the rows of some chores, and says which get what. The histories are from before that.
type plan func(context.Context, []machine.Head, map[string]attempt.History) (*source.Locked, map[statusMove][]string, error)

// writeLocked is for the outcomes that the row alone does not tell from a later move's. The ledger has to be asked while the rows cannot change.
func (w *writer) writeLocked(ctx context.Context, b *batch, heads []machine.Head, plan plan) error {
	histories, err := w.Ledger.Histories(ctx, transfersOf(heads)...)
	if err != nil {
		return err
	}
	heads = b.fitting(heads, histories)
	locked, moves, err := plan(ctx, heads, histories)
	if locked != nil {
		defer locked.Release()
	}
	if err != nil {
		return err
	}
	locked.Results = b.results
	unwritten := map[string]error{}
	for m, ids := range moves {
		unmoved, err := locked.SetStatus(ctx, ids, m.to, m.from)
		if err != nil {
			return err
		}
		maps.Copy(unwritten, unmoved)
	}
	if err := locked.Commit(); err != nil {
		return err
	}
	b.note(heads, locked.Busy, unwritten)
	b.noteOmitted(locked.Omitted)
	return nil
}
