package feed

import (
	"time"

	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/position"
)

const (
	// windowBytes bounds what a window remembers. A page is read again if the table changed more than that meanwhile.
	windowBytes = 8 << 20
	// imageOverhead is about what remembering a row costs beside its values.
	imageOverhead = 200
)

// window follows the log from before a page of the table is read until past the end that the log had afterwards.
// A row that changed in between is known from the log, and any other is as the page has it. It is guarded by reader.mu.
type window struct {
	// changed has the last image of each row by its id, or nil if the row is gone.
	changed map[string]*image
	size    int
	spoiled bool
	// page is nil until it has been read.
	page *page
	// closed is given whether the snapshot has moved on.
	closed chan bool
}

// follow may be called on nil, as may spoil.
func (w *window) follow(before, after *image) {
	if w == nil || w.spoiled {
		return
	}
	if before != nil {
		w.changed[string(before.id)], w.size = nil, w.size+len(before.id)+imageOverhead
	}
	if after != nil {
		w.changed[string(after.id)], w.size = after.clone(), w.size+after.size()+imageOverhead
	}
	if w.size > windowBytes {
		w.spoil()
	}
}

func (w *window) spoil() {
	if w != nil {
		w.changed, w.spoiled = nil, true
	}
}

// page is the rows after the cursor, read twice without a lock.
//
// The binlog shows a commit before a plain read can, so a committed row may lack a change from before the window.
// But a dirty read has that change. So a row is certain if the two agree, or if it has changed in the window.
type page struct {
	dirty, committed reading
	key              []string
	// end is the binlog's, after both.
	end position.Position
}

type reading struct {
	rows []scanned
	size int
	// whole means that the table has no more.
	whole bool
}

type scanned struct {
	id     string
	cursor []string
	digest uint64
	// image is nil in a dirty reading.
	image *image
}

// settle returns the rows up to the first that is not certain, the cursor to go on from if it has moved, and whether the table has no more.
func (w *window) settle() (rows []*image, cursor []string, ended bool) {
	dirty, committed := w.page.dirty.rows, w.page.committed.rows
	taken := map[string]bool{}
	// takeChanged takes a row from the log, if that has it.
	takeChanged := func(from []scanned) bool {
		if len(from) == 0 {
			return false
		}
		last, changed := w.changed[from[0].id]
		if last != nil && !taken[from[0].id] {
			rows, taken[from[0].id] = append(rows, last), true
		}
		return changed
	}
	for (len(dirty) > 0 || w.page.dirty.whole) && (len(committed) > 0 || w.page.committed.whole) {
		same := len(dirty) > 0 && len(committed) > 0 && dirty[0].id == committed[0].id
		switch {
		case len(dirty) == 0 && len(committed) == 0:
			return rows, cursor, true
		case same && takeChanged(committed):
			cursor, dirty, committed = committed[0].cursor, dirty[1:], committed[1:]
		case same && dirty[0].digest == committed[0].digest:
			rows = append(rows, committed[0].image)
			cursor, dirty, committed = committed[0].cursor, dirty[1:], committed[1:]
		case takeChanged(dirty):
			dirty = dirty[1:]
		case takeChanged(committed):
			committed = committed[1:]
		default:
			return rows, cursor, false
		}
	}
	return rows, cursor, false
}

// closeWindow publishes the page once the log has been read past its end. It is called with mu held.
func (r *reader) closeWindow() error {
	w := r.window
	if w == nil || w.page == nil || !r.between {
		return nil
	}
	if w.spoiled || w.page.end.Server != r.at.Server {
		r.window = nil
		w.closed <- false
		return nil
	}
	if !r.at.Reached(w.page.end) {
		return nil
	}
	rows, cursor, ended := w.settle()
	e := r.envelope(r.epoch, r.at, "", time.Now(), true)
	for _, row := range rows {
		if err := r.turn.Send(r.ctx, e.message(OpRead, stepRead, nil, row)); err != nil {
			return err
		}
	}
	r.turn.Update(func(n *route.Note) {
		if n.Sweep.Open, n.Sweep.Rows = !ended, n.Sweep.Rows+int64(len(rows)); cursor != nil {
			n.Sweep.Key, n.Sweep.After = w.page.key, cursor
		}
	})
	r.window = nil
	w.closed <- ended || cursor != nil
	return nil
}
