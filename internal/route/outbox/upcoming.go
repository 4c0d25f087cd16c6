package outbox

import (
	"github.com/binlane/binlane/internal/platform/spool"
	"github.com/binlane/binlane/internal/route"
)

// upcoming is a map that forgets an entry some time after the route has passed its place. An index can only be emptied whole,
// and a busy table always has an entry ahead of the route, so there are two: one is filled while the route passes the other.
type upcoming struct{ older, newer generation }

type generation struct {
	index spool.Index
	// latest is the last of its places.
	latest route.Place
}

// put must be given the places in order.
func (u *upcoming) put(key []byte, value spool.Numbers, place route.Place) error {
	u.newer.latest = place
	return u.newer.index.Put(key, value)
}

func (u *upcoming) get(key []byte) (spool.Numbers, bool, error) {
	value, found, err := u.newer.index.Get(key)
	if !found && err == nil {
		return u.older.index.Get(key)
	}
	return value, found, err
}

// prune forgets the older entries once the route has passed them all.
func (u *upcoming) prune(passed func(route.Place) bool) {
	if u.older.index.Empty() || passed(u.older.latest) {
		u.older.index.Reset()
		u.older, u.newer = u.newer, generation{}
	}
}

func (u *upcoming) reset() {
	u.older.index.Reset()
	u.newer.index.Reset()
}
