package catalog

import (
	"maps"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/column"
)

// mostFormer is the limit on a column's earlier names.
const mostFormer = 8

// origins says where a table's columns came from: by a column's present name, the name that it had,
// or "" if it is new. A column that is absent kept its name. Names are folded.
type origins map[string]string

// fold returns the form in which the server compares the names of columns.
func fold(name string) string { return strings.ToLower(name) }

func (o origins) of(name string) string {
	if origin, moved := o[fold(name)]; moved {
		return origin
	}
	return fold(name)
}

// then returns the origins across two steps, of which the second led to the table.
func (o origins) then(next origins, table *Table) origins {
	if table == nil {
		return nil
	}
	both := origins{}
	for _, c := range table.Layout.Columns {
		if origin := o.of(next.of(c.Name)); origin != fold(c.Name) {
			both[fold(c.Name)] = origin
		}
	}
	return both
}

// fresh lists the columns of after that took a present or former name of another column of before, which
// may be unknown, and then the names of the columns that are gone.
func (o origins) fresh(before, after *Table) []string {
	if after == nil {
		return nil
	}
	meant, kept := before.meanings(), map[string]bool{}
	var names []string
	for _, c := range after.Layout.Columns {
		origin := o.of(c.Name)
		if was, had := meant[fold(c.Name)]; had && origin != was || before == nil && origin != fold(c.Name) {
			names = append(names, c.Name)
		}
		kept[origin] = true
	}
	for _, name := range slices.Sorted(maps.Keys(meant)) {
		if _, taken := after.Layout.Find(name); !taken && !kept[meant[name]] {
			names = append(names, name)
		}
	}
	return names
}

// meanings has the present name of the column that each present or former name stands for. All are folded.
func (t *Table) meanings() map[string]string {
	if t == nil {
		return nil
	}
	meant := map[string]string{}
	for _, c := range slices.Backward(t.Layout.Columns) {
		for _, name := range t.Former[c.Name] {
			meant[fold(name)] = fold(c.Name)
		}
	}
	for _, c := range t.Layout.Columns {
		meant[fold(c.Name)] = fold(c.Name)
	}
	return meant
}

// former returns the earlier names of a layout's columns, which came from before. Those that are
// known already come last.
func (o origins) former(before *Table, layout *column.Layout, known map[string][]string) map[string][]string {
	had := before.spellings()
	var former map[string][]string
	for _, c := range layout.Columns {
		old := had[o.of(c.Name)]
		var names []string
		for _, name := range slices.Concat(before.Former[old], []string{old}, known[c.Name]) {
			if name != "" && fold(name) != fold(c.Name) && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
		if len(names) == 0 {
			continue
		}
		if former == nil {
			former = map[string][]string{}
		}
		former[c.Name] = names[max(0, len(names)-mostFormer):]
	}
	return former
}

// spellings has the names of a table's columns, by their folded forms.
func (t *Table) spellings() map[string]string {
	if t == nil {
		return nil
	}
	names := make(map[string]string, len(t.Layout.Columns))
	for _, c := range t.Layout.Columns {
		names[fold(c.Name)] = c.Name
	}
	return names
}
