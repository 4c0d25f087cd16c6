package topic

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const transactional, marker = 0x10, 0x30

// batchOf was written with the offsets from first to last, and still has those that are kept.
func batchOf(attributes int16, first, last int64, kept ...int64) []byte {
	batch := kmsg.RecordBatch{FirstOffset: first, Magic: 2, Attributes: attributes, LastOffsetDelta: int32(last - first), NumRecords: int32(len(kept))}
	for _, offset := range kept {
		record := kmsg.Record{OffsetDelta: int32(offset - first), Value: []byte("v")}
		record.Length = int32(len(record.AppendTo(nil)) - 1)
		batch.Records = record.AppendTo(batch.Records)
	}
	return sealed(batch)
}

func sealed(batch kmsg.RecordBatch) []byte {
	data := batch.AppendTo(nil)
	binary.BigEndian.PutUint32(data[8:], uint32(len(data)-batchPrefix))
	binary.BigEndian.PutUint32(data[17:], crc32.Checksum(data[21:], crc32.MakeTable(crc32.Castagnoli)))
	return data
}

func TestAReadTellsHolesFromTransactions(t *testing.T) {
	damaged := batchOf(0, 6, 6, 6)
	damaged[len(damaged)-2] ^= 1
	for want, batches := range map[string][][]byte{
		"5 6 next=7":                    {batchOf(0, 3, 6, 3, 4, 5, 6)},
		"8 next=9 transactional=2":      {batchOf(transactional, 5, 6, 5, 6), batchOf(marker, 7, 7, 7), batchOf(0, 8, 8, 8)},
		"next=6":                        {batchOf(marker, 5, 5, 5)},
		"hole(5,7) 7 next=8":            {batchOf(0, 7, 7, 7)},
		"5 hole(6,7) 7 next=8":          {batchOf(0, 5, 7, 5, 7)},
		"5 hole(6,8) next=8":            {batchOf(0, 5, 7, 5)},
		"hole(5,8) next=8":              {batchOf(0, 5, 7)},
		"hole(5,6) hole(7,8) 8 next=9":  {batchOf(marker, 6, 6, 6), batchOf(0, 8, 8, 8)},
		"5 next=6":                      {batchOf(0, 5, 5, 5), batchOf(0, 6, 6, 6)[:30]},
		"5 next=6 and a failure of CRC": {batchOf(0, 5, 5, 5), damaged},
	} {
		var got strings.Builder
		w := walk{at: Fetched{Next: 5}, visit: func(r Record) error {
			fmt.Fprintf(&got, "%d ", r.Offset)
			return nil
		}}
		w.fetch.Hole = func(first, next int64) error {
			fmt.Fprintf(&got, "hole(%d,%d) ", first, next)
			return nil
		}
		err := w.batches(slices.Concat(batches...))
		fmt.Fprintf(&got, "next=%d", w.at.Next)
		if w.at.Transactional > 0 {
			fmt.Fprintf(&got, " transactional=%d", w.at.Transactional)
		}
		if err != nil {
			got.WriteString(" and a failure of CRC")
		}
		if got.String() != want {
			t.Errorf("got %q (%v), want %q", &got, err, want)
		}
	}
}

func TestARecordOutlastsItsBatch(t *testing.T) {
	var data []byte
	var want, got []Record
	for _, codec := range []kgo.CompressionCodec{kgo.Lz4Compression(), kgo.SnappyCompression(), kgo.ZstdCompression(), kgo.GzipCompression()} {
		compressor, err := kgo.DefaultCompressor(codec)
		if err != nil {
			t.Fatal(err)
		}
		for _, part := range [][]byte{bytes.Repeat([]byte("a"), 5000), bytes.Repeat([]byte("b"), 4000), {}, nil} {
			offset := int64(len(want))
			want = append(want, Record{Offset: offset, Time: time.UnixMilli(0), Key: part, Value: part, Headers: []kafka.Header{{Key: fmt.Sprint(offset), Value: part}}})
			record := kmsg.Record{Key: part, Value: part, Headers: []kmsg.Header{{Key: fmt.Sprint(offset), Value: part}}}
			record.Length = int32(len(record.AppendTo(nil)) - 1)
			packed, used := compressor.Compress(new(bytes.Buffer), record.AppendTo(nil))
			data = append(data, sealed(kmsg.RecordBatch{FirstOffset: offset, Magic: 2, Attributes: int16(used), NumRecords: 1, Records: packed})...)
		}
	}
	w := walk{visit: func(r Record) error {
		got = append(got, r)
		_ = append(r.Key, '!') // which must not reach the value
		return nil
	}}
	if err := w.batches(data); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %.9v (%v), want %.9v", got, err, want)
	}
}
