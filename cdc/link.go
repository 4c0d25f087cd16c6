package cdc

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"
)

// renewAfter is how long a connection may bring nothing but heartbeats.
const renewAfter = 10 * time.Second

// errRenew ends a connection so that a new one verifies the file again.
//
// After RESET BINARY LOGS the server goes on serving the deleted file to a
// connection that has it open, if the new file took its name. That connection
// gets heartbeats and no events, and at the next rotation it passes over the new
// file without a word. Only a new connection sees that the file is another.
var errRenew = errors.New("the connection must be renewed")

// link is what the follower knows of its current connection.
type link struct {
	opened bool // the first file's format description has been verified
	// stale is set once the connection has moved or waited, so that the file may
	// have been replaced since it was verified.
	stale bool
	// idleSince is the first heartbeat after the latest event, or zero.
	idleSince time.Time
	// stopped is set when the latest event was that of a server's shutdown.
	stopped bool
}

// run reads, on one connection after another, until an error that renewing
// cannot cure.
func (f *follower) run(ctx context.Context) error {
	for {
		if f.at.Offset > math.MaxUint32 {
			return f.gap(CauseUnreadable, "the server cannot be asked for an offset past 4 GB")
		}
		f.resetGroup()
		f.link, f.offset = link{}, f.at.Offset
		err := dump(ctx, f.reader.Server, f.at, f.identify, f.receive)
		refusal, refused := errors.AsType[*refusalError](err)
		switch {
		case errors.Is(err, errRenew), refused && f.link.stale:
		case refused && f.link.opened:
			return f.gap(CauseUnreadable, "the position lies inside an event, or the file is damaged (%s)", refusal.message)
		case refused:
			return f.gap(CausePurged, "the server cannot send its binlog from here, because it was purged or reset (%s)", refusal.message)
		default:
			return err
		}
	}
}

func (f *follower) heartbeat() error {
	f.link.stale = true
	if f.link.idleSince.IsZero() {
		f.link.idleSince = time.Now()
	}
	if time.Since(f.link.idleSince) >= cmp.Or(f.reader.renewAfter, renewAfter) {
		return errRenew
	}
	return nil
}
