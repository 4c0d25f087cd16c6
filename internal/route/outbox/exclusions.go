package outbox

import (
	"github.com/binlane/binlane/internal/platform/spool"
	"github.com/binlane/binlane/internal/route"
)

// exclusions has where each message was last excluded. An index can only be emptied whole, and a busy table
// always has an exclusion ahead of the route, so there are two: one is filled while the route passes the other.
type exclusions struct{ older, newer generation }

type generation struct {
	index spool.Index
	// latest is the last of its places.
	latest route.Place
}

// add must be given the places in order.
func (e *exclusions) add(message identity, place route.Place) error {
	e.newer.latest = place
	return e.newer.index.Put(message.key(), spool.Numbers(place))
}

func (e *exclusions) find(message identity) (route.Place, bool, error) {
	if e.newer.index.Empty() && e.older.index.Empty() {
		return route.Place{}, false, nil
	}
	place, found, err := e.newer.index.Get(message.key())
	if !found && err == nil {
		place, found, err = e.older.index.Get(message.key())
	}
	return route.Place(place), found, err
}

// prune forgets the older exclusions once the route has passed them all.
func (e *exclusions) prune(passed func(route.Place) bool) {
	if e.older.index.Empty() || passed(e.older.latest) {
		e.older.index.Reset()
		e.older, e.newer = e.newer, generation{}
	}
}

func (e *exclusions) reset() {
	e.older.index.Reset()
	e.newer.index.Reset()
}
