package catalog

import (
	"cmp"
	"slices"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/cdc/internal/statement"
)

// alter returns the table after an alteration, or nil if that is not certain, and where its columns
// came from. It may be a sketch. A table without a layout is one that is being created.
func alter(before *Table, a *statement.Alteration, server *statement.Server) (*Table, origins) {
	if before == nil || a.Opaque {
		return nil, nil
	}
	after, periodless := *before, before.Periodless
	if stated := cmp.Or(a.Collation, a.Convert); stated != "" {
		collation, _ := resolve(stated, before.Collation, server)
		after.Collation = collation.Name
	}
	after.Periodless = before.Periodless && a.Period == nil
	if before.Layout == nil {
		before = &Table{Layout: &column.Layout{}}
	} else if !a.Reshapes() {
		return &after, nil
	}
	r := rebuild{before: before.Layout, alteration: a, server: server, collation: after.Collation}
	after.Layout = r.layout()
	// A table has one period at most, so a second was only asked for IF NOT EXISTS.
	if after.Layout == nil || r.movesGeneratedKey() || !periodless && (r.loosensPeriod() || a.Period != nil) {
		return nil, nil
	}
	moved := origins{}
	for _, f := range r.fields {
		if f.origin != fold(f.Name) {
			moved[fold(f.Name)] = f.origin
		}
	}
	after.Former = moved.former(before, after.Layout, nil)
	return &after, moved
}

// rebuild makes a new list of columns as the server does, which is not clause by clause. First each old
// column is dropped, redefined, renamed or kept, by its old name. Then columns are added and moved, in
// the order of their clauses, by their new names.
type rebuild struct {
	before     *column.Layout
	alteration *statement.Alteration
	server     *statement.Server
	collation  string // the table's new default

	fields []*field
	byName map[string]*field // by folded new name
}

// field is a column of the new table.
type field struct {
	column.Column
	origin string          // its folded old name, or "" if it is new
	edit   *statement.Edit // nil unless it is added or redefined
}

// layout returns nil if the result is not certain.
func (r *rebuild) layout() *column.Layout {
	edits, ok := r.edits()
	if !ok || !r.carryOver(edits) || !r.place(edits) || len(r.fields) == 0 || len(r.fields) > statement.MostColumns {
		return nil
	}
	layout := new(*r.before) // with what DDL does not show
	layout.Columns = make([]column.Column, len(r.fields))
	for i, f := range r.fields {
		if layout.Columns[i], ok = r.column(f); !ok {
			layout.Columns[i] = column.Column{Name: f.Name}
		}
		if slices.ContainsFunc(r.alteration.Period, func(name string) bool { return fold(name) == fold(f.Name) }) {
			layout.Columns[i].Nullable = false
		}
	}
	if layout.Key, ok = r.key(); !ok {
		return nil
	}
	for _, i := range layout.Key {
		layout.Columns[i].Nullable = false
	}
	return layout
}

// edits leaves out the clauses whose conditions fail. Those are judged by the old table.
func (r *rebuild) edits() ([]*statement.Edit, bool) {
	old := (&Table{Layout: r.before}).spellings()
	edited, defined := map[string]statement.Action{}, map[string]bool{}
	var edits []*statement.Edit
	for i := range r.alteration.Edits {
		e := &r.alteration.Edits[i]
		earlier, twice := edited[fold(e.Old)]
		skipped := false
		switch {
		case e.Action == statement.Add:
			skipped = e.Conditional && (old[fold(e.New)] != "" || defined[fold(e.New)])
		case old[fold(e.Old)] == "", twice && e.Action == statement.Drop && earlier == statement.Drop:
			skipped = true
			if !e.Conditional {
				return nil, false
			}
		case twice:
			return nil, false
		default:
			edited[fold(e.Old)] = e.Action
		}
		if e.Action == statement.Add || e.Action == statement.Redefine {
			defined[fold(e.New)] = true
		}
		if !skipped {
			edits = append(edits, e)
		}
	}
	return edits, true
}

