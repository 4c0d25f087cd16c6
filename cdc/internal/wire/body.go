package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/binlane/binlane/internal/platform/spool"
)

// headSize is as much of a body as is kept in memory.
const headSize = 1 << 20

// ErrDisk opens the message of a temporary file that failed.
var ErrDisk = errors.New("keep a large transaction on disk (TMPDIR names the folder)")

// Body is what follows an event's header. The zero Body is ready for Set or Fill.
type Body struct {
	// Head is the body's first megabyte, and so nearly always all of it.
	Head []byte

	size   int64
	buffer []byte
	rest   *os.File
}

// Size returns the length of the whole body.
func (b *Body) Size() int64 { return b.size }

// Set makes data the body, without copying it.
func (b *Body) Set(data []byte) { b.Head, b.size = data, int64(len(data)) }

// Fill reads a body of the given size.
func (b *Body) Fill(from io.Reader, size int64) (err error) {
	head := int(min(size, headSize))
	b.buffer = slices.Grow(b.buffer[:0], head)[:head]
	b.Head, b.size = b.buffer, size
	if _, err = io.ReadFull(from, b.Head); err != nil || size <= headSize {
		return err
	}
	if b.rest == nil {
		if b.rest, err = spool.File(); err != nil {
			return fmt.Errorf("%w: %w", ErrDisk, err)
		}
	}
	_, err = io.CopyN(io.NewOffsetWriter(b.rest, 0), from, size-headSize)
	if _, file := errors.AsType[*os.PathError](err); file {
		return fmt.Errorf("%w: %w", ErrDisk, err)
	}
	return err
}

// From returns the body from an offset in Head on.
func (b *Body) From(offset int) io.Reader {
	head := bytes.NewReader(b.Head[offset:])
	if b.size == int64(len(b.Head)) {
		return head
	}
	return io.MultiReader(head, io.NewSectionReader(b.rest, 0, b.size-headSize))
}

// Close frees the temporary file. The Body can be filled again.
func (b *Body) Close() {
	if b.rest != nil {
		_ = b.rest.Close()
		b.rest = nil
	}
}
