package sink

import "github.com/segmentio/kafka-go"

// recordOverhead is more than Kafka adds to a record inside a batch.
const recordOverhead = 24

// batch holds consecutive messages of one partition in one reused buffer.
type batch struct {
	first uint64 // the number of its first message, 0 while empty
	data  []byte
	spans []span
}

// span locates one message in data: key is data[start:split], value data[split:end].
type span struct{ start, split, end int }

// fits lets any message into an empty batch, so that the broker judges its size.
func (b *batch) fits(message Message, limit int) bool {
	size := len(b.data) + len(message.Key) + len(message.Value) + (len(b.spans)+1)*recordOverhead
	return b.first == 0 || size <= limit
}

// add reports whether the batch was empty.
func (b *batch) add(message Message, number uint64) bool {
	start := len(b.data)
	b.data = append(append(b.data, message.Key...), message.Value...)
	b.spans = append(b.spans, span{start, start + len(message.Key), len(b.data)})
	if b.first != 0 {
		return false
	}
	b.first = number
	return true
}

func (b *batch) records(spans []span) kafka.RecordReader {
	records := make([]kafka.Record, len(spans))
	for i, s := range spans {
		records[i].Key = kafka.NewBytes(b.data[s.start:s.split])
		records[i].Value = kafka.NewBytes(b.data[s.split:s.end])
	}
	return kafka.NewRecordReader(records...)
}
