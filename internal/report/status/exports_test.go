package status

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/report/export"
)

func TestAFileThatIsLateOrHeldFailsItsJobsCheck(t *testing.T) {
	now := time.Date(2027, 1, 3, 8, 0, 0, 0, time.UTC)
	job := &export.Job{Name: "daily", LateAfter: 15 * time.Minute, Schedule: export.Schedule{Zone: time.UTC}}
	due := func(ago time.Duration) export.Period { return export.Period{Name: "2027-01-02", Due: now.Add(-ago)} }
	for words, c := range map[string]struct {
		standing export.Standing
		level    Level
		overdue  float64
	}{
		"no process has run":           {export.Standing{Next: due(-time.Hour)}, LevelWarning, 0},
		"is due at 2027-01-03T07:59":   {export.Standing{Begun: true, Next: due(time.Minute)}, LevelOK, 60},
		"not delivered yet: no folder": {export.Standing{Begun: true, Next: due(time.Minute), Failure: "no folder"}, LevelWarning, 60},
		"is 1h late":                   {export.Standing{Begun: true, Next: due(time.Hour)}, LevelFailing, 3600},
		"late: no folder":              {export.Standing{Begun: true, Next: due(time.Hour), Failure: "no folder"}, LevelFailing, 3600},
		"--job daily --period 2027-01-02 with --delivered": {
			export.Standing{Begun: true, Next: due(-time.Hour), Held: []export.Entry{{Period: due(time.Second)}}}, LevelFailing, 1,
		},
	} {
		f := facts{exports: []exportFacts{{job, c.standing}}}
		exports, checks := f.exportReports(now)
		if got := checks[0]; got.Name != "export daily" || got.Level != c.level || !strings.Contains(got.Detail+got.Fix, words) || exports[0].OverdueSeconds != c.overdue {
			t.Errorf("got %+v and %+v, want %s with %q", got, exports[0], c.level, words)
		}
		f.stateErr = errors.New("down")
		if exports, checks = f.exportReports(now); exports != nil || checks[0].Level != LevelUnknown {
			t.Errorf("without the state, there are %+v and %+v", exports, checks)
		}
	}
}
