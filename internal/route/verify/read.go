package verify

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/binlane/binlane/cdc/column"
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
	// summed means that only keys and checksums are read. Otherwise visit is given all values, and no sum.
	summed bool
	visit  func(id []byte, row *table.Selected, sum []byte) error
}

// page is what one query gave.
type page struct {
	rows, bytes int
	// cursor is the last row's key. cut means that the rows after it were not read.
	cursor []string
	cut    bool
}

// scan visits all rows, page by page.
func (r reading) scan(ctx context.Context) error {
	var cursor []string
	for limit := table.FirstPageRows; ; {
		var cut bool
		var began time.Time
		got, err := r.read(ctx, func(ctx context.Context, tx *table.Tx) (clauses string, err error) {
			clauses, cut, err = tx.NextPage(ctx, cursor, "TRUE", limit)
			began = time.Now()
			return clauses, err
		})
		if err != nil || got.rows == 0 || got.rows < limit && !cut && !got.cut {
			return err
		}
		cursor = got.cursor
		if r.summed {
			fitting := int(int64(got.rows) * int64(pageTime) / int64(time.Since(began)+1))
			limit = max(table.FirstPageRows, min(fitting, limit*pageGrowth, mostPageRows))
		} else {
			limit = table.NextPageRows(got.rows, got.bytes)
		}
	}
}

// find visits the rows that the table takes some ids for. The copy's key has all columns of a unique one on either side.
func (r reading) find(ctx context.Context, ids *list) error {
	most := listItems
	return ids.each(func(ids [][]byte) error {
		for len(ids) > 0 {
			some := ids[:min(most, len(ids))]
			got, err := r.read(ctx, func(context.Context, *table.Tx) (string, error) { return r.where(some), nil })
			switch {
			case err != nil:
				return err
			case got.cut && got.rows < len(some):
				most = max(1, got.rows/2)
			default:
				ids, most = ids[len(some):], min(listItems, most+most/4+1)
			}
		}
		return nil
	})
}

// where leaves out a key that the table cannot have. Not every server uses an index for a row constructor.
func (s *side) where(ids [][]byte) string {
	var rows []string
	for _, id := range ids {
		var parts []string
		for n, text := range keyOf(id) {
			c := &s.layout.Columns[s.keyAt[n]]
			switch literal, err := table.Key(c, text); {
			case err != nil:
			case len(s.keyAt) == 1:
				parts = append(parts, literal)
			default:
				parts = append(parts, column.QuoteName(c.Name)+" = "+literal)
			}
		}
		if len(parts) == len(s.keyAt) {
			rows = append(rows, strings.Join(parts, " AND "))
		}
	}
	switch {
	case len(rows) == 0:
		return "WHERE FALSE"
	case len(s.keyAt) == 1:
		return "WHERE " + table.Names(s.layout, s.keyAt) + " IN (" + strings.Join(rows, ", ") + ")"
	}
	return "WHERE " + strings.Join(rows, " OR ")
}

// read runs one query in a transaction of its own.
func (r reading) read(ctx context.Context, clauses func(context.Context, *table.Tx) (string, error)) (got page, err error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	defer func() {
		if err != nil && !errors.As(err, new(unsettled)) {
			err = fmt.Errorf("read %s: %w", r.table, r.explain(err))
		}
	}()
	tx, err := r.table.Begin(ctx, r.isolation)
	if err != nil {
		return got, err
	}
	defer tx.Release()
	if !tx.Layout.Equal(r.layout) || !slices.Equal(tx.RowKey.Parts, r.rowKey.Parts) {
		return got, unsettled(r.table.String() + " is being altered")
	}
	rest, err := clauses(ctx, tx)
	if err != nil {
		return got, err
	}
	var sum sql.RawBytes
	order := r.rowKey.Columns()
	rows := tx.ExactRows(ctx, r.readAt, order, rest)
	if r.summed {
		rows = tx.RowsWith(ctx, slices.Concat(r.keyAt, order), r.checksum(), &sum, rest)
	}
	var id []byte
	for row, err := range rows {
		if err == nil {
			got.cursor, err = row.Texts(order)
		}
		key := got.cursor
		if err == nil && !slices.Equal(order, r.keyAt) {
			key, err = row.Texts(r.keyAt)
		}
		if err == nil {
			id = r.appendID(id[:0], key)
			err = r.visit(id, row, sum)
		}
		if err != nil {
			return got, err
		}
		got.rows, got.bytes = got.rows+1, got.bytes+row.Bytes()
		got.cut = !r.summed && got.bytes >= table.MostPageBytes
		if got.cut {
			break
		}
	}
	return got, nil
}
