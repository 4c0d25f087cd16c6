package sink

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"io"
	"math/bits"
	"net"
	"sync"
	"time"

	"github.com/pierrec/lz4/v4"
	"github.com/segmentio/kafka-go"
)

const (
	// recordOverhead is more than Kafka adds to a record, or to a header, inside a batch.
	recordOverhead = 32
	// compressFrom is the size from which compression saves more time than it takes.
	compressFrom = 16 << 10
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// batch holds consecutive messages of one partition in one reused buffer, as the records of
// Kafka's message format 2. The library's encoder would cost more than all else that the relay does.
type batch struct {
	numbers  []uint64 // of its messages
	data     []byte
	released bool // the partition's worker has been told of it
	// began is what the records' times count from, in Unix milliseconds. It is 0 while none has its own.
	began int64
	// compressed is sent in place of data, unless it is empty.
	compressed []byte
}

// spareBatches saves a caller that makes one short-lived sink after another from growing each buffer anew.
var spareBatches = sync.Pool{New: func() any { return &batch{} }}

func newBatch() *batch { return spareBatches.Get().(*batch) }

// retire returns what takes the batch's place in a closed sink. One with messages stays, since the transport may still be reading it.
func (b *batch) retire() *batch {
	if b.count() > 0 || cap(b.data) == 0 {
		return b
	}
	spareBatches.Put(b)
	return &batch{}
}

func (b *batch) count() int { return len(b.numbers) }

// sentBytes is the size of the records as they are sent.
func (b *batch) sentBytes() int { return cmp.Or(len(b.compressed), len(b.data)) }

// fits lets any message into an empty batch, so that the broker judges its size.
func (b *batch) fits(message *Message, limit int) bool {
	return b.count() == 0 || len(b.data)+message.Size()+recordOverhead*(1+len(message.Headers)) <= limit
}

func (b *batch) add(message *Message, number uint64) {
	var delay int64
	if at := message.Time.UnixMilli(); at >= 0 {
		b.began = cmp.Or(b.began, time.Now().UnixMilli())
		delay = at - b.began
	}
	size := fieldSize(len(message.Key)) + fieldSize(len(message.Value)) + varintSize(int64(len(message.Headers)))
	for _, h := range message.Headers {
		size += fieldSize(len(h.Name)) + fieldSize(len(h.Value))
	}
	data := appendField(appendField(b.begin(number, delay, size), message.Key), message.Value)
	data = binary.AppendVarint(data, int64(len(message.Headers)))
	for _, h := range message.Headers {
		data = appendField(append(binary.AppendVarint(data, int64(len(h.Name))), h.Name...), h.Value)
	}
	b.data = data
}

// begin returns the data with the start of a record, whose key, value and headers take size bytes.
func (b *batch) begin(number uint64, delay int64, size int) []byte {
	place := int64(b.count())
	b.numbers = append(b.numbers, number)
	data := append(binary.AppendVarint(b.data, int64(1+varintSize(delay)+varintSize(place)+size)), 0) // no attributes
	return binary.AppendVarint(binary.AppendVarint(data, delay), place)
}

func appendField(dst, field []byte) []byte {
	if field == nil {
		return binary.AppendVarint(dst, -1)
	}
	return append(binary.AppendVarint(dst, int64(len(field))), field...)
}

func fieldSize(length int) int { return varintSize(int64(length)) + length }

func varintSize(n int64) int { return (bits.Len64(uint64(n<<1^n>>63)|1) + 6) / 7 }

// halves returns copies of the first and the second half, each a batch of its own.
func (b *batch) halves() (halves [2]batch) {
	varint := func(from *[]byte) int64 {
		n, size := binary.Varint(*from)
		*from = (*from)[size:]
		return n
	}
	rest := b.data
	for i, number := range b.numbers {
		size := varint(&rest)
		record := rest[1:size] // after the attributes
		rest = rest[size:]
		delay := varint(&record)
		varint(&record) // the place in the batch
		half := &halves[2*i/b.count()]
		half.data, half.began = append(half.begin(number, delay, len(record)), record...), b.began
	}
	return halves
}

// compress leaves a lone message as it is, so that the topic's limit is one on its own size.
// Every broker reads LZ4 without native code, which is not so for Snappy or Zstandard.
func (b *batch) compress() {
	if b.count() == 1 || len(b.data) < compressFrom {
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
	order, millis := binary.BigEndian, uint64(cmp.Or(b.began, now.UnixMilli()))
	unset := func(dst []byte, size int) []byte { return append(dst, "\xff\xff\xff\xff\xff\xff\xff\xff"[:size]...) }

	head := order.AppendUint32(make([]byte, 0, 4+headerSize), uint32(headerSize+len(records)))
	head = order.AppendUint64(head, 0)                                   // the first offset, which the broker sets
	head = order.AppendUint32(head, uint32(headerSize-8-4+len(records))) // the size of all that follows
	head = append(unset(head, 4), format)                                // after the leader's epoch
	checksumAt := len(head)
	head = order.AppendUint32(head, 0)
	head = order.AppendUint16(head, uint16(codec))                      // the attributes
	head = order.AppendUint32(head, uint32(b.count()-1))                // the last record's place
	head = order.AppendUint64(order.AppendUint64(head, millis), millis) // the first time, and the latest, which the broker corrects
	head = unset(unset(unset(head, 8), 2), 4)                           // the producer, its epoch and its sequence
	head = order.AppendUint32(head, uint32(b.count()))
	order.PutUint32(head[checksumAt:], crc32.Update(crc32.Checksum(head[checksumAt+4:], castagnoli), castagnoli, records))
	return &net.Buffers{head, records}
}
