package wire

import (
	"errors"
	"hash/crc32"
	"io"

	"github.com/go-mysql-org/go-mysql/replication"
)

const (
	headerSize   = replication.EventHeaderSize
	checksumSize = replication.BinlogChecksumLength
)

// Event is one event, undecoded and without its checksum.
type Event struct {
	replication.EventHeader
	Body Body
}

// IsArtificial reports whether the server made the event up for this connection.
func (e *Event) IsArtificial() bool { return e.Flags&replication.LOG_EVENT_ARTIFICIAL_F != 0 }

// IsHeartbeat reports whether the event only says that the log has no more for now.
func (e *Event) IsHeartbeat() bool {
	return e.EventType == replication.HEARTBEAT_EVENT || e.EventType == replication.HEARTBEAT_LOG_EVENT_V2
}

// IsRepeatedEncryption reports whether the event is the one that opens an encrypted file of
// MariaDB's, sent again ahead of a place further into the file. It has no place of its own.
func (e *Event) IsRepeatedEncryption() bool {
	return e.EventType == replication.MARIADB_START_ENCRYPTION_EVENT && e.LogPos == 0
}

// NextFile returns the name in a rotation.
func (e *Event) NextFile() string { return string(e.Body.Head[min(8, len(e.Body.Head)):]) }

// Next waits for an event, which is valid until the next call.
func (c *Conn) Next() (*Event, error) {
	if c.held {
		c.held = false
		return &c.event, nil
	}
	event, err := c.next()
	if err == nil {
		return event, nil
	}
	if refusal, ok := errors.AsType[*RefusalError](err); ok && c.described && refusal.withholds() {
		return c.stepOver()
	}
	return nil, err
}

func (c *Conn) next() (*Event, error) {
	err := c.read(&c.event)
	if err == nil && !c.accepts(&c.event) {
		err = errGarbled
	}
	switch {
	case errors.Is(err, ErrDisk):
		return nil, err
	case err != nil:
		return nil, c.explain(err)
	}
	return &c.event, nil
}

func (c *Conn) read(e *Event) error {
	p := &c.packets
	if err := p.begin(); err != nil {
		return err
	}
	whole := !p.more && p.left <= bufferSize
	count := headerSize
	if whole {
		count = max(p.left, headerSize)
	}
	raw, err := p.take(count)
	if err != nil {
		return err
	}
	if e.Decode(raw) != nil || whole && int(e.EventSize) != len(raw) {
		return errGarbled
	}
	described := e.EventType == replication.FORMAT_DESCRIPTION_EVENT
	size := int64(e.EventSize) - headerSize
	if c.checksums || described {
		size -= checksumSize
	}
	if size < 0 || described && (!whole || !c.describe(raw)) {
		return errGarbled
	}
	if !whole {
		return c.readLarge(e, raw, size)
	}
	e.Body.Set(raw[headerSize : headerSize+size])
	if c.checksums && !sealed(raw) {
		return errGarbled
	}
	return nil
}

func (c *Conn) readLarge(e *Event, header []byte, size int64) error {
	sum := crc32.NewIEEE()
	_, _ = sum.Write(header) // never fails
	rest := io.TeeReader(&c.packets, sum)
	if err := e.Body.Fill(rest, size); err != nil {
		return err
	}
	if c.checksums {
		if _, err := io.CopyN(io.Discard, rest, checksumSize); err != nil {
			return err
		}
		if sum.Sum32() != residue {
			return errGarbled
		}
	}
	return c.packets.end()
}

// residue is the CRC-32 of any bytes that end in their own CRC-32.
const residue = 0x2144df1c

func sealed(raw []byte) bool { return crc32.ChecksumIEEE(raw) == residue }
