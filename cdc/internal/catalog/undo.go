package catalog

import (
	"slices"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/cdc/internal/statement"
)

// Undo returns a table as it was before a statement, given how it was afterwards. It returns nil unless
// the layout follows exactly, but for letter case: a renamed column gets its old name as the statement
// spells it. A default collation that the statement set becomes unknown.
func Undo(s *statement.Statement, server *statement.Server, name statement.Name, after *Table) *Table {
	effects, _ := Unknown(name).Apply(s, server)
	if after == nil || len(effects) == 0 {
		return after
	}
	var alteration statement.Alteration
	count := 0
	for change := range s.Changes() {
		if change, ok := change.(statement.AlterTable); ok && server.Same(change.Table, name) {
			alteration = change.Alteration
		}
		count++
	}
	before := after
	if effects[0].Reshapes {
		if count > 1 || len(alteration.Edits) == 0 || s.Failed || s.ThreadSpecific {
			return nil
		}
		before = reverse(&alteration, after, server)
	}
	if before == nil || alteration.Collation == "" {
		return before
	}
	table := *before
	table.Collation = ""
	return &table
}

// reverse undoes an alteration that only adds and renames columns.
func reverse(a *statement.Alteration, after *Table, server *statement.Server) *Table {
	if a.Opaque || a.DropKey || a.Key != nil || a.Period != nil || a.Convert != "" {
		return nil
	}
	var inverse statement.Alteration
	for _, e := range a.Edits {
		switch {
		case e.Conditional:
			return nil
		case e.Action == statement.Add:
			inverse.Edits = append(inverse.Edits, statement.Edit{Action: statement.Drop, Old: e.New})
		case e.Action == statement.Rename:
			inverse.Edits = append(inverse.Edits, statement.Edit{Action: statement.Rename, Old: e.New, New: e.Old})
		default:
			return nil
		}
	}
	before, moved := alter(after, &inverse, server)
	if before == nil {
		return nil
	}
	before.Former = earlier(after, before.Layout, moved)
	return before
}

// earlier returns the former names that the columns of an earlier layout had by then.
func earlier(after *Table, layout *column.Layout, moved origins) map[string][]string {
	later := after.spellings()
	former := map[string][]string{}
	for _, c := range layout.Columns {
		names := slices.DeleteFunc(slices.Clone(after.Former[later[moved.of(c.Name)]]), func(name string) bool { return fold(name) == fold(c.Name) })
		if len(names) > 0 {
			former[c.Name] = names
		}
	}
	return former
}
