package feed

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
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

// scanner reads a snapshot's pages. It reads each while the one before it is being published.
type scanner struct {
	*reader
	// scan is nil until the sweep has its Since. A row that it leaves out is inserted after that, so the log has the row.
	scan      *table.Scan
	scanEpoch int64
	// limit is the rows of the next page.
	limit int
	// next is nil unless the last page has moved the snapshot on.
	next  *window
	ended bool
	// searched means that findUndone has ended once. Each later search only waits for a transaction.
	searched bool

	offering sync.WaitGroup
}

// snapshot publishes the table's rows beside its changes, until no sweep is open or the runner ends.
func (r *reader) snapshot() {
	select {
	case <-r.began:
	case <-r.ctx.Done():
		return
	}
	s := &scanner{reader: r, limit: table.FirstPageRows}
	defer s.close()
	for movedAt := time.Now(); r.ctx.Err() == nil && !s.ended; {
		w := s.next
		if w == nil {
			w = r.openWindow()
		}
		if w == nil {
			return
		}
		s.next = nil
		var moved bool
		err := route.Contain(func() (err error) { moved, err = s.step(w); return err })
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

func (s *scanner) close() {
	s.offering.Wait()
	s.dropScan()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.window = nil
	s.undone.close()
	s.undone = nil
}

func (s *scanner) dropScan() {
	s.scan.Close()
	s.scan = nil
}

func (s *scanner) step(w *window) (moved bool, err error) {
	if w.sweep.Since == "" {
		s.mu.Lock()
		u := s.undone
		s.mu.Unlock()
		if u != nil && u.rows == nil {
			err := s.findUndone(u)
			moved = err == nil && !s.searched
			s.searched = s.searched || moved
			return moved, err
		}
		// A runner begins at a saved position, which may lie before records that are published.
		return s.take(w, s.readEnd)
	}
	if s.scan == nil || s.scanEpoch != w.epoch {
		s.dropScan()
		if err := route.Briefly(s.ctx, s.checkScannable); err != nil {
			return false, err
		}
		s.scanEpoch = w.epoch
		s.scan, err = s.table.Scan(s.ctx)
		return err == nil, err
	}
	asked := request{scan: s.scan, limit: s.limit}
	if slices.Equal(w.sweep.Key, s.scan.Order) {
		asked.cursor = w.sweep.After
	}
	moved, err = s.take(w, func(ctx context.Context) (*page, error) { return s.readPage(ctx, asked) })
	if errors.Is(err, table.ErrStale) {
		s.dropScan()
	}
	return moved, err
}

// take reads a page, and waits until it is settled.
func (s *scanner) take(w *window, read func(context.Context) (*page, error)) (moved bool, err error) {
	var p *page
	err = route.Briefly(s.ctx, func(ctx context.Context) (err error) {
		p, err = read(ctx)
		return err
	})
	if err != nil {
		s.limit = min(s.limit, table.FirstPageRows)
		return false, err
	}
	s.offering.Go(func() { s.offer(w, p) })
	select {
	case came := <-w.closed:
		if p.committed != nil && len(p.committed.Rows) > 0 {
			s.limit = min(table.NextPageRows(len(p.committed.Rows), p.committed.Bytes), max(table.FirstPageRows, pageGrowth*came.rows))
		}
		if came.moved {
			s.next, s.ended = came.next, came.next == nil
		}
		return came.moved, nil
	case <-s.ctx.Done():
		return false, nil
	}
}
