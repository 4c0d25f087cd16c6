package cdc

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// maxSavepoints bounds a transaction that sets one for each row: the log does not show their release.
const maxSavepoints = 100_000

type savepoint struct {
	name string
	size int64 // of the group's rows when it was set
}

// savepoints are a group's, oldest first, from its first row of a followed table on.
type savepoints struct {
	list []savepoint
	// shed is set once the oldest have been let go.
	shed bool
}

// set leaves an older one of that name in place, where the new one hides it: a
// search would be slow.
func (s *savepoints) set(name string, size int64) {
	if size == 0 && len(s.list) == 0 {
		return
	}
	if last := len(s.list) - 1; last >= 0 && s.list[last].name == name {
		s.list = s.list[:last]
	}
	if len(s.list) == maxSavepoints {
		s.list, s.shed = slices.Delete(s.list, 0, maxSavepoints/2), true
	}
	s.list = append(s.list, savepoint{name: name, size: size})
}

// back returns the size of the rows at a savepoint, and forgets the later ones.
func (s *savepoints) back(name string) (size int64, certain bool) {
	for i, point := range slices.Backward(s.list) {
		if strings.EqualFold(point.name, name) {
			s.list = s.list[:i+1]
			return point.size, true
		}
		if mayCollateEqual(point.name, name) {
			return 0, false
		}
	}
	s.list = nil
	return 0, !s.shed
}

// rollbackTo undoes rows that the server had to log because the transaction also
// did something that cannot be undone.
func (f *follower) rollbackTo(name string) error {
	size, certain := f.work.savepoints.back(name)
	if !certain && f.work.rows.size() > 0 {
		return f.gap(CauseUnreadable, "a transaction rolled back to a savepoint that cannot be found for certain")
	}
	f.work.rows.truncate(size)
	return nil
}

// mayCollateEqual allows for the server ignoring accents in a savepoint's name.
func mayCollateEqual(a, b string) bool {
	return slices.EqualFunc([]rune(a), []rune(b), func(x, y rune) bool {
		return x >= utf8.RuneSelf || y >= utf8.RuneSelf || strings.EqualFold(string(x), string(y))
	})
}
