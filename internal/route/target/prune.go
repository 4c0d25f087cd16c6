package target

import (
	"context"
	"fmt"

	"github.com/binlane/binlane/internal/route"
)

// pruning follows a snapshot that has ended until it is delivered. A row that has no record in it, nor
// since, went without one, as in a gap.
type pruning struct {
	sweep route.Sweep
	// ends are the partitions', from after the snapshot's. They are nil if there is none to follow.
	ends []int64
	// done is nil until the rows are being removed.
	done chan struct{}
}

// watchSweep takes the runner's context, and one for a query.
func (u *runner) watchSweep(ctx, query context.Context) (err error) {
	p := &u.pruning
	if p.ends == nil {
		if p.sweep, err = u.sweep(query); err != nil || p.sweep.Open || !u.progress.precedes(p.sweep) {
			return err
		}
		if p.ends, err = u.topic.Ends(query, len(u.progress.Partitions)); err != nil {
			return err
		}
	}
	lacking := u.progress.Lost != nil && *u.progress.Lost >= p.sweep.Number
	switch {
	case lacking:
		u.progress.Swept, u.progress.SweptSince = p.sweep.Number, p.sweep.Since
		*p = pruning{}
	case p.done == nil && u.tried(p.ends):
		done, since, refused := make(chan struct{}), p.sweep.Since, u.backlog.refused()
		p.done = done
		u.helpers.Go(func() { u.prune(ctx, since, refused, done) })
	case p.done != nil:
		select {
		case <-p.done:
			u.progress.Swept, u.progress.SweptSince, u.progress.Lost = p.sweep.Number, p.sweep.Since, nil
			*p = pruning{}
		default:
		}
	}
	return nil
}

// precedes reports whether a snapshot is later than the last that was delivered.
func (p *Progress) precedes(sweep route.Sweep) bool {
	return sweep.Number > p.Swept || p.SweptSince != "" && sweep.Since > p.SweptSince
}

// tried lets a record that was refused pass, since a row that is to be removed may be what it collides with.
func (u *runner) tried(ends []int64) bool {
	for partition, end := range ends {
		if u.intake.from[partition] < end {
			return false
		}
	}
	for _, r := range u.backlog.pending {
		if r.Offset < ends[r.Partition] && !isRefusal(r.failure) {
			return false
		}
	}
	return true
}

func (u *runner) prune(ctx context.Context, since string, refused []record, done chan<- struct{}) {
	defer u.Tracker.Block(route.PartSweep, nil, "")
	for ; ctx.Err() == nil; route.Pause(ctx, pauseAfterError) {
		err := route.Contain(func() error { return u.to.prune(ctx, since, refused) })
		if err == nil {
			close(done)
			return
		}
		if ctx.Err() == nil {
			u.Tracker.Block(route.PartSweep, fmt.Errorf("remove the rows that the snapshot did not find: %w", err), "")
		}
	}
}
