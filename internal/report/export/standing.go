package export

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/platform/dbserver"
)

const (
	// mostHeldNamed bounds the held periods that a Standing has.
	mostHeldNamed = 100
	// forgetAfter is how long retention waits for a job that no process has run, and that its own configuration lacks.
	forgetAfter = 30 * 24 * time.Hour
	// pruneMargin covers the time between asking what is owed and pruning.
	pruneMargin = time.Hour
)

// Standing is a job at one moment.
type Standing struct {
	// Begun is false until a process has run the job. Next is then the period that it would begin with.
	Begun bool
	// Next is the oldest period that is neither delivered nor held.
	Next Period
	// Failure is that of the latest try at it, or "".
	Failure string
	RetryAt time.Time
	// Last is the latest that is delivered, or nil.
	Last *Entry
	Held []Entry
}

// Standing works whether or not a process runs the job. It takes the ledger's id.
func (j *Job) Standing(ctx context.Context, db *sql.DB, pipeline int) (standing Standing, err error) {
	s := store{db, pipeline, j.Name}
	a, err := s.account(ctx)
	if err != nil {
		return standing, err
	}
	if a == nil {
		now, err := s.now(ctx)
		return Standing{Next: j.first(now)}, err
	}
	standing = Standing{Begun: true, Next: j.following(a.last, a.next)}
	open, err := s.oldestOpen(ctx)
	if err != nil {
		return standing, err
	}
	if open != nil {
		standing.Next, standing.Failure, standing.RetryAt = open.Period, a.failure, a.retryAt
	}
	if standing.Held, err = s.entries(ctx, "stage = 'held' ORDER BY since LIMIT ?", mostHeldNamed); err != nil {
		return standing, err
	}
	standing.Last, err = s.entry(ctx, "stage = 'delivered' ORDER BY since DESC")
	return standing, err
}

// Keep returns for how long the ledger must keep fields, so that each period which a job owes or holds can be written.
// That includes the jobs which only other processes have.
func Keep(ctx context.Context, db *sql.DB, pipeline int, jobs []*Job) (time.Duration, error) {
	type owing struct {
		job           string
		since, seenAt time.Time
	}
	scan := func(rows *sql.Rows) (o owing, err error) {
		err = rows.Scan(&o.job, &o.seenAt, &o.since)
		return o, err
	}
	all, err := dbserver.Collect(ctx, db, scan, "SELECT job, seen_at, COALESCE((SELECT MIN(since) FROM export_periods p WHERE p.pipeline = j.pipeline AND p.job = j.job "+
		"AND stage IN ('owed', 'begun', 'arrived', 'held')), next_since) FROM export_jobs j WHERE pipeline = ?", pipeline)
	if err != nil || len(all)+len(jobs) == 0 {
		return 0, err
	}
	now, err := store{db: db}.now(ctx)
	for _, j := range jobs {
		if i := slices.IndexFunc(all, func(o owing) bool { return o.job == j.Name }); i >= 0 {
			all[i].seenAt = now
		} else {
			all = append(all, owing{since: j.first(now).Since, seenAt: now})
		}
	}
	var keep time.Duration
	for _, o := range all {
		if now.Sub(o.seenAt) < forgetAfter {
			keep = max(keep, now.Sub(o.since)+pruneMargin)
		}
	}
	return keep, err
}
