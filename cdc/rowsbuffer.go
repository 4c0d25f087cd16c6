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
	"github.com/binlane/binlane/internal/platform/spool"
)

const (
	rowsInMemory = 4 << 20
	// frameSize is the length of what precedes an event's data: its kind, shape and length.
	frameSize = 1 + 4 + 4
)

// rowsEvent is a rows event of a followed table, still undecoded.
type rowsEvent struct {
	kind  replication.EventType
	shape int
	data  []byte
}

// rowsBuffer holds a transaction's rows events until its end: the first in a
// temporary file, if they outgrew memory, and the rest in tail.
type rowsBuffer struct {
	file   *os.File
	onDisk int64
	tail   []byte
	// written is the time of the first event, which a replica keeps as it is.
	written uint32
	// flaw, if set, says why the events are not all that they should be.
	flaw *Gap
	// doubt, if set, says why they may not be.
	doubt *Doubt
}

func (b *rowsBuffer) size() int64 { return b.onDisk + int64(len(b.tail)) }

// begin opens an event, whose data must be written next.
func (b *rowsBuffer) begin(kind replication.EventType, shape int, size int64) {
	b.tail = append(b.tail, byte(kind))
	b.tail = binary.LittleEndian.AppendUint32(b.tail, uint32(shape))
	b.tail = binary.LittleEndian.AppendUint32(b.tail, uint32(size))
}

func (b *rowsBuffer) Write(data []byte) (int, error) {
	b.tail = append(b.tail, data...)
	if len(b.tail) < rowsInMemory {
		return len(data), nil
	}
	return len(data), b.spill()
}

func (b *rowsBuffer) spill() (err error) {
	if b.file == nil {
		if b.file, err = spool.File(); err != nil {
			return fmt.Errorf("%w: %w", wire.ErrDisk, err)
		}
	}
	if _, err := b.file.WriteAt(b.tail, b.onDisk); err != nil {
		return fmt.Errorf("%w: %w", wire.ErrDisk, err)
	}
	b.onDisk, b.tail = b.size(), b.tail[:0]
	return nil
}

// truncate goes back to an earlier size.
func (b *rowsBuffer) truncate(size int64) {
	b.onDisk = min(b.onDisk, size)
	b.tail = b.tail[:size-b.onDisk]
}

func (b *rowsBuffer) reset() {
	b.truncate(0)
	b.flaw, b.doubt = nil, nil
	if b.file != nil {
		_ = b.file.Close()
		b.file, b.tail = nil, nil
	}
}

// each calls visit until it returns false. An event's data is valid during the call.
func (b *rowsBuffer) each(visit func(rowsEvent) bool) error {
	if b.onDisk > 0 {
		return b.eachFromDisk(visit)
	}
	for rest := b.tail; len(rest) > 0; {
		event, length := parseFrame(rest)
		event.data, rest = rest[frameSize:frameSize+length], rest[frameSize+length:]
		if !visit(event) {
			break
		}
	}
	return nil
}

func (b *rowsBuffer) eachFromDisk(visit func(rowsEvent) bool) error {
	disk := bufio.NewReaderSize(io.MultiReader(io.NewSectionReader(b.file, 0, b.onDisk), bytes.NewReader(b.tail)), 256<<10)
	var frame [frameSize]byte
	var data []byte
	for read := int64(0); read < b.size(); read += int64(frameSize + len(data)) {
		_, err := io.ReadFull(disk, frame[:])
		event, length := parseFrame(frame[:])
		if err == nil {
			data = slices.Grow(data[:0], length)[:length]
			_, err = io.ReadFull(disk, data)
		}
		if err != nil {
			return fmt.Errorf("read a large transaction back from disk: %w", err)
		}
		event.data = data
		if !visit(event) {
			break
		}
	}
	return nil
}

func parseFrame(frame []byte) (event rowsEvent, length int) {
	event = rowsEvent{kind: replication.EventType(frame[0]), shape: int(binary.LittleEndian.Uint32(frame[1:]))}
	return event, int(binary.LittleEndian.Uint32(frame[5:]))
}
