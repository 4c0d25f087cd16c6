package catalog

import (
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/internal/statement"
)

// mostVacant is the limit for each followed table.
const mostVacant = 8

// A partition is archived by exchanging it with an empty table, which brings in no rows. So the catalog
// knows which likely tables the log has shown to be created or truncated, and not to be written since.

// HasVacant reports whether any table is known to be empty that the test takes.
func (c *Catalog) HasVacant(test func(statement.Name) bool) bool {
	return slices.ContainsFunc(c.followed, func(f followed) bool { return slices.ContainsFunc(f.Vacant, test) })
}

// Occupy forgets that the tables which the test takes are empty.
func (c *Catalog) Occupy(test func(statement.Name) bool) {
	for i := range c.followed {
		c.followed[i].occupy(test)
	}
}

func (f *followed) occupy(test func(statement.Name) bool) {
	if slices.ContainsFunc(f.Vacant, test) {
		f.Vacant = slices.DeleteFunc(slices.Clone(f.Vacant), test)
	}
}

func (s *step) sameAs(name statement.Name) func(statement.Name) bool {
	return func(other statement.Name) bool { return s.server.Same(name, other) }
}

// bringsRows reports whether an alteration may give its table rows that are not in the log.
func (s *step) bringsRows(change statement.AlterTable) bool {
	return change.Filled && (change.Exchanged == nil || !slices.ContainsFunc(s.Vacant, s.sameAs(*change.Exchanged)))
}

// trackVacant errs towards a table that has rows.
func (s *step) trackVacant(change statement.Change) {
	switch change := change.(type) {
	case statement.CreateTable:
		s.occupy(s.sameAs(change.Table))
		alike := change.Like != nil && s.server.Same(*change.Like, s.Name) || s.namesake(change.Table)
		if alike && !change.IfNotExists && !change.Columns.Filled { // IF NOT EXISTS is logged even if it does nothing
			s.vacate(change.Table)
		}
	case statement.AlterTable:
		if change.Filled {
			s.occupy(s.sameAs(change.Table))
		} else if change.Truncated && s.namesake(change.Table) {
			s.vacate(change.Table)
		}
	case statement.RenameTable:
		s.occupy(s.sameAs(change.From))
		s.occupy(s.sameAs(change.To))
	case statement.DropTable:
		s.occupy(s.sameAs(change.Table))
	case statement.DropSchema, statement.Garbled:
		s.Vacant = nil
	}
}

// namesake reports whether a table's name, in any schema, contains the followed one's.
func (s *step) namesake(name statement.Name) bool {
	return strings.Contains(s.server.Fold(name.Name), s.server.Fold(s.Name.Name))
}

func (s *step) vacate(name statement.Name) {
	if s.doubtful() || s.server.Same(name, s.Name) {
		return
	}
	s.occupy(s.sameAs(name))
	s.Vacant = append(slices.Clip(s.Vacant[max(0, len(s.Vacant)+1-mostVacant):]), name)
}
