package journal

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/binlane/binlane/internal/payout/machine"
)

// A column of the journal is one zstd frame. It holds a list of words, and then records, each with its length
// in front. A word is a text that many records share. Numbers are varints, and times are microseconds.

var (
	compressor, _   = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithLowerEncoderMem(true), zstd.WithWindowSize(1<<21))
	decompressor, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecoderLowmem(true))

	// ErrDamaged means that a column is not one that a Writer made.
	ErrDamaged = errors.New("its bytes are not a journal's")
)

// coder writes a column, or reads one. The same function lists a record's members for both.
type coder struct {
	reading bool
	// at is the step's time, or machine.Undated.
	at time.Time
	// data is the present record so far, or what is left of it. records is the same for all.
	data, records []byte
	words         []string
	numbers       map[string]uint64
	err           error
}

func newEncoder(at time.Time) *coder { return &coder{at: at, numbers: map[string]uint64{}} }

func newDecoder(column []byte, at time.Time) *coder {
	c := &coder{reading: true, at: at}
	if len(column) == 0 {
		return c
	}
	c.data, c.err = decompressor.DecodeAll(column, nil)
	var count int
	for integer(c, &count); len(c.words) < count && c.err == nil; {
		c.words = append(c.words, string(c.take()))
	}
	c.records = c.data
	return c
}

// next moves a reader to the next record.
func (c *coder) next() bool {
	if len(c.records) == 0 || c.err != nil {
		return false
	}
	c.data = c.records
	record := c.take()
	c.data, c.records = record, c.data
	return c.err == nil
}

// end closes a writer's record.
func (c *coder) end() {
	c.records = append(binary.AppendUvarint(c.records, uint64(len(c.data))), c.data...)
	c.data = c.data[:0]
}

// column returns what was written.
func (c *coder) column() []byte {
	if len(c.records) == 0 {
		return []byte{}
	}
	integer(c, new(len(c.words)))
	for i := range c.words {
		c.text(&c.words[i])
	}
	return compressor.EncodeAll(append(c.data, c.records...), nil)
}

func (c *coder) unsigned(n *uint64) {
	if !c.reading {
		c.data = binary.AppendUvarint(c.data, *n)
		return
	}
	value, size := binary.Uvarint(c.data)
	if size <= 0 {
		c.err = ErrDamaged
		return
	}
	*n, c.data = value, c.data[size:]
}

func integer[T int | int64](c *coder, n *T) {
	folded := uint64(int64(*n)<<1 ^ int64(*n)>>63)
	c.unsigned(&folded)
	*n = T(int64(folded>>1) ^ -int64(folded&1))
}

// take returns a reader's next run of bytes, without copying it.
func (c *coder) take() []byte {
	var size uint64
	c.unsigned(&size)
	if size > uint64(len(c.data)) {
		c.err = ErrDamaged
		return nil
	}
	taken := c.data[:size]
	c.data = c.data[size:]
	return taken
}

func (c *coder) text(text *string) {
	if c.reading {
		*text = string(c.take())
		return
	}
	c.data = append(binary.AppendUvarint(c.data, uint64(len(*text))), *text...)
}

// bytes reads none as nil.
func (c *coder) bytes(data *[]byte) {
	if c.reading {
		*data = append([]byte(nil), c.take()...)
		return
	}
	c.data = append(binary.AppendUvarint(c.data, uint64(len(*data))), *data...)
}

// shared stores a text as the number of a word, which is 0 for the empty one.
func shared[T ~string](c *coder, text *T) {
	var n uint64
	if !c.reading && *text != "" {
		n = c.number(string(*text))
	}
	c.unsigned(&n)
	switch {
	case n > uint64(len(c.words)):
		c.err = ErrDamaged
	case c.reading && n > 0:
		*text = T(c.words[n-1])
	}
}

func (c *coder) number(word string) uint64 {
	if c.numbers[word] == 0 {
		c.words = append(c.words, word)
		c.numbers[word] = uint64(len(c.words))
	}
	return c.numbers[word]
}

func (c *coder) flags(flags ...*bool) {
	var set uint64
	for i, flag := range flags {
		if *flag {
			set |= 1 << i
		}
	}
	c.unsigned(&set)
	for i, flag := range flags {
		*flag = set&(1<<i) != 0
	}
}

// time stores the zero time as 0, and the step's own as 1.
func (c *coder) time(t *time.Time) {
	const own = 1
	var micros int64
	switch {
	case t.IsZero():
	case t.Equal(c.at) || t.Equal(machine.Undated):
		micros = own
	default:
		micros = t.UnixMicro()
	}
	integer(c, &micros)
	switch {
	case !c.reading || micros == 0:
	case micros == own:
		*t = c.at
	default:
		*t = time.UnixMicro(micros).UTC()
	}
}
