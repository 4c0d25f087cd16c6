package status

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/payout/diagnosis"
)

const (
	mostLag = time.Minute
	// longWait is only a warning, since a spike may take that long.
	longWait = 15 * time.Minute
	// auditSlack is how far past three periods a short audit may be.
	auditSlack = 5 * time.Minute
)

// verdict is a check without its name.
type verdict struct {
	level       Level
	detail, fix string
}

func passing(format string, args ...any) verdict {
	return verdict{level: LevelOK, detail: fmt.Sprintf(format, args...)}
}

func failing(c *diagnosis.Condition) verdict { return verdict{LevelFailing, c.Detail, c.Fix()} }

// executes reports whether the pipeline makes calls. A handler's file may have no executor.
func (f *facts) executes() bool {
	return f.MaxInFlight > 0 || f.stateErr == nil && f.standing.Limits.MaxInFlight > 0 && f.heartbeats.running(diagnosis.RoleConsumer) > 0
}

// checks are always the same for one configuration, so that an alert can name them.
func (f *facts) checks(r *Report) []Check {
	executes := f.executes()
	checks := []Check{
		server("state", f.stateErr, "it answers"),
		server("source", f.sourceErr, "its binlog ends at "+f.end.String()),
		server("kafka", f.kafkaErr, "it answers"),
	}
	for _, c := range []struct {
		name    string
		applies bool
		judge   func(*Report) verdict
	}{
		{"relay", r.Transfers, running(diagnosis.RoleRelay)},
		{"consumer", executes, running(diagnosis.RoleConsumer)},
		{"scheduler", f.Schedules, running(diagnosis.RoleScheduler)},
		{"instances", true, judgeInstances},
		{"gap", r.Transfers, judgePauses(LevelFailing, "none is open", diagnosis.NameGap)},
		{"lag", r.Transfers, judgeLag},
		{"ledger", r.Transfers, judgePauses(LevelFailing, "it has lost no write", diagnosis.NameLedgerStopped)},
		{"executor", executes, judgePauses(LevelFailing, "no breaker is tripped", diagnosis.NameBreaker, diagnosis.NameUnreachable, diagnosis.NameDestinationBreaker)},
		{"pause", r.Transfers, judgePauses(LevelWarning, "nothing is paused", diagnosis.NamePaused, diagnosis.NameDestinationPaused, diagnosis.NameRepartition)},
		{"window", len(f.Closed) > 0, judgeWindows},
		{"accepted", f.Accepts, f.judgeAccepted},
		{"held", executes, judgeHeld},
		{"doubt", executes, judgeDoubts},
		{"wait", executes, judgeWait},
		{"audit", executes && f.AuditEvery > 0, f.judgeAudit},
	} {
		v := verdict{level: LevelUnknown, detail: "the state cannot be read"}
		if c.applies && f.stateErr == nil {
			v = c.judge(r)
		}
		if c.applies {
			checks = append(checks, Check{c.name, v.level, v.detail, v.fix})
		}
	}
	return checks
}

// server has no Fix, since an error names its own.
func server(name string, err error, okDetail string) Check {
	switch {
	case errors.Is(err, errNotAsked):
		return Check{Name: name, Level: LevelUnknown, Detail: err.Error()}
	case err != nil:
		return Check{Name: name, Level: LevelFailing, Detail: err.Error()}
	}
	return Check{Name: name, Level: LevelOK, Detail: okDetail}
}

func running(role diagnosis.Role) func(*Report) verdict {
	return func(r *Report) verdict {
		if count := r.Running(role); count > 0 {
			return passing("%d running", count)
		}
		return failing(diagnosis.NotRunning(role))
	}
}

// judgeInstances tells of the most serious finding. Each instance lists its own.
func judgeInstances(r *Report) verdict {
	v := passing("%d alive", len(r.Instances))
	if len(r.Instances) == 0 {
		v = verdict{level: LevelUnknown, detail: "none is running"}
	}
	for _, i := range r.Instances {
		if !i.Alive {
			return verdict{LevelStale, fmt.Sprintf("%s has crashed, is frozen or cannot reach the state; it was last seen %s ago", i, Span(r.At.Sub(i.SeenAt))),
				"read its log, and start it again; if it is meant to be gone, this passes after " + Span(deadShownFor)}
		}
		for _, c := range i.Checks {
			if v.level == LevelOK || c.Level.Problem() && !v.level.Problem() {
				v = verdict{level: c.Level, detail: fmt.Sprintf("%s reports %s: %s", i, c.Name, c.Detail)}
			}
		}
	}
	return v
}

