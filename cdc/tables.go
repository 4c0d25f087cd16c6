package cdc

import (
	"bytes"
	"slices"
	"strings"

	protocol "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/cdc/internal/statement"
	"github.com/binlane/binlane/cdc/internal/wire"
)

const (
	tableIDWidth = 6
	otherTable   = -1
	// keptShapes is how many shapes are kept from one group to the next.
	keptShapes = 64

	// MariaDB's own types in a table map.
	typeCompressedBlob, typeCompressedVarchar = 140, 141
)

// tableSet knows which tables are followed, and how to decode their rows.
type tableSet struct {
	server   *statement.Server
	followed []statement.Name
	quiet    []Table
	parents  []parent
	// shapes holds each distinct table map seen so far. Spooled rows refer to it by index.
	shapes []shape
	// ids maps the open group's table ids to an index in shapes, or to otherTable.
	ids map[uint64]int
	// onlyQuiet is set when the group that has just ended changed only quiet tables.
	onlyQuiet bool
}

type shape struct {
	table       Table
	layout      *column.Layout
	description []byte
	columns     int // in the log, which also has the hashes of MariaDB's long unique keys
	decoder     *column.Decoder
}

// forget ends a group. The shapes must stay while any rows are held.
func (s *tableSet) forget(rowsHeld bool) {
	clear(s.ids)
	for i := range s.parents {
		s.parents[i].mapped = false
	}
	if len(s.shapes) > keptShapes && !rowsHeld {
		s.shapes = nil
	}
}

func (s *tableSet) names() []Table {
	names := make([]Table, len(s.followed))
	for i, table := range s.followed {
		names[i] = Table(table)
	}
	return names
}

func (s *tableSet) is(table Table, schema, name []byte) bool {
	if s.server.FoldCase {
		return strings.EqualFold(table.Name, string(name)) && strings.EqualFold(table.Schema, string(schema))
	}
	return table.Name == string(name) && table.Schema == string(schema)
}

// find returns the followed table with that name, if there is one.
func (s *tableSet) find(schema, name []byte) (statement.Name, bool) {
	for _, table := range s.followed {
		if s.is(Table(table), schema, name) {
			return table, true
		}
	}
	return statement.Name{}, false
}

func (s *tableSet) isQuiet(schema, name []byte) bool {
	return slices.ContainsFunc(s.quiet, func(t Table) bool {
		return s.is(t, schema, name) || t.Schema == "" && s.is(t, nil, name)
	})
}

// mappedTable reads the start of a table map, and returns the description that follows.
func mappedTable(body []byte) (id uint64, schema, name, description []byte, err error) {
	c := cursor{rest: body}
	id = c.fixed(tableIDWidth)
	c.bytes(2) // flags
	schema, name = c.name(), c.name()
	if c.short {
		err = errDamaged
	}
	return id, schema, name, c.rest, err
}

// mapTable handles a table map. Of another table it reads only the name.
func (f *follower) mapTable(body *wire.Body) error {
	data, err := whole(body)
	if err != nil {
		return errDamaged
	}
	id, schema, name, description, err := mappedTable(data)
	if err != nil {
		return err
	}
	s := &f.tables
	table, followed := s.find(schema, name)
	if !followed && s.isQuiet(schema, name) {
		f.work.quiet = true
	} else {
		f.work.other = true
	}
	s.ids[id] = otherTable
	f.noteMapped(schema, name)
	s.mapParents(id, schema, name, description)
	if !followed {
		return nil
	}
	if err := f.verifyOrder(table); err != nil {
		return err
	}
	definition, err := f.definition(table, description)
	if err != nil {
		return err
	}
	known := slices.IndexFunc(s.shapes, func(h shape) bool {
		return h.layout == definition.Layout && h.table == Table(table) && bytes.Equal(h.description, description)
	})
	if known < 0 {
		tableMap, err := parseTableMap(description, s.server.MariaDB)
		if err != nil {
			return err
		}
		decoder, err := column.NewDecoder(definition.Layout, tableMap)
		if err != nil {
			return f.layoutGap(table, "%s changed without a statement in the log: %v", Table(table), err)
		}
		known = len(s.shapes)
		s.shapes = append(s.shapes, shape{Table(table), definition.Layout, bytes.Clone(description), len(tableMap.Types), decoder})
	}
	s.ids[id] = known
	return nil
}

// parseTableMap reads what follows the table's name.
func parseTableMap(description []byte, mariaDB bool) (column.TableMap, error) {
	c := cursor{rest: description}
	types := c.bytes(c.packed())
	meta := cursor{rest: c.bytes(c.packed())}
	m := column.TableMap{Types: types, Meta: make([]uint16, len(types)), Nullable: c.bitmap(uint64(len(types)))}
	m.Optional, m.MariaDB = c.rest, mariaDB
	for i, kind := range types {
		switch kind {
		case protocol.MYSQL_TYPE_STRING, protocol.MYSQL_TYPE_NEWDECIMAL:
			m.Meta[i] = uint16(meta.fixed(1)<<8 | meta.fixed(1))
		case protocol.MYSQL_TYPE_VARCHAR, protocol.MYSQL_TYPE_VAR_STRING, protocol.MYSQL_TYPE_BIT, typeCompressedVarchar:
			m.Meta[i] = uint16(meta.fixed(2))
		case protocol.MYSQL_TYPE_FLOAT, protocol.MYSQL_TYPE_DOUBLE, protocol.MYSQL_TYPE_BLOB, protocol.MYSQL_TYPE_JSON,
			protocol.MYSQL_TYPE_GEOMETRY, protocol.MYSQL_TYPE_VECTOR, typeCompressedBlob,
			protocol.MYSQL_TYPE_TIME2, protocol.MYSQL_TYPE_DATETIME2, protocol.MYSQL_TYPE_TIMESTAMP2:
			m.Meta[i] = uint16(meta.fixed(1))
		}
	}
	if c.short || meta.short || len(meta.rest) > 0 {
		return column.TableMap{}, errDamaged
	}
	return m, nil
}
