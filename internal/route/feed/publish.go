package feed

import (
	"slices"
	"time"

	"github.com/binlane/binlane/internal/route"
)

// openWindow returns nil if no sweep is open.
func (r *reader) openWindow() *window {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.window == nil || r.window.spoiled {
		r.window = newWindow(r.runner.Note().Sweep, r.epoch)
	}
	return r.window
}

func (r *reader) offer(w *window, p *page) {
	r.mu.Lock()
	defer r.mu.Unlock()
	w.page = p
	if r.failure == nil {
		r.failure = route.Contain(r.closeWindow)
	}
}

// closeWindow publishes the page once the log has been read past its end. It is called with mu held.
func (r *reader) closeWindow() error {
	w := r.window
	if w == nil || w.page == nil || !r.between {
		return nil
	}
	if w.spoiled || w.page.end.Server != r.at.Server {
		r.window = nil
		w.closed <- outcome{}
		return nil
	}
	if !r.at.Reached(w.page.end) {
		return nil
	}
	if w.sweep.Since == "" && r.runner.Note().Undone {
		r.window = nil
		w.closed <- outcome{}
		return r.undo()
	}
	e := r.envelope(r.at, "", time.Now(), true)
	rows, sweep, err := w.advance(e.version)
	if err != nil {
		return err
	}
	was := w.sweep
	moved := sweep.Since != was.Since || !sweep.Open || !slices.Equal(sweep.Key, was.Key) || !slices.Equal(sweep.After, was.After)
	// The next window opens at once. A row that one transaction after another holds is certain only from a commit in a window.
	next := newWindow(sweep, r.epoch)
	w.closed <- outcome{moved, len(rows), next}
	r.window = nil // so that no page follows one that fails
	if err := r.publish(&e, w, rows); err != nil {
		return err
	}
	r.window = next
	// A page that only waits writes nothing to the state.
	if moved || len(rows) > 0 {
		r.runner.Update(func(n *route.Note) { n.Sweep = sweep })
	}
	return nil
}

// advance returns the page's rows that are certain, and the sweep as it is after them. version is that of the present place.
func (w *window) advance(version string) (rows []settled, sweep route.Sweep, err error) {
	p, sweep := w.page, w.sweep
	if sweep.Since == "" {
		sweep.Since = string(appendStep([]byte(version), stepSince(sweep.Number)))
		return nil, sweep, nil
	}
	rows, last, whole := w.settle(p.idOf)
	sweep.Rows += int64(len(rows))
	sweep.Open = !whole || p.committed.Next != nil
	switch {
	case whole && sweep.Open:
		sweep.Key, sweep.After = p.order, p.committed.Next
	case last != nil:
		sweep.Key = p.order
		sweep.After, err = p.committed.Unpack(last).Cursor(p.shape.id.columns)
	}
	return rows, sweep, err
}

// publish sends the rows together, since few large batches cost a broker less than many small ones.
func (r *reader) publish(e *envelope, w *window, rows []settled) error {
	var read image
	made, messages := make([]route.Message, len(rows)), make([]*route.Message, len(rows))
	for n, row := range rows {
		if row.logged == nil {
			row.logged = read.read(w.page.shape, w.page.committed.Unpack(row.read))
		}
		made[n] = e.message(OpRead, stepRead(w.sweep.Number), nil, row.logged)
		messages[n] = &made[n]
	}
	return r.runner.Send(r.ctx, messages...)
}
