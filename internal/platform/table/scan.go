package table

import (
	"context"
	"slices"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// NextPage is Page for the table's row key. Whatever kind of key that is, the server reads about as many rows as the page has.
// If cut is set, the table may have more rows although the page has fewer than the limit.
func (tx *Tx) NextPage(ctx context.Context, cursor []string, condition string, limit int) (clauses string, cut bool, err error) {
	after, err := tx.edgeAt(tx.RowKey.Parts, cursor)
	if err != nil {
		return "", false, err
	}
	if slices.ContainsFunc(tx.RowKey.Parts, isPrefix) {
		return tx.prefixPage(ctx, after, condition, limit)
	}
	return tx.along() + tx.ordered(tx.RowKey.Parts, condition+" AND "+after.beyond(), limit), false, nil
}

// UpToLast returns a condition that all present rows meet, and as few keys beyond them as the row key's index can tell at once.
func (tx *Tx) UpToLast(ctx context.Context) (string, error) {
	backwards := reversed(tx.RowKey.Parts)
	if prefix := slices.IndexFunc(backwards, isPrefix); prefix >= 0 {
		backwards = backwards[:prefix]
	}
	if len(backwards) == 0 {
		return "TRUE", nil
	}
	last, err := tx.keyOf(ctx, backwards, tx.ordered(backwards, "TRUE", 1))
	if last == nil || err != nil {
		return "FALSE", err
	}
	end, err := tx.edgeAt(backwards, last)
	return end.fromHere(), err
}

// keyOf returns the values of some of the row key's parts in the one row that the clauses select, or nil.
func (tx *Tx) keyOf(ctx context.Context, parts []dbserver.KeyPart, clauses string) (key []string, err error) {
	columns := dbserver.RowKey{Parts: parts}.Columns()
	for row, err := range tx.Rows(ctx, columns, tx.along()+clauses) {
		if err == nil {
			key, err = row.Texts(columns)
		}
		if err != nil {
			return nil, err
		}
	}
	return key, nil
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
