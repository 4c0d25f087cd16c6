package cdc

import (
	"encoding/json"
	"fmt"
	"math"
	"time"

	protocol "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/binlane/binlane/position"
)

// firstOffset is where a binlog file's first event begins.
const firstOffset = 4

// follower is the state of one Follow. This file tracks its place in the log,
// and group.go what happens between two places.
type follower struct {
	reader *Reader
	from   position.Checkpoint
	tables *tableSet

	at     position.Position // the latest place between transactions; its GTIDs are filled on demand
	gtids  *protocol.MysqlGTIDSet
	offset uint64 // where the next event begins

	link      link
	connected bool // Connected has been called

	// rereading is set between from.Prepared and from.Position, where only the
	// rows of prepared transactions are of interest.
	rereading bool
	group     group
	prepared  []*preparedGroup // oldest first
	payload   payloadReader

	moved    bool
	reported time.Time
}

func newFollower(reader *Reader, from position.Checkpoint) (*follower, error) {
	var known layouts
	if err := json.Unmarshal(from.Layouts, &known); err != nil {
		return nil, fmt.Errorf("the checkpoint's layouts are damaged: %w", err)
	}
	f := &follower{reader: reader, from: from, tables: newTableSet(known, reader.Quiet), at: from.Position}
	if from.Prepared != nil {
		f.at, f.rereading = *from.Prepared, true
	}
	gtids, err := protocol.ParseMysqlGTIDSet(f.at.GTIDs)
	if err != nil {
		return nil, fmt.Errorf("the checkpoint's GTID set is damaged: %w", err)
	}
	f.gtids, _ = gtids.(*protocol.MysqlGTIDSet)
	f.group.rows = &spool{}
	return f, nil
}

func (f *follower) close() {
	f.group.rows.reset()
	for _, p := range f.prepared {
		p.rows.reset()
	}
	f.payload.close()
}

func (f *follower) gap(cause Cause, format string, args ...any) *Gap {
	return &Gap{Cause: cause, Tables: f.tables.names(), At: f.place(), Detail: fmt.Sprintf(format, args...)}
}

func (f *follower) identify(server string) error {
	if server != f.at.Server {
		return f.gap(CauseServer, "the position belongs to server %s, but server %s answers now", f.at.Server, server)
	}
	return nil
}

// receive takes each event as the server sends it.
func (f *follower) receive(event *replication.BinlogEvent) error {
	header := event.Header
	var err error
	switch body := event.Event.(type) {
	case *replication.RotateEvent:
		err = f.rotate(header, string(body.NextLogName))
	case *replication.FormatDescriptionEvent:
		err = f.openFile(header)
	case *replication.GenericEvent:
		if isHeartbeat(header) {
			err = f.heartbeat()
			break
		}
		f.link.idleSince, f.link.stopped = time.Time{}, header.EventType == replication.STOP_EVENT
		f.advance(header)
		err = f.apply(header, body.Data)
	}
	if err != nil {
		return err
	}
	if f.moved && time.Since(f.reported) >= progressEvery {
		return f.progress()
	}
	return nil
}

// advance widens the header's 32-bit end offset, which wraps in a file past 4 GB.
func (f *follower) advance(header *replication.EventHeader) {
	f.offset += uint64(header.LogPos - uint32(f.offset))
}

func (f *follower) rotate(header *replication.EventHeader, file string) error {
	if file == f.at.File {
		return nil // the server repeats the name whenever it opens a file
	}
	if isArtificial(header) && !f.link.stopped && f.link.stale {
		return errRenew // the file has no proper end: the server crashed, or the log was reset
	}
	if err := f.abandonGroup(); err != nil {
		return err
	}
	// The place is no use as a checkpoint until openFile has dated it.
	if err := f.progress(); err != nil {
		return err
	}
	f.at.File, f.at.Offset, f.at.FileCreated = file, firstOffset, 0
	f.offset, f.moved, f.link.stale = firstOffset, false, true
	return nil
}

func (f *follower) openFile(header *replication.EventHeader) error {
	created := int64(header.Timestamp)
	if f.at.FileCreated != 0 && f.at.FileCreated != created {
		return f.gap(CauseReset, "the binlog was reset: %s is not the file that was read before", f.at.File)
	}
	f.at.FileCreated = created
	if !f.connected && f.reader.Connected != nil {
		f.reader.Connected()
	}
	f.connected, f.link.opened = true, true
	if header.LogPos == 0 {
		return nil // sent again ahead of a position further into the file
	}
	f.advance(header)
	return f.settle(true)
}

// settle notes that the log is between transactions at f.offset.
func (f *follower) settle(counts bool) error {
	f.at.Offset, f.link.stale = f.offset, true
	if f.rereading {
		f.rereading = !f.at.Reached(f.from.Position)
		return nil
	}
	f.moved = f.moved || counts
	if f.reader.Until != nil && f.at.Reached(*f.reader.Until) {
		return errReachedEnd
	}
	return nil
}

func (f *follower) place() position.Position {
	at := f.at
	at.GTIDs = f.gtids.String()
	return at
}

func (f *follower) progress() error {
	// The protocol cannot ask for an offset past 4 GB. The server rotates after
	// the transaction that got there, so a usable place soon follows.
	if !f.moved || f.reader.Progress == nil || f.at.Offset > math.MaxUint32 {
		return nil
	}
	f.moved, f.reported = false, time.Now()
	checkpoint := position.Checkpoint{Position: f.place(), Layouts: f.from.Layouts}
	if len(f.prepared) > 0 {
		oldest := f.prepared[0].start
		checkpoint.Prepared = &oldest
	}
	return f.reader.Progress(checkpoint)
}
