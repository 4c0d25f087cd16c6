package transfer

import "cmp"

// draftBytes is about as much as a draft holds. A transaction with more is read a second time.
const draftBytes = 512 << 10

// draft holds moves in one reused buffer, each as if it were its row's only step.
type draft struct {
	limit  int // in bytes; 0 means draftBytes
	values []byte
	// moves has where each one's id, user, from, to and fields end in values.
	moves [][5]uint32
	end   int // the step after the last move
}

func (d *draft) reset() { d.values, d.moves = d.values[:0], d.moves[:0] }

func (d *draft) full() bool {
	const moveBytes = 5 * 4
	return len(d.values)+moveBytes*len(d.moves) >= cmp.Or(d.limit, draftBytes)
}

func (d *draft) add(s step) (err error) {
	var ends [5]uint32
	values := append(d.values, s.id...)
	ends[0] = uint32(len(values))
	values = append(values, s.after.user...)
	ends[1] = uint32(len(values))
	if s.before != nil {
		values = s.before.appendStatus(values)
	}
	ends[2] = uint32(len(values))
	values = s.after.appendStatus(values)
	ends[3] = uint32(len(values))
	values, err = s.after.appendFields(values)
	ends[4] = uint32(len(values))
	d.values, d.moves, d.end = values, append(d.moves, ends), s.index+1
	return err
}

// drain emits the moves, and leaves the draft empty.
func (d *draft) drain(maker *recordMaker, emit func(*Record) error) error {
	defer d.reset()
	v, start := d.values, uint32(0)
	for _, ends := range d.moves {
		if err := emit(maker.next(v[start:ends[0]], v[ends[0]:ends[1]], v[ends[1]:ends[2]], v[ends[2]:ends[3]], v[ends[3]:ends[4]])); err != nil {
			return err
		}
		start = ends[4]
	}
	return nil
}
