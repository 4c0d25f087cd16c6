package sink

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"math/bits"
	"net"
	"time"

	"github.com/pierrec/lz4/v4"
	"github.com/segmentio/kafka-go"
)

const (
	// recordOverhead is more than Kafka adds to a record inside a batch.
	recordOverhead = 24
	// compressFrom is the size from which compression saves more time than it takes.
	compressFrom = 16 << 10
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// batch holds consecutive messages of one partition in one reused buffer, as the records of
// Kafka's message format 2. The library's encoder would cost more than all else that the relay does.
type batch struct {
	first    uint64 // the number of its first message, 0 while empty
	count    int
	data     []byte
	released bool // the partition's worker has been told of it
	// compressed is sent in place of data, unless it is empty.
	compressed []byte
}

// fits lets any message into an empty batch, so that the broker judges its size.
func (b *batch) fits(message Message, limit int) bool {
	return b.count == 0 || len(b.data)+len(message.Key)+len(message.Value)+recordOverhead <= limit
}

func (b *batch) add(message Message, number uint64) {
	key, value := len(message.Key), len(message.Value)
	size := 2 + varintSize(b.count) + varintSize(key) + key + varintSize(value) + value + 1
	data := append(binary.AppendVarint(b.data, int64(size)), 0, 0) // no attributes, and the batch's time
	data = binary.AppendVarint(data, int64(b.count))
	data = append(binary.AppendVarint(data, int64(key)), message.Key...)
	data = append(binary.AppendVarint(data, int64(value)), message.Value...)
	b.data = append(data, 0) // no headers
	if b.count++; b.count == 1 {
		b.first = number
	}
}

func varintSize(n int) int { return (bits.Len(uint(n)<<1|1) + 6) / 7 }

// halves returns copies of the first and the second half, each a batch of its own.
func (b *batch) halves() (halves [2]batch) {
	rest := b.data
	varint := func() int64 {
		n, size := binary.Varint(rest)
		rest = rest[size:]
		return n
	}
	field := func() (field []byte) {
		size := varint()
		field, rest = rest[:size], rest[size:]
		return field
	}
	for i := range b.count {
		varint()        // the size
		rest = rest[2:] // the attributes and the time
		varint()        // the place in the batch
		halves[2*i/b.count].add(Message{Key: field(), Value: field()}, 0)
		rest = rest[1:] // the headers
	}
	return halves
}

// compress leaves a lone message as it is, so that the topic's limit is one on its own size.
// Every broker reads LZ4 without native code, which is not so for Snappy or Zstandard.
func (b *batch) compress() {
	if b.count == 1 || len(b.data) < compressFrom {
		return
	}
	out := bytes.NewBuffer(b.compressed[:0])
	w := lz4.NewWriter(out)
	_ = w.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false)) // the batch has its own
	if _, err := w.Write(b.data); err == nil && w.Close() == nil && out.Len() < len(b.data) {
		b.compressed = out.Bytes()
	}
}

// recordSet returns the batch as a produce request holds it. It does not change the batch.
func (b *batch) recordSet(now time.Time) io.Reader {
	const headerSize, format = 61, 2
	records, codec := b.data, kafka.Compression(0)
	if len(b.compressed) > 0 {
		records, codec = b.compressed, kafka.Lz4
	}
	order, millis := binary.BigEndian, uint64(now.UnixMilli())
	unset := func(dst []byte, size int) []byte { return append(dst, "\xff\xff\xff\xff\xff\xff\xff\xff"[:size]...) }

	head := order.AppendUint32(make([]byte, 0, 4+headerSize), uint32(headerSize+len(records)))
	head = order.AppendUint64(head, 0)                                   // the first offset, which the broker sets
	head = order.AppendUint32(head, uint32(headerSize-8-4+len(records))) // the size of all that follows
	head = append(unset(head, 4), format)                                // after the leader's epoch
	checksumAt := len(head)
	head = order.AppendUint32(head, 0)
	head = order.AppendUint16(head, uint16(codec))                      // the attributes
	head = order.AppendUint32(head, uint32(b.count-1))                  // the last record's place
	head = order.AppendUint64(order.AppendUint64(head, millis), millis) // the first and the latest time
	head = unset(unset(unset(head, 8), 2), 4)                           // the producer, its epoch and its sequence
	head = order.AppendUint32(head, uint32(b.count))
	order.PutUint32(head[checksumAt:], crc32.Update(crc32.Checksum(head[checksumAt+4:], castagnoli), castagnoli, records))
	return &net.Buffers{head, records}
}
