package spool

import (
	"crypto/sha256"
	"encoding/binary"
	"os"
	"slices"
)

const (
	digestBytes = 16
	slotBytes   = digestBytes + len(Numbers{})*8
	// An index is a row of hash tables, each levelGrowth times as large as the one before, so that none is ever copied.
	firstSlots  = 1 << 15
	levelGrowth = 8
	// heldKeys is how many stay in memory, so that a small index needs no file.
	heldKeys = 1 << 14
)

// Numbers is what an Index keeps for a key.
type Numbers [3]uint64

// Index is a map that goes on in a temporary file. It keeps only a digest of each key. The zero value is empty, and has no file.
type Index struct {
	held   map[[digestBytes]byte]Numbers
	file   *os.File
	levels []level
}

// level is a hash table, of which at most half is used.
type level struct{ start, slots, used int64 }

type slot [slotBytes]byte

// Put replaces what the key had.
func (x *Index) Put(key []byte, value Numbers) error {
	digest := digestOf(key)
	if x.held == nil {
		x.held = map[[digestBytes]byte]Numbers{}
	}
	if len(x.held) < heldKeys {
		x.held[digest] = value
		return nil
	}
	if err := x.makeRoom(); err != nil {
		return err
	}
	last := &x.levels[len(x.levels)-1]
	at, was, err := x.probe(*last, digest)
	if err != nil {
		return err
	}
	if was == (slot{}) {
		last.used++
	}
	data := digest[:]
	for _, number := range value {
		data = binary.BigEndian.AppendUint64(data, number)
	}
	if _, err := x.file.WriteAt(data, at); err != nil {
		return unwritable(err)
	}
	return nil
}

// Get returns what was last put for the key.
func (x *Index) Get(key []byte) (value Numbers, found bool, err error) {
	if x.Empty() {
		return value, false, nil
	}
	digest := digestOf(key)
	for _, l := range slices.Backward(x.levels) {
		_, s, err := x.probe(l, digest)
		if err != nil {
			return value, false, err
		}
		if s != (slot{}) {
			for i := range value {
				value[i] = binary.BigEndian.Uint64(s[digestBytes+8*i:])
			}
			return value, true, nil
		}
	}
	value, found = x.held[digest]
	return value, found, nil
}

// Empty reports whether nothing was put.
func (x *Index) Empty() bool { return x.held == nil }

// Reset empties the index, and frees its file.
func (x *Index) Reset() {
	if x.file != nil {
		_ = x.file.Close()
	}
	*x = Index{}
}

func digestOf(key []byte) [digestBytes]byte {
	sum := sha256.Sum256(key)
	return [digestBytes]byte(sum[:])
}

// probe returns the slot that has a digest, or the empty one that would.
func (x *Index) probe(l level, digest [digestBytes]byte) (at int64, s slot, err error) {
	for i := int64(binary.BigEndian.Uint64(digest[:]) >> 2); ; i++ {
		at = l.start + i%l.slots*int64(slotBytes)
		if _, err := x.file.ReadAt(s[:], at); err != nil {
			return at, s, unreadable(err)
		}
		if s == (slot{}) || [digestBytes]byte(s[:]) == digest {
			return at, s, nil
		}
	}
}

func (x *Index) makeRoom() (err error) {
	next := level{slots: firstSlots}
	if x.levels != nil {
		last := x.levels[len(x.levels)-1]
		if 2*last.used < last.slots {
			return nil
		}
		next = level{start: last.end(), slots: last.slots * levelGrowth}
	}
	if x.file == nil {
		if x.file, err = File(); err != nil {
			return err
		}
	}
	if err := x.file.Truncate(next.end()); err != nil {
		return unwritable(err)
	}
	x.levels = append(x.levels, next)
	return nil
}

func (l level) end() int64 { return l.start + l.slots*int64(slotBytes) }
