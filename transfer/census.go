package transfer

import (
	"cmp"
	"hash/maphash"
	"slices"
)

const (
	// censusSize bounds the ids that a census holds at once, at eight bytes each.
	censusSize = 1 << 20
	// keptCensus is as many as are kept room for from one transaction to the next.
	keptCensus = 1 << 15
)

var censusSeed = maphash.MakeSeed()

// census proves that no id comes twice. It holds only hashes, so it may see a repeat
// where there is none, and never misses one. Too many ids are divided into parts by
// their hashes, and each part is counted in a pass of its own.
type census struct {
	limit       int // 0 means censusSize
	part, parts uint64
	hashes      []uint64
	overflowed  bool
}

func (c *census) begin(part, parts int) {
	*c = census{limit: c.limit, part: uint64(part), parts: uint64(parts), hashes: c.hashes[:0]}
}

// partsFor leaves room for parts that differ in size.
func (c *census) partsFor(ids int) int { return (ids+ids/8)/cmp.Or(c.limit, censusSize) + 1 }

func (c *census) add(id []byte) {
	switch hash := maphash.Bytes(censusSeed, id); {
	case hash%c.parts != c.part:
	case len(c.hashes) == cmp.Or(c.limit, censusSize):
		c.overflowed = true
	case len(c.hashes) == keptCensus: // in one step, which leaves no garbage
		c.hashes = append(slices.Grow(c.hashes, censusSize-keptCensus), hash)
	default:
		c.hashes = append(c.hashes, hash)
	}
}

func (c *census) mayRepeat() bool {
	slices.Sort(c.hashes)
	return c.overflowed || len(slices.Compact(c.hashes)) < len(c.hashes)
}

func (c *census) release() {
	if len(c.hashes) > keptCensus || c.parts > 1 {
		c.hashes = nil
	}
}