func (r *rebuild) carryOver(edits []*statement.Edit) bool {
	byOld := map[string]*statement.Edit{}
	for _, e := range edits {
		byOld[fold(e.Old)] = e
	}
	r.byName = map[string]*field{}
	for _, c := range r.before.Columns {
		f := &field{Column: c, origin: fold(c.Name)}
		switch e := byOld[f.origin]; {
		case e == nil:
		case e.Action == statement.Drop:
			continue
		case e.Action == statement.Rename:
			f.Name = e.New
		default:
			f.Name, f.edit = e.New, e
		}
		if !r.add(f) {
			return false
		}
	}
	return true
}

// add appends a column, and fails if its name is taken.
func (r *rebuild) add(f *field) bool {
	taken := r.byName[fold(f.Name)] != nil
	r.fields, r.byName[fold(f.Name)] = append(r.fields, f), f
	return !taken
}

func (r *rebuild) place(edits []*statement.Edit) bool {
	for _, e := range edits {
		if e.Action == statement.Add && !r.add(&field{Column: column.Column{Name: e.New}, edit: e}) {
			return false
		}
		if !e.First && e.After == "" {
			continue
		}
		f := r.byName[fold(e.New)]
		from := slices.Index(r.fields, f)
		r.fields = slices.Delete(r.fields, from, from+1)
		to := slices.Index(r.fields, r.byName[fold(e.After)]) + 1
		if to == 0 && !e.First {
			return false
		}
		r.fields = slices.Insert(r.fields, to, f)
	}
	return true
}

func (r *rebuild) column(f *field) (column.Column, bool) {
	convert := r.alteration.Convert
	switch {
	case f.edit != nil:
		// Servers differ on whether CONVERT TO overrides what the same statement says of a column.
		d := &f.edit.Column
		if d.Type == "" || convert != "" && (d.Collation != "" && d.Collation != convert || d.Binary) {
			return column.Column{}, false
		}
		return define(f.Name, d, r.collation, r.server)
	case convert != "":
		return converted(f.Column, convert, r.server)
	}
	return f.Column, true
}

// movesGeneratedKey reports whether what may be MySQL's generated primary key is no longer first. The
// server would move a real one back, and a layout does not tell that from a column of the same name.
func (r *rebuild) movesGeneratedKey() bool {
	const name = "my_row_id"
	if r.server.MariaDB || len(r.before.Key) != 1 || fold(r.before.Columns[r.before.Key[0]].Name) != name {
		return false
	}
	return slices.Index(r.fields, r.byName[name]) > 0
}

// loosensPeriod reports whether NULL is allowed in one of two columns that could form a PERIOD.
func (r *rebuild) loosensPeriod() bool {
	var candidates []string
	for _, c := range r.before.Columns {
		if !c.Nullable && (vague(c) || c.Type == "date" || c.Type == "datetime" || c.Type == "timestamp") {
			candidates = append(candidates, fold(c.Name))
		}
	}
	return r.server.MariaDB && len(candidates) > 1 && slices.ContainsFunc(r.fields, func(f *field) bool {
		return f.edit != nil && f.edit.Column.Null == statement.Null && slices.Contains(candidates, cmp.Or(f.origin, fold(f.Name)))
	})
}

// key returns the new primary key. Of the old one, a part goes to the first column that had its name, or
// that is new and has it.
func (r *rebuild) key() ([]int, bool) {
	var key []int
	for _, old := range r.before.Key {
		name := fold(r.before.Columns[old].Name)
		i := slices.IndexFunc(r.fields, func(f *field) bool { return f.origin == name || f.origin == "" && fold(f.Name) == name })
		if i >= 0 && !r.alteration.DropKey {
			key = append(key, i)
		}
	}
	if len(key) > 0 {
		return key, r.alteration.Key == nil || r.alteration.KeyIfNone
	}
	if r.alteration.KeyIfNone && len(r.before.Key) > 0 {
		return nil, false
	}
	for _, name := range r.alteration.Key {
		key = append(key, slices.Index(r.fields, r.byName[fold(name)]))
	}
	return key, !slices.Contains(key, -1)
}
