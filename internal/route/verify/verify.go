// Package verify compares a copy with its feed's table while both change, and mends what differs.
//
// Each table gives a checksum for each of its rows, in the order of its own key, and the two lists are sorted together on disk.
// A row whose checksums differ is only a suspect. It is read again on both sides, and compared by value until it is decided.
//
// Invariants:
//   - A row counts as equal only if the copy had it as the source did at some moment since the comparison began.
//   - A row is reported only if it has no change between the feed's saved position and the binlog's end after the reading,
//     and no record that the target has yet to deliver. So nothing need run, or stand still.
//   - The binlog shows a commit before a plain read can, so a row is reported only if a dirty reading differs from the copy too.
//   - A mend's version is a place in the binlog from before its rows were read, so each change that it may lack wins over it.
//   - No row is locked on the source, and no transaction outlasts one page, or one list of keys. Memory is bounded.
//   - Of a row's values, only its key is ever given out.
package verify

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/platform/table"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/route/target"
)

const pollEvery = 500 * time.Millisecond

// Job is the comparison of one copy.
type Job struct {
	Host *route.Host
	// Route is the target's feed, and Source is its table.
	Route  *route.Route
	Source *table.Table
	Target *target.Target

	Mend bool
	// Limit is how many differences are listed.
	Limit int
	// Wait is how long changes and snapshots that are under way may take to reach the copy.
	Wait time.Duration

	to target.Copy
}

// unsettled says why it cannot be told yet which rows are on their way.
type unsettled string

func (u unsettled) Error() string { return string(u) }

// Run compares, and with Mend mends. It begins again if a snapshot or DDL comes between.
func (j *Job) Run(ctx context.Context) (_ *Result, err error) {
	j.to, err = j.Target.OpenCopy()
	if err != nil {
		return nil, err
	}
	defer j.to.Close()
	patience := j.patience()
	for {
		result, err := j.attempt(ctx)
		if !errors.As(err, new(unsettled)) {
			return result, err
		}
		if !patience.pause(ctx, err.Error()) {
			return nil, fmt.Errorf("%w, so any row may be on its way: see to what binlane status says, or give a longer --wait", err)
		}
	}
}

func (j *Job) attempt(ctx context.Context) (*Result, error) {
	p, err := j.pair(ctx)
	if err != nil {
		return nil, err
	}
	began, err := j.mark(ctx)
	if err != nil {
		return nil, err
	}
	c := &comparison{Job: j, pair: p, began: began}
	result := &Result{Copy: j.Target.FullName(), Key: p.names(p.key), Uncompared: p.uncompared}
	suspects, err := p.suspects(ctx, result)
	if err != nil {
		return nil, err
	}
	defer suspects.close()
	v, err := c.decide(ctx, suspects)
	if err != nil {
		return nil, err
	}
	defer v.differing.close()
	result.Findings = v.Findings
	if j.Mend && result.Found() > 0 && result.Obstacle == "" {
		err = c.mend(ctx, v.differing, result)
	}
	return result, err
}

// patience is one wait, which begins at its first pause.
type patience struct {
	*Job
	since time.Time
}

func (j *Job) patience() *patience { return &patience{Job: j} }

// pause returns false once the job's Wait is over.
func (p *patience) pause(ctx context.Context, because string) bool {
	if p.since.IsZero() {
		p.since = time.Now()
		p.Host.Log.Info().Str("route", p.Target.FullName()).Msg("waiting, since " + because)
	}
	if time.Since(p.since) >= p.Wait {
		return false
	}
	route.Pause(ctx, pollEvery)
	return true
}
