package table

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// JSONText takes one valid JSON value. It returns the text in a string, and any other value as it is.
func JSONText(value string) string {
	switch {
	case !strings.HasPrefix(value, `"`):
		return value
	case !strings.Contains(value, `\`):
		return value[1 : len(value)-1]
	}
	return gjson.Parse(value).Str
}

// SortedMembers yields an object's members in the order of their names. Of two with one name, the later counts, as in MySQL 8.
func SortedMembers(object gjson.Result) iter.Seq2[string, gjson.Result] {
	members := map[string]gjson.Result{}
	for name, member := range object.ForEach {
		members[name.Str] = member
	}
	return func(yield func(string, gjson.Result) bool) {
		for _, name := range slices.Sorted(maps.Keys(members)) {
			if !yield(name, members[name]) {
				return
			}
		}
	}
}
