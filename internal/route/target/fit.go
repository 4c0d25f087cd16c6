package target

import (
	"fmt"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// Misfit is one way in which a copy cannot be equal to the feed's table.
type Misfit struct {
	// Found says what is wrong, and Fix what to do about it.
	Found, Fix string
	// Field is set if the copy's Column needs that field's type.
	Field  *Field
	Column *column.Column
	// Silent means that rows would be changed or merged without an error, so that none may be written.
	Silent bool
}

func (m Misfit) err() error { return fmt.Errorf("%s: %s", m.Found, m.Fix) }

func retype(f *Field, c *column.Column, silent bool, fault string) Misfit {
	return Misfit{
		Found: "column " + c.Name + " " + fault, Fix: "give it the type and the collation that " + f.Column.Name + " has in the feed's table",
		Field: f, Column: c, Silent: silent,
	}
}

// ColumnMisfits compares the types of the columns that a copy has.
func (o *Origin) ColumnMisfits(layout *column.Layout) (misfits []Misfit) {
	for n := range o.Fields {
		f := &o.Fields[n]
		i, found := f.In(layout)
		if !found {
			continue
		}
		from, to := &f.Column, &layout.Columns[i]
		if misreads(from, to) {
			misfits = append(misfits, retype(f, to, true, "is a "+to.Type+", which would change the values of a "+from.Type))
		} else if lack := lacks(from, to); lack != "" {
			misfits = append(misfits, retype(f, to, false, "cannot hold all values of the feed's, since it "+lack))
		}
	}
	return misfits
}

// KeyMisfits says why a copy's key would not keep apart the rows of the feed's table.
func (o *Origin) KeyMisfits(layout *column.Layout, key dbserver.RowKey) []Misfit {
	parts := map[string]KeyPart{}
	var names []string
	for _, indexed := range key.Parts {
		at := indexed.Column
		part := KeyPart{layout.Columns[at].Name, indexed.Prefix}
		n := slices.IndexFunc(o.Fields, func(f Field) bool { i, _ := f.In(layout); return i == at })
		if n < 0 {
			return []Misfit{{
				Found: "column " + part.Name + " of its key is not among the feed's fields",
				Fix:   "add it to the feed's columns, correct rename, or give the copy another primary key", Silent: true,
			}}
		}
		parts[o.Fields[n].Name], names = part, append(names, part.Name)
	}
	var first []Misfit
	for _, unique := range o.unique {
		if slices.ContainsFunc(unique, func(part KeyPart) bool { return parts[part.Name].Name == "" }) {
			continue
		}
		misfits := o.coarser(layout, unique, parts)
		if misfits == nil {
			return nil
		}
		if first == nil {
			first = misfits
		}
	}
	if first != nil {
		return first
	}
	return []Misfit{{
		Found: "its key (" + strings.Join(names, ", ") + ") is not unique in the feed's table, so rows would overwrite each other",
		Fix:   "give the copy that table's key, and the feed those columns", Silent: true,
	}}
}

// coarser compares a unique key of the feed's table with the parts of the copy's, which are by their fields' names.
func (o *Origin) coarser(layout *column.Layout, unique []KeyPart, parts map[string]KeyPart) (misfits []Misfit) {
	for _, theirs := range unique {
		f := &o.Fields[slices.IndexFunc(o.Fields, func(f Field) bool { return f.Name == theirs.Name })]
		i, _ := f.In(layout)
		to, prefix := &layout.Columns[i], parts[f.Name].Prefix
		if merges(&f.Column, to) {
			m := retype(f, to, true, fmt.Sprintf("of its key has the collation %s, under which rows that differ in %s may become one", to.Collation, f.Column.Collation))
			m.Fix += ", or else utf8mb4_0900_bin or utf8mb4_nopad_bin"
			misfits = append(misfits, m)
		}
		if prefix > 0 && (theirs.Prefix == 0 || prefix < theirs.Prefix) {
			misfits = append(misfits, Misfit{
				Found: fmt.Sprintf("its key has only the first %d characters of column %s, so rows may collide", prefix, to.Name), Fix: "give the copy the key of the feed's table",
			})
		}
	}
	return misfits
}

// Key returns the names of the fields that tell the rows apart, or nil if the feed leaves some of those columns out.
func (o *Origin) Key() (names []string) {
	if len(o.unique) == 0 {
		return nil
	}
	for _, part := range o.unique[0] {
		names = append(names, part.Name)
	}
	return names
}

// merges reports whether a column may take two values for the same that another tells apart. Values of
// any other type keep their differences, or are refused one by one.
func merges(from, to *column.Column) bool {
	if to.Kind() != column.KindText || from.Collation == "" || rules(from) == rules(to) {
		return false
	}
	// These two say in their names that spaces at the end count.
	pads := func(c *column.Column) bool {
		return !strings.Contains(c.Collation, "_0900_") && !strings.Contains(c.Collation, "_nopad_")
	}
	keepsSpaces := from.Kind() == column.KindText && from.Type != "char"
	return !strings.HasSuffix(to.Collation, "_bin") || pads(to) && !pads(from) && keepsSpaces
}

// rules is the same for collations that differ only in how many of Unicode's characters their character sets have.
func rules(c *column.Column) string {
	if charset, rest, _ := strings.Cut(c.Collation, "_"); repertoire(charset) >= basicPlane && charset != "gb18030" {
		return rest
	}
	return c.Collation
}
