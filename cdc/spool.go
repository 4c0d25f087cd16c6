package cdc

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/binlane/binlane/cdc/internal/wire"
)

const (
	spoolMemory = 4 << 20
	// frameSize is the length of what precedes an event's data: its kind, shape and length.
	frameSize = 1 + 4 + 4
)

// rowsEvent is a rows event of a followed table, still undecoded.
type rowsEvent struct {
	kind  replication.EventType
	shape int
	data  []byte
}

// spool holds a transaction's rows events until its end: the first in a
// temporary file, if they outgrew memory, and the rest in tail.
type spool struct {
	file   *os.File
	onDisk int64
	tail   []byte
	// written is the time of the first event, which a replica keeps as it is.
	written uint32
	// flaw, if set, says why the events are not all that they should be.
	flaw *Gap
}

func (s *spool) size() int64 { return s.onDisk + int64(len(s.tail)) }

// begin opens an event, whose data must be written next.
func (s *spool) begin(kind replication.EventType, shape int, size int64) {
	s.tail = append(s.tail, byte(kind))
	s.tail = binary.LittleEndian.AppendUint32(s.tail, uint32(shape))
	s.tail = binary.LittleEndian.AppendUint32(s.tail, uint32(size))
}

func (s *spool) Write(data []byte) (int, error) {
	s.tail = append(s.tail, data...)
	if len(s.tail) < spoolMemory {
		return len(data), nil
	}
	return len(data), s.spill()
}

func (s *spool) spill() (err error) {
	if s.file == nil {
		if s.file, err = wire.TempFile(); err != nil {
			return err
		}
	}
	if _, err := s.file.WriteAt(s.tail, s.onDisk); err != nil {
		return fmt.Errorf("%w: %w", wire.ErrDisk, err)
	}
	s.onDisk, s.tail = s.size(), s.tail[:0]
	return nil
}

// truncate goes back to an earlier size.
func (s *spool) truncate(size int64) {
	s.onDisk = min(s.onDisk, size)
	s.tail = s.tail[:size-s.onDisk]
}

func (s *spool) reset() {
	s.truncate(0)
	s.flaw = nil
	if s.file != nil {
		_ = s.file.Close()
		s.file, s.tail = nil, nil
	}
}

// each calls visit until it returns false. An event's data is valid during the call.
func (s *spool) each(visit func(rowsEvent) bool) error {
	if s.onDisk > 0 {
		return s.eachFromDisk(visit)
	}
	for rest := s.tail; len(rest) > 0; {
		event, length := parseFrame(rest)
		event.data, rest = rest[frameSize:frameSize+length], rest[frameSize+length:]
		if !visit(event) {
			break
		}
	}
	return nil
}

func (s *spool) eachFromDisk(visit func(rowsEvent) bool) error {
	disk := bufio.NewReaderSize(io.MultiReader(io.NewSectionReader(s.file, 0, s.onDisk), bytes.NewReader(s.tail)), 256<<10)
	var frame [frameSize]byte
	var data []byte
	for read := int64(0); read < s.size(); read += int64(frameSize + len(data)) {
		_, err := io.ReadFull(disk, frame[:])
		event, length := parseFrame(frame[:])
		if err == nil {
			data = slices.Grow(data[:0], length)[:length]
			_, err = io.ReadFull(disk, data)
		}
		if err != nil {
			return fmt.Errorf("read a large transaction back from disk: %w", err)
		}
		if event.data = data; !visit(event) {
			break
		}
	}
	return nil
}

func parseFrame(frame []byte) (event rowsEvent, length int) {
	event = rowsEvent{kind: replication.EventType(frame[0]), shape: int(binary.LittleEndian.Uint32(frame[1:]))}
	return event, int(binary.LittleEndian.Uint32(frame[5:]))
}
