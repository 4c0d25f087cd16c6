package transfer

import "encoding/binary"

// note is what a fold needs of a step, in a form that can be sorted on disk.
type note struct {
	index uint64
	facts fact
	// beforeRow and afterRow are the images' primaryKey.
	beforeRow, afterRow         uint64
	beforeWatched, afterWatched uint64
	beforeUser, from            []byte
	afterUser, to, fields       []byte
}

type fact uint8

const (
	factMove fact = 1 << iota
	factExisted
	factBeganTriggered
	factEndsTriggered
	factLacksFields
)

func (n *note) is(f fact) bool { return n.facts&f != 0 }

// take fills the note in its own buffers. It leaves out what no record can need.
func (n *note) take(s step) {
	*n = note{index: uint64(s.index), from: n.from[:0], to: n.to[:0], fields: n.fields[:0]}
	if s.isMove() {
		n.facts |= factMove
	}
	if before := s.before; before != nil {
		n.facts |= factExisted
		n.beforeRow, n.from = before.primaryKey(), before.appendStatus(n.from)
		if before.triggered {
			n.facts |= factBeganTriggered
			n.beforeUser, n.beforeWatched = before.user, before.watched
		}
	}
	if after := s.after; after != nil && after.triggered {
		n.facts |= factEndsTriggered
		n.afterRow, n.afterUser, n.afterWatched, n.to = after.primaryKey(), after.user, after.watched, after.appendStatus(n.to)
		var err error
		n.fields, err = after.appendFields(n.fields)
		if err != nil {
			n.facts |= factLacksFields
		}
	}
}

func (n *note) appendTo(dst []byte) []byte {
	dst = append(dst, byte(n.facts))
	for _, number := range [...]uint64{n.index, n.beforeRow, n.afterRow, n.beforeWatched, n.afterWatched} {
		dst = binary.AppendUvarint(dst, number)
	}
	for _, value := range [...][]byte{n.beforeUser, n.from, n.afterUser, n.to, n.fields} {
		dst = append(binary.AppendUvarint(dst, uint64(len(value))), value...)
	}
	return dst
}

// read undoes appendTo. The note points into data.
func (n *note) read(data []byte) {
	n.facts, data = fact(data[0]), data[1:]
	number := func() uint64 {
		value, size := binary.Uvarint(data)
		data = data[size:]
		return value
	}
	value := func() (value []byte) {
		size := number()
		value, data = data[:size], data[size:]
		return value
	}
	n.index, n.beforeRow, n.afterRow, n.beforeWatched, n.afterWatched = number(), number(), number(), number(), number()
	n.beforeUser, n.from, n.afterUser, n.to, n.fields = value(), value(), value(), value(), value()
}
