package transfer

import (
	"cmp"
	"hash/maphash"
	"math/bits"
	"slices"
)

const (
	// censusSize bounds the ids that a census counts exactly, at eight bytes each.
	censusSize = 1 << 19
	// keptCensus is as many as are kept room for from one transaction to the next.
	keptCensus = 1 << 15
)

var censusSeed = maphash.MakeSeed()

// census finds the ids that come twice. It holds only hashes, so it may see a repeat where there
// is none, and never misses one. Past its limit it keeps only a filter of them, and errs more often.
type census struct {
	limit         int // 0 means censusSize
	hashes, slots []uint64
	// seen takes the place of hashes past the limit.
	seen     filter
	repeated filter
	repeats  bool
}

func (c *census) add(id []byte) {
	hash, limit := maphash.Bytes(censusSeed, id), cmp.Or(c.limit, censusSize)
	switch {
	case c.seen != nil:
		c.sift(hash)
	case len(c.hashes) == limit:
		c.seen, c.repeated = make(filter, 2*limit), make(filter, (limit+1)/2)
		for _, earlier := range c.hashes {
			c.sift(earlier)
		}
		c.hashes = nil
		c.sift(hash)
	case len(c.hashes) == keptCensus: // in one step, which leaves no garbage
		c.hashes = append(slices.Grow(c.hashes, censusSize-keptCensus), hash)
	default:
		c.hashes = append(c.hashes, hash)
	}
}

func (c *census) sift(hash uint64) {
	if c.seen.has(hash) {
		c.repeats = true
		c.repeated.add(hash)
	}
	c.seen.add(hash)
}

// finish ends the counting, and reports whether any id may have come twice.
func (c *census) finish() (repeats bool) {
	if len(c.hashes) > 1 {
		c.compare()
	}
	c.forget()
	return c.repeats
}

// compare finds the repeats among hashes, with a table in which 0 is a free slot.
func (c *census) compare() {
	size := 1 << bits.Len(uint(2*len(c.hashes)-1))
	c.slots = slices.Grow(c.slots[:0], size)[:size]
	clear(c.slots)
	for _, hash := range c.hashes {
		at := int(hash>>32) & (size - 1)
		for c.slots[at] != 0 && c.slots[at] != hash|1 {
			at = (at + 1) & (size - 1)
		}
		if c.slots[at] == 0 {
			c.slots[at] = hash | 1
			continue
		}
		if !c.repeats {
			c.repeats, c.repeated = true, make(filter, (len(c.hashes)+1)/2)
		}
		c.repeated.add(hash)
	}
}

// mayRepeat is for after finish.
func (c *census) mayRepeat(id []byte) bool {
	return c.repeats && c.repeated.has(maphash.Bytes(censusSeed, id))
}

func (c *census) forget() {
	if len(c.hashes) > keptCensus {
		c.hashes, c.slots = nil, nil
	}
	c.hashes, c.seen = c.hashes[:0], nil
}

func (c *census) reset() {
	c.forget()
	c.repeated, c.repeats = nil, false
}

// filter is a Bloom filter that has all the bits of a hash in one word.
type filter []uint64

func (f filter) place(hash uint64) (word *uint64, mask uint64) {
	index, _ := bits.Mul64(hash, uint64(len(f)))
	return &f[index], 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) | 1<<(hash>>18&63) | 1<<(hash>>24&63)
}

func (f filter) add(hash uint64) {
	word, mask := f.place(hash)
	*word |= mask
}

func (f filter) has(hash uint64) bool {
	word, mask := f.place(hash)
	return *word&mask == mask
}
