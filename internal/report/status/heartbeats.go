package status

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/payout/calendar"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/platform/health"
	"github.com/binlane/binlane/internal/platform/state"
	"github.com/binlane/binlane/internal/route"
)

const (
	// staleAfter is for a process that keeps its lock, but cannot write.
	staleAfter = 3 * writeEvery
	// deadShownFor is how long a dead instance that nothing replaces is a problem.
	deadShownFor = 5 * time.Minute

	mostRows, mostChecks, mostDetail = 500, 20, 1000
)

// heartbeat is stored in its JSON form.
type heartbeat struct {
	Process
	StartedAt time.Time        `json:"started_at"`
	Checks    []Check          `json:"checks,omitempty"`
	Since     *sample          `json:"since,omitempty"`
	Routes    []route.Standing `json:"routes,omitempty"`
	// Closed has a consumer's windows, which a reload may have changed.
	Closed calendar.Calendar `json:"closed,omitempty"`
	// CallTimes are those of a consumer's latest calls.
	CallTimes callTimes `json:"call_times,omitempty"`
	// Stopped means that the process has ended cleanly.
	Stopped bool `json:"stopped,omitempty"`
}

func ownChecks(findings []health.Finding) (checks []Check) {
	levels := [...]Level{health.Warning: LevelWarning, health.Failure: LevelFailing, health.Stale: LevelStale}
	// Each of a great many partitions may have a finding, and the cut must spare the problems.
	slices.SortStableFunc(findings, func(x, y health.Finding) int { return int(y.Kind - x.Kind) })
	for _, found := range findings {
		// A route has a check of its own.
		if !diagnosis.RepeatsState(found.Name) && !strings.HasPrefix(string(found.Name), route.CheckPrefix) && len(checks) < mostChecks {
			checks = append(checks, Check{Name: string(found.Name), Level: levels[found.Kind], Detail: fmt.Sprintf("%.*s", mostDetail, found.Cause)})
		}
	}
	return checks
}

// row is a stored heartbeat.
type row struct {
	heartbeat
	alive bool
	// through is zero unless its relay has been active.
	seenAt, through time.Time
}

// heartbeats are the stored ones of a pipeline.
type heartbeats struct {
	// rows are the recent ones, the latest first.
	rows []row
	// through is the latest of all rows, or zero.
	through time.Time
}

func readHeartbeats(ctx context.Context, db *sql.DB, name string) (h heartbeats, err error) {
	// This comes first, so that no row is behind it for having been read earlier.
	through, err := readThrough(ctx, db, name)
	h.through = through.Time
	if err != nil {
		return h, err
	}
	rows, err := db.QueryContext(ctx, "SELECT heartbeat, seen_at, read_through, IS_USED_LOCK(CONCAT('"+state.HeartbeatLock+"', CAST(session AS CHAR))) IS NOT NULL "+
		"AND seen_at > UTC_TIMESTAMP(6) - INTERVAL ? SECOND FROM "+state.HeartbeatTable+
		" WHERE pipeline = ? AND seen_at > UTC_TIMESTAMP(6) - INTERVAL ? SECOND ORDER BY seen_at DESC LIMIT ?", staleAfter.Seconds(), name, deadShownFor.Seconds(), mostRows)
	if err != nil {
		return h, err
	}
	defer rows.Close()
	for rows.Next() {
		var (
			one  row
			text []byte
		)
		if err := rows.Scan(&text, &one.seenAt, &through, &one.alive); err != nil {
			return h, err
		}
		if err := json.Unmarshal(text, &one.heartbeat); err != nil {
			return h, fmt.Errorf("a heartbeat is damaged: %w", err)
		}
		one.through = through.Time
		one.alive = one.alive && !one.Stopped
		h.rows = append(h.rows, one)
	}
	return h, rows.Err()
}

func readThrough(ctx context.Context, db *sql.DB, name string) (through sql.NullTime, err error) {
	err = db.QueryRowContext(ctx, "SELECT MAX(read_through) FROM "+state.HeartbeatTable+" WHERE pipeline = ?", name).Scan(&through)
	return through, err
}

// running counts the live processes that run a loop.
func (h heartbeats) running(role diagnosis.Role) (count int) {
	for _, one := range h.rows {
		if one.alive && one.Has(role) {
			count++
		}
	}
	return count
}

// lag trusts a live relay that keeps up, since it writes at once when it no longer does.
// Without any heartbeat of a relay, it goes by when the position was saved.
func (h heartbeats) lag(savedAt, now time.Time) time.Duration {
	if h.through.IsZero() {
		return now.Sub(savedAt)
	}
	lag := now.Sub(h.through)
	for _, row := range h.rows {
		if said := row.seenAt.Sub(row.through); row.alive && said < smallLag {
			lag = min(lag, said)
		}
	}
	return lag
}

// windows returns those of the youngest live consumer, or configured if there is none. The file may have changed since it was read.
func (h heartbeats) windows(configured calendar.Calendar) calendar.Calendar {
	var youngest time.Time
	for _, one := range h.rows {
		if one.alive && one.Has(diagnosis.RoleConsumer) && one.StartedAt.After(youngest) {
			configured, youngest = one.Closed, one.StartedAt
		}
	}
	return configured
}

// instances returns those that are alive, and the dead that nothing has replaced, oldest first.
// A later process at the same place replaces one. So does a live one elsewhere that
// has its roles and started after it was last seen, but that replaces only one.
func (h heartbeats) instances() []Instance {
	var alive, dead []row
	for i, one := range h.rows {
		samePlace := func(other row) bool { return other.Host == one.Host && other.Admin == one.Admin }
		switch {
		case one.alive:
			alive = append(alive, one)
		case !one.Stopped && !slices.ContainsFunc(h.rows[:i], samePlace):
			dead = append(dead, one)
		}
	}
	shown, spare := slices.Clone(alive), alive
	for _, one := range dead {
		replaces := func(other row) bool {
			return other.StartedAt.After(one.seenAt) && !slices.ContainsFunc(one.Roles, func(role diagnosis.Role) bool { return !other.Has(role) })
		}
		if i := slices.IndexFunc(spare, replaces); i >= 0 {
			spare = slices.Delete(spare, i, i+1)
		} else {
			shown = append(shown, one)
		}
	}
	instances := make([]Instance, len(shown))
	for i, one := range shown {
		instances[i] = Instance{one.Process, one.alive, one.StartedAt, one.seenAt, append([]Check{}, one.Checks...)}
		for c := 0; c < len(one.Checks) && !one.alive; c++ {
			instances[i].Checks[c].Level = LevelStale
		}
	}
	slices.SortFunc(instances, func(x, y Instance) int { return x.StartedAt.Compare(y.StartedAt) })
	return instances
}
