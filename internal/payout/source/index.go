package source

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// writtenIndex is a secondary index that holds the status or the version, so that a write moves the row's entry in it.
//
// An application that finds rows through it locks an entry and the gap before it, and then waits for the row. InnoDB
// ends a deadlock by undoing the smaller transaction, which is the application's. So a write must not wait for it:
//   - The old entries are locked without waiting before the write, and a row whose entry cannot be had is passed over.
//   - A new entry waits for whoever holds or awaits its gap. So it must not go just before an entry of another row that
//     the same transaction holds: neighbours by prefix are written apart, and the scheduler's new entries in rising order.
type writtenIndex struct {
	name string
	// key finds one entry: the index's columns and those of the primary key.
	key []*column.Column
	// prefix are the columns before the first that is written.
	prefix []*column.Column
	// byDue means that the entries of one prefix and status lie in due order.
	byDue bool
}

func (t *Table) bindIndexes(ctx context.Context, s *shape) error {
	result, err := t.db.QueryContext(ctx, "SELECT INDEX_NAME, COLUMN_NAME FROM information_schema.STATISTICS WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? "+
		"AND INDEX_TYPE = 'BTREE' AND "+s.Dialect.UsableIndex()+" ORDER BY INDEX_NAME, SEQ_IN_INDEX", t.config.Schema, t.config.Table)
	if err != nil {
		return fmt.Errorf("read the indexes of %s: %w", t, err)
	}
	defer result.Close()
	var names []string
	columns := map[string][]*column.Column{} // nil stands for an expression
	for result.Next() {
		var index string
		var name sql.NullString
		if err := result.Scan(&index, &name); err != nil {
			return err
		}
		var c *column.Column
		if i, found := s.layout.Find(name.String); found {
			c = &s.layout.Columns[i]
		}
		names = append(names, index)
		columns[index] = append(columns[index], c)
	}
	var ordered []string
	for _, name := range slices.Compact(names) {
		own := columns[name]
		if key := slices.Concat(own, columns["PRIMARY"]); s.due != nil && len(key) >= 3 && slices.Equal(key[:3], []*column.Column{s.status, s.due, s.id}) {
			ordered = append(ordered, column.QuoteName(name))
		}
		first := slices.IndexFunc(own, func(c *column.Column) bool { return c == s.status || c == s.version })
		if name == "PRIMARY" || first < 0 || slices.Contains(own, nil) {
			continue
		}
		s.indexes = append(s.indexes, writtenIndex{
			name:   name,
			key:    slices.Concat(own, columns["PRIMARY"], []*column.Column{s.id}),
			prefix: own[:first],
			byDue:  slices.Contains(own[:min(first+2, len(own))], s.due),
		})
	}
	s.byDue = t.name
	if len(ordered) > 0 {
		s.byDue += " FORCE INDEX (" + strings.Join(ordered, ", ") + ")"
	}
	return result.Err()
}

// awaitedIndexes are those whose entries are locked before a write. On MySQL 5.7 that would itself be a wait.
func (s *shape) awaitedIndexes() []writtenIndex {
	if s.Dialect == dbserver.MySQL57 {
		return nil
	}
	return s.indexes
}

// entriesOf returns the SQL after FROM that reaches some rows' entries in an index. The rows go by the table's own name.
func (t *Table) entriesOf(s *shape, index writtenIndex, literals []string) string {
	same := make([]string, len(index.key))
	for i, c := range index.key {
		same[i] = fmt.Sprintf("binlane_entry.%[1]s <=> %[2]s.%[1]s", column.QuoteName(c.Name), t.name)
	}
	return fmt.Sprintf("%s STRAIGHT_JOIN %s AS binlane_entry FORCE INDEX (%s) ON %s WHERE %[2]s.%[5]s IN (%[6]s)",
		s.byID, t.name, column.QuoteName(index.name), strings.Join(same, " AND "), column.QuoteName(s.id.Name), strings.Join(literals, ","))
}