// judgePauses tells of the first pause with one of the reasons. It names no destination, since that is a row value.
func judgePauses(level Level, okDetail string, reasons ...diagnosis.Name) func(*Report) verdict {
	return func(r *Report) verdict {
		found := slices.DeleteFunc(slices.Clone(r.Pauses), func(p Pause) bool { return !slices.Contains(reasons, p.Reason) })
		if len(found) == 0 {
			return passing("%s", okDetail)
		}
		v := verdict{level, found[0].Detail, found[0].Fix}
		if found[0].Destination != "" {
			v.detail = "for a destination, " + v.detail
			v.fix = "see the destinations, which name it"
		}
		if len(found) > 1 {
			v.detail += fmt.Sprintf(" (and %d more)", len(found)-1)
		}
		return v
	}
}

func judgeLag(r *Report) verdict {
	if lag := duration(*r.LagSeconds); lag > mostLag {
		return verdict{LevelFailing, "moves of the last " + Span(lag) + " may not be published yet",
			"see the checks relay, instances, gap and kafka; if they pass, the relay is catching up"}
	}
	return passing("under %s", Span(mostLag))
}

func judgeWait(r *Report) verdict {
	if r.OldestOpenWaitSeconds == nil {
		return verdict{level: LevelUnknown, detail: r.Backlog.Uncounted}
	}
	if wait := duration(*r.OldestOpenWaitSeconds); wait > longWait {
		return verdict{LevelWarning, "a transfer has waited for " + Span(wait), "find it with binlane list --state waiting,in_doubt,held, then run binlane trace ID"}
	}
	return passing("no transfer has waited for %s", Span(longWait))
}

func (f *facts) judgeAudit(r *Report) verdict {
	a := f.audited
	// Before the first one, it is due from when a consumer started.
	if first := slices.IndexFunc(r.Instances, func(i Instance) bool { return i.Alive && i.Has(diagnosis.RoleConsumer) }); a.At.IsZero() && first >= 0 {
		a.Age = r.At.Sub(r.Instances[first].StartedAt)
	}
	var kinds []string
	for _, kind := range slices.Sorted(maps.Keys(a.Counts)) {
		if a.Counts[kind] > 0 {
			kinds = append(kinds, fmt.Sprint(a.Counts[kind], " ", kind))
		}
	}
	switch {
	case a.Age > 3*f.AuditEvery+auditSlack:
		return verdict{LevelStale, "no short audit has ended for " + Span(a.Age), "see the checks consumer and instances, and run binlane audit meanwhile"}
	case a.At.IsZero():
		return verdict{level: LevelUnknown, detail: "no short audit has run yet"}
	case len(kinds) > 0:
		return verdict{LevelFailing, "the table and the ledger disagreed " + Span(a.Age) + " ago: " + strings.Join(kinds, ", "), "binlane audit"}
	case a.Why != "" && a.UndecidedFor > 3*f.AuditEvery+auditSlack:
		return verdict{LevelStale, "the short audit has been undecided for " + Span(a.UndecidedFor) + ": " + a.Why, "binlane audit"}
	case a.Why != "": // which is usual for a while, behind a spike's backlog
		return verdict{LevelWarning, "the short audit is undecided: " + a.Why, "binlane audit"}
	case a.Partial:
		return passing("no discrepancy %s ago, in the part of the table that it saw", Span(a.Age))
	}
	return passing("no discrepancy %s ago", Span(a.Age))
}

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

// Span writes a length of time for a person, as 0.2s, 45s, 5m or 2h30m.
func Span(d time.Duration) string {
	d = max(d, 0)
	switch {
	case d < 10*time.Second:
		return fmt.Sprintf("%gs", float64(d.Round(100*time.Millisecond).Milliseconds())/1000)
	case d >= time.Hour:
		d = d.Round(time.Minute)
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.Round(time.Second).String())
}
