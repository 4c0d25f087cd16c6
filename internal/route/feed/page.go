package feed

import (
	"context"
	"database/sql"
	"errors"
	"iter"

	"github.com/binlane/binlane/internal/platform/table"
	"github.com/binlane/binlane/position"
)

// errAltered means that the page is to be read again.
var errAltered = errors.New("the table was altered between a page's readings")

// page is the rows after the cursor, read twice without a lock.
//
// The binlog shows a commit before a plain read can, so a committed row may lack a change from before the window.
// But a dirty read has that change. So a row is certain if the two agree, or if it has changed in the window.
type page struct {
	// The readings are nil in a page that only waits for its end.
	dirty, committed *table.Page
	shape            *shape
	// order is that of the cursors.
	order []string
	// end is the binlog's, after both.
	end position.Position
}

// request says which page to read.
type request struct {
	scan   *table.Scan
	cursor []string
	limit  int
}

// idOf takes a row of either reading.
func (p *page) idOf(row table.Packed) string {
	from := p.committed
	if len(from.Rows) == 0 {
		from = p.dirty
	}
	id, _ := p.shape.id.append(nil, from.Unpack(row)) // its record has the flaw
	return string(id)
}

// readEnd returns a page that has no rows, and only waits for the binlog's present end.
func (f *feed) readEnd(ctx context.Context) (*page, error) {
	tx, err := f.table.Begin(ctx, sql.LevelDefault)
	if err != nil {
		return nil, err
	}
	defer tx.Release()
	end, err := position.Current(ctx, tx)
	return &page{end: end}, err
}

// readPage must read dirty first. The other way round, a commit could become visible in between, and be undone in
// the dirty reading by a transaction that is still open.
func (f *feed) readPage(ctx context.Context, asked request) (*page, error) {
	dirty, err := f.readRows(ctx, asked, sql.LevelReadUncommitted)
	if err != nil {
		return nil, err
	}
	committed, err := f.readRows(ctx, asked, sql.LevelDefault)
	if err != nil {
		return nil, err
	}
	if dirty.shape.layout != committed.shape.layout {
		return nil, errAltered
	}
	return &page{dirty: dirty.rows, committed: committed.rows, shape: committed.shape, order: asked.scan.Order, end: committed.end}, nil
}

// look is what one transaction saw.
type look struct {
	rows  *table.Page
	shape *shape
	// end is the binlog's afterwards, on the scan's server.
	end position.Position
}

func (f *feed) readRows(ctx context.Context, asked request, isolation sql.IsolationLevel) (l look, err error) {
	tx, err := f.table.Begin(ctx, isolation)
	if err != nil {
		return l, err
	}
	defer tx.Release()
	l.shape, err = f.fitPresent(tx)
	if err != nil {
		return l, err
	}
	l.rows, err = asked.scan.Page(tx, asked.cursor, asked.limit, func(rest string) iter.Seq2[*table.Selected, error] {
		return tx.ExactRows(ctx, l.shape.needed, l.shape.id.columns, rest)
	})
	if err != nil {
		return l, err
	}
	l.end, err = position.Current(ctx, tx)
	if err == nil && l.end.Server != asked.scan.Server {
		return l, table.ErrStale
	}
	return l, err
}

// checkScannable fails unless the table fits, and has the key that a snapshot needs.
func (f *feed) checkScannable(ctx context.Context) error {
	tx, err := f.table.Begin(ctx, sql.LevelDefault)
	if err != nil {
		return err
	}
	defer tx.Release()
	s, err := f.fitPresent(tx)
	if err != nil {
		return err
	}
	return s.scannable()
}