// lockEntries locks the index entries of locked rows, and returns the ids of those whose entries another transaction holds.
func (l *Locked) lockEntries(ctx context.Context, ids []string) (contested map[string]bool, err error) {
	s := l.shape
	contested = map[string]bool{}
	literals := literalsOf(s.id, ids)
	if len(literals) == 0 {
		return contested, nil
	}
	for _, index := range s.awaitedIndexes() {
		id := l.table.name + "." + column.QuoteName(s.id.Name)
		selection := strings.ReplaceAll(s.id.Select(), column.QuoteName(s.id.Name), id)
		got, err := s.selectIDs(ctx, l.tx, selection, l.table.entriesOf(s, index, literals)+s.Dialect.SkipLocked(dbserver.ForWriting))
		if err != nil {
			return nil, fmt.Errorf("lock entries of index %s of %s: %w", index.name, l.table, err)
		}
		slices.Sort(got)
		for _, id := range ids {
			if _, locked := slices.BinarySearch(got, id); !locked {
				contested[id] = true
			}
		}
	}
	return contested, nil
}

// sides gives two rows the same number only if, in each written index, they have one prefix or a third prefix lies between theirs.
// It takes no locks, and asks nothing unless such an index has a prefix.
func (s *shape) sides(ctx context.Context, q dbserver.Querier, ids []string) (map[string]int, error) {
	sides := map[string]int{}
	var done [][]*column.Column
	for _, index := range s.indexes {
		if len(ids) < 2 || len(index.prefix) == 0 || slices.ContainsFunc(done, func(prefix []*column.Column) bool { return slices.Equal(prefix, index.prefix) }) {
			continue
		}
		if err := s.alternate(ctx, q, ids, index.prefix, func(id string) { sides[id] |= 1 << len(done) }); err != nil {
			return nil, err
		}
		done = append(done, index.prefix)
	}
	return sides, nil
}

// alternate visits the rows of every other prefix, in the index's order.
func (s *shape) alternate(ctx context.Context, q dbserver.Querier, ids []string, prefix []*column.Column, visit func(id string)) error {
	var names, values []string
	for _, c := range prefix {
		value := column.QuoteName(c.Name)
		names = append(names, value)
		if c.Kind() == column.KindText {
			value = "WEIGHT_STRING(RTRIM(" + value + "))"
		}
		values = append(values, "HEX(CAST("+value+" AS BINARY))")
	}
	result, err := q.QueryContext(ctx, "SELECT "+s.id.Select()+", CONCAT_WS(',', "+strings.Join(values, ", ")+") FROM "+s.withIDs(ids).among()+" ORDER BY "+strings.Join(names, ", "))
	if err != nil {
		return err
	}
	defer result.Close()
	previous, odd := "-", true
	for result.Next() {
		var raw []byte
		var value string
		if err := result.Scan(&raw, &value); err != nil {
			return err
		}
		if value != previous {
			previous = value
			odd = !odd
		}
		if id, unreadable := s.id.AppendQueryText(nil, raw); odd && unreadable == nil {
			visit(string(id))
		}
	}
	return result.Err()
}

// movableTogether returns the first of the due rows, which are grouped by user, and those that can move in one transaction with it.
// It leaves out no row of a user's without the later ones.
func (l *Locked) movableTogether(ctx context.Context, due []Row) ([]Row, error) {
	s := l.shape
	sides, err := s.sides(ctx, l.tx, idsOfRows(due))
	if err != nil {
		return nil, err
	}
	places := map[string]int{} // in the order of ids, if that is the order of new entries
	if slices.ContainsFunc(s.indexes, func(index writtenIndex) bool { return !index.byDue }) {
		ids, err := s.ids(ctx, l.tx, s.withIDs(idsOfRows(due)).among()+" ORDER BY "+column.QuoteName(s.id.Name))
		if err != nil {
			return nil, err
		}
		for place, id := range ids {
			places[id] = place
		}
	}
	// Now each user's due order is also the order of ids, so an index that has only the status can be written in its own.
	l.inIDOrder = len(places) > 0 && !slices.ContainsFunc(s.indexes, func(index writtenIndex) bool { return index.byDue })
	var together []Row
	reached := map[string]int{}
	stopped := map[string]bool{}
	for _, row := range due {
		user := l.userOf(row)
		if stopped[user] || sides[row.ID] != sides[due[0].ID] || places[row.ID] < reached[user] {
			stopped[user] = true
			continue
		}
		reached[user] = places[row.ID]
		together = append(together, row)
	}
	return together, nil
}

func idsOfRows(rows []Row) []string {
	ids := make([]string, len(rows))
	for i, row := range rows {
		ids[i] = row.ID
	}
	return ids
}
