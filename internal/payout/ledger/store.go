package ledger

import (
	"context"
	"database/sql/driver"
	"maps"
	"slices"
	"strings"

	"github.com/binlane/binlane/internal/payout/attempt"
)

// updateRows bounds an UPDATE, in which each row looks for its value among all of the others'.
const updateRows = 128

// changeSet has a bit for each of columns in which an entry differs from its stored row.
type changeSet uint64

func changesOf(stored, e *attempt.Entry) (set changeSet) {
	for i, c := range columns {
		if !c.same(stored, e) {
			set |= 1 << i
		}
	}
	return set
}

// flush stores the entries that were touched. It writes only the columns that have changed,
// with one statement for the entries that have changed alike.
func (b *batch) flush(ctx context.Context) error {
	var closed, open, added []*attempt.Entry
	for _, seq := range slices.Sorted(maps.Keys(b.touched)) {
		switch e := b.touched[seq]; {
		case b.entries[seq].stored == nil:
			added = append(added, e)
		case e.State.Open():
			open = append(open, e)
		default:
			closed = append(closed, e)
		}
	}
	if err := b.keepOverturned(ctx); err != nil {
		return err
	}
	// An attempt must close before the unique keys let the next one open.
	for _, entries := range [][]*attempt.Entry{closed, open} {
		if err := b.update(ctx, entries); err != nil {
			return err
		}
	}
	if err := b.insert(ctx, added); err != nil {
		return err
	}
	if err := b.dateForgotten(ctx); err != nil {
		return err
	}
	for _, e := range b.touched {
		b.tally.note(b.entries[e.Seq].stored, e)
		b.hold(e)
	}
	clear(b.touched)
	return nil
}

func (b *batch) insert(ctx context.Context, entries []*attempt.Entry) error {
	if len(entries) == 0 {
		return nil
	}
	var zero attempt.Entry
	written := slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return !c.required && c.sameInAll(&zero, entries) })
	insert := inserter{to: b.tx, head: "INSERT INTO entries (" + strings.Join(namesOf(written), ", ") + ", pipeline, entered_at, changed_at)"}
	row := append(make([]any, len(written)), b.pipeline, b.now, b.now)
	for n, e := range entries {
		size := 0
		for i, c := range written {
			if n == 0 || !c.same(entries[n-1], e) {
				var err error
				if row[i], err = c.value(e); err != nil {
					return err
				}
			}
			size += sizeOf(row[i])
		}
		if err := insert.add(ctx, size, row...); err != nil {
			return err
		}
	}
	return insert.finish(ctx)
}

func (b *batch) update(ctx context.Context, entries []*attempt.Entry) error {
	alike := map[changeSet][]*attempt.Entry{}
	for _, e := range entries {
		set := changesOf(b.entries[e.Seq].stored, e)
		alike[set] = append(alike[set], e)
	}
	for _, set := range slices.Sorted(maps.Keys(alike)) {
		for group := range slices.Chunk(alike[set], updateRows) {
			if err := b.updateAlike(ctx, set, group); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *batch) updateAlike(ctx context.Context, set changeSet, entries []*attempt.Entry) error {
	statement, values, size := "UPDATE entries FORCE INDEX (PRIMARY) SET changed_at = ?", []any{b.now}, 0
	for i, c := range columns {
		if set&(1<<i) == 0 {
			continue
		}
		if c.name == "state" {
			statement, values = statement+", state_at = ?", append(values, b.now)
		}
		shared, rows := c.sameInAll(entries[0], entries), entries
		if shared {
			statement, rows = statement+", "+c.name+" = ?", entries[:1]
		} else {
			statement += ", " + c.name + " = CASE seq" + strings.Repeat(" WHEN ? THEN ?", len(entries)) + " END"
		}
		for _, e := range rows {
			value, err := c.value(e)
			if err != nil {
				return err
			}
			if !shared {
				values = append(values, e.Seq)
			}
			values, size = append(values, value), size+sizeOf(value)
		}
	}
	if half := len(entries) / 2; size > statementBytes && half > 0 {
		if err := b.updateAlike(ctx, set, entries[:half]); err != nil {
			return err
		}
		return b.updateAlike(ctx, set, entries[half:])
	}
	values = append(values, b.pipeline)
	for _, e := range entries {
		values = append(values, e.Seq)
	}
	_, err := b.tx.ExecContext(ctx, statement+" WHERE pipeline = ? AND seq IN ("+placeholders(len(entries))+")", values...)
	return withoutIDs(err)
}

func (c column) sameInAll(as *attempt.Entry, entries []*attempt.Entry) bool {
	return !slices.ContainsFunc(entries, func(e *attempt.Entry) bool { return !c.same(as, e) })
}

func sizeOf(value driver.Value) int {
	switch value := value.(type) {
	case []byte:
		return len(value)
	case string:
		return len(value)
	}
	return 0
}
