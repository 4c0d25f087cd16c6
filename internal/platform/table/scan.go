package table

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/position"
)

// longestSilence bounds each wait while a scan is opened, should the network stall.
const longestSilence = 15 * time.Second

// ErrStale means that a scan no longer fits its table or its server. Open another.
var ErrStale = errors.New("the table's definition or its server changed")

var errSilent = fmt.Errorf("the server sent nothing for %s", longestSilence)

// Scan goes through the rows that a table had when it was opened, page by page, and may leave later ones out.
// Without that, a table whose newest row is always uncommitted would have no end. Always Close it.
//
// Whatever the row key is, the server reads a few rows for each that a scan gives. Where the key's index has an order,
// a page is a range of it. An index of prefixes or hashes has none that a query can ask for, so its keys are listed first.
type Scan struct {
	// Order tells whether a cursor still holds. Under another type, collation or direction, rows that were ahead of it may be behind.
	Order  []string
	Server string
	// upTo has conditions, of which each row meets one. It is empty if the keys are listed.
	upTo []string
	keys keyList
}

// Query yields the rows that rest, which follows the table's name, selects. They must have the row key's columns.
type Query func(rest string) iter.Seq2[*Selected, error]

// Scan needs a table with a row key. It looks twice: a dirty reading lacks a row whose delete may be rolled back, and
// a committed one lacks a row whose insert is logged but not yet visible. The other way round, both could lack one row.
func (t *Table) Scan(ctx context.Context) (*Scan, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	silence := time.AfterFunc(longestSilence, func() { fail(errSilent) })
	defer silence.Stop()
	s := &Scan{keys: newKeyList()}
	for _, isolation := range []sql.IsolationLevel{sql.LevelReadUncommitted, sql.LevelDefault} {
		if err := s.look(ctx, t, isolation, func() { silence.Reset(longestSilence) }); err != nil {
			s.Close()
			if ctx.Err() != nil {
				return nil, context.Cause(ctx)
			}
			return nil, err
		}
	}
	if err := s.keys.sorter.Sort(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close frees the list of keys. It may be called on nil.
func (s *Scan) Close() {
	if s != nil {
		s.keys.sorter.Reset()
	}
}

// look calls heard for each row that the server sends.
func (s *Scan) look(ctx context.Context, t *Table, isolation sql.IsolationLevel, heard func()) error {
	tx, err := t.Begin(ctx, isolation)
	if err != nil {
		return err
	}
	defer tx.Release()
	server, err := position.Identity(ctx, tx)
	if err != nil {
		return err
	}
	if s.Order == nil {
		s.Order, s.Server = tx.order(), server
	}
	if s.Order == nil || s.Server != server || !slices.Equal(s.Order, tx.order()) {
		return ErrStale
	}
	backwards, clauses := reversed(tx.RowKey.Parts), ""
	if !tx.unordered {
		clauses = tx.ordered(backwards, "TRUE", 1)
		s.upTo = append(s.upTo, "FALSE") // for a table without rows
	}
	columns := tx.RowKey.Columns()
	for row, err := range tx.Rows(ctx, columns, tx.along()+clauses) {
		if err != nil {
			return err
		}
		key, err := row.Cursor(columns)
		switch {
		case err != nil:
		case tx.unordered:
			err = s.keys.add(key)
		default:
			var last edge
			last, err = tx.edgeAt(backwards, key)
			s.upTo[len(s.upTo)-1] = last.fromHere()
		}
		if err != nil {
			return err
		}
		heard()
	}
	s.upTo = slices.Compact(s.upTo)
	return nil
}

// Page returns the first rows after a cursor, which is the row key's values as Cursor gives them, or empty for the start.
// No cursor may come before an earlier call's. A page ends after MostPageBytes, and may be empty though more follow.
func (s *Scan) Page(tx *Tx, cursor []string, limit int, query Query) (*Page, error) {
	if s.keys.failed || !slices.Equal(s.Order, tx.order()) {
		return nil, ErrStale
	}
	if tx.unordered {
		return s.keys.page(tx, cursor, limit, query)
	}
	after, err := tx.edgeAt(tx.RowKey.Parts, cursor)
	if err != nil {
		return nil, err
	}
	condition := "(" + strings.Join(s.upTo, " OR ") + ") AND " + after.beyond()
	p, err := hold(query(tx.along()+tx.ordered(tx.RowKey.Parts, condition, limit)), limit)
	if err == nil && (len(p.Rows) == limit || p.Bytes >= MostPageBytes) {
		p.Next, err = p.Unpack(p.Rows[len(p.Rows)-1]).Cursor(tx.RowKey.Columns())
	}
	return p, err
}

func (tx *Tx) order() (columns []string) {
	for _, part := range tx.RowKey.Parts {
		c := &tx.Layout.Columns[part.Column]
		definition := sha256.Sum256(fmt.Appendf(nil, "%s %t %d %d %s %q", c.Type, c.Unsigned, c.Length, c.Scale, c.Collation, c.Labels))
		order := fmt.Sprintf("%s %.8x", strings.ToLower(c.Name), definition)
		if tx.unordered {
			order += " listed"
		} else if part.Descending {
			order += " descending"
		}
		columns = append(columns, order)
	}
	return columns
}

// along keeps the server from preferring another index, or a sort.
func (tx *Tx) along() string { return "FORCE INDEX (" + column.QuoteName(tx.RowKey.Index) + ") " }

func reversed(parts []dbserver.KeyPart) []dbserver.KeyPart {
	parts = slices.Clone(parts)
	for i := range parts {
		parts[i].Descending = !parts[i].Descending
	}
	return parts
}
