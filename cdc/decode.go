package cdc

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/google/uuid"

	"github.com/binlane/binlane/cdc/internal/wire"
	"github.com/binlane/binlane/internal/platform/gtid"
)

// maxEventBytes is the most that is held in memory of one event: a statement, or
// a change to one row of a followed table.
const maxEventBytes = 64 << 20

var (
	errDamaged  = errors.New("damaged event")
	errTooLarge = errors.New("oversized event")
)

// guard runs one of the library's decoders, which index past the end of a short event.
func guard(decode func() error) (err error) {
	defer func() {
		if recover() != nil {
			err = errDamaged
		}
	}()
	if decode() != nil {
		return errDamaged
	}
	return nil
}

// decodeGroup reads the event that opens a group.
func decodeGroup(header *replication.EventHeader, body []byte) (group, error) {
	g := group{open: true, committedAt: time.Unix(int64(header.Timestamp), 0)}
	return g, guard(func() error {
		var event replication.GtidTaggedLogEvent
		var err error
		switch header.EventType {
		case replication.MARIADB_GTID_EVENT:
			var event replication.MariadbGTIDEvent
			err = event.Decode(body)
			g.id = gtid.ID{MariaDB: true, Origin: gtid.Origin{Domain: event.GTID.DomainID, Server: header.ServerID}, Number: event.GTID.SequenceNumber}
			g.transaction = !event.IsStandalone()
			return err
		case wire.WithheldEvent:
			set, err := gtid.Parse(string(body))
			g.id, _ = set.Only()
			g.withheld = true
			return err
		case replication.GTID_TAGGED_LOG_EVENT:
			err = event.Decode(body)
		default:
			err = event.GTIDEvent.Decode(body)
		}
		g.id = gtid.ID{Source: uuid.UUID(event.SID), Tag: event.Tag, Number: uint64(event.GNO)}
		g.exact = event.OriginalCommitTimestamp != 0
		if g.exact {
			g.committedAt = time.UnixMicro(int64(event.OriginalCommitTimestamp))
		}
		return err
	})
}

// decodeGTIDs reads the set that opens a file.
func decodeGTIDs(kind replication.EventType, body *wire.Body) (set gtid.Set, err error) {
	data, err := whole(body)
	if err != nil {
		return set, errDamaged
	}
	if kind == replication.PREVIOUS_GTIDS_EVENT {
		if set, err = gtid.Decode(data); err != nil {
			return set, errDamaged
		}
		return set, nil
	}
	const flagBits = 0xf << 28
	c := cursor{rest: data}
	for count := c.fixed(4) &^ flagBits; count > 0 && !c.short; count-- {
		set.Add(gtid.ID{MariaDB: true, Origin: gtid.Origin{Domain: uint32(c.fixed(4)), Server: uint32(c.fixed(4))}, Number: c.fixed(8)})
	}
	if c.short {
		return set, errDamaged
	}
	return set, nil
}

// whole returns all of a body.
func whole(body *wire.Body) ([]byte, error) {
	switch {
	case body.Size() == int64(len(body.Head)):
		return body.Head, nil
	case body.Size() > maxEventBytes:
		return nil, errTooLarge
	}
	data := make([]byte, body.Size())
	_, err := io.ReadFull(body.From(0), data)
	return data, err
}

// queryEvent returns a statement's event as the body of a plain query event.
func queryEvent(kind replication.EventType, body *wire.Body) ([]byte, error) {
	switch kind {
	case replication.QUERY_EVENT:
		return whole(body)
	case replication.EXECUTE_LOAD_QUERY_EVENT:
		const queryHeader, fileHeader = 13, 13
		data, err := whole(body)
		if err != nil || len(data) < queryHeader+fileHeader {
			return nil, cmp.Or(err, errDamaged)
		}
		return slices.Concat(data[:queryHeader], data[queryHeader+fileHeader:]), nil
	}
	c := cursor{rest: body.Head}
	c.bytes(8) // the thread and the time taken
	schemaLength := c.fixed(1)
	c.bytes(2) // the error code
	c.bytes(c.fixed(2) + schemaLength + 1)
	if c.short {
		return nil, errDamaged
	}
	event, size, err := inflate(body, 0, c.rest)
	if err != nil {
		return nil, err
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(event, data); err != nil {
		return nil, errDamaged
	}
	return data, nil
}

// inflate undoes MariaDB's compression of the end of an event, which begins at
// packed in the body's head. It returns the body from an offset on, and its size.
func inflate(body *wire.Body, offset int, packed []byte) (io.Reader, int64, error) {
	const marker, widthBits = 0x80, 0x07
	plain := body.Head[offset : len(body.Head)-len(packed)]
	c := cursor{rest: packed}
	form := c.fixed(1)
	var size int64
	for _, b := range c.bytes(form & widthBits) {
		size = size<<8 | int64(b)
	}
	if c.short || form&^widthBits != marker {
		return nil, 0, errDamaged
	}
	if size > maxEventBytes {
		return nil, 0, errTooLarge
	}
	inflated, err := zlib.NewReader(body.From(len(body.Head) - len(c.rest)))
	if err != nil {
		return nil, 0, errDamaged
	}
	return io.MultiReader(bytes.NewReader(plain), inflated), int64(len(plain)) + size, nil
}
