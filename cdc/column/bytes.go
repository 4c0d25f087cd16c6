package column

import (
	"encoding/binary"
	"math/bits"
)

// littleEndian reads an unsigned integer of up to eight bytes.
func littleEndian(b []byte) uint64 {
	if len(b) == 8 {
		return binary.LittleEndian.Uint64(b)
	}
	var n uint64
	for i := len(b) - 1; i >= 0; i-- {
		n = n<<8 | uint64(b[i])
	}
	return n
}

// bigEndian reads an unsigned integer of up to eight bytes.
func bigEndian(b []byte) uint64 {
	var n uint64
	for _, next := range b {
		n = n<<8 | uint64(next)
	}
	return n
}

// signed reads a little-endian two's complement integer of one to eight bytes.
func signed(b []byte) int64 {
	unused := 64 - 8*len(b)
	return int64(littleEndian(b)<<unused) >> unused
}

func bitmapSize(bits int) int { return (bits + 7) / 8 }

func bitIsSet(bitmap []byte, i int) bool { return bitmap[i>>3]>>(i&7)&1 != 0 }

// cutPacked removes one of the protocol's length-encoded integers from the start of b.
func cutPacked(b []byte) (n uint64, rest []byte, ok bool) {
	if len(b) == 0 {
		return 0, nil, false
	}
	var size int
	switch b[0] {
	case 251, 255:
		return 0, nil, false
	case 252:
		size = 2
	case 253:
		size = 3
	case 254:
		size = 8
	default:
		return uint64(b[0]), b[1:], true
	}
	if len(b) <= size {
		return 0, nil, false
	}
	return littleEndian(b[1 : 1+size]), b[1+size:], true
}

// cutPackedBytes removes a length-encoded string from the start of b.
func cutPackedBytes(b []byte) (value, rest []byte, ok bool) {
	n, b, ok := cutPacked(b)
	if !ok || n > uint64(len(b)) {
		return nil, nil, false
	}
	return b[:n], b[n:], true
}

// countBits counts the set bits among the first n.
func countBits(bitmap []byte, n int) int {
	count := 0
	for i, b := range bitmap[:bitmapSize(n)] {
		count += bits.OnesCount8(b << max(8*(i+1)-n, 0))
	}
	return count
}
