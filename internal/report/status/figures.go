package status

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/transfer"
)

// report takes the local time, for when the state's is not known.
func (f *facts) report(local time.Time) Report {
	r := Report{Pipeline: f.Name, At: local, Transfers: !f.OnlyRoutes}
	if f.stateErr == nil {
		r.At, r.Instances = f.census.Now, f.heartbeats.instances()
	}
	if f.stateErr == nil && r.Transfers {
		at := f.live.Checkpoint.Position
		r.Position = &Position{at.File, at.Offset, at.GTIDs, f.live.SavedAt}
		r.LagSeconds = seconds(f.heartbeats.lag(f.live.SavedAt, r.At))
		r.OldestWaitSeconds = f.waitSeconds(f.oldestWait())
		r.OldestOpenWaitSeconds = f.waitSeconds(f.oldestOpenWait())
		r.Calls = &Calls{InFlight: f.inFlight, Limit: f.MaxInFlight}
		if r.Running(diagnosis.RoleConsumer) > 0 {
			kept := f.standing.Limits
			r.Calls.Limit, r.Calls.PerDestination, r.Calls.Rate = cmp.Or(kept.MaxInFlight, f.MaxInFlight), kept.PerDestination, kept.Rate
		}
		r.Closed = f.Closed.InForce(r.At)
		r.Pauses = f.pauses(r.Instances)
		r.Held = f.held()
		r.Doubts = f.unsettled()
		r.Audit = f.audit()
		r.Backlog = f.backlog(r.Pauses)
		r.Destinations = f.destinations(r.Backlog)
		r.Ended = f.ended()
		r.EndedPerSecond = new(rounded(f.endedPerSecond()))
		r.DrainSeconds = drain(r.Backlog, *r.EndedPerSecond)
	}
	routes, checks := f.routeReports()
	r.Routes, r.Checks = routes, append(f.checks(&r), checks...)
	r.Exports, checks = f.exportReports(r.At)
	r.Checks = append(r.Checks, checks...)
	r.Healthy = !slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Level.Problem() })
	r.Headline = headline(&r)
	return r
}

func seconds(d time.Duration) *float64 { return new(rounded(max(d, 0).Seconds())) }

func rounded(value float64) float64 { return math.Round(value*1000) / 1000 }

func (f *facts) oldestWait() (wait time.Duration) {
	times := []time.Time{f.outlook.WaitingSince}
	if f.unread != nil {
		times = append(times, f.unread.since)
	}
	for _, since := range slices.DeleteFunc(times, time.Time.IsZero) {
		wait = max(wait, f.census.Now.Sub(since))
	}
	return wait
}

// waitSeconds is nil if nothing that was counted waits, but something else may.
func (f *facts) waitSeconds(wait time.Duration) *float64 {
	if wait <= 0 && f.uncounted() != "" {
		return nil
	}
	return seconds(wait)
}

func (f *facts) ended() *Ended {
	counts := f.census.Counts
	return &Ended{
		Total: f.census.Ended(), Succeeded: counts[transfer.StateSucceeded], Rejected: counts[transfer.StateRejected],
		Deferred: counts[transfer.StateDeferred], Skipped: counts[transfer.StateSkipped], Excluded: counts[transfer.StateExcluded],
	}
}

func (f *facts) audit() *Audit {
	if f.audited.At.IsZero() {
		return nil
	}
	a := &Audit{At: f.audited.At, Found: map[string]int64{}, Undecided: f.audited.Undecided}
	for kind, count := range f.audited.Counts {
		a.Found[kind] = int64(count)
	}
	return a
}
