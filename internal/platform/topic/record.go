package topic

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// batchPrefix is the offset and the length with which a batch of any format begins.
const batchPrefix = 8 + 4

// Record is one of a topic's. Value is nil for a tombstone. It shares no memory with another.
type Record struct {
	Offset     int64
	Time       time.Time
	Key, Value []byte
	Headers    []kafka.Header
}

// walk goes through what one fetch has brought.
type walk struct {
	topic string
	fetch Fetch
	visit func(Record) error
	at    Fetched
}

// batches unpacks one at a time, so that memory goes by the batch. The last may be cut off.
func (w *walk) batches(data []byte) error {
	for len(data) >= batchPrefix {
		size := batchPrefix + int(binary.BigEndian.Uint32(data[8:]))
		if size > len(data) {
			break
		}
		if err := w.batch(data[:size]); err != nil {
			return err
		}
		data = data[size:]
	}
	return nil
}

// batch passes over transactions and their markers. binlane writes none, so they are another producer's, however they end.
func (w *walk) batch(data []byte) error {
	u := unpackers.Get().(*unpacker)
	defer unpackers.Put(u)
	options := kgo.ProcessFetchPartitionOpts{Offset: w.at.Next, KeepControlRecords: true, Pools: []kgo.Pool{u}}
	unpacked, next := kgo.ProcessFetchPartition(options, &kmsg.FetchResponseTopicPartition{RecordBatches: data}, u, nil)
	if unpacked.Err != nil {
		return &FetchError{w.topic, w.fetch.Partition, unpacked.Err}
	}
	for _, r := range unpacked.Records {
		if err := w.reach(r.Offset); err != nil {
			return err
		}
		switch {
		case r.Attrs.IsControl():
		case r.Attrs.IsTransactional():
			w.at.Transactional++
		default:
			if err := w.visit(copyOf(r)); err != nil {
				return err
			}
		}
		w.at.Next++
	}
	return w.reach(next)
}

// reach goes on to an offset, over the hole before it if there is one.
func (w *walk) reach(offset int64) error {
	if offset > w.at.Next && w.fetch.Hole != nil {
		if err := w.fetch.Hole(w.at.Next, offset); err != nil {
			return err
		}
	}
	w.at.Next = offset
	return nil
}

// copyOf puts all of a record's bytes in one piece of memory.
func copyOf(r *kgo.Record) Record {
	size := len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		size += len(h.Value)
	}
	piece := make([]byte, 0, size)
	keep := func(part []byte) []byte {
		if part == nil {
			return nil
		}
		start := len(piece)
		piece = append(piece, part...)
		return slices.Clip(piece[start:])
	}
	record := Record{Offset: r.Offset, Time: r.Timestamp, Key: keep(r.Key), Value: keep(r.Value)}
	for _, h := range r.Headers {
		record.Headers = append(record.Headers, kafka.Header{Key: h.Key, Value: keep(h.Value)})
	}
	return record
}
