package target

import "testing"

// A target that runs on through a restore of the state saves its own progress over the restored one.
func TestACopyIsPrunedByASnapshotWhoseNumberARestoreHasTakenBack(t *testing.T) {
	t.Parallel()
	s := newScene(t, newState(t))
	m := s.toCopy()
	s.produce(0, found("a", 2), found("b", 2))
	s.swept(3, 1)
	s.start()
	s.await("the first pruning", func(p Progress) bool { return p.Swept == 3 })
	s.produce(0, found("a", 5))
	s.swept(2, 4)
	s.await("the second pruning", func(p Progress) bool { return p.Swept == 2 })
	m.has(`{"id":"a","v":null}`)
}
