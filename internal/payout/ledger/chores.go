package ledger

import (
	"context"
	"database/sql"
	"slices"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// Chores returns about limit of the owner's entries that have a chore, due soonest first.
func (o *Owner) Chores(ctx context.Context, chore attempt.Chore, limit int) ([]machine.Head, error) {
	return o.chores(ctx, chore, "", limit)
}

func (o *Owner) chores(ctx context.Context, chore attempt.Chore, condition string, limit int) ([]machine.Head, error) {
	scan := func(rows *sql.Rows) (machine.Head, error) {
		h, _, err := scanHead(rows, o.clock.skew)
		return h, err
	}
	each := max(limit/rangesOf(o.Partitions), min(limit, leastFront))
	heads, err := dbserver.Collect(ctx, o.ledger.db, scan, o.ledger.selectFronts(machine.Queue{Chore: chore}, condition, o.Partitions, each))
	slices.SortStableFunc(heads, func(a, b machine.Head) int { return a.DueAt.Compare(b.DueAt) })
	return heads[:min(len(heads), limit)], err
}

// Doubts returns up to limit of the owner's entries whose lookup is due, with their Fields. Without lookups,
// it returns only those whose repeat waits for one. It leaves out the destinations that are busy.
func (o *Owner) Doubts(ctx context.Context, lookups bool, busy []string, limit int) ([]*attempt.Entry, error) {
	condition := " AND state = 'in_doubt' AND due_at <= " + timeLiteral(o.Now().Add(o.clock.skew))
	if len(busy) > 0 {
		condition += " AND destination NOT IN " + dbserver.List(busy, dbserver.Literal)
	}
	chores := []attempt.Chore{attempt.ChoreLookUp}
	if lookups {
		chores = append(chores, attempt.ChoreDecide)
	}
	var refs []attempt.Ref
	for _, chore := range chores {
		heads, err := o.chores(ctx, chore, condition, limit)
		if err != nil {
			return nil, err
		}
		for _, h := range heads {
			refs = append(refs, h.Ref)
		}
	}
	entries, err := o.ledger.entries(ctx, refs)
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	// After a change of the skew, their times are not on the owner's clock.
	if h, err := o.ledger.header(ctx); err != nil || o.fence(h) == 0 {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(e *attempt.Entry) bool { return !e.WantsLookup() })
	slices.SortStableFunc(entries, func(a, b *attempt.Entry) int { return a.DueAt.Compare(b.DueAt) })
	entries = entries[:min(len(entries), limit)]
	return entries, o.ledger.readFields(ctx, o.ledger.db, entries)
}

// nearEntries is how far before a doubt PaidBeside looks.
const nearEntries = 100_000

// PaidBeside returns the latest entries of other transfers that a call paid at e's destination, up to limit, with their Fields.
func (l *Ledger) PaidBeside(ctx context.Context, e *attempt.Entry, limit int) ([]*attempt.Entry, error) {
	refs, err := dbserver.Collect(ctx, l.db, scanRef, "SELECT seq, transfer_id FROM "+l.from("by_shelf")+" AND shelf = ? AND seq > ? "+
		"AND state = 'succeeded' AND last_call > 0 AND destination = ? AND transfer_id <> ? ORDER BY seq DESC LIMIT ?",
		usualShelf, e.Seq-min(e.Seq, nearEntries), []byte(e.Destination), []byte(e.Transfer), limit)
	if err != nil {
		return nil, err
	}
	paid, err := l.entries(ctx, refs)
	if err != nil {
		return nil, err
	}
	err = l.readFields(ctx, l.db, paid)
	return slices.DeleteFunc(paid, func(e *attempt.Entry) bool { return e.Fields == nil || e.Pruned() }), err
}
