// Package lane chooses which lanes run next. It has no I/O and no clock.
//
// A lane is one key's work, oldest first, and only its head can run. The lanes
// themselves are stored elsewhere; a Page holds the heads that are due soonest.
//
// Invariants:
//   - A page holds at most one head per key, and never more than its size.
//   - Take gives heads in order of due time, and then in the order in which they came.
//   - Keys are not hashed into buckets, so a head waits for no other key's.
package lane

import (
	"slices"
	"time"
)

// Page is a bounded set of lanes' heads. It is not safe for concurrent use.
type Page[K comparable, H any] struct {
	size  int
	slots []slot[K, H] // by due time
	keys  map[K]struct{}
}

type slot[K comparable, H any] struct {
	key  K
	due  time.Time
	head H
}

// NewPage returns an empty page for size heads.
func NewPage[K comparable, H any](size int) *Page[K, H] {
	return &Page[K, H]{size: size, keys: make(map[K]struct{}, size+1)}
}

// Put makes head the head of key's lane. It reports whether the page overflowed,
// and so dropped the head that is due last.
func (p *Page[K, H]) Put(key K, due time.Time, head H) (overflowed bool) {
	if _, known := p.keys[key]; known {
		p.slots = slices.DeleteFunc(p.slots, func(s slot[K, H]) bool { return s.key == key })
	}
	p.keys[key] = struct{}{}
	p.slots = slices.Insert(p.slots, p.Due(due), slot[K, H]{key, due, head})
	if len(p.slots) <= p.size {
		return false
	}
	delete(p.keys, p.slots[p.size].key)
	p.slots = slices.Delete(p.slots, p.size, p.size+1)
	return true
}

// Due returns the number of heads that are due at now.
func (p *Page[K, H]) Due(now time.Time) int {
	count, _ := slices.BinarySearchFunc(p.slots, now, func(s slot[K, H], now time.Time) int {
		if s.due.After(now) {
			return 1
		}
		return -1
	})
	return count
}

// Take removes and returns up to limit heads that are due at now.
func (p *Page[K, H]) Take(now time.Time, limit int) []H {
	heads := make([]H, max(0, min(limit, p.Due(now))))
	for i := range heads {
		heads[i] = p.slots[i].head
		delete(p.keys, p.slots[i].key)
	}
	p.slots = slices.Delete(p.slots, 0, len(heads))
	return heads
}

// Next returns when the first head is due, or false if the page is empty.
func (p *Page[K, H]) Next() (time.Time, bool) {
	if len(p.slots) == 0 {
		return time.Time{}, false
	}
	return p.slots[0].due, true
}
