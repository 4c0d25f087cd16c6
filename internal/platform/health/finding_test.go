package health_test

import (
	"errors"
	"maps"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/binlane/binlane/internal/platform/health"
)

func TestFindingsGrowGraverWithTime(t *testing.T) {
	b := health.NewBoard(zerolog.Nop())
	b.Expect("loop")
	b.Report("loop", nil)
	b.Report("once", nil)
	b.Pending("joining", "soon")
	b.Pending("broken", "starting")
	b.Report("broken", errors.New("no"))
	b.Warn("odd", errors.New("hm"))
	for after, want := range map[time.Duration]map[health.Name]health.Kind{
		0:         {"joining": health.Warning, "broken": health.Failure, "odd": health.Warning},
		time.Hour: {"joining": health.Failure, "broken": health.Failure, "odd": health.Warning, "loop": health.Stale},
	} {
		got := map[health.Name]health.Kind{}
		for _, f := range b.Findings(time.Now().Add(after)) {
			got[f.Name] = f.Kind
		}
		if !maps.Equal(got, want) {
			t.Errorf("after %s: %v, want %v", after, got, want)
		}
	}
}
