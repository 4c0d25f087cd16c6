package audit

import (
	"bytes"
	"context"
	"slices"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

// Log is where a short audit learns which rows have changed.
type Log struct {
	Server *mysql.Config
	Table  cdc.Table
	// ID and Status name columns.
	ID     []string
	Status string
	// Now returns a checkpoint at the end of the binlog.
	Now func(context.Context) (position.Checkpoint, error)
}

// change is a logged write that would be a discrepancy if its row was paid.
type change struct {
	id string
	// from is the status before it, as JSON, or nil for an insert.
	from []byte
}

// mayBeHidden reports whether a row that was read may be from before the change. The binlog shows a commit before a plain read can.
func (c change) mayBeHidden(row source.Row) bool { return bytes.Equal(c.from, row.StatusJSON) }

// changeReader picks those changes from the log. It passes over a payment's own steps, so a spike costs it no query.
type changeReader struct {
	Log
	table *source.Table
	// roles has what each status is in the configuration, by its text.
	roles map[string]source.Status

	// layout is the one that the indexes belong to. A column that it lacks has none.
	layout    *column.Layout
	status    int
	id, terms []int
}

// readChanges emits the changes up to a position. It returns how far it has come, also with an error.
func (a *Auditor) readChanges(ctx context.Context, from position.Checkpoint, until position.Position, emit func(change) error) (position.Checkpoint, error) {
	changes := &changeReader{Log: a.Log, table: a.Table, roles: map[string]source.Status{}}
	reached := from
	reader := cdc.Reader{
		Server: a.Log.Server, Until: &until,
		Commit: func(tx *cdc.Transaction) error { return changes.read(ctx, tx, emit) },
		Progress: func(at position.Checkpoint) error {
			reached = at
			return nil
		},
	}
	err := reader.Follow(ctx, from)
	return reached, err
}

func (r *changeReader) read(ctx context.Context, tx *cdc.Transaction, emit func(change) error) error {
	for logged, err := range tx.Changes() {
		if err != nil {
			return err
		}
		if logged.After == nil { // applications archive what is paid
			continue
		}
		if err := r.bind(tx, logged.After.Layout()); err != nil {
			return err
		}
		if !r.whole(logged.Before) || !r.whole(logged.After) {
			return &cdc.Gap{Cause: cdc.CausePartialImage, At: tx.Start}
		}
		harmless, err := r.harmless(ctx, logged)
		if err != nil {
			return err
		}
		if harmless {
			continue
		}
		c := change{id: r.idOf(logged.After)}
		if logged.Before != nil {
			c.from, _ = logged.Before.AppendJSON(nil, r.status) // a query cannot read that status either
		}
		if err := emit(c); err != nil {
			return err
		}
	}
	return nil
}

func (r *changeReader) bind(tx *cdc.Transaction, layout *column.Layout) error {
	if layout == r.layout {
		return nil
	}
	names := append(slices.Clone(r.ID), r.Status)
	for _, term := range r.table.Terms() {
		names = append(names, term.Key)
	}
	var indexes []int
	for n, name := range names {
		i, found, err := tx.Find(r.Table, layout, name)
		switch {
		case err != nil:
			return err
		case found:
			indexes = append(indexes, i)
		case n <= len(r.ID):
			return &cdc.Gap{Cause: cdc.CauseLayout, At: tx.Start}
		}
	}
	r.layout, r.id, r.status, r.terms = layout, indexes[:len(r.ID)], indexes[len(r.ID)], indexes[len(r.ID)+1:]
	return nil
}

func (r *changeReader) whole(row *column.Row) bool {
	lacks := func(i int) bool { return !row.Has(i) }
	return row == nil || row.Has(r.status) && !slices.ContainsFunc(r.id, lacks) && !slices.ContainsFunc(r.terms, lacks)
}

// idOf is "" for an id that cannot be read. No call was made under it.
func (r *changeReader) idOf(row *column.Row) string {
	id, err := transfer.AppendID(nil, row, r.id)
	if err != nil {
		return ""
	}
	return string(id)
}

// harmless reports whether a change leaves the status and the terms alone, or only takes a transfer a step towards being paid.
func (r *changeReader) harmless(ctx context.Context, c cdc.Change) (bool, error) {
	to, err := r.role(ctx, c.After)
	if err != nil || c.Before == nil {
		return to == source.StatusTrigger, err
	}
	differs := func(i int) bool {
		return c.Before.IsNull(i) != c.After.IsNull(i) || textOf(c.Before, i) != textOf(c.After, i)
	}
	switch {
	case slices.ContainsFunc(r.id, differs) || slices.ContainsFunc(r.terms, differs):
		return false, nil
	case !differs(r.status):
		return true, nil
	}
	from, err := r.role(ctx, c.Before)
	unpaid := from == source.StatusBooked || from == source.StatusTrigger || from == source.StatusClaimed
	onward := to == source.StatusTrigger || to == source.StatusClaimed || to == source.StatusSucceeded
	return unpaid && onward, err
}

func (r *changeReader) role(ctx context.Context, row *column.Row) (source.Status, error) {
	text := textOf(row, r.status)
	role, known := r.roles[text]
	if known {
		return role, nil
	}
	for _, status := range []source.Status{source.StatusTrigger, source.StatusBooked, source.StatusClaimed, source.StatusSucceeded} {
		is, err := r.table.Is(ctx, status, text)
		if err != nil {
			return role, err
		}
		if is {
			role = status
		}
	}
	if len(r.roles) < rememberedStatuses {
		r.roles[text] = role
	}
	return role, nil
}

// textOf is "" for NULL, and for a value that cannot be read. No call was made from such a value.
func textOf(row *column.Row, i int) string {
	if row.IsNull(i) {
		return ""
	}
	text, _ := row.AppendText(nil, i)
	return string(text)
}
