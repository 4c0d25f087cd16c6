package feed

import (
	"context"
	"strings"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/table"
)

// bound keeps a snapshot to the keys up to the table's last, at a time after its Since. A row beyond that is
// inserted later, so the binlog has it. Without a bound, a table whose newest row is always uncommitted has no end.
//
// Like a page, it takes a dirty and a committed reading: the first lacks a row whose delete may be rolled
// back, and the second one whose insert is logged but not yet visible.
type bound struct {
	order []string
	// condition is SQL.
	condition string
}

func (b *bound) or(other *bound) *bound {
	if b.condition == other.condition {
		return b
	}
	return &bound{b.order, "(" + b.condition + " OR " + other.condition + ")"}
}

func readBound(ctx context.Context, tx *table.Tx, order []string) (*bound, error) {
	key := tx.Layout.Key
	names := make([]string, len(key))
	for n, i := range key {
		names[n] = column.QuoteName(tx.Layout.Columns[i].Name)
	}
	var last []string
	for row, err := range tx.Rows(ctx, key, "ORDER BY "+strings.Join(names, " DESC, ")+" DESC LIMIT 1") {
		if err == nil {
			last, err = row.Texts(key)
		}
		if err != nil {
			return nil, err
		}
	}
	if last == nil {
		return &bound{order, "FALSE"}, nil
	}
	// Not every server uses an index to compare (a, b) with (x, y).
	var ranges, equal []string
	for n, i := range key {
		value, err := table.Key(&tx.Layout.Columns[i], last[n])
		if err != nil {
			return nil, err
		}
		ranges = append(ranges, strings.Join(append(equal[:n:n], names[n]+" < "+value), " AND "))
		equal = append(equal, names[n]+" = "+value)
	}
	return &bound{order, "(" + strings.Join(append(ranges, strings.Join(equal, " AND ")), " OR ") + ")"}, nil
}
