package column

import (
	"fmt"
	"slices"
	"strings"
)

// Layout is a table's columns in the order of its binlog rows. It must not be changed while a
// [Decoder] uses it.
type Layout struct {
	// Columns includes invisible and generated columns, and a generated primary key.
	Columns []Column `json:"columns"`
	// Key holds the primary key's indexes into Columns, in key order. It is empty if there is none.
	Key []int `json:"key,omitempty"`
	// HashedKeys counts MariaDB's long unique keys, each of which hides a BIGINT at the end of a row image.
	// DDL does not show when one comes or goes, so [Layout.Equal] ignores this, and a layout that follows
	// DDL should carry it over. [NewDecoder] needs it to be right only if the last column is a BIGINT.
	HashedKeys int `json:"hashed_keys,omitempty"`
}

// Column is what must be known of a column to read its values.
type Column struct {
	// Name is spelled as in the table's definition.
	Name string `json:"name"`
	// Type is information_schema's DATA_TYPE, such as "varchar". MariaDB's JSON is "longtext".
	Type string `json:"type"`
	// Nullable is false for a NOT NULL column.
	Nullable bool `json:"nullable,omitempty"`
	// Unsigned is true for an UNSIGNED number.
	Unsigned bool `json:"unsigned,omitempty"`
	// Zerofill is true if the server pads the number when it makes text of it. No table map tells this.
	Zerofill bool `json:"zerofill,omitempty"`
	// Length is the n of CHAR(n), VARCHAR(n), BINARY(n), VARBINARY(n), BIT(n) and DECIMAL(n, d).
	Length int `json:"length,omitempty"`
	// Bytes is the most that a CHAR, VARCHAR, BINARY or VARBINARY value can take.
	Bytes int `json:"bytes,omitempty"`
	// Scale is the number of fractional digits of a DECIMAL or a temporal type.
	Scale int `json:"scale,omitempty"`
	// Charset is the character set of a text, ENUM or SET column, as the server names it.
	Charset string `json:"charset,omitempty"`
	// Collation is the full name of its collation, such as MariaDB's "utf8mb4_uca1400_ai_ci".
	Collation string `json:"collation,omitempty"`
	// CollationID is the server's number for Collation, or 0 if it gave none.
	CollationID int `json:"collation_id,omitempty"`
	// Labels are the members of an ENUM or a SET, in UTF-8 and in the order of their definition.
	Labels []string `json:"labels,omitempty"`
	// LabelsInexact is true if a label may be misspelled. Such a column fails [Column.Check].
	LabelsInexact bool `json:"labels_inexact,omitempty"`
}

// Find returns the index of the named column. Like MySQL, it ignores case but not accents.
func (l *Layout) Find(name string) (int, bool) {
	// An exact match comes first, since Unicode folds a few letters together that MySQL tells apart.
	i := slices.IndexFunc(l.Columns, func(c Column) bool { return c.Name == name })
	if i < 0 {
		i = slices.IndexFunc(l.Columns, func(c Column) bool { return strings.EqualFold(c.Name, name) })
	}
	return i, i >= 0
}

// Equal reports whether two layouts are the same in their keys and in every field of their columns. The
// older names of utf8mb3 and GEOMCOLLECTION count as the newer. A nil layout equals only nil.
func (l *Layout) Equal(other *Layout) bool {
	if l == nil || other == nil {
		return l == other
	}
	return slices.Equal(l.Key, other.Key) && slices.EqualFunc(l.Columns, other.Columns, equalColumns)
}

func (c *Column) modernize() {
	if c.Type == "geometrycollection" {
		c.Type = "geomcollection"
	}
	if c.Charset == "utf8" {
		c.Charset = "utf8mb3"
	}
	if rest, ok := strings.CutPrefix(c.Collation, "utf8_"); ok {
		c.Collation = "utf8mb3_" + rest
	}
}

func equalColumns(a, b Column) bool {
	a.modernize()
	b.modernize()
	return a.Name == b.Name && a.Type == b.Type && a.Nullable == b.Nullable && a.Unsigned == b.Unsigned && a.Zerofill == b.Zerofill &&
		a.Length == b.Length && a.Bytes == b.Bytes && a.Scale == b.Scale &&
		a.Charset == b.Charset && a.Collation == b.Collation && a.CollationID == b.CollationID &&
		slices.Equal(a.Labels, b.Labels) && a.LabelsInexact == b.LabelsInexact
}

// Check returns nil if the column's values can be read, and otherwise says why not. A [Decoder] steps
// over a column that fails, so the rest of its table is still readable.
func (c *Column) Check() error {
	kind := c.Kind()
	switch {
	case c.Type == "":
		return c.errorf("the statement that defined it was not understood, and the table has been changed since")
	case kind == KindUnknown:
		return c.errorf("the type %s is not supported; leave the column out", c.Type)
	case kind.hasCharset() && charsets[c.Charset] == nil:
		return c.errorf("the character set %s is not supported; convert the column to utf8mb4, or leave it out", c.Charset)
	case c.LabelsInexact:
		return c.errorf("its labels are not known exactly, because information_schema shows emoji and other rare characters as '?'; " +
			"grant this account CREATE TEMPORARY TABLES on the schema so that they can be read, and use only labels that are valid Unicode")
	}
	return nil
}

// errorf makes an error that names the column.
func (c *Column) errorf(format string, args ...any) error {
	return fmt.Errorf("column %s: %w", QuoteName(c.Name), fmt.Errorf(format, args...))
}

// QuoteName returns name as a backquoted identifier.
func QuoteName(name string) string {
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}
