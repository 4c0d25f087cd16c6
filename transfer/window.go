package transfer

import (
	"bytes"
	"cmp"
	"slices"
)

const (
	// windowBytes bounds the moves that a fold holds at once. A transaction with more
	// is read again for each further window.
	windowBytes = 24 << 20
	// moveOverhead is about what a move costs beside its values.
	moveOverhead = 244
)

// move is a row that some step put in the trigger status, or gave to another user there.
type move struct {
	id   string
	step int // its index in the transaction
	// Of the row's first image in the transaction:
	recalled       bool
	beganTriggered bool
	firstUser      string
	firstWatched   uint64
	from           []byte
	// Of its last image:
	row        uint64 // its primaryKey
	undone     bool   // it left the trigger status, or moved again later
	user       string
	watched    uint64
	to, fields []byte
}

func (m *move) stands() bool {
	return !m.undone && (!m.beganTriggered || m.firstUser != m.user || m.firstWatched != m.watched)
}

// continuedBy reports whether a step with the move's id is of the same row. Two rows can have one id if no unique key
// forbids it, as for a moment when a row is copied to another partition and then deleted.
func (m *move) continuedBy(s step) bool {
	if s.before == nil {
		return false
	}
	row := s.before.primaryKey()
	return row == m.row || row == 0 || m.row == 0
}

func (m *move) size() int {
	return moveOverhead + len(m.id) + len(m.firstUser) + len(m.from) + len(m.user) + len(m.to) + len(m.fields)
}

// window holds the moves among a transaction's steps from start to end, in order.
type window struct {
	limit      int // in bytes; 0 means windowBytes
	start, end int
	full       bool // a move at end did not fit
	// needsHistory is set unless every move was its row's first step.
	needsHistory bool
	moves        []move
	latest       map[string]int // a row's index in moves
	size         int
	scratch      []byte
}

func (w *window) reset(start int) {
	clear(w.moves)
	clear(w.latest)
	*w = window{limit: w.limit, start: start, moves: w.moves[:0], latest: w.latest, scratch: w.scratch}
	if w.latest == nil {
		w.latest = map[string]int{}
	}
}

// release keeps a large transaction from making every later one pay for its map.
func (w *window) release() {
	if cap(w.moves) > 64 {
		w.moves, w.latest = nil, nil
	}
}

// follow takes every step in order. It gathers moves until the window is full,
// and follows their rows to the transaction's end.
func (w *window) follow(s step) (bool, error) {
	if s.index < w.start {
		return true, nil
	}
	defer w.shed()
	isMove := s.isMove()
	if i, known := w.latest[string(s.id)]; known && (isMove || w.moves[i].continuedBy(s)) {
		m := &w.moves[i]
		m.undone = m.undone || isMove || s.after == nil || !s.after.triggered
		if !m.undone {
			return true, w.keepLast(m, s.after)
		}
	}
	if !isMove || w.full {
		return true, nil
	}
	_, movedBefore := w.latest[string(s.id)]
	w.needsHistory = w.needsHistory || movedBefore || s.index != len(w.moves)
	m := move{id: string(s.id), step: s.index}
	w.size += m.size()
	w.keepFirst(&m, s.before)
	err := w.keepLast(&m, s.after)
	w.latest[m.id] = len(w.moves)
	w.moves = append(w.moves, m)
	w.end = s.index + 1
	return true, err
}

// recall takes the steps again, to find each row's first image.
func (w *window) recall(s step) (bool, error) {
	if i, known := w.latest[string(s.id)]; known && !w.moves[i].recalled {
		w.moves[i].recalled = true
		w.keepFirst(&w.moves[i], s.before)
		w.shed()
	}
	return s.index < w.end, nil
}

// shed leaves the latest moves to the next window, until the rest fit. To stop
// gathering would not be enough: a move grows when a later step enlarges its row.
func (w *window) shed() {
	for w.size > cmp.Or(w.limit, windowBytes) && len(w.moves) > 1 {
		last := len(w.moves) - 1
		m := w.moves[last]
		w.moves = slices.Delete(w.moves, last, last+1)
		delete(w.latest, m.id) // any earlier move of this row is undone, and needs no following
		w.size, w.end, w.full = w.size-m.size(), m.step, true
	}
}

func (w *window) keepFirst(m *move, before *image) {
	w.size -= m.size()
	m.beganTriggered, m.firstUser, m.from = false, "", nil
	if before != nil {
		m.from = w.own(before.appendStatus(w.scratch[:0]))
		m.beganTriggered = before.triggered
		if m.beganTriggered {
			m.firstUser, m.firstWatched = string(before.user), before.watched
		}
	}
	w.size += m.size()
}

func (w *window) keepLast(m *move, after *image) error {
	w.size -= m.size()
	m.user, m.watched, m.to = string(after.user), after.watched, w.own(after.appendStatus(w.scratch[:0]))
	m.row = after.primaryKey()
	fields, err := after.appendFields(w.scratch[:0])
	m.fields = w.own(fields)
	w.size += m.size()
	return err
}

// own returns a copy of what was appended to scratch, with no room to spare.
func (w *window) own(value []byte) []byte {
	w.scratch = value
	return bytes.Clone(value)
}
