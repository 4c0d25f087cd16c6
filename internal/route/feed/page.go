package feed

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"hash/maphash"
	"slices"

	"github.com/binlane/binlane/internal/platform/table"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/position"
)

var errChanged = errors.New("the table's definition or its server changed")

// page is the rows after the cursor, read twice without a lock.
//
// The binlog shows a commit before a plain read can, so a committed row may lack a change from before the window.
// But a dirty read has that change. So a row is certain if the two agree, or if it has changed in the window.
type page struct {
	dirty, committed reading
	// order is that of the cursors.
	order []string
	bound *bound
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

// request says which page to read.
type request struct {
	sweep route.Sweep
	// bound is nil if the page is to find it.
	bound *bound
	limit int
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
	seed := maphash.MakeSeed()
	dirty, err := f.readRows(ctx, asked, sql.LevelReadUncommitted, seed)
	if err != nil {
		return nil, err
	}
	committed, err := f.readRows(ctx, asked, sql.LevelDefault, seed)
	if err != nil {
		return nil, err
	}
	if dirty.shape.layout != committed.shape.layout || dirty.end.Server != committed.end.Server {
		return nil, errChanged
	}
	return &page{
		dirty: dirty.reading, committed: committed.reading,
		order: committed.bound.order, bound: dirty.bound.or(committed.bound), end: committed.end,
	}, nil
}

// look is what one transaction saw.
type look struct {
	reading
	shape *shape
	bound *bound
	// end is the binlog's afterwards, on the same server.
	end position.Position
}

func (f *feed) readRows(ctx context.Context, asked request, isolation sql.IsolationLevel, seed maphash.Seed) (l look, err error) {
	tx, err := f.table.Begin(ctx, isolation)
	if err != nil {
		return l, err
	}
	defer tx.Release()
	if l.shape, err = f.fitPresent(tx); err == nil {
		err = l.shape.scannable()
	}
	if err != nil {
		return l, err
	}
	order, condition := orderOf(tx), "TRUE"
	if !slices.Equal(asked.sweep.Key, order) {
		asked.sweep.After = nil
	}
	l.bound = asked.bound
	if l.bound != nil && slices.Equal(l.bound.order, order) {
		condition = l.bound.condition
	} else {
		l.bound = &bound{order: order}
		if l.bound.condition, err = tx.UpToLast(ctx); err != nil {
			return l, err
		}
	}
	rest, cut, err := tx.NextPage(ctx, asked.sweep.After, condition, asked.limit)
	if err == nil {
		l.rows = make([]scanned, 0, asked.limit)
		err = l.fill(ctx, tx, l.shape, rest, isolation != sql.LevelReadUncommitted, seed)
	}
	if err != nil {
		return l, err
	}
	l.whole = !cut && len(l.rows) < asked.limit && l.size < table.MostPageBytes
	l.end, err = position.Current(ctx, tx)
	return l, err
}

func (g *reading) fill(ctx context.Context, tx *table.Tx, s *shape, rest string, withImages bool, seed maphash.Seed) error {
	var scratch image
	var sent []byte
	for row, err := range tx.ExactRows(ctx, s.needed, s.id.columns, rest) {
		if err == nil {
			scratch.id, err = s.id.append(scratch.id[:0], row)
		}
		if err != nil {
			return err
		}
		sent = appendAsSent(sent[:0], row)
		found := scanned{id: string(scratch.id), digest: maphash.Bytes(seed, sent)}
		if withImages {
			found.image = scratch.read(s, row).clone()
			found.cursor, _ = row.Texts(s.id.columns) // as the id was read
		}
		g.rows, g.size = append(g.rows, found), g.size+row.Bytes()
		if g.size >= table.MostPageBytes {
			break
		}
	}
	return nil
}

// appendAsSent gives two rows the same bytes only if the server sent the same of them.
func appendAsSent(dst []byte, row *table.Selected) []byte {
	for _, raw := range row.Raw {
		if raw == nil {
			dst = append(dst, 0)
			continue
		}
		dst = append(binary.AppendUvarint(dst, uint64(len(raw))+1), raw...)
	}
	for _, types := range row.Types {
		dst = append(dst, types...)
	}
	return dst
}
