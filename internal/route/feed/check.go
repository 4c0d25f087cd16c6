package feed

import (
	"context"
	"database/sql"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/table"
)

// Usage is what a feed takes from its table.
type Usage struct {
	Fields []Field
	// Read has the columns of the fields, of the key and of when_changed.
	Read []*column.Column
}

// Field is one member of a record's row.
type Field struct {
	Name   string
	Column *column.Column
}

// Parents returns the tables whose changes may cascade into what the feed reads, unlogged. The error is an Unfollowed if the feed refuses that.
func (c Config) Parents(ctx context.Context, db *sql.DB) ([]cdc.Parent, error) {
	k, err := (&feed{Config: c, db: db, table: table.New(db, c.Table.Schema, c.Table.Name)}).readKeys(ctx)
	if err != nil {
		return nil, err
	}
	return k.parents, k.refusal(c.Spec)
}

// Usage fails unless a table with this layout and row key fits the feed.
func (c Config) Usage(layout *column.Layout, key dbserver.RowKey) (u Usage, err error) {
	s, err := (&feed{Config: c}).fit(layout, uniqueNames(layout, key), nil)
	if err != nil {
		return u, err
	}
	for n, i := range s.fields.columns {
		u.Fields = append(u.Fields, Field{s.fields.names[n], &layout.Columns[i]})
	}
	for _, i := range s.needed {
		u.Read = append(u.Read, &layout.Columns[i])
	}
	return u, nil
}
