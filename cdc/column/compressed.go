package column

import (
	"bytes"
	"compress/flate"
	"compress/zlib"
	"io"
)

// The parts of the byte before a value of MariaDB's COMPRESSED columns. It is zero if the value is plain.
const (
	methodMask  = 0xF0
	methodZlib  = 0x80
	unwrapped   = 0x08 // the stream has no zlib header and no checksum
	lengthBytes = 0x07 // the size of the length before the stream
)

// expand returns the plain form of a COMPRESSED column's value, which has at most limit bytes.
func expand(src []byte, limit uint64) ([]byte, bool) {
	if len(src) == 0 {
		return src, true
	}
	header, src := src[0], src[1:]
	if header == 0 {
		return src, true
	}
	n := int(header & lengthBytes)
	if header&methodMask != methodZlib || len(src) < n || bigEndian(src[:n]) > limit {
		return nil, false
	}
	size, stream := int64(bigEndian(src[:n])), bytes.NewReader(src[n:])
	var plain io.Reader
	var err error
	if header&unwrapped != 0 {
		plain = flate.NewReader(stream)
	} else if plain, err = zlib.NewReader(stream); err != nil {
		return nil, false
	}
	// A damaged length must not decide how much is allocated.
	value, err := io.ReadAll(io.LimitReader(plain, size+1))
	return value, err == nil && int64(len(value)) == size
}
