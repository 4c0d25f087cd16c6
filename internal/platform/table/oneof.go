package table

import (
	"slices"
	"strings"
)

// longestList is the most values that MariaDB looks up one by one. It makes a longer list a table, and may then read the whole of ours.
const longestList = 999

// OneOf returns the condition that some expressions have the values of one of the keys. constants has those of each key in turn, as SQL.
//
// It spells out the equalities, since not every server uses an index for (a, b) IN ((1, 2), (3, 4)).
// Keys that differ only in the last column share one list, which the server searches by halving.
func OneOf(names, constants []string) string {
	last := len(names) - 1
	switch {
	case len(constants) == 0:
		return "FALSE"
	case last == 0 && len(constants) > longestList:
		return "(" + OneOf(names, constants[:longestList]) + " OR " + OneOf(names, constants[longestList:]) + ")"
	case last == 0:
		return names[0] + " IN (" + strings.Join(constants, ",") + ")"
	}
	var prefixes []string
	lists := map[string][]string{}
	for key := range slices.Chunk(constants, len(names)) {
		prefix := Equalities(names[:last], key)
		if lists[prefix] == nil {
			prefixes = append(prefixes, prefix)
		}
		lists[prefix] = append(lists[prefix], key[last])
	}
	choices := make([]string, len(prefixes))
	for i, prefix := range prefixes {
		choices[i] = prefix + OneOf(names[last:], lists[prefix])
	}
	return "(" + strings.Join(choices, " OR ") + ")"
}

// Equalities compares each name with its constant. It ends with AND, unless there are no names.
func Equalities(names, constants []string) string {
	var all strings.Builder
	for i, name := range names {
		all.WriteString(name + " = " + constants[i] + " AND ")
	}
	return all.String()
}
