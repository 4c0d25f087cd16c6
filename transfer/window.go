package transfer

import "cmp"

// moveOverhead is about what a move costs beside its values.
const moveOverhead = 220

// move is a row that some step put in the trigger status, or gave to another user there.
type move struct {
	id string
	// Of the row's first image in the transaction:
	recalled       bool
	beganTriggered bool
	firstUser      string
	from           []byte
	// Of its last image:
	undone     bool // it left the trigger status, or moved again later
	user       string
	to, fields []byte
}

func (m *move) stands() bool {
	return !m.undone && (!m.beganTriggered || m.firstUser != m.user)
}

// window holds the moves among a transaction's steps from start to end, in order.
type window struct {
	limit      int // in bytes; 0 means windowBytes
	start, end int
	full       bool
	// needsHistory is set unless every move was its row's first step.
	needsHistory bool
	moves        []move
	latest       map[string]int // a row's index in moves
	size         int
}

func (w *window) reset(start int) {
	clear(w.moves)
	clear(w.latest)
	*w = window{limit: w.limit, start: start, moves: w.moves[:0], latest: w.latest}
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
	isMove := s.isMove()
	if i, known := w.latest[string(s.id)]; known {
		m := &w.moves[i]
		if m.undone = m.undone || isMove || s.after == nil || !s.after.triggered; !m.undone {
			return true, w.keepLast(m, s.after)
		}
	}
	if !isMove || w.full {
		return true, nil
	}
	_, movedBefore := w.latest[string(s.id)]
	w.needsHistory = w.needsHistory || movedBefore || s.index != len(w.moves)
	m := move{id: string(s.id)}
	m.keepFirst(s.before)
	err := w.keepLast(&m, s.after)
	w.latest[m.id] = len(w.moves)
	w.moves = append(w.moves, m)
	w.size += moveOverhead + len(m.id) + len(m.user) + len(m.from)
	w.end = s.index + 1
	w.full = w.size >= cmp.Or(w.limit, windowBytes)
	return true, err
}

// recall takes the steps again, to find each row's first image.
func (w *window) recall(s step) (bool, error) {
	if i, known := w.latest[string(s.id)]; known && !w.moves[i].recalled {
		w.moves[i].recalled = true
		w.moves[i].keepFirst(s.before)
	}
	return s.index < w.end, nil
}

func (m *move) keepFirst(before *image) {
	m.beganTriggered, m.firstUser, m.from = false, "", nil
	if before == nil {
		return
	}
	m.from = before.statusJSON()
	if m.beganTriggered = before.triggered; m.beganTriggered {
		m.firstUser = string(before.user)
	}
}

func (w *window) keepLast(m *move, after *image) (err error) {
	w.size -= len(m.to) + len(m.fields)
	m.user, m.to = string(after.user), after.statusJSON()
	m.fields, err = after.fieldsJSON()
	w.size += len(m.to) + len(m.fields)
	return err
}
