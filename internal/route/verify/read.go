package verify

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/platform/table"
)

const (
	// A page of checksums aims at pageTime, since DDL and all that comes after it would wait for its transaction.
	pageTime     = 500 * time.Millisecond
	mostPageRows = 50_000
	pageGrowth   = 8
	pageTimeout  = 2 * time.Minute
)

// reading is one way of going through a side's rows.
type reading struct {
	*side
	isolation sql.IsolationLevel
	// summed means that only keys and checksums are read. Otherwise visit is given all values.
	summed bool
	visit  func(id []byte, row *table.Selected) error
}

// scan visits all rows, page by page.
func (r reading) scan(ctx context.Context) error {
	scan, err := r.table.Scan(ctx)
	if err != nil {
		return r.failure(err)
	}
	defer scan.Close()
	p := &table.Page{}
	for limit := table.FirstPageRows; ; {
		var took time.Duration
		err := r.read(ctx, func(tx *table.Tx, query table.Query) (err error) {
			began := time.Now()
			p, err = scan.Page(tx, p.Next, limit, query)
			took = time.Since(began)
			return err
		})
		for n := 0; err == nil && n < len(p.Rows); n++ {
			err = r.note(p.Unpack(p.Rows[n]))
		}
		if err != nil || p.Next == nil {
			return err
		}
		if r.summed {
			fitting := int(int64(len(p.Rows)) * int64(pageTime) / int64(took+1))
			limit = max(table.FirstPageRows, min(fitting, limit*pageGrowth, mostPageRows))
		} else {
			limit = table.NextPageRows(len(p.Rows), p.Bytes)
		}
	}
}

// find visits the rows that the table takes some ids for. The copy's key has all columns of a unique one on either side.
func (r reading) find(ctx context.Context, ids *list) error {
	most := listItems
	return ids.each(func(ids [][]byte) error {
		for len(ids) > 0 {
			some := ids[:min(most, len(ids))]
			rows, cut, err := r.findSome(ctx, some)
			switch {
			case err != nil:
				return err
			case cut && rows < len(some):
				most = max(1, rows/2)
			default:
				ids, most = ids[len(some):], min(listItems, most+most/4+1)
			}
		}
		return nil
	})
}

// findSome sets cut if it has stopped at the size of a page.
func (r reading) findSome(ctx context.Context, ids [][]byte) (rows int, cut bool, err error) {
	keys := make([][]string, len(ids))
	for n, id := range ids {
		keys[n] = keyOf(id)
	}
	var size int
	err = r.read(ctx, func(tx *table.Tx, query table.Query) error {
		for row, err := range query("WHERE " + tx.Among(r.keyAt, keys)) {
			if err == nil {
				err = r.note(row)
			}
			if err != nil {
				return err
			}
			rows, size = rows+1, size+row.Bytes()
			if size >= table.MostPageBytes {
				break
			}
		}
		return nil
	})
	return rows, size >= table.MostPageBytes, err
}

func (r reading) note(row *table.Selected) error {
	key, err := row.Texts(r.keyAt)
	if err != nil {
		return err
	}
	return r.visit(r.appendID(nil, key), row)
}

// read runs a step in a transaction of its own.
func (r reading) read(ctx context.Context, step func(*table.Tx, table.Query) error) error {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	tx, err := r.table.Begin(ctx, r.isolation)
	if err != nil {
		return r.failure(err)
	}
	defer tx.Release()
	if !tx.Layout.Equal(r.layout) || !slices.Equal(tx.RowKey.Parts, r.rowKey.Parts) {
		return r.failure(table.ErrStale)
	}
	rowKey := r.rowKey.Columns()
	return r.failure(step(tx, func(rest string) iter.Seq2[*table.Selected, error] {
		if r.summed {
			return tx.RowsWith(ctx, slices.Concat(r.keyAt, rowKey), r.checksum(), rest)
		}
		return tx.ExactRows(ctx, r.readAt, rowKey, rest)
	}))
}

// failure returns nil for nil.
func (s *side) failure(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, table.ErrStale):
		return unsettled(s.table.String() + " is being altered")
	}
	return fmt.Errorf("read %s: %w", s.table, s.explain(err))
}
