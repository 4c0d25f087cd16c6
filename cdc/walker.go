package cdc

import (
	"errors"
	"fmt"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/binlane/binlane/cdc/internal/statement"
	"github.com/binlane/binlane/cdc/internal/wire"
	"github.com/binlane/binlane/internal/platform/gtid"
	"github.com/binlane/binlane/position"
)

// errReachedEnd is how a visitor ends a walk that has gone well.
var errReachedEnd = errors.New("reached the end of the range")

// visitor is told what a walker passes. An error from it ends the walk.
type visitor interface {
	// opened follows the first format description of each connection.
	opened() error
	// began follows the event that opens the walker's group.
	began() error
	// event is given each event of the group that the walker has no use for, and any incident.
	event(*replication.EventHeader, *wire.Body) error
	// statement is given each statement that neither begins nor ends the group.
	statement(*statement.Statement) error
	// ended comes while the walker's place is still the group's start.
	ended(ending) error
	// settled comes when the place has moved, and leaving before it moves to another file.
	settled() error
	leaving() error
	// passed follows every event that the server sent.
	passed(heartbeat bool) error
}

// walker goes through a log from one place between transactions to the next. This
// file tracks that place, and group.go what lies between two.
type walker struct {
	source *source
	visit  visitor

	at     position.Position // the latest place; its GTIDs are filled on demand
	gtids  gtid.Set
	offset uint64 // where the next event begins
	// loggedBy is the version of the server that wrote the file.
	loggedBy int

	link       link
	renewAfter time.Duration // in place of the constant, if set
	drained    func()        // if set, it is each connection's Drained
	sharing    *sharing      // nil without a Share
	group      group
	payload    payloadReader
	// logged is the event of the statement that is being visited.
	logged []byte
}

// start puts the walker at a place of its source's log.
func (w *walker) start(at position.Position) (err error) {
	if w.gtids, err = gtid.Parse(at.GTIDs); err != nil {
		return fmt.Errorf("the position's GTID set is damaged: %w", err)
	}
	w.at, w.at.GTIDs = at, ""
	return nil
}

func (w *walker) place() position.Position {
	at := w.at
	at.GTIDs = w.gtids.String()
	return at
}

func (w *walker) gap(cause Cause, format string, args ...any) *Gap {
	return &Gap{Cause: cause, At: w.place(), Detail: fmt.Sprintf(format, args...)}
}

// receive takes each event as the server sends it.
func (w *walker) receive(event *wire.Event) (err error) {
	switch {
	case event.EventType == replication.ROTATE_EVENT:
		err = w.rotate(event)
	case event.EventType == replication.FORMAT_DESCRIPTION_EVENT:
		err = w.openFile(event)
	case event.IsHeartbeat():
		err = w.heartbeat()
	case event.IsRepeatedEncryption():
	default:
		w.link.idleSince, w.link.stopped = time.Time{}, event.EventType == replication.STOP_EVENT
		w.advance(event)
		if err = w.apply(&event.EventHeader, &event.Body); errors.Is(err, errDamaged) {
			err = w.gap(CauseUnreadable, "a %s is damaged", event.EventType)
		}
	}
	if err != nil {
		return err
	}
	return w.visit.passed(event.IsHeartbeat())
}

// advance widens the header's 32-bit end offset, which wraps in a file past 4 GB.
func (w *walker) advance(event *wire.Event) {
	w.offset += uint64(event.LogPos - uint32(w.offset))
}

func (w *walker) rotate(event *wire.Event) error {
	file := event.NextFile()
	if file == w.at.File {
		return nil // the server repeats the name whenever it opens a file
	}
	if event.IsArtificial() && !w.link.stopped && w.link.stale && !w.link.borrowed {
		return errRenew // the file has no proper end: the server crashed, or the log was reset
	}
	if err := w.drop(abandoned); err != nil {
		return err
	}
	if err := w.visit.leaving(); err != nil {
		return err
	}
	w.at.File, w.at.Offset, w.at.FileCreated = file, wire.FirstOffset, 0
	w.offset, w.link.stale = wire.FirstOffset, true
	return nil
}

func (w *walker) openFile(event *wire.Event) error {
	created := int64(event.Timestamp)
	if w.at.FileCreated != 0 && w.at.FileCreated != created {
		return w.gap(CauseReset, "the binlog was reset: %s is not the file that was read before", w.at.File)
	}
	w.at.FileCreated, w.loggedBy = created, versionIn(event.Body.Head)
	if !w.link.opened {
		w.link.opened = true
		if err := w.visit.opened(); err != nil {
			return err
		}
	}
	if event.LogPos != 0 { // or it was sent again, ahead of a place further into the file
		w.advance(event)
	}
	return nil
}

// versionIn reads a format description's server version, as 80402 for 8.4.2.
func versionIn(description []byte) int {
	c := cursor{rest: description}
	c.bytes(2)
	var major, minor, patch int
	_, _ = fmt.Sscanf(string(c.bytes(50)), "%d.%d.%d", &major, &minor, &patch) // what is missing stays 0
	return major*10000 + minor*100 + patch
}

// settle notes that the log is between transactions at w.offset.
func (w *walker) settle() error {
	w.at.Offset, w.link.stale = w.offset, true
	return w.visit.settled()
}
