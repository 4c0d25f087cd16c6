package status

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/state"
)

func TestTheHistoryHasOnlyTheLastHour(t *testing.T) {
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		ctx, db := t.Context(), emptyState(t, server)
		must(t, state.Migrate(ctx, db))
		var at time.Time
		must(t, readClock(ctx, db, &at))
		r := Recorder{Settings: Settings{Name: "p"}, State: db}
		for _, point := range []struct {
			age   time.Duration
			ended int64
		}{
			{70 * time.Minute, 1}, {65 * time.Minute, 2}, {30 * time.Minute, 3},
			{10 * time.Minute, 4}, // in the first one's place
			{10*time.Minute - pointEvery, 4}, {10*time.Minute - idlePointEvery, 4},
			{-20 * time.Minute, 5}, // from before the clock was set back
		} {
			must(t, r.store(ctx, Point{At: at.Add(-point.age), Ended: Ended{Total: point.ended}}))
		}
		history, err := ReadHistory(ctx, db, "p")
		must(t, err)
		var ages []time.Duration
		for _, text := range history.Points {
			var p Point
			must(t, json.Unmarshal(text, &p))
			ages = append(ages, at.Sub(p.At))
		}
		var rows int
		must(t, db.QueryRowContext(ctx, "SELECT COUNT(*) FROM history").Scan(&rows))
		if got := fmt.Sprint(ages); got != "[30m0s 10m0s 9m50s]" || rows != 5 {
			t.Errorf("the points' ages are %s, in %d rows", got, rows)
		}
	})
}
