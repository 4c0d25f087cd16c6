package feed

const (
	// windowBytes bounds what a window remembers. A page is read again if more of the table than that changed meanwhile.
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
	// closed is given what came of the page.
	closed chan outcome
}

type outcome struct {
	// moved means that the snapshot is further than it was.
	moved bool
	rows  int
}

func newWindow() *window { return &window{changed: map[string]*image{}, closed: make(chan outcome, 1)} }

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

// settle returns the rows up to the first that is not certain, the cursor to go on from if it has moved, and whether the table has no more.
func (w *window) settle() (rows []*image, cursor []string, ended bool) {
	dirty, committed := w.page.dirty.rows, w.page.committed.rows
	rows = make([]*image, 0, len(committed))
	taken := map[string]bool{}
	// takeChanged takes a row from the log, if that has it.
	takeChanged := func(from []scanned) bool {
		if len(from) == 0 || len(w.changed) == 0 {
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
