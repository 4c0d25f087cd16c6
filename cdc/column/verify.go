package column

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const binaryCollationID = 63

// verify compares a layout with all that the table map tells.
func (t *loggedTable) verify(l *Layout) error {
	if !t.hasColumnsOf(l) {
		return fmt.Errorf("the binlog has %d columns, but the layout has %d", len(t.columns), len(l.Columns)+l.HashedKeys)
	}
	for i := range l.Columns {
		c, logged := &l.Columns[i], &t.columns[i]
		if logged.name != "" {
			if found, ok := l.Find(logged.name); !ok || found != i {
				return c.differs("the name "+QuoteName(logged.name), QuoteName(c.Name))
			}
		}
		if t.mariaDB {
			logged.assumeScale(c.Scale)
		}
		if err := logged.verify(c, t.hasSigns); err != nil {
			return err
		}
	}
	// A layout without a key says nothing about the one that stands in for it.
	if len(l.Key) > 0 && len(t.key) > 0 && !slices.Equal(t.key, l.Key) {
		return fmt.Errorf("the binlog has the primary key %s, but the layout has %s", l.names(t.key), l.names(l.Key))
	}
	return nil
}

// hasColumnsOf reports whether the map has as many columns as the layout, and then only the hashes of
// MariaDB's long unique keys.
func (t *loggedTable) hasColumnsOf(l *Layout) bool {
	n := len(l.Columns)
	if n == 0 || len(t.columns) < n || slices.ContainsFunc(t.columns[n:], func(c loggedColumn) bool { return !t.mayBeHash(&c) }) {
		return false
	}
	// DDL adds and drops hashes without saying so, and then the layout's count is stale. That is harmless
	// unless its last column looks like a hash: one column more or fewer before it would go unseen.
	return len(t.columns) == n+l.HashedKeys || t.mariaDB && l.Columns[n-1].Type != "bigint"
}

func (t *loggedTable) mayBeHash(c *loggedColumn) bool {
	return c.log == logLongLong && c.unsigned == t.hasSigns && (c.name == "" || strings.HasPrefix(c.name, "DB_ROW_HASH_"))
}

func (logged *loggedColumn) verify(c *Column, hasSign bool) error {
	kind := c.Kind()
	if got, want := logged.describe(), c.storage().describe(); kind != KindUnknown && got != want {
		return c.differs(got, want)
	}
	if c.Type != "" && logged.nullable != c.Nullable {
		return c.differs(choose(logged.nullable, "NULL", "NOT NULL"), choose(c.Nullable, "NULL", "NOT NULL"))
	}
	if kind == KindUnknown {
		return nil
	}
	if hasSign && kind.hasSign() && logged.unsigned != c.Unsigned {
		return c.differs(choose(logged.unsigned, "UNSIGNED", "SIGNED"), choose(c.Unsigned, "UNSIGNED", "SIGNED"))
	}
	id, name := c.CollationID, c.Collation
	if !kind.hasCharset() {
		id, name = binaryCollationID, "binary"
	}
	if id != 0 && logged.collation != 0 && logged.collation != id {
		return c.differs(fmt.Sprintf("collation %d", logged.collation), fmt.Sprintf("collation %d (%s)", id, name))
	}
	return logged.verifyLabels(c)
}

func (logged *loggedColumn) verifyLabels(c *Column) error {
	if logged.labels != nil && len(logged.labels) != len(c.Labels) {
		return c.differs(fmt.Sprintf("%d labels", len(logged.labels)), strconv.Itoa(len(c.Labels)))
	}
	readable := c.Check() == nil
	for i, label := range logged.labels {
		if got, ok := AppendUTF8(nil, label, c.Charset); readable && (!ok || string(got) != c.Labels[i]) {
			return c.differs(fmt.Sprintf("%q as label %d", got, i+1), strconv.Quote(c.Labels[i]))
		}
	}
	return nil
}

func (c *Column) differs(logged, expected string) error {
	return c.errorf("the binlog has %s, but the layout has %s", logged, expected)
}

func (l *Layout) names(indexes []int) []string {
	names := make([]string, len(indexes))
	for n, i := range indexes {
		names[n] = "?"
		if 0 <= i && i < len(l.Columns) {
			names[n] = QuoteName(l.Columns[i].Name)
		}
	}
	return names
}
