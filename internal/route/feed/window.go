package feed

import (
	"bytes"
	"slices"

	"github.com/binlane/binlane/internal/platform/table"
	"github.com/binlane/binlane/internal/route"
)

const (
	// windowBytes bounds what a window remembers. A page is read again if more of the table than that changed meanwhile.
	windowBytes = 8 << 20
	// imageOverhead is about what remembering a row costs beside its values.
	imageOverhead = 200
)

// window follows the log from before a page of the table is read until past the end that the log had afterwards.
// A row that changed in between is known from the log, and any other is as the page has it. It is guarded by reader.mu.
type window struct {
	// sweep and epoch are as they were when it opened. They never change, so they need no lock.
	sweep route.Sweep
	epoch int64
	// changed has the last image of each row by its id, or nil if the row is gone.
	changed map[string]*image
	size    int
	spoiled bool
	// page is nil until it has been read.
	page *page
	// closed is given what came of the page, before its rows are sent.
	closed chan outcome
}

type outcome struct {
	// moved means that the snapshot is further than it was.
	moved bool
	rows  int
	// next has opened as this one closed. It is nil if the sweep has ended.
	next *window
}

// newWindow returns nil unless the sweep is open.
func newWindow(sweep route.Sweep, epoch int64) *window {
	if !sweep.Open {
		return nil
	}
	return &window{sweep: sweep, epoch: epoch, changed: map[string]*image{}, closed: make(chan outcome, 1)}
}

// follow may be called on nil, as may spoil.
func (w *window) follow(before, after *image) {
	if w == nil || w.spoiled {
		return
	}
	if before != nil {
		w.remember(before.id, nil)
	}
	if after != nil {
		w.remember(after.id, after.clone())
	}
	if w.size > windowBytes {
		w.spoil()
	}
}

func (w *window) remember(id []byte, last *image) {
	if was, known := w.changed[string(id)]; !known {
		w.size += len(id) + imageOverhead
	} else if was != nil {
		w.size -= was.size()
	}
	w.changed[string(id)] = last
	if last != nil {
		w.size += last.size()
	}
}

func (w *window) spoil() {
	if w != nil {
		w.changed, w.spoiled = nil, true
	}
}

// settled is a row that is certain. It is the committed reading's, unless the log has it.
type settled struct {
	read   table.Packed
	logged *image
}

// settle returns the rows up to the first that is not certain, and the last of the committed reading that both have, or nil.
// whole means that all are certain, and that the two readings end at one cursor. idOf names a row of either.
func (w *window) settle(idOf func(table.Packed) string) (rows []settled, last table.Packed, whole bool) {
	dirty, committed := w.page.dirty.Rows, w.page.committed.Rows
	rows = make([]settled, 0, len(committed))
	taken := map[string]bool{}
	// takeChanged takes a row from the log, if that has it.
	takeChanged := func(from []table.Packed) bool {
		if len(from) == 0 || len(w.changed) == 0 {
			return false
		}
		id := idOf(from[0])
		logged, changed := w.changed[id]
		if logged != nil && !taken[id] {
			rows, taken[id] = append(rows, settled{logged: logged}), true
		}
		return changed
	}
	dirtyCovers, committedCovers := covers(w.page.dirty, w.page.committed), covers(w.page.committed, w.page.dirty)
	for (len(dirty) > 0 || dirtyCovers) && (len(committed) > 0 || committedCovers) {
		both := len(dirty) > 0 && len(committed) > 0
		equal := both && bytes.Equal(dirty[0], committed[0])
		same := equal || both && idOf(dirty[0]) == idOf(committed[0])
		switch {
		case len(dirty) == 0 && len(committed) == 0:
			return rows, last, true
		case same && takeChanged(committed):
			last, dirty, committed = committed[0], dirty[1:], committed[1:]
		case equal:
			rows = append(rows, settled{read: committed[0]})
			last, dirty, committed = committed[0], dirty[1:], committed[1:]
		case takeChanged(dirty):
			dirty = dirty[1:]
		case takeChanged(committed):
			committed = committed[1:]
		default:
			return rows, last, false
		}
	}
	return rows, last, false
}

// covers reports whether one reading is known to go as far as the other.
func covers(one, other *table.Page) bool {
	return one.Next == nil || slices.Equal(one.Next, other.Next)
}
