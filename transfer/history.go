package transfer

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"

	"github.com/binlane/binlane/internal/platform/spool"
)

// sorterBytes is the memory of each of the two sorters. More goes to a temporary file.
const sorterBytes = 4 << 20

// histories folds the rows that have several steps. It sorts their steps by id, which brings each
// row's together, and then sorts the moves that stand back into the transaction's order.
type histories struct {
	limit         int // in bytes; 0 means sorterBytes
	steps, stands spool.Sorter
	taken         note
	row           history
	key, value    []byte
	// next is the first move that stands and that was not asked for, if hasNext is set.
	next    note
	hasNext bool
	// flaw is the first step that left a moved row without its fields, if flawed is set.
	flaw   uint64
	flawed bool
}

func (h *histories) begin() {
	h.steps.Limit, h.stands.Limit = cmp.Or(h.limit, sorterBytes), cmp.Or(h.limit, sorterBytes)
	h.hasNext, h.flawed = false, false
}

func (h *histories) release() {
	h.steps.Reset()
	h.stands.Reset()
}

// add must be given all the steps of an id or none, in order.
func (h *histories) add(s step) error {
	h.taken.take(s)
	h.value = h.taken.appendTo(h.value[:0])
	return h.steps.Add(s.id, h.value)
}

// fold ends the adding, and finds the moves that stand.
func (h *histories) fold() error {
	if err := h.steps.Sort(); err != nil {
		return err
	}
	var n note
	id, value, err := h.steps.Next()
	for err == nil {
		h.row.begin(id, value)
		for ; err == nil && bytes.Equal(id, h.row.id); id, value, err = h.steps.Next() {
			n.read(value)
			if h.row.follow(&n, value) && n.is(factLacksFields) && (!h.flawed || n.index < h.flaw) {
				h.flaw, h.flawed = n.index, true
			}
		}
		if move, stands := h.row.move(); stands {
			h.key, h.value = binary.BigEndian.AppendUint64(h.key[:0], move.index), move.appendTo(h.value[:0])
			if err := h.stands.Add(h.key, h.value); err != nil {
				return err
			}
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	h.steps.Reset()
	return h.stands.Sort()
}

// moveAt returns the move that stands at a step, or nil. It must be asked about every move that was added, in order.
func (h *histories) moveAt(index int) (*note, error) {
	if !h.hasNext {
		_, value, err := h.stands.Next()
		if errors.Is(err, io.EOF) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		h.next.read(value)
	}
	h.hasNext = h.next.index != uint64(index)
	if h.hasNext {
		return nil, nil
	}
	return &h.next, nil
}

// history follows the steps with one id. Only the last move among them can stand.
type history struct {
	id []byte
	// first and last are notes: of the first step, and of the moved row's latest.
	first, last []byte
	// moved is set while the latest move's row stays in the trigger status.
	moved   bool
	movedAt uint64
	row     uint64 // its primaryKey
}

func (h *history) begin(id, first []byte) {
	h.id, h.first, h.moved = append(h.id[:0], id...), append(h.first[:0], first...), false
}

// follow takes a note in both its forms, and reports whether that has the moved row's latest image.
func (h *history) follow(n *note, value []byte) bool {
	switch {
	case n.is(factMove):
		h.moved, h.movedAt = true, n.index
	case !h.moved || !h.continuedBy(n):
		return false
	case !n.is(factEndsTriggered):
		h.moved = false
		return false
	}
	h.last, h.row = append(h.last[:0], value...), n.afterRow
	return true
}

// continuedBy reports whether a step is of the moved row. Two rows can have one id if no unique key
// forbids it, as for a moment when a row is copied to another partition and then deleted.
func (h *history) continuedBy(n *note) bool {
	return n.is(factExisted) && (n.beforeRow == h.row || n.beforeRow == 0 || h.row == 0)
}

// move compares the first image with the last.
func (h *history) move() (move note, stands bool) {
	if !h.moved {
		return note{}, false
	}
	var first, last note
	first.read(h.first)
	last.read(h.last)
	stands = !first.is(factBeganTriggered) || !bytes.Equal(first.beforeUser, last.afterUser) || first.beforeWatched != last.afterWatched
	return note{index: h.movedAt, from: first.from, afterUser: last.afterUser, to: last.to, fields: last.fields}, stands
}
