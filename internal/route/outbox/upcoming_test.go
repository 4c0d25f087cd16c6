package outbox

import (
	"strconv"
	"testing"

	"github.com/binlane/binlane/internal/platform/spool"
	"github.com/binlane/binlane/internal/route"
)

func TestEntriesAreForgottenThoughSomeAreAlwaysAhead(t *testing.T) {
	const count, lag = 200, 10
	var e upcoming
	defer e.reset()
	for i := range uint64(count) {
		e.prune(func(place route.Place) bool { return place[1]+lag < i })
		if err := e.put(strconv.AppendUint(nil, i, 10), spool.Numbers{1, i}, route.Place{1, i}); err != nil {
			t.Fatal(err)
		}
		for earlier := range i + 1 {
			place, found, err := e.get(strconv.AppendUint(nil, earlier, 10))
			ahead, longPassed := earlier+lag >= i, earlier+3*lag < i
			if err != nil || ahead && place != (spool.Numbers{1, earlier}) || longPassed && found {
				t.Fatalf("after entry %d, entry %d is at %v: %v", i, earlier, place, err)
			}
		}
	}
}
