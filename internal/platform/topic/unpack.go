package topic

import (
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// unpacker decompresses each batch into the memory of the one before, so whatever outlasts a batch must be a copy.
type unpacker struct {
	library kgo.Decompressor
	buffer  []byte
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
