package target

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/binlane/binlane/internal/platform/table"
)

// upsert is rows that one statement can write.
type upsert struct {
	plan *plan
	// odd has the columns in which these rows have a value that no strict server takes.
	odd  []int
	rows []string
	size int
}

func (tx *copyTx) delete(ctx context.Context, changes []*change) error {
	gone := slices.DeleteFunc(slices.Clone(changes), func(c *change) bool { return c.values != nil })
	return tx.execFor(ctx, "DELETE FROM "+tx.Table.Quoted(), gone)
}

// execFor runs a statement that lacks its WHERE clause on the rows of some changes.
func (tx *copyTx) execFor(ctx context.Context, statement string, changes []*change) error {
	for some := range slices.Chunk(changes, tx.MostKeys(tx.key)) {
		if err := tx.Exec(ctx, statement+" "+tx.where(some)); err != nil {
			return err
		}
	}
	return nil
}

// where returns the clause that selects the rows of some changes.
func (s *copyShape) where(changes []*change) string {
	var names, constants []string
	for _, i := range s.key {
		names = append(names, s.name(i))
	}
	for _, c := range changes {
		constants = append(constants, c.literals...)
	}
	return "WHERE " + table.OneOf(names, constants)
}

// put writes the rows of the changes, which are to distinct ones.
func (tx *copyTx) put(ctx context.Context, changes []*change) error {
	var upserts []*upsert
	w := rowWriter{copyShape: tx.copyShape, stash: newStash(tx.copy.Table.Schema)}
	for _, c := range changes {
		if c.values == nil {
			continue
		}
		row, err := w.row(c)
		if err != nil {
			return refusal{err}
		}
		i := slices.IndexFunc(upserts, func(u *upsert) bool {
			return u.plan == c.plan && slices.Equal(u.odd, w.odd) && u.size+len(row) < copyBytes
		})
		if i < 0 {
			i, upserts = len(upserts), append(upserts, &upsert{plan: c.plan, odd: slices.Clone(w.odd)})
		}
		upserts[i].rows = append(upserts[i].rows, row)
		upserts[i].size += len(row)
	}
	if err := tx.unsettle(ctx, changes); err != nil {
		return err
	}
	return w.stash.during(ctx, tx, func() error {
		for _, u := range upserts {
			if err := tx.upsert(ctx, u); err != nil {
				return err
			}
		}
		return nil
	})
}

func (tx *copyTx) upsert(ctx context.Context, u *upsert) error {
	if u.odd != nil {
		return tx.upsertLeniently(ctx, u)
	}
	statement := tx.statement(u, u.rows)
	if len(statement) >= tx.packet { // the server would hang up
		return refusal{fmt.Errorf("it takes %d bytes as SQL: raise that server's max_allowed_packet", len(statement))}
	}
	err := tx.Exec(ctx, statement)
	if u.plan.derived != nil && isStrictness(err) {
		return tx.upsertLeniently(ctx, u)
	}
	return err
}

// statement fails with mysqlerr.Overflow if the row that it meets is another one. MySQL would otherwise update whichever row
// has the same value in any unique key. Setting the key to NULL would not do: AUTO_INCREMENT takes that for 0.
func (tx *copyTx) statement(u *upsert, rows []string) string {
	var written []int
	for _, w := range u.plan.writes {
		written = append(written, w.column)
	}
	var same []string
	for _, i := range tx.key {
		same = append(same, fmt.Sprintf("%s <=> VALUES(%[1]s)", tx.name(i)))
	}
	// The guard comes first, since each assignment sees those before it.
	guarded := written[max(0, slices.IndexFunc(written, func(i int) bool { return slices.Contains(tx.key, i) }))]
	assignments := []string{fmt.Sprintf("%s = IF(~0 + (NOT (%s)), VALUES(%[1]s), NULL)", tx.name(guarded), strings.Join(same, " AND "))}
	for _, i := range written {
		if i != guarded {
			assignments = append(assignments, fmt.Sprintf("%s = VALUES(%[1]s)", tx.name(i)))
		}
	}
	listed := slices.DeleteFunc(written, func(i int) bool { return slices.Contains(u.odd, i) && isSpatial(&tx.Columns[i]) })
	return "INSERT INTO " + tx.Table.Quoted() + " (" + table.Names(tx.Tx.Layout, listed) + ") VALUES " + strings.Join(rows, ",") +
		" ON DUPLICATE KEY UPDATE " + strings.Join(assignments, ", ")
}
