package ledger

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
)

// Doubts returns up to limit of the partitions' entries whose lookup is due, and a time
// that is no later than the return. Without lookups, it returns only those whose repeat waits for one.
// It leaves out the destinations that are busy.
func (l *Ledger) Doubts(ctx context.Context, lookups bool, partitions []int, busy []string, limit int) (entries []*attempt.Entry, now time.Time, err error) {
	if len(partitions) == 0 {
		return nil, now, nil
	}
	chores := "'look_up'"
	if lookups {
		chores += ",'decide'"
	}
	others := strings.Repeat(" AND destination <> ?", len(busy))
	entries, err = collect(ctx, l.db, scanBodiless, "SELECT "+entryColumns+" FROM entries FORCE INDEX (chores) WHERE pipeline = ? AND chore IN ("+chores+
		") AND queue = '' AND part IN ("+placeholders(len(partitions))+") AND due_at <= UTC_TIMESTAMP(6) AND state = 'in_doubt'"+others+" ORDER BY due_at LIMIT ?",
		append(append(arguments(l.pipeline, partitions), arguments(0, busy)[1:]...), limit)...)
	if err == nil && len(entries) > 0 {
		now, err = l.now(ctx)
	}
	return entries, now, err
}

// nearEntries is how far before a doubt PaidBeside looks.
const nearEntries = 100_000

// PaidBeside returns the latest entries of other transfers that a call paid at e's destination, up to limit.
func (l *Ledger) PaidBeside(ctx context.Context, e *attempt.Entry, limit int) ([]*attempt.Entry, error) {
	return collect(ctx, l.db, scanBodiless, "SELECT "+entryColumns+" FROM entries FORCE INDEX (PRIMARY) WHERE pipeline = ? AND seq > ? "+
		"AND state = 'succeeded' AND destination = ? AND transfer_id <> ? AND fields <> '"+attempt.PrunedFields+"' ORDER BY seq DESC LIMIT ?",
		l.pipeline, e.Seq-min(e.Seq, nearEntries), []byte(e.Destination), []byte(e.Transfer), limit)
}

// Lookup is what the executor said of a call in doubt.
type Lookup struct {
	Ref
	attempt.Lookup
	Attempt int
	// Status is the HTTP status, or 0, and Body the start of the answer.
	Status int
	Body   []byte
}

// LookedUp applies a lookup. If that changes the entry's state, it is kept among the answers, and returned.
func (l *Ledger) LookedUp(ctx context.Context, rules *attempt.Rules, found Lookup) (change *Change, err error) {
	err = l.transact(ctx, func(b *batch) error {
		change = nil
		if err := b.load(ctx, []string{found.Transfer}); err != nil {
			return err
		}
		e := b.entry(found.Ref)
		if e == nil {
			return nil
		}
		from := e.State
		found.Reused = b.histories[found.Transfer].Current()[0].Move.NewRow
		rules.LookedUp(e, found.Lookup, b.now)
		b.touch(e)
		if e.State == from {
			return nil
		}
		change = &Change{Entry: e, From: from}
		if err := b.settle(ctx, e); err != nil {
			return err
		}
		if _, err := b.promote(ctx, []string{e.User}); err != nil {
			return err
		}
		// In place of a claim, which is random, it has the number of the call that it is about.
		answer := attempt.Answer{Claim: uint64(found.Call), Outcome: found.Outcome, Cause: "a lookup: " + found.Cause}
		return b.keep(ctx, []Answer{{Ref: found.Ref, Answer: answer, Attempt: found.Attempt, Status: found.Status, Body: found.Body}})
	})
	if err != nil {
		return nil, fmt.Errorf("write a lookup to the ledger: %w", err)
	}
	return change, nil
}
