package table

import "strings"

// ListText returns the names of columns as a configuration writes them.
func ListText(names []string) string {
	if len(names) == 1 {
		return names[0]
	}
	return "[" + strings.Join(names, ", ") + "]"
}
