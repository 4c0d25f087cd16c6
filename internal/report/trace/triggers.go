package trace

import "strings"

// anyOf names the trigger statuses. The ledger does not keep which of them a row had.
func anyOf(statuses []string) string {
	names := make([]string, len(statuses))
	for i, status := range statuses {
		names[i] = name(status)
	}
	return strings.Join(names, " or ")
}
