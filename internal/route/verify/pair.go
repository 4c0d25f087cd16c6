package verify

import (
	"context"
	"database/sql"
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/table"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/route/feed"
	"github.com/binlane/binlane/internal/route/target"
)

const errAltered = unsettled("the feed has yet to read a change of its table's columns")

// pair is the two tables, each in one layout.
type pair struct {
	source, copy side
	// key has the fields of the copy's key, and compared those that must be equal.
	key, compared []field
	uncompared    []string
	seed          maphash.Seed
}

// field is one of the feed's, with its column on each side.
type field struct {
	name     string
	from, to *column.Column
}

// side is one of the two tables.
type side struct {
	*pair
	table   *table.Table
	explain func(error) error
	layout  *column.Layout
	rowKey  dbserver.RowKey
	// keyAt and comparedAt have the indexes of those fields' columns, and readAt all that a reading by value takes.
	keyAt, comparedAt, readAt []int
	// restater makes the source's rows into puts, and the copy's into deletes.
	restater feed.Restater
}

func (j *Job) pair(ctx context.Context) (*pair, error) {
	p := &pair{seed: maphash.MakeSeed()}
	p.source = side{pair: p, table: j.Source, explain: func(err error) error { return connect.ExplainMySQL("source.dsn", j.Host.Server, err) }}
	p.copy = side{pair: p, table: j.to.Table(), explain: j.to.Explain}
	if err := p.source.look(ctx, func(context.Context, *table.Tx) error { return nil }); err != nil {
		return nil, err
	}
	var fields []target.Field
	err := p.copy.look(ctx, func(ctx context.Context, tx *table.Tx) (err error) {
		fields, err = j.to.Fields(ctx, tx)
		return err
	})
	if err != nil {
		return nil, err
	}
	if fields == nil {
		return nil, errAltered
	}
	for n := range fields {
		if err := p.add(&fields[n], j.Target.MySQL.Feed.WhenChanged); err != nil {
			return nil, err
		}
	}
	p.source.readAt = append(p.source.readAt, p.source.rowKey.Columns()...)
	p.copy.readAt = slices.Concat(p.copy.keyAt, p.copy.comparedAt)
	return p, nil
}

// add compares a field only if each change of it makes a record.
func (p *pair) add(f *target.Field, whenChanged []string) error {
	from, found := p.source.layout.Find(f.Column.Name)
	if !found {
		return errAltered
	}
	to, found := f.In(p.copy.layout)
	if !found {
		return fmt.Errorf("%s has no column %s, which the feed's records have: add it", p.copy.table, f.Name)
	}
	one := field{f.Name, &p.source.layout.Columns[from], &p.copy.layout.Columns[to]}
	p.source.readAt = append(p.source.readAt, from)
	p.source.restater.Add(from, f.Name)
	keyed := slices.Contains(p.copy.rowKey.Columns(), to)
	if keyed {
		p.key = append(p.key, one)
		p.source.keyAt, p.copy.keyAt = append(p.source.keyAt, from), append(p.copy.keyAt, to)
		p.copy.restater.Add(to, f.Name)
	}
	if !keyed && whenChanged != nil && !f.Among(whenChanged) {
		p.uncompared = append(p.uncompared, one.to.Name)
		return nil
	}
	p.compared = append(p.compared, one)
	p.source.comparedAt, p.copy.comparedAt = append(p.source.comparedAt, from), append(p.copy.comparedAt, to)
	return nil
}

func (p *pair) names(fields []field) []string {
	names := make([]string, len(fields))
	for n, f := range fields {
		names[n] = f.to.Name
	}
	return names
}

// look reads the table's definition, and has more read what else is needed of it.
func (s *side) look(ctx context.Context, more func(context.Context, *table.Tx) error) error {
	err := route.Briefly(ctx, func(ctx context.Context) error {
		tx, err := s.table.Begin(ctx, sql.LevelDefault)
		if err != nil {
			return err
		}
		defer tx.Release()
		s.layout, s.rowKey = tx.Layout, tx.RowKey
		return more(ctx, tx)
	})
	switch {
	case err != nil:
		return fmt.Errorf("%s cannot be compared: %w", s.table, s.explain(err))
	case len(s.rowKey.Parts) == 0:
		return fmt.Errorf("%s has no primary key, and no unique key whose columns are NOT NULL: add one", s.table)
	}
	return nil
}
