package verify

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/table"
)

// suspects returns the ids of the rows whose checksums differ, and counts all rows. Close the list.
func (p *pair) suspects(ctx context.Context, result *Result) (*list, error) {
	all := newSightings()
	defer all.close()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	summed := !slices.ContainsFunc(p.compared, func(f field) bool { return !f.summable() })
	var both sync.WaitGroup
	scan := func(s *side, from origin, rows *int64) {
		note := func(id []byte, row *table.Selected) error {
			*rows++
			if summed {
				return all.add(id, from, row.Computed)
			}
			return all.add(id, from, s.digest(row))
		}
		if err := (reading{side: s, summed: summed, visit: note}).scan(ctx); err != nil {
			fail(err)
		}
	}
	both.Go(func() { scan(&p.source, fromSource, &result.SourceRows) })
	both.Go(func() { scan(&p.copy, fromCopy, &result.CopyRows) })
	both.Wait()
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	suspects := &list{}
	err := all.each(func(row *sighted) error {
		// A checksum is NULL if the server could not make it.
		if sum := row.data[fromSource]; row.seen[fromSource] && row.seen[fromCopy] && len(sum) > 0 && bytes.Equal(sum, row.data[fromCopy]) {
			return nil
		}
		return suspects.add(row.id)
	})
	if err != nil {
		suspects.close()
		return nil, err
	}
	return suspects, nil
}

// summable reports whether the two servers hold equal values in the same bytes, and no others.
// A document's text does not tell a DECIMAL from a DOUBLE, or a DATE from a string.
func (f field) summable() bool {
	return f.from.Kind() == f.to.Kind() && f.from.Kind() != column.KindJSON && f.from.Scale == f.to.Scale && f.from.Charset == f.to.Charset
}

// checksum returns SQL that is equal on both sides only for equal rows, if each field is summable. It may differ
// for those too, as where the servers print a number differently. It has no CONCAT of a value that could outgrow a packet.
func (s *side) checksum() string {
	parts := []string{"''"}
	for n, i := range s.comparedAt {
		f, c := s.compared[n], &s.layout.Columns[i]
		name := column.QuoteName(c.Name)
		switch {
		case isLong(f.from) || isLong(f.to):
			parts = append(parts, "IF("+name+" IS NULL, 'n', IFNULL(CAST(SHA2("+name+", 256) AS BINARY), RAND()))")
		case c.Charset != "", c.Kind() == column.KindBinary:
			parts = append(parts, "IFNULL(LENGTH("+name+"), 'n')", "CAST("+name+" AS BINARY)")
		default:
			parts = append(parts, "IFNULL("+c.Select()+", 'n')")
		}
	}
	return "UNHEX(LEFT(SHA2(CONCAT_WS(_binary ',', " + strings.Join(parts, ", ") + "), 256), 24))"
}

// isLong is true for the types whose values have no declared length.
func isLong(c *column.Column) bool {
	return (c.Kind() == column.KindText || c.Kind() == column.KindBinary) && c.Bytes == 0
}
