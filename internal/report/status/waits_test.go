package status

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/calendar"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/transfer"
)

func TestAWindowOrAnAcceptedCallExplainsOnlyItsOwnWaits(t *testing.T) {
	const secret = "BANK-7"
	// The report is made at three.
	closed := func(destination string, until time.Duration) func(*facts) {
		return func(f *facts) {
			f.Closed = calendar.Calendar{{Destination: destination, From: time.Hour, Until: until, Zone: time.UTC}}
		}
	}
	head := func(state transfer.State, destination string, age int, waitedFor ...string) func(*facts) {
		return func(f *facts) {
			e := &attempt.Entry{State: state, Chore: attempt.ChoreCall, Destination: destination, WaitedFor: waitedFor, SentAt: ago(age)}
			e.EnteredAt = ago(age)
			if f.outlook.WaitingSince.IsZero() {
				f.outlook.WaitingSince, f.outlook.Oldest = e.EnteredAt, []*attempt.Entry{e}
			}
			if state == transfer.StateAccepted {
				f.outlook.HasAccepted, f.accepted, f.census.Counts[state] = true, []*attempt.Entry{e}, 1
			} else {
				f.fronts = append(f.fronts, e)
			}
		}
	}
	tripped := func(f *facts) {
		f.standing.Destinations = gate.Gates{secret: {Breaker: gate.Breaker{Failures: 5}}}
	}
	type changes = []func(*facts)
	for name, c := range map[string]struct {
		changes
		// want is the open wait, and the checks that do not pass.
		want string
	}{
		"in a window":             {changes{closed(secret, 4*time.Hour), head("waiting", secret, 7000)}, "20"},
		"in a window for all":     {changes{closed(gate.Whole, 4*time.Hour), head("waiting", "", 7000)}, "0"},
		"from before it":          {changes{closed(secret, 4*time.Hour), head("waiting", secret, 9000)}, "1800 wait"},
		"just after it":           {changes{closed(secret, 179*time.Minute), head("waiting", secret, 7000)}, "60"},
		"behind one that waited":  {changes{closed(secret, 179*time.Minute), head("waiting", "other", 7000, secret)}, "60"},
		"at another destination":  {changes{closed(secret, 4*time.Hour), head("waiting", secret, 7000), head("waiting", "other", 1000)}, "1000 wait"},
		"a breaker in a window":   {changes{closed(secret, 4*time.Hour), tripped}, "20"},
		"a breaker after it":      {changes{closed(secret, 2*time.Hour), tripped}, "20 executor"},
		"accepted":                {changes{head("accepted", "", 7000)}, "20"},
		"accepted for too long":   {changes{head("accepted", "", 50_000)}, "20 accepted"},
		"beside an accepted call": {changes{head("accepted", "", 7000), head("waiting", "", 1000)}, "1000 wait"},
	} {
		f := well()
		f.Accepts, f.standing.Now = true, now
		for _, change := range c.changes {
			change(f)
		}
		r := f.report(now)
		got := fmt.Sprint(*r.OldestOpenWaitSeconds)
		for _, check := range r.Checks {
			if check.Level != LevelOK {
				got += " " + check.Name
			}
		}
		if got != c.want || strings.Contains(fmt.Sprint(r.Checks), secret) {
			t.Errorf("%s: got %s, want %s, and no row value in %v", name, got, c.want, r.Checks)
		}
	}
}
