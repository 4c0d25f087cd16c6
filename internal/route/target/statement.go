package target

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/table"
)

// upsert is the rows that have one list of fields. The lists differ after the source was altered.
type upsert struct {
	// columns has each field's index, or -1 if it is not written.
	columns []int
	rows    []string
}

// statements returns the SQL for changes to distinct rows. The deletes come first, since they may free a unique value.
func (s *copyShape) statements(t *table.Table, changes []*change) (statements []string, err error) {
	var gone []string
	upserts := map[string]*upsert{}
	for _, c := range changes {
		if !c.row.Exists() {
			gone = append(gone, s.where(c))
			continue
		}
		var names []string
		var values []gjson.Result
		for name, value := range c.row.ForEach {
			names = append(names, name.Str)
			values = append(values, value)
		}
		list := strings.Join(names, "\x00")
		if upserts[list] == nil {
			upserts[list], err = s.newUpsert(names)
			if err != nil {
				return nil, err
			}
		}
		if err := s.addRow(upserts[list], values); err != nil {
			return nil, refusal{err}
		}
	}
	if len(gone) > 0 {
		statements = append(statements, "DELETE FROM "+t.Quoted()+" WHERE "+strings.Join(gone, " OR "))
	}
	for _, list := range slices.Sorted(maps.Keys(upserts)) {
		statements = append(statements, s.upsert(t, upserts[list]))
	}
	return statements, nil
}

func (s *copyShape) name(i int) string { return column.QuoteName(s.Columns[i].Name) }

func (s *copyShape) where(c *change) string {
	parts := make([]string, len(s.Key))
	for n, i := range s.Key {
		parts[n] = s.name(i) + " = " + c.literals[n]
	}
	return strings.Join(parts, " AND ")
}

func (s *copyShape) newUpsert(names []string) (*upsert, error) {
	u := &upsert{}
	for _, name := range names {
		i, found := s.Find(name)
		if !found {
			return nil, fmt.Errorf("it has no column %s, which the feed's records have: add it", name)
		}
		if slices.Contains(s.generated, i) {
			i = -1
		}
		u.columns = append(u.columns, i)
	}
	if slices.Max(u.columns) < 0 {
		return nil, errors.New("all of the records' fields are generated columns in it: add the others to the feed's columns")
	}
	return u, nil
}

func (s *copyShape) addRow(u *upsert, values []gjson.Result) error {
	var literals []string
	for n, i := range u.columns {
		if i < 0 {
			continue
		}
		literal, err := literalOf(&s.Columns[i], values[n])
		if err != nil {
			return err
		}
		literals = append(literals, literal)
	}
	u.rows = append(u.rows, "("+strings.Join(literals, ",")+")")
	return nil
}

func literalOf(c *column.Column, value gjson.Result) (string, error) {
	switch {
	case c.Kind() == column.KindJSON && (value.Type != gjson.Null || !c.Nullable):
		return table.Text(value.Raw), nil
	case value.Type == gjson.Null && !c.Nullable: // some servers would store the time, or the next number
		return "", fmt.Errorf("column %s cannot be NULL", c.Name)
	case value.Type == gjson.Null:
		return "NULL", nil
	}
	return table.Value(c, textOf(value))
}

// upsert fails with mysqlerr.Overflow if the row that it meets is another one. MySQL would otherwise update whichever row
// has the same value in any unique key. Setting the key to NULL would not do: AUTO_INCREMENT takes that for 0.
func (s *copyShape) upsert(t *table.Table, u *upsert) string {
	written := slices.DeleteFunc(slices.Clone(u.columns), func(i int) bool { return i < 0 })
	var same []string
	for _, i := range s.Key {
		same = append(same, fmt.Sprintf("%s <=> VALUES(%[1]s)", s.name(i)))
	}
	// The guard comes first, since each assignment sees those before it.
	guarded := written[max(0, slices.IndexFunc(written, func(i int) bool { return slices.Contains(s.Key, i) }))]
	assignments := []string{fmt.Sprintf("%s = IF(~0 + (NOT (%s)), VALUES(%[1]s), NULL)", s.name(guarded), strings.Join(same, " AND "))}
	for _, i := range written {
		if i != guarded {
			assignments = append(assignments, fmt.Sprintf("%s = VALUES(%[1]s)", s.name(i)))
		}
	}
	return "INSERT INTO " + t.Quoted() + " (" + table.Names(s.Layout, written) + ") VALUES " + strings.Join(u.rows, ",") +
		" ON DUPLICATE KEY UPDATE " + strings.Join(assignments, ", ")
}
