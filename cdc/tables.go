package cdc

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	protocol "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/binlane/binlane/cdc/column"
)

const (
	tableIDWidth = 6
	otherTable   = -1
)

// tableSet knows which tables are followed, and how to decode their rows.
type tableSet struct {
	foldCase bool
	followed []tableLayout
	quiet    []Table
	// shapes holds each distinct table map seen so far. Spooled rows refer to it by index.
	shapes []shape
	// ids maps the current group's table ids to an index in shapes, or to otherTable.
	ids map[uint64]int
}

type shape struct {
	table       Table
	description []byte
	columns     uint64
	decoder     *column.Decoder
}

func newTableSet(known layouts, quiet []Table) *tableSet {
	return &tableSet{foldCase: known.FoldCase, followed: known.Tables, quiet: quiet, ids: map[uint64]int{}}
}

func (s *tableSet) forgetIDs() { clear(s.ids) }

func (s *tableSet) names() []Table {
	names := make([]Table, len(s.followed))
	for i, table := range s.followed {
		names[i] = table.Table
	}
	return names
}

func (s *tableSet) is(table Table, schema, name []byte) bool {
	if s.foldCase {
		return strings.EqualFold(table.Name, string(name)) && strings.EqualFold(table.Schema, string(schema))
	}
	return table.Name == string(name) && table.Schema == string(schema)
}

func (s *tableSet) isQuiet(schema, name []byte) bool {
	return slices.ContainsFunc(s.quiet, func(t Table) bool {
		return s.is(t, schema, name) || t.Schema == "" && s.is(t, nil, name)
	})
}

// among returns the followed tables that a statement's names may stand for.
func (s *tableSet) among(named []Table) []Table {
	return slices.DeleteFunc(s.names(), func(ours Table) bool {
		return !slices.ContainsFunc(named, func(t Table) bool {
			return s.mayName(t.Schema, ours.Schema) && (t.Name == "" || s.mayName(t.Name, ours.Name))
		})
	})
}

// mayName allows for a statement being logged in its client's character set,
// where any name outside ASCII could be ours.
func (s *tableSet) mayName(written, ours string) bool {
	if !utf8.ValidString(written) {
		return utf8.RuneCountInString(ours) != len(ours)
	}
	return written == ours || s.foldCase && strings.EqualFold(written, ours)
}

// mapTable handles a table map. Of another table it reads only the name.
func (f *follower) mapTable(body []byte) error {
	c := cursor{rest: body}
	id := c.fixed(tableIDWidth)
	c.bytes(2) // flags
	schema, name := c.name(), c.name()
	if c.short {
		return errDamaged
	}
	s := f.tables
	followed := slices.IndexFunc(s.followed, func(t tableLayout) bool { return s.is(t.Table, schema, name) })
	if followed < 0 && s.isQuiet(schema, name) {
		f.group.quiet = true
	} else {
		f.group.loud = true
	}
	s.ids[id] = otherTable
	if followed < 0 {
		return nil
	}
	table := s.followed[followed]
	known := slices.IndexFunc(s.shapes, func(h shape) bool { return h.table == table.Table && bytes.Equal(h.description, c.rest) })
	if known < 0 {
		tableMap, err := parseTableMap(c.rest)
		if err != nil {
			return err
		}
		decoder, err := column.NewDecoder(table.Layout, tableMap)
		if err != nil {
			gap := f.gap(CauseLayout, "%s changed without a statement in the log: %v", table.Table, err)
			gap.Tables = []Table{table.Table}
			return gap
		}
		known = len(s.shapes)
		s.shapes = append(s.shapes, shape{table.Table, bytes.Clone(c.rest), uint64(len(tableMap.Types)), decoder})
	}
	s.ids[id] = known
	return nil
}

// parseTableMap reads what follows the table's name.
func parseTableMap(description []byte) (column.TableMap, error) {
	c := cursor{rest: description}
	types := c.bytes(c.packed())
	meta := cursor{rest: c.bytes(c.packed())}
	m := column.TableMap{Types: types, Meta: make([]uint16, len(types)), Nullable: c.bitmap(uint64(len(types)))}
	m.Optional = c.rest
	for i, kind := range types {
		switch kind {
		case protocol.MYSQL_TYPE_STRING, protocol.MYSQL_TYPE_NEWDECIMAL:
			m.Meta[i] = uint16(meta.fixed(1)<<8 | meta.fixed(1))
		case protocol.MYSQL_TYPE_VARCHAR, protocol.MYSQL_TYPE_VAR_STRING, protocol.MYSQL_TYPE_BIT:
			m.Meta[i] = uint16(meta.fixed(2))
		case protocol.MYSQL_TYPE_FLOAT, protocol.MYSQL_TYPE_DOUBLE, protocol.MYSQL_TYPE_BLOB, protocol.MYSQL_TYPE_JSON,
			protocol.MYSQL_TYPE_GEOMETRY, protocol.MYSQL_TYPE_VECTOR,
			protocol.MYSQL_TYPE_TIME2, protocol.MYSQL_TYPE_DATETIME2, protocol.MYSQL_TYPE_TIMESTAMP2:
			m.Meta[i] = uint16(meta.fixed(1))
		}
	}
	if c.short || meta.short || len(meta.rest) > 0 {
		return column.TableMap{}, errDamaged
	}
	return m, nil
}
