package target

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"sync"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/table"
)

// copyShape is the copy in one layout, beside the feed's table in one.
type copyShape struct {
	*column.Layout
	origin *Origin
	// key has the indexes of the columns by which rows are written.
	key []int
	// collides means that another unique key may refuse a row.
	collides bool
	// generated has the indexes of the columns that cannot be written.
	generated []int
	// decimals has the D of each FLOAT(M,D) and DOUBLE(M,D).
	decimals map[int]int
	// pads has the key's text columns that ignore spaces at the end.
	pads map[int]bool

	dialect dbserver.Dialect
	// packet is the size of the longest statement that the server takes.
	packet int
	// foldsHours means that the server takes each 32 hours of a TIME for 24 when it puts that in a document, as MySQL 5.7 and 8 do.
	foldsHours bool

	// plans has a *plan for each list of fields.
	plans sync.Map
}

// survey refuses a copy that would change or merge rows.
func survey(ctx context.Context, tx *table.Tx, name cdc.Table, origin *Origin) (*copyShape, error) {
	s := &copyShape{Layout: tx.Layout, origin: origin, key: tx.RowKey.Columns(), dialect: tx.Dialect, pads: map[int]bool{}, decimals: map[int]int{}}
	if len(s.key) == 0 {
		return nil, errors.New("it has no primary key, and no unique key whose columns are NOT NULL: add one")
	}
	unique, err := UniqueKeys(ctx, tx, name)
	if err != nil {
		return nil, err
	}
	s.collides = len(unique) > 1
	for _, m := range slices.Concat(origin.KeyMisfits(s.Layout, tx.RowKey), origin.ColumnMisfits(s.Layout)) {
		if m.Silent && origin.behind {
			return nil, errFeedBehind
		}
		if m.Silent {
			return nil, m.err()
		}
	}
	for _, i := range s.key {
		if key := &s.Columns[i]; key.Kind() == column.KindText {
			pads, err := table.Pads(ctx, tx, key)
			if err := errors.Join(key.Check(), err); err != nil {
				return nil, err
			}
			s.pads[i] = pads
		}
	}
	err = tx.QueryRowContext(ctx, "SELECT @@max_allowed_packet, JSON_ARRAY(CAST('32:00:00' AS TIME)) NOT LIKE '%32:%'").Scan(&s.packet, &s.foldsHours)
	if err != nil {
		return nil, err
	}
	return s, s.readDefinitions(ctx, tx, name)
}

// readDefinitions reads what a layout leaves out.
func (s *copyShape) readDefinitions(ctx context.Context, tx *table.Tx, of cdc.Table) error {
	note := func(rows *sql.Rows) error {
		var name string
		var generated bool
		var decimals *int
		if err := rows.Scan(&name, &generated, &decimals); err != nil {
			return err
		}
		i, found := s.Find(name)
		if found && generated {
			s.generated = append(s.generated, i)
		}
		if found && decimals != nil && s.Columns[i].Kind() == column.KindFloat {
			s.decimals[i] = *decimals
		}
		return nil
	}
	return dbserver.Each(ctx, tx, note, "SELECT COLUMN_NAME, COALESCE(GENERATION_EXPRESSION, '') <> '', NUMERIC_SCALE "+
		"FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?", of.Schema, of.Name)
}

func (s *copyShape) name(i int) string { return column.QuoteName(s.Columns[i].Name) }
