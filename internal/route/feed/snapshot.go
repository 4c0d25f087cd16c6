package feed

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/platform/table"
	"github.com/binlane/binlane/internal/route"
)

const (
	// pauseAtRow is the wait for a transaction that has changed the next row. It is told of after usualWait.
	pauseAtRow = 50 * time.Millisecond
	usualWait  = 10 * time.Second
	// pageGrowth bounds a page by what the one before it published, so that little is read in vain among open transactions.
	pageGrowth = 4
)

var errStalled = errors.New("the snapshot waits: a transaction has changed its next row and is still open, or the feed is far behind the binlog")

// snapshot publishes the table's rows beside its changes, until no sweep is open or the runner ends.
func (r *reader) snapshot() {
	select {
	case <-r.began:
	case <-r.ctx.Done():
		return
	}
	limit := table.FirstPageRows
	for movedAt := time.Now(); r.ctx.Err() == nil && r.runner.Note().Sweep.Open; {
		var moved bool
		err := route.Contain(func() (err error) { moved, err = r.takePage(&limit); return err })
		switch {
		case r.ctx.Err() != nil:
		case moved:
			movedAt = time.Now()
			r.runner.Block(route.PartSweep, nil, "")
		case err != nil && !errors.Is(err, errChanged):
			r.runner.Block(route.PartSweep, fmt.Errorf("take a snapshot of %s: %w", r.Table, err), "")
			route.Pause(r.ctx, time.Second)
		case time.Since(movedAt) > usualWait:
			r.runner.Block(route.PartSweep, errStalled, "")
			route.Pause(r.ctx, time.Second)
		default:
			r.runner.Block(route.PartSweep, nil, "")
			route.Pause(r.ctx, pauseAtRow)
		}
	}
}

// takePage sets limit for the next page.
func (r *reader) takePage(limit *int) (moved bool, err error) {
	w, asked := r.openWindow(*limit)
	var p *page
	err = route.Briefly(r.ctx, func(ctx context.Context) (err error) {
		if asked.sweep.Since == "" {
			// A runner begins at a saved position, which may lie before records that are published.
			p, err = r.readEnd(ctx)
		} else {
			p, err = r.readPage(ctx, asked)
		}
		return err
	})
	if err == nil {
		err = r.offer(w, p)
	}
	if err != nil {
		*limit = min(*limit, table.FirstPageRows)
		return false, err
	}
	select {
	case came := <-w.closed:
		if rows := len(p.committed.rows); rows > 0 {
			*limit = min(table.NextPageRows(rows, p.committed.size), max(table.FirstPageRows, pageGrowth*came.rows))
		}
		return came.moved, nil
	case <-r.ctx.Done():
		return false, nil
	}
}

func (r *reader) offer(w *window, p *page) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	w.page = p
	return r.closeWindow()
}

func (r *reader) openWindow(limit int) (*window, request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.window == nil || r.window.spoiled {
		r.window = newWindow()
	}
	return r.window, request{r.runner.Note().Sweep, r.bound, limit}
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
	sweep := r.runner.Note().Sweep
	rows, cursor, ended := w.settle()
	e := r.envelope(r.at, "", time.Now(), true)
	for _, row := range rows {
		if err := r.runner.Send(r.ctx, e.message(OpRead, stepRead(sweep.Number), nil, row)); err != nil {
			return err
		}
	}
	begins := sweep.Since == ""
	if begins {
		sweep.Since = string(appendStep([]byte(e.version), stepSince(sweep.Number)))
	}
	sweep.Open, sweep.Rows = !ended, sweep.Rows+int64(len(rows))
	if cursor != nil {
		sweep.Key, sweep.After = w.page.order, cursor
	}
	// A page that only waits writes nothing to the state.
	moved := begins || ended || cursor != nil
	if moved || len(rows) > 0 {
		r.runner.Update(func(n *route.Note) { n.Sweep = sweep })
	}
	// The next window opens at once. A row that one transaction after another holds is certain only from a commit in a window.
	r.window, r.bound = nil, w.page.bound
	if !ended {
		r.window = newWindow()
	}
	w.closed <- outcome{moved, len(rows)}
	return nil
}
