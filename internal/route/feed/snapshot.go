package feed

import (
	"context"
	"errors"
	"fmt"
	"slices"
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
	s := &scanner{reader: r, limit: table.FirstPageRows}
	defer s.dropScan()
	for movedAt := time.Now(); r.ctx.Err() == nil && r.runner.Note().Sweep.Open; {
		var moved bool
		err := route.Contain(func() (err error) { moved, err = s.step(); return err })
		switch {
		case r.ctx.Err() != nil:
		case moved:
			movedAt = time.Now()
			r.runner.Block(route.PartSweep, nil, "")
		case err != nil && !errors.Is(err, errAltered) && !errors.Is(err, table.ErrStale):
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

// scanner reads a snapshot's pages.
type scanner struct {
	*reader
	// scan is nil until the sweep has its Since. A row that it leaves out is inserted after that, so the log has the row.
	scan      *table.Scan
	scanEpoch int64
	// limit is the rows of the next page.
	limit int
}

func (s *scanner) dropScan() {
	s.scan.Close()
	s.scan = nil
}

func (s *scanner) step() (moved bool, err error) {
	w, sweep, epoch := s.openWindow()
	switch {
	case sweep.Since == "":
		// A runner begins at a saved position, which may lie before records that are published.
		return s.take(w, s.readEnd)
	case s.scan == nil || s.scanEpoch != epoch:
		s.dropScan()
		if err := route.Briefly(s.ctx, s.checkScannable); err != nil {
			return false, err
		}
		s.scanEpoch = epoch
		s.scan, err = s.table.Scan(s.ctx)
		return err == nil, err
	case !slices.Equal(sweep.Key, s.scan.Order):
		sweep.After = nil
	}
	moved, err = s.take(w, func(ctx context.Context) (*page, error) {
		return s.readPage(ctx, request{s.scan, sweep.After, s.limit})
	})
	if errors.Is(err, table.ErrStale) {
		s.dropScan()
	}
	return moved, err
}

// take reads a page, and waits until it is published.
func (s *scanner) take(w *window, read func(context.Context) (*page, error)) (moved bool, err error) {
	var p *page
	err = route.Briefly(s.ctx, func(ctx context.Context) (err error) {
		p, err = read(ctx)
		return err
	})
	if err == nil {
		err = s.offer(w, p)
	}
	if err != nil {
		s.limit = min(s.limit, table.FirstPageRows)
		return false, err
	}
	select {
	case came := <-w.closed:
		if p.committed != nil && len(p.committed.Rows) > 0 {
			s.limit = min(table.NextPageRows(len(p.committed.Rows), p.committed.Bytes), max(table.FirstPageRows, pageGrowth*came.rows))
		}
		return came.moved, nil
	case <-s.ctx.Done():
		return false, nil
	}
}

func (r *reader) offer(w *window, p *page) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	w.page = p
	return r.closeWindow()
}

func (r *reader) openWindow() (_ *window, _ route.Sweep, epoch int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.window == nil || r.window.spoiled {
		r.window = newWindow()
	}
	return r.window, r.runner.Note().Sweep, r.epoch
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
	was := r.runner.Note().Sweep
	sweep, e := was, r.envelope(r.at, "", time.Now(), true)
	if sweep.Since == "" {
		sweep.Since = string(appendStep([]byte(e.version), stepSince(sweep.Number)))
	} else if err := r.publish(w, &e, &sweep); err != nil {
		return err
	}
	came := outcome{moved: sweep.Since != was.Since || !sweep.Open || !slices.Equal(sweep.Key, was.Key) || !slices.Equal(sweep.After, was.After), rows: int(sweep.Rows - was.Rows)}
	// A page that only waits writes nothing to the state.
	if came.moved || came.rows > 0 {
		r.runner.Update(func(n *route.Note) { n.Sweep = sweep })
	}
	// The next window opens at once. A row that one transaction after another holds is certain only from a commit in a window.
	r.window = nil
	if sweep.Open {
		r.window = newWindow()
	}
	w.closed <- came
	return nil
}

// publish sends those rows of a window's page that are certain, and moves the sweep past them.
func (r *reader) publish(w *window, e *envelope, sweep *route.Sweep) (err error) {
	p := w.page
	rows, last, whole := w.settle(p.idOf)
	var read image
	for _, row := range rows {
		if row.logged == nil {
			row.logged = read.read(p.shape, p.committed.Unpack(row.read))
		}
		if err := r.runner.Send(r.ctx, e.message(OpRead, stepRead(sweep.Number), nil, row.logged)); err != nil {
			return err
		}
	}
	sweep.Rows += int64(len(rows))
	switch {
	case whole && p.committed.Next != nil:
		sweep.Key, sweep.After = p.order, p.committed.Next
	case last != nil:
		sweep.Key = p.order
		sweep.After, err = p.committed.Unpack(last).Cursor(p.shape.id.columns)
	}
	sweep.Open = !whole || p.committed.Next != nil
	return err
}
