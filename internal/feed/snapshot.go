package feed

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/table"
	"github.com/binlane/binlane/position"
)

const (
	// pauseAtRow is the wait for a transaction that has changed the next row. It is told of after usualWait.
	pauseAtRow = 50 * time.Millisecond
	usualWait  = 10 * time.Second
)

var (
	errChanged = errors.New("the table's definition or its server changed")
	errStalled = errors.New("the snapshot waits: a transaction has changed its next row and is still open, or the feed is far behind the binlog")
)

// snapshot publishes the table's rows beside its changes, until no sweep is open or the turn ends.
func (r *reader) snapshot() {
	select {
	case <-r.began:
	case <-r.ctx.Done():
		return
	}
	limit := table.FirstPageRows
	for movedAt := time.Now(); r.ctx.Err() == nil && r.turn.Note().Sweep.Open; {
		moved, err := r.takePage(&limit)
		switch {
		case r.ctx.Err() != nil:
		case moved:
			movedAt = time.Now()
			r.turn.Block(route.PartSweep, nil, "")
		case err != nil && !errors.Is(err, errChanged):
			r.turn.Block(route.PartSweep, fmt.Errorf("take a snapshot of %s: %w", r.Table, err), "")
			route.Pause(r.ctx, time.Second)
		case time.Since(movedAt) > usualWait:
			r.turn.Block(route.PartSweep, errStalled, "")
			route.Pause(r.ctx, time.Second)
		default:
			limit = min(limit, table.FirstPageRows)
			route.Pause(r.ctx, pauseAtRow)
		}
	}
}

func (r *reader) takePage(limit *int) (moved bool, err error) {
	w := r.openWindow()
	p := &page{}
	err = route.Briefly(r.ctx, func(ctx context.Context) error { return r.readPage(ctx, p, *limit) })

	r.mu.Lock()
	if err == nil {
		w.page = p
		err = r.closeWindow()
	} else {
		r.window = nil
	}
	r.mu.Unlock()
	if err != nil {
		return false, err
	}
	if rows := len(p.committed.rows); rows > 0 {
		*limit = table.NextPageRows(rows, p.committed.size)
	}
	select {
	case moved = <-w.closed:
	case <-r.ctx.Done():
	}
	return moved, nil
}

func (r *reader) openWindow() *window {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.turn.Note().Sweep.Since == "" {
		since := string(appendStep([]byte(versionAt(r.epoch, r.at)), stepSince))
		r.turn.Update(func(n *route.Note) { n.Sweep.Since = since })
	}
	r.window = &window{changed: map[string]*image{}, closed: make(chan bool, 1)}
	return r.window
}

func (r *reader) readPage(ctx context.Context, p *page, limit int) error {
	seed := maphash.MakeSeed()
	dirty, before, err := r.readRows(ctx, &p.dirty, sql.LevelReadUncommitted, limit, seed)
	if err != nil {
		return err
	}
	committed, end, err := r.readRows(ctx, &p.committed, sql.LevelDefault, limit, seed)
	if err != nil {
		return err
	}
	if dirty.layout != committed.layout || before.Server != end.Server {
		return errChanged
	}
	p.key, p.end = committed.keyNames(), end
	return nil
}

// readRows also returns the end of the binlog afterwards, on the same server.
func (r *reader) readRows(ctx context.Context, into *reading, isolation sql.IsolationLevel, limit int, seed maphash.Seed) (s *shape, end position.Position, err error) {
	tx, err := r.table.Begin(ctx, isolation)
	if err != nil {
		return nil, end, err
	}
	defer tx.Release()
	if s, err = r.bind(tx.Layout, nil); err == nil {
		err = s.scannable()
	}
	if err != nil {
		return nil, end, err
	}
	sweep := r.turn.Note().Sweep
	if !slices.Equal(sweep.Key, s.keyNames()) {
		sweep.After = nil
	}
	rest, err := tx.Page(s.layout.Key, sweep.After, "TRUE", limit)
	if err == nil {
		err = into.fill(ctx, tx, s, rest, isolation != sql.LevelReadUncommitted, seed)
	}
	if err != nil {
		return nil, end, err
	}
	into.whole = len(into.rows) < limit && into.size < table.MostPageBytes
	end, err = position.Current(ctx, tx)
	return s, end, err
}

func (g *reading) fill(ctx context.Context, tx *table.Tx, s *shape, rest string, withImages bool, seed maphash.Seed) error {
	var scratch image
	var digest maphash.Hash
	digest.SetSeed(seed)
	for row, err := range tx.Rows(ctx, s.needed, rest) {
		if err == nil {
			scratch.id, err = s.id.append(scratch.id[:0], row)
		}
		if err != nil {
			return err
		}
		digest.Reset()
		for _, raw := range row.Raw {
			maphash.WriteComparable(&digest, raw == nil)
			maphash.WriteComparable(&digest, len(raw))
			_, _ = digest.Write(raw) // never fails
		}
		found := scanned{id: string(scratch.id), digest: digest.Sum64()}
		if withImages {
			found.image = scratch.read(s, row).clone()
			found.cursor, _ = row.Texts(s.layout.Key) // as the id was read
		}
		if g.rows, g.size = append(g.rows, found), g.size+row.Size(); g.size >= table.MostPageBytes {
			break
		}
	}
	return nil
}
