package cdc

import (
	"bytes"
	"slices"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/cdc/internal/statement"
	"github.com/binlane/binlane/cdc/internal/wire"
)

// noForeignKeyChecks is a rows event's flag for a session in which nothing cascades.
const noForeignKeyChecks = 1 << 1

// Parent is a table whose changes may cascade into a followed one, which the log then does not show.
type Parent struct {
	Table Table
	// Deletes means that the delete of a row may cascade.
	Deletes bool
	// Columns are those in Layout whose update may. An update that was logged under another layout counts as one of them.
	Columns []int
	Layout  *column.Layout
}

// parent has what reads a Parent's latest table map.
type parent struct {
	Parent
	// id is the table's in the open group, if it is mapped.
	id     uint64
	mapped bool
	shape  shape
}

// findParents asks the reader anew.
func (f *follower) findParents(added bool) error {
	if f.reader.Parents == nil {
		return nil
	}
	parents, err := f.reader.Parents(added)
	f.tables.parents = nil
	for _, p := range parents {
		f.tables.parents = append(f.tables.parents, parent{Parent: p})
	}
	return err
}

// reviewParents finds them again after a statement that may have changed a foreign key which leads to them.
func (f *follower) reviewParents(s *statement.Statement) error {
	if f.reader.Parents == nil {
		return nil
	}
	var named, added bool
	for change := range s.Changes() {
		switch change := change.(type) {
		case statement.CreateTable:
			named = named || f.tables.matters(change.Table)
		case statement.RenameTable:
			named = named || f.tables.matters(change.From) || f.tables.matters(change.To)
		case statement.AlterTable:
			if f.tables.matters(change.Table) {
				named, added = true, added || change.Cascades
			}
		}
	}
	if !named {
		return nil
	}
	return f.findParents(added)
}

// withParents returns the tables whose changes can change a followed one.
func (s *tableSet) withParents() []statement.Name {
	names := slices.Clip(s.followed)
	for _, p := range s.parents {
		names = append(names, statement.Name(p.Table))
	}
	return names
}

func (s *tableSet) matters(table statement.Name) bool {
	return slices.ContainsFunc(s.withParents(), func(ours statement.Name) bool { return s.server.Same(ours, table) })
}

func (s *tableSet) mapParents(id uint64, schema, name, description []byte) {
	for i := range s.parents {
		p := &s.parents[i]
		if !s.is(p.Table, schema, name) {
			continue
		}
		p.id, p.mapped = id, true
		if len(p.Columns) == 0 || bytes.Equal(p.shape.description, description) {
			continue
		}
		p.shape = shape{description: bytes.Clone(description)}
		if tableMap, err := parseTableMap(description, s.server.MariaDB); err == nil {
			p.shape.columns = len(tableMap.Types)
			p.shape.decoder, _ = column.NewDecoder(p.Layout, tableMap) // without one, each update counts
		}
	}
}

// watchParents raises a doubt if a rows event may have cascaded.
func (f *follower) watchParents(kind replication.EventType, compressed bool, body *wire.Body) error {
	c := cursor{rest: body.Head}
	id, flags := c.fixed(tableIDWidth), c.fixed(2)
	i := slices.IndexFunc(f.tables.parents, func(p parent) bool { return p.mapped && p.id == id })
	if i < 0 || flags&noForeignKeyChecks != 0 || f.work.rows.doubt != nil {
		return nil
	}
	p := &f.tables.parents[i]
	var cascades bool
	switch kind {
	case replication.WRITE_ROWS_EVENTv1, replication.WRITE_ROWS_EVENTv2:
	case replication.DELETE_ROWS_EVENTv1, replication.DELETE_ROWS_EVENTv2:
		cascades = p.Deletes
	default:
		c.skipExtra(kind)
		readable := p.shape.decoder != nil && !compressed && body.Size() == int64(len(body.Head))
		cascades = len(p.Columns) > 0 && (!readable || f.updatesAny(p, rowsEvent{kind: kind, data: c.rest}))
	}
	if !cascades {
		return nil
	}
	return f.doubt(Doubt{Gap: f.gap(CauseCascade, "a change to %s may have cascaded through a foreign key, which this server does not log", p.Table)})
}

// updatesAny is true unless the event certainly leaves the parent's columns as they were.
func (f *follower) updatesAny(p *parent, event rowsEvent) bool {
	var wasText, isText [64]byte
	same := func(change Change, i int) bool {
		if !change.After.Has(i) || change.Before.IsNull(i) { // no row refers to NULL
			return true
		}
		was, wasErr := change.Before.AppendText(wasText[:0], i)
		is, isErr := change.After.AppendText(isText[:0], i)
		return wasErr == nil && isErr == nil && bytes.Equal(was, is)
	}
	allSame, _ := p.shape.eachChange(event, &f.before, &f.after, func(change Change, _ error) bool {
		return !slices.ContainsFunc(p.Columns, func(i int) bool { return !same(change, i) })
	})
	return !allSame
}
