package topic

import (
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// unpacker puts each batch in the memory of the one before, so whatever outlasts a batch must be a copy.
type unpacker struct {
	library kgo.Decompressor
	buffer  []byte
	records []kgo.Record
}

var unpackers = sync.Pool{New: func() any {
	u := new(unpacker)
	u.library = kgo.DefaultDecompressor(u)
	return u
}}

// Decompress implements kgo.Decompressor.
func (u *unpacker) Decompress(packed []byte, codec kgo.CompressionCodecType) (_ []byte, err error) {
	if codec == kgo.CodecNone {
		return packed, nil // which must not become the buffer
	}
	u.buffer, err = u.library.Decompress(packed, codec)
	return u.buffer, err
}

// GetDecompressBytes implements kgo.PoolDecompressBytes.
func (u *unpacker) GetDecompressBytes([]byte, kgo.CompressionCodecType) []byte { return u.buffer }

// PutDecompressBytes implements kgo.PoolDecompressBytes.
func (*unpacker) PutDecompressBytes([]byte) {}

// GetRecords implements kgo.PoolRecords.
func (u *unpacker) GetRecords(count int) []kgo.Record {
	u.records = slices.Grow(u.records[:0], count)[:count]
	clear(u.records)
	return u.records
}

// PutRecords implements kgo.PoolRecords.
func (*unpacker) PutRecords([]kgo.Record) {}
