package ledger

import (
	"context"
	"database/sql"
	"slices"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/transfer"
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

// LookupChoice chooses among the entries whose lookup is due.
type LookupChoice struct {
	Chores []attempt.Chore
	// Busy are the destinations to leave out, and Out the entries, by their Seq.
	Busy []string
	Out  []uint64
	// Limit bounds the entries, and Bytes their payloads, but for one.
	Limit, Bytes int
}

// DueLookups returns the owner's entries that are chosen, with their Fields, due soonest first.
func (o *Owner) DueLookups(ctx context.Context, c LookupChoice) ([]*attempt.Entry, error) {
	condition := " AND state IN ('accepted', 'in_doubt') AND due_at <= " + timeLiteral(o.Now().Add(o.clock.skew))
	if len(c.Busy) > 0 {
		condition += " AND destination NOT IN " + dbserver.List(c.Busy, dbserver.Literal)
	}
	if len(c.Out) > 0 {
		condition += " AND seq NOT IN " + dbserver.List(c.Out, number)
	}
	var refs []attempt.Ref
	for _, chore := range c.Chores {
		heads, err := o.chores(ctx, chore, condition, c.Limit)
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
	count := 0
	for bytes := 0; count < min(len(entries), c.Limit) && bytes <= c.Bytes; count++ {
		bytes += entries[count].PayloadBytes
	}
	return entries[:count], o.ledger.readFields(ctx, o.ledger.db, entries[:count])
}

// Unsettled is a call that is over, and has no outcome.
type Unsettled struct {
	machine.About
	Call int
}

// Unsettled returns up to limit of the owner's, in the order of their entries, from after one on.
func (o *Owner) Unsettled(ctx context.Context, after uint64, limit int) ([]Unsettled, error) {
	s := search{
		ranges:    []string{o.ledger.shelf(shelfOf(transfer.StateAccepted)), o.ledger.shelf(shelfOf(transfer.StateInDoubt))},
		condition: " AND seq > " + number(after) + " AND chore <> 'await' AND part IN " + dbserver.List(o.Partitions, number),
	}
	scan := func(rows *sql.Rows) (u Unsettled, err error) {
		err = rows.Scan(&u.Seq, &u.Transfer, &u.User, &u.Call)
		return u, err
	}
	return dbserver.Collect(ctx, o.ledger.db, scan, s.first("seq, transfer_id, user_id, last_call", false, limit))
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
