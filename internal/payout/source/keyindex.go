package source

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/table"
)

var (
	timeKinds = []column.Kind{column.KindDateTime, column.KindTimestamp, column.KindDate}
	// nameKinds can name a user or a status, and idKinds a row.
	nameKinds = []column.Kind{
		column.KindInteger, column.KindDecimal, column.KindText, column.KindBinary, column.KindEnum, column.KindBit, column.KindUUID, column.KindAddress,
	}
	idKinds = slices.Concat(nameKinds, timeKinds)
)

func columnNames(columns []*column.Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}

// checkLengths refuses a column that alone can make an id too long.
func (k *key) checkLengths() error {
	for _, c := range k.columns {
		if isText(c) && 4*c.Length > k.mostBytes || c.Kind() == column.KindBinary && 2*c.Length > k.mostBytes {
			return fmt.Errorf("source.columns.id: column %s can hold more than %d characters or %d bytes: name a shorter unique column",
				c.Name, k.mostBytes/4, k.mostBytes/2)
		}
	}
	return nil
}

// bindKey returns the index that finds a row by its id, and refuses columns that do not identify one.
//
// That is a unique key of just those columns. A partitioned table can have none without its partitioning
// column, so an AUTO_INCREMENT column will do alone, though an application can then give two rows one id.
func (t *Table) bindKey(ctx context.Context, s *shape, indexes []index) (string, error) {
	k := s.id
	traits, err := t.readTraits(ctx)
	if err != nil {
		return "", err
	}
	for _, c := range k.columns {
		if traits[c.Name].onUpdate {
			return "", fmt.Errorf("source.columns.id: column %s is set by ON UPDATE, so each write would give its row another id: leave it out, or remove that clause", c.Name)
		}
	}
	i := slices.IndexFunc(indexes, func(x index) bool {
		return x.identifies() && len(x.columns) == len(k.columns) && !slices.ContainsFunc(k.columns, func(c *column.Column) bool { return !slices.Contains(x.columns, c) })
	})
	if i >= 0 {
		k.indexed = indexes[i].columns
		return indexes[i].name, t.checkSessionZone(ctx, k)
	}
	if c := k.columns[0]; len(k.columns) == 1 && traits[c.Name].autoIncrement {
		if i := slices.IndexFunc(indexes, func(x index) bool { return x.columns[0] == c }); i >= 0 {
			k.shareable = true
			return indexes[i].name, nil
		}
	}
	fix := "name an AUTO_INCREMENT column, or the NOT NULL columns of a visible unique key"
	if i := slices.IndexFunc(indexes, index.identifies); i >= 0 {
		fix += ", such as " + table.ListText(columnNames(indexes[i].columns))
	}
	return "", fmt.Errorf("source.columns.id: %s does not identify a row of %s: %s", table.ListText(columnNames(k.columns)), t, fix)
}

// checkSessionZone refuses a TIMESTAMP in an id if the session's clocks change. SQL compares one in the
// session's zone, so a row from the hour that comes twice would look as if it were gone.
func (t *Table) checkSessionZone(ctx context.Context, k *key) error {
	i := slices.IndexFunc(k.columns, func(c *column.Column) bool { return c.Kind() == column.KindTimestamp })
	if i < 0 {
		return nil
	}
	const fortnight, fortnights = 14 * 24 * 3600, 26
	offsets := make([]string, fortnights)
	for n := range offsets {
		at := fmt.Sprint("(UNIX_TIMESTAMP() - ", n*fortnight, ")")
		offsets[n] = "TIMESTAMPDIFF(SECOND, '1970-01-01', FROM_UNIXTIME(" + at + ")) - " + at
	}
	list := "(" + strings.Join(offsets, ", ") + ")"
	var changes bool
	if err := t.db.QueryRowContext(ctx, "SELECT LEAST"+list+" < GREATEST"+list).Scan(&changes); err != nil || !changes {
		return err
	}
	return fmt.Errorf("source.columns.id: column %s is a TIMESTAMP, which SQL cannot name exactly in a time zone with daylight saving: "+
		"add the parameter time_zone=%%27%%2B00:00%%27 to source.dsn", k.columns[i].Name)
}

// index is one of the table's B-trees that a query may use.
type index struct {
	name string
	// columns has nil for an expression.
	columns []*column.Column
	// unique means that the columns' whole values are, and not only their starts.
	unique bool
	// cut means that it has only the start of some value.
	cut bool
}

func (x index) identifies() bool {
	return x.unique && !slices.ContainsFunc(x.columns, func(c *column.Column) bool { return c == nil || c.Nullable })
}

// readIndexes returns the primary key first.
func (t *Table) readIndexes(ctx context.Context, d dbserver.Dialect, layout *column.Layout) (indexes []index, err error) {
	result, err := t.db.QueryContext(ctx, "SELECT INDEX_NAME, COALESCE(COLUMN_NAME, ''), NON_UNIQUE = 0, SUB_PART IS NOT NULL FROM information_schema.STATISTICS "+
		"WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? AND INDEX_TYPE = 'BTREE' AND "+d.UsableIndex()+" ORDER BY INDEX_NAME <> 'PRIMARY', INDEX_NAME, SEQ_IN_INDEX",
		t.config.Schema, t.config.Table)
	if err != nil {
		return nil, fmt.Errorf("read the indexes of %s: %w", t, err)
	}
	defer result.Close()
	for result.Next() {
		var name, columnName string
		var unique, cut bool
		if err := result.Scan(&name, &columnName, &unique, &cut); err != nil {
			return nil, err
		}
		if len(indexes) == 0 || indexes[len(indexes)-1].name != name {
			indexes = append(indexes, index{name: name})
		}
		var c *column.Column
		if i, found := layout.Find(columnName); found {
			c = &layout.Columns[i]
		}
		x := &indexes[len(indexes)-1]
		x.columns = append(x.columns, c)
		x.cut = x.cut || cut
		x.unique = unique && !x.cut
	}
	return indexes, result.Err()
}

// through returns the table's name with a hint for the indexes, if there are any.
func (t *Table) through(indexes ...string) string {
	if len(indexes) == 0 {
		return t.name
	}
	quoted := make([]string, len(indexes))
	for i, name := range indexes {
		quoted[i] = column.QuoteName(name)
	}
	return t.name + " FORCE INDEX (" + strings.Join(quoted, ", ") + ")"
}
