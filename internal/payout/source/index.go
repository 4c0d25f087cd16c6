package source

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// writtenIndex is a secondary index that holds the status, the version or a column of writeback.set, so that a write moves the row's entry in it.
//
// An application that finds rows through it locks an entry and the gap before it, and then waits for the row. InnoDB
// ends a deadlock by undoing the smaller transaction, which is the application's. So a write must not wait for it:
//   - The old entries are locked without waiting before the write, and a row whose entry cannot be had is passed over.
//   - A new entry waits for whoever holds or awaits its gap. So it must not go just before an entry of another row that
//     the same transaction holds: neighbours by prefix are written apart, and the scheduler's new entries in rising order,
//     as are those that writeback.set makes.
type writtenIndex struct {
	name string
	// key finds one entry: the index's columns and those of the primary key.
	key []*column.Column
	// prefix are the columns before the first that is written.
	prefix []*column.Column
	// byDue means that the entries of one prefix and status lie in due order.
	byDue bool
	// vague means that key does not find one entry: the index has only the start of a value, or it is unique and so has all its NULLs under one key.
	// Or it does not name the id, where the server cannot use the primary key at its end.
	vague bool
}

func (t *Table) bindIndexes(s *shape, indexes []index) {
	var primary []*column.Column
	var byDue, byStatus []string
	extended := s.Dialect.ExtendsIndexes(s.partitioned)
	s.indexes = map[Status][]writtenIndex{}
	order := joined([]*column.Column{s.status}, s.ordering())
	for _, x := range indexes {
		if x.name == "PRIMARY" && extended {
			primary = x.columns
		}
		entry := joined(x.columns, primary)
		if s.due != nil && len(entry) >= len(order) && slices.Equal(entry[:len(order)], order) {
			byDue = append(byDue, x.name)
		}
		if x.columns[0] == s.status {
			byStatus = append(byStatus, x.name)
		}
		if x.name == "PRIMARY" || slices.Contains(x.columns, nil) {
			continue
		}
		lacksID := !extended && len(joined(entry, s.id.indexed)) > len(entry)
		for _, to := range writtenStatuses {
			first := slices.IndexFunc(x.columns, func(c *column.Column) bool { return c == s.status || c == s.version || s.sets(to, c) })
			if first < 0 {
				continue
			}
			s.indexes[to] = append(s.indexes[to], writtenIndex{
				name:   x.name,
				key:    joined(entry, s.id.indexed),
				prefix: x.columns[:first],
				byDue:  slices.Contains(x.columns[:min(first+2, len(x.columns))], s.due),
				vague:  lacksID || slices.ContainsFunc(x.columns, s.everSets) && (x.cut || x.unique && !x.identifies()),
			})
		}
	}
	s.byDue = t.through(byDue...)
	s.byStatus = t.through(byStatus...)
	s.statusIndexed = len(byStatus) > 0
}

// joined returns the first columns, and then those of the rest that are not among them.
func joined(first, rest []*column.Column) []*column.Column {
	return slices.Concat(first, slices.DeleteFunc(slices.Clone(rest), func(c *column.Column) bool { return slices.Contains(first, c) }))
}

func quotedNames(columns []*column.Column) []string { return (&key{indexed: columns}).names("") }

// awaitedIndexes are those whose entries are locked before a write. On MySQL 5.7 that would itself be a wait.
func (s *shape) awaitedIndexes(to Status) []writtenIndex {
	if s.Dialect == dbserver.MySQL57 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.indexes[to]), func(index writtenIndex) bool { return index.vague })
}

// entriesOf returns the SQL after FROM that reaches some rows' entries in an index. The rows go by the table's own name.
func (t *Table) entriesOf(s *shape, index writtenIndex, literals constants) string {
	same := make([]string, len(index.key))
	for i, c := range index.key {
		same[i] = fmt.Sprintf("binlane_entry.%[1]s <=> %[2]s.%[1]s", column.QuoteName(c.Name), t.name)
	}
	return fmt.Sprintf("%s STRAIGHT_JOIN %s AS binlane_entry FORCE INDEX (%s) ON %s WHERE %s",
		s.byID, t.name, column.QuoteName(index.name), strings.Join(same, " AND "), s.id.among(t.name, literals))
}

// lockEntries locks the index entries of locked rows, and returns the ids of those whose entries another transaction holds.
func (l *Locked) lockEntries(ctx context.Context, ids []string, to Status) (contested map[string]bool, err error) {
	s := l.shape
	contested = map[string]bool{}
	literals := s.id.constants(ids)
	if len(literals) == 0 {
		return contested, nil
	}
	for _, index := range s.awaitedIndexes(to) {
		got, err := s.selectIDs(ctx, l.tx, s.id.selection(l.table.name), l.table.entriesOf(s, index, literals)+s.Dialect.SkipLocked(dbserver.ForWriting))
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
func (s *shape) sides(ctx context.Context, q dbserver.Querier, ids []string, to Status) (map[string]int, error) {
	sides := map[string]int{}
	var done [][]*column.Column
	for _, index := range s.indexes[to] {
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
	result, err := q.QueryContext(ctx, "SELECT "+s.id.selection("")+", CONCAT_WS(',', "+strings.Join(values, ", ")+") FROM "+s.withIDs(ids).among()+" ORDER BY "+strings.Join(names, ", "))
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
		if id, unreadable := s.id.read(raw); odd && unreadable == nil {
			visit(id)
		}
	}
	return result.Err()
}

// movableTogether returns the first of the due rows, which are grouped by user, and those that can move in one transaction with it.
// It leaves out no row of a user's without the later ones.
func (l *Locked) movableTogether(ctx context.Context, due []Row) ([]Row, error) {
	s := l.shape
	sides, err := s.sides(ctx, l.tx, idsOfRows(due), StatusTrigger)
	if err != nil {
		return nil, err
	}
	places := map[string]int{} // in the order of ids, if that is the order of new entries
	if slices.ContainsFunc(s.indexes[StatusTrigger], func(index writtenIndex) bool { return !index.byDue }) {
		ids, err := s.ids(ctx, l.tx, s.withIDs(idsOfRows(due)).among()+" ORDER BY "+s.id.list())
		if err != nil {
			return nil, err
		}
		for place, id := range ids {
			places[id] = place
		}
	}
	// Now each user's due order is also the order of ids, so an index that has only the status can be written in its own.
	l.inIDOrder = len(places) > 0 && !slices.ContainsFunc(s.indexes[StatusTrigger], func(index writtenIndex) bool { return index.byDue })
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
