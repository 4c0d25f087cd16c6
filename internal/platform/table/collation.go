package table

import (
	"context"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// Collated returns text as SQL that compares as a column's values do. Unlike a literal, it also
// takes text that the column could not hold, or could store in two ways.
func Collated(c *column.Column, text string) string {
	return "CONVERT(" + Text(text) + " USING " + column.QuoteName(c.Charset) + ") COLLATE " + column.QuoteName(c.Collation)
}

// Pads reports whether a text column ignores spaces at the end of a value.
func Pads(ctx context.Context, q dbserver.Querier, c *column.Column) (pads bool, err error) {
	err = q.QueryRowContext(ctx, "SELECT "+Collated(c, "a")+" = "+Collated(c, "a ")).Scan(&pads)
	return pads, err
}
