package cdc

import (
	"math"
	"time"

	"github.com/binlane/binlane/internal/platform/gtid"
	"github.com/binlane/binlane/position"
)

func (f *follower) settled() error {
	onlyQuiet, through := f.tables.onlyQuiet, f.through
	f.tables.onlyQuiet, f.through = false, time.Time{}
	if f.rereading {
		f.rereading = !f.at.Reached(f.from.Position)
		return nil
	}
	f.moved = f.moved || !onlyQuiet
	if !f.handled.Empty() && f.gtids.HasAll(f.handled) {
		f.handled = gtid.Set{}
	}
	if f.reachedUntil() {
		return errReachedEnd
	}
	if f.reader.Passed != nil && !through.IsZero() {
		return f.reader.Passed(f.at, through)
	}
	return nil
}

func (f *follower) reachedUntil() bool {
	if f.until.Empty() {
		return f.reader.Until != nil && f.at.Reached(*f.reader.Until)
	}
	return f.gtids.HasAll(f.until)
}

// leaving reports the old file's last place, since the new one's first is no use
// as a checkpoint until it is dated.
func (f *follower) leaving() error {
	err := f.progress()
	f.moved = false
	return err
}

// clockSlack is how long after UntilTime a commit from before it may still arrive.
const clockSlack = time.Second

func (f *follower) passed(heartbeat bool) error {
	if end := f.reader.UntilTime; heartbeat && !end.IsZero() && f.link.heardAt.Sub(end) > clockSlack && !f.group.open {
		return errReachedEnd
	}
	if heartbeat && f.reader.Passed != nil && !f.group.open && !f.rereading {
		if err := f.reader.Passed(f.at, f.link.heardAt); err != nil {
			return err
		}
	}
	if f.moved && time.Since(f.reported) >= progressEvery {
		return f.progress()
	}
	return nil
}

func (f *follower) progress() error {
	// The protocol cannot ask for an offset past 4 GB. The server rotates after
	// the transaction that got there, so a usable place soon follows.
	if !f.moved || f.reader.Progress == nil || f.at.Offset > math.MaxUint32 {
		return nil
	}
	f.moved, f.reported = false, time.Now()
	return f.reader.Progress(f.checkpoint())
}

// checkpoint returns the latest place that all has been handed over before.
func (f *follower) checkpoint() position.Checkpoint {
	if f.rereading {
		return f.from
	}
	checkpoint := position.Checkpoint{Position: f.place(), Handled: f.handled.String(), Layouts: f.known.encode()}
	if len(f.prepared) > 0 {
		oldest := f.prepared[0].start
		checkpoint.Prepared = &oldest
	}
	return checkpoint
}
