// Package catalog follows the layouts of chosen tables through the statements of a binlog.
//
// # Invariants
//
//   - A table that is known has the layout that [column.Load] would have given at that place in the
//     log. Whatever cannot be followed with certainty makes the table unknown. If that is only
//     the definitions of some columns, the rest is followed on as a sketch.
//   - A [Table] is never changed, and a layout keeps its address for as long as it stays the same.
//   - Only [Load] does I/O.
//   - Of a statement's text, only names and labels are kept.
//   - The JSON encoding is stored with checkpoints: it is bounded, and a tag is never renamed or reused.
package catalog

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/cdc/internal/statement"
)

// Catalog is what is known of the followed tables at one place in a binlog.
type Catalog struct{ followed []followed }

// Table is a table's definition. Only Layout is required.
type Table struct {
	Layout *column.Layout `json:"layout"`
	// Collation is the default for new columns, or "" if it is not known.
	Collation string `json:"collation,omitempty"`
	// Former has a column's last few earlier names, oldest first, by its present one.
	Former map[string][]string `json:"former,omitempty"`
	// Periodless is true if it is known that a MariaDB table has no PERIOD, whose columns stay NOT NULL
	// whatever their definitions say.
	Periodless bool `json:"periodless,omitempty"`
}

// followed is a followed name, and the tables that may come to have it.
type followed struct {
	statement.Name
	Table *Table `json:"table,omitempty"`
	// Sketch is nil unless Table is, and then has what is still known of it.
	Sketch *Table `json:"sketch,omitempty"`
	// Missing is true if it is known that no table has the name.
	Missing bool `json:"missing,omitempty"`
	// SchemaCollation is the schema's default, or "" if it is not known. SchemaMissing is true if it
	// is known that there is no such schema.
	SchemaCollation string `json:"schema_collation,omitempty"`
	SchemaMissing   bool   `json:"schema_missing,omitempty"`
	// Shadows are in the order of their arrival. The slice is replaced, never changed.
	Shadows []shadow `json:"shadows,omitempty"`
	// Vacant are tables that are known to have no rows, oldest first. This slice too is only replaced.
	Vacant []statement.Name `json:"vacant,omitempty"`
}

// Unknown returns a catalog that follows the tables and knows nothing of them.
func Unknown(names ...statement.Name) *Catalog {
	c := &Catalog{}
	c.Follow(names...)
	return c
}

// Follow adds tables, of which nothing is known.
func (c *Catalog) Follow(names ...statement.Name) {
	for _, name := range names {
		if c.find(name) == nil {
			c.followed = append(c.followed, followed{Name: name})
		}
	}
}

// find looks up a followed table by the spelling that the catalog was given.
func (c *Catalog) find(name statement.Name) *followed {
	for i := range c.followed {
		if c.followed[i].Name == name {
			return &c.followed[i]
		}
	}
	return nil
}

// Followed names the followed tables, spelled and ordered as they were given.
func (c *Catalog) Followed() []statement.Name {
	names := make([]statement.Name, len(c.followed))
	for i, f := range c.followed {
		names[i] = f.Name
	}
	return names
}

// Clone returns a catalog that changes independently of this one.
func (c *Catalog) Clone() *Catalog { return &Catalog{slices.Clone(c.followed)} }

// Table returns a followed table, or nil if it is unknown or missing.
func (c *Catalog) Table(name statement.Name) *Table {
	if f := c.find(name); f != nil {
		return f.Table
	}
	return nil
}

// Set says what a table is, and follows it from now on. A nil table makes it unknown.
func (c *Catalog) Set(name statement.Name, table *Table) {
	if c.find(name) == nil {
		c.followed = append(c.followed, followed{Name: name})
	}
	f := c.find(name)
	f.Table, f.Sketch, f.Missing, f.SchemaMissing = table, nil, false, false
}

// Equal reports whether two catalogs hold the same knowledge.
func (c *Catalog) Equal(other *Catalog) bool {
	if c == nil || other == nil {
		return c == other
	}
	return slices.EqualFunc(c.followed, other.followed, func(a, b followed) bool {
		return a.Name == b.Name && a.Table.equal(b.Table) && a.Sketch.equal(b.Sketch) && a.Missing == b.Missing &&
			a.SchemaCollation == b.SchemaCollation && a.SchemaMissing == b.SchemaMissing &&
			slices.EqualFunc(a.Shadows, b.Shadows, shadow.equal) && slices.Equal(a.Vacant, b.Vacant)
	})
}

func (t *Table) equal(other *Table) bool {
	if t == other || t == nil || other == nil {
		return t == other
	}
	return t.Layout.Equal(other.Layout) && t.Collation == other.Collation && t.Periodless == other.Periodless &&
		maps.EqualFunc(t.Former, other.Former, slices.Equal)
}

// MarshalJSON encodes the catalog as a list.
func (c Catalog) MarshalJSON() ([]byte, error) { return json.Marshal(c.followed) }

// UnmarshalJSON decodes what MarshalJSON wrote.
func (c *Catalog) UnmarshalJSON(data []byte) error {
	var list []followed
	if err := json.Unmarshal(data, &list); err != nil {
		return err
	}
	for _, f := range list {
		if f.Table.damaged() || f.Sketch.damaged() || slices.ContainsFunc(f.Shadows, func(s shadow) bool { return s.Table.damaged() }) {
			return errors.New("a stored table has no columns, or a key that is not among them")
		}
	}
	c.followed = list
	return nil
}

func (t *Table) damaged() bool {
	if t == nil {
		return false
	}
	return t.Layout == nil || len(t.Layout.Columns) == 0 ||
		slices.ContainsFunc(t.Layout.Key, func(i int) bool { return i < 0 || i >= len(t.Layout.Columns) })
}
