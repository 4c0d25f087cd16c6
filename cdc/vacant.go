package cdc

import (
	"slices"

	"github.com/binlane/binlane/cdc/internal/statement"
)

// noteMapped forgets that a table is empty, since rows of it follow.
func (f *follower) noteMapped(schema, name []byte) {
	f.occupy(func(table statement.Name) bool { return f.tables.is(Table(table), schema, name) })
}

// noteWrite is noteMapped for a write that was logged as a statement, which may have reached any table.
func (f *follower) noteWrite(s *statement.Statement) {
	targets, certain := s.Targets()
	if !certain || len(targets) == 0 || slices.ContainsFunc(targets, func(t statement.Name) bool { return t.Schema != systemSchema }) {
		f.occupy(func(statement.Name) bool { return true })
	}
}

func (f *follower) occupy(test func(statement.Name) bool) {
	if f.catalog().HasVacant(test) {
		f.work.catalog = f.catalog().Clone()
		f.work.catalog.Occupy(test)
	}
}
