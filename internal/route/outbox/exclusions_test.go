package outbox

import (
	"strconv"
	"testing"

	"github.com/binlane/binlane/internal/route"
)

func TestExclusionsAreForgottenThoughSomeAreAlwaysAhead(t *testing.T) {
	const count, lag = 200, 10
	var e exclusions
	defer e.reset()
	for i := range uint64(count) {
		e.prune(func(place route.Place) bool { return place[1]+lag < i })
		if err := e.add(identity{row: strconv.FormatUint(i, 10)}, route.Place{1, i}); err != nil {
			t.Fatal(err)
		}
		for earlier := range i + 1 {
			place, found, err := e.find(identity{row: strconv.FormatUint(earlier, 10)})
			ahead, longPassed := earlier+lag >= i, earlier+3*lag < i
			if err != nil || ahead && place != (route.Place{1, earlier}) || longPassed && found {
				t.Fatalf("after exclusion %d, exclusion %d is at %v: %v", i, earlier, place, err)
			}
		}
	}
}
