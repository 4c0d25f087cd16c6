package cdc

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/binlane/binlane/cdc/internal/wire"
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

// link is what a walker knows of its current connection.
type link struct {
	opened bool // the first file's format description has been verified
	// stale is set once the connection has moved or waited, so that the file may
	// have been replaced since it was verified.
	stale bool
	// idleSince is the first heartbeat after the latest event, or zero.
	idleSince time.Time
	// heardAt is when the latest heartbeat came off the connection, which may be another walker's.
	heardAt time.Time
	// stopped is set when the latest event was that of a server's shutdown.
	stopped bool
	// borrowed is set while the events come from another walker, which sees to renewing.
	borrowed bool
}

// walk reads, on one connection after another, until an error that renewing
// cannot cure.
func (w *walker) walk(ctx context.Context) error {
	defer w.payload.close()
	if w.sharing != nil {
		defer w.sharing.leave()
	}
	for {
		if w.at.Offset > math.MaxUint32 {
			return w.gap(CauseUnreadable, "the server cannot be asked for an offset past 4 GB")
		}
		if err := w.drop(interrupted); err != nil {
			return err
		}
		if w.sharing != nil && w.sharing.subscribe(w.at) {
			if err := w.readShared(ctx); !errors.Is(err, errRenew) {
				return err
			}
			continue
		}
		refusal, err := w.stream(ctx)
		switch {
		case errors.Is(err, errRenew), refusal != nil && w.link.stale:
		case refusal != nil && w.link.opened:
			return w.gap(CauseUnreadable, "the position lies inside an event, or the file is damaged (%s)", refusal.Message)
		case refusal != nil:
			return w.gap(CausePurged, "the server cannot send its binlog from here, because it was purged or reset (%s)", refusal.Message)
		default:
			return err
		}
	}
}

// stream reads on one connection. A refusal is that connection's own, and no visitor's.
func (w *walker) stream(ctx context.Context) (*wire.RefusalError, error) {
	w.link, w.offset = link{}, w.at.Offset
	conn, err := w.source.dump(ctx, w.at.File, uint32(w.at.Offset))
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	conn.Drained = w.drained
	if w.sharing != nil {
		w.sharing.openRing()
		conn.Drained = func() {
			if w.drained != nil {
				w.drained()
			}
			w.sharing.pause()
		}
	}
	for first := true; ; first = false {
		event, err := conn.Next()
		if err != nil {
			refusal, _ := errors.AsType[*wire.RefusalError](err)
			return refusal, err
		}
		if w.sharing == nil {
			err = w.receive(event)
		} else {
			err = w.receiveShared(event, first)
		}
		if err != nil {
			return nil, err
		}
	}
}

func (w *walker) heartbeat() error {
	w.link.stale = true
	if w.link.borrowed {
		return nil
	}
	w.link.heardAt = time.Now()
	if w.link.idleSince.IsZero() {
		w.link.idleSince = w.link.heardAt
	}
	if time.Since(w.link.idleSince) >= cmp.Or(w.renewAfter, renewAfter) {
		return errRenew
	}
	return nil
}
