package cdc

import (
	"slices"
	"strings"
	"unicode/utf8"
)

type savepoint struct {
	name string
	size int64 // of the group's rows when it was set
}

// setSavepoint leaves an older one of that name in place, where the new one hides
// it: a search would be slow in a transaction that sets one for each row.
func (g *group) setSavepoint(name string) {
	if last := len(g.savepoints) - 1; last >= 0 && g.savepoints[last].name == name {
		g.savepoints = g.savepoints[:last]
	}
	g.savepoints = append(g.savepoints, savepoint{name: name, size: g.rows.size()})
}

// rollbackTo undoes rows that the server had to log because the transaction also
// did something that cannot be undone.
func (f *follower) rollbackTo(name string) error {
	g := &f.group
	for i, s := range slices.Backward(g.savepoints) {
		if strings.EqualFold(s.name, name) {
			g.savepoints = g.savepoints[:i+1]
			g.rows.truncate(s.size)
			return nil
		}
		if mayCollateEqual(s.name, name) {
			break
		}
	}
	if g.rows.size() == 0 {
		return nil
	}
	return f.gap(CauseUnreadable, "a transaction rolled back to a savepoint that cannot be found for certain")
}

// mayCollateEqual allows for the server ignoring accents in a savepoint's name.
func mayCollateEqual(a, b string) bool {
	return slices.EqualFunc([]rune(a), []rune(b), func(x, y rune) bool {
		return x >= utf8.RuneSelf || y >= utf8.RuneSelf || strings.EqualFold(string(x), string(y))
	})
}
