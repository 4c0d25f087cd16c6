package catalog

import (
	"slices"

	"github.com/binlane/binlane/cdc/internal/statement"
)

// Effect is what a statement did to a followed table.
type Effect struct {
	Table statement.Name
	// Before and After are nil if the table is unknown or missing.
	Before, After *Table
	// Reshapes is false only if the statement leaves any layout as it is. That holds for CREATE TABLE
	// IF NOT EXISTS, unless the table is known to have been missing.
	Reshapes bool
	// Fresh has the names, present or former, of Before's columns that now stand for other data or for
	// none. In the second step of a swap, the table that was renamed away stands for Before.
	Fresh []string
	// Rewritten has the names of After's columns whose values an alteration may have made or changed.
	Rewritten []string
	// Rekeyed is true if an alteration gave the primary key other columns.
	Rekeyed bool
	// Emptied is true if rows may have vanished without being logged, and Filled if some may have appeared.
	Emptied, Filled bool
	// Swapped is true if another table was given the name. That counts as Filled unless it is a shadow.
	Swapped bool
	// Missing is true if it is known that no table has the name afterwards.
	Missing bool
}

// Apply follows a statement. It returns an effect for each followed table that the statement names,
// and whether the catalog has changed.
func (c *Catalog) Apply(s *statement.Statement, server *statement.Server) (effects []Effect, changed bool) {
	var before *Catalog
	var steps []step
	for change := range s.Changes() {
		if before == nil {
			before = c.Clone()
			for i := range c.followed {
				c.followed[i].takeUpSketch()
				steps = append(steps, step{followed: &c.followed[i], catalog: c, statement: s, server: server})
			}
		}
		source := c.source(change, server)
		for i := range steps {
			steps[i].apply(change, source)
			steps[i].trackVacant(change)
		}
	}
	for i := range steps {
		if effect, named := steps[i].finish(before.followed[i].Table); named {
			effects = append(effects, effect)
		}
	}
	return effects, before != nil && !c.Equal(before)
}

// source returns the table that a change copies or moves, or nil if that is not known.
func (c *Catalog) source(change statement.Change, server *statement.Server) *Table {
	var name statement.Name
	if create, ok := change.(statement.CreateTable); ok && create.Like != nil {
		name = *create.Like
	} else if rename, ok := change.(statement.RenameTable); ok {
		name = rename.From
	} else {
		return nil
	}
	for _, f := range c.followed {
		if server.Same(f.Name, name) {
			return f.Table
		}
		if i := f.shadow(name, server); i >= 0 {
			return f.Shadows[i].Table
		}
	}
	return nil
}

// step applies one statement to one followed table and its shadows.
type step struct {
	*followed
	catalog   *Catalog
	statement *statement.Statement
	server    *statement.Server

	named  bool // the statement is about the followed table
	effect Effect
}

func (s *step) apply(change statement.Change, source *Table) {
	switch change := change.(type) {
	case statement.CreateTable:
		s.create(change, source)
	case statement.AlterTable:
		s.alter(change)
	case statement.RenameTable:
		s.rename(change, source)
	case statement.DropTable:
		s.drop(func(name statement.Name) bool { return s.server.Same(name, change.Table) })
	case statement.DropSchema:
		s.drop(func(name statement.Name) bool { return s.server.Fold(name.Schema) == s.server.Fold(change.Schema) })
		if s.inSchema(change.Schema, s.server) {
			s.SchemaCollation, s.SchemaMissing = "", !s.statement.Failed
		}
	case statement.SetSchema:
		if s.inSchema(change.Schema, s.server) && (!change.IfNotExists || s.SchemaMissing) {
			s.SchemaCollation, s.SchemaMissing = change.Collation, false
			if s.statement.Failed {
				s.SchemaCollation = ""
			}
		}
	case statement.Garbled:
		s.garble()
	}
}

func (s *step) finish(before *Table) (Effect, bool) {
	s.setSketchAside()
	switch {
	case s.Table.equal(before):
		s.Table = before
	case s.Table != nil && before != nil && s.Table.Layout.Equal(before.Layout):
		table := *s.Table
		table.Layout = before.Layout
		s.Table = &table
	}
	s.effect.Table, s.effect.Before, s.effect.After = s.Name, before, s.Table
	s.effect.Missing = s.Missing
	if s.Table == nil && s.Sketch == nil {
		s.effect.Fresh = nil
	}
	return s.effect, s.named
}

// is reports whether the name is the followed one, which the statement is then about.
func (s *step) is(name statement.Name) bool {
	same := s.server.Same(s.Name, name)
	s.named = s.named || same
	return same
}

// doubtful reports whether the statement may have done less than it says, or done it to a temporary table.
func (s *step) doubtful() bool { return s.statement.Failed || s.statement.ThreadSpecific }

// become gives the followed name to a table, which is nil if it is not known.
func (s *step) become(table *Table) { s.Table, s.Missing, s.effect.Reshapes = table, false, true }

// adopt keeps a shadow, unless it is followed in its own right.
func (s *step) adopt(table shadow) {
	if !slices.ContainsFunc(s.catalog.followed, func(f followed) bool { return s.server.Same(f.Name, table.Name) }) {
		s.keep(table, s.server)
	}
}

func (s *step) create(change statement.CreateTable, like *Table) {
	followed := s.is(change.Table)
	if change.IfNotExists && (!followed || !s.Missing) {
		// It is logged even if it does nothing. Only an unknown table may have been missing.
		s.effect.Filled = followed && s.Table == nil && change.Columns.Filled
		return
	}
	if !followed && !s.resembles(change.Table, s.server) {
		s.release(change.Table, s.server)
		return
	}
	table := like
	if change.Like == nil {
		table, _ = alter(&Table{Collation: s.SchemaCollation, Periodless: s.server.MariaDB}, &change.Columns, s.server)
	}
	if s.statement.Failed || s.statement.ThreadSpecific && change.Like != nil {
		table = nil
	}
	if !followed {
		s.adopt(shadow{Name: change.Table, Table: table})
		return
	}
	s.effect.Emptied, s.effect.Filled = change.Replace && !s.Missing, change.Columns.Filled
	s.become(table)
}

func (s *step) alter(change statement.AlterTable) {
	if s.statement.Failed || s.statement.ThreadSpecific && (change.Reshapes() || change.Collation != "") {
		change.Opaque = true
	}
	if s.is(change.Table) {
		after, moved := alter(s.Table, &change.Alteration, s.server)
		s.effect.Reshapes = s.effect.Reshapes || change.Reshapes()
		s.effect.Emptied, s.effect.Filled = change.Emptied, s.bringsRows(change)
		if s.Table != nil && after != nil {
			s.effect.Rewritten = moved.rewritten(s.Table.Layout, after.Layout, &change.Alteration)
			s.effect.Rekeyed = moved.rekeyed(s.Table.Layout, after.Layout)
		}
		s.Table, s.effect.Fresh = after, moved.fresh(s.Table, after)
	} else if i := s.shadow(change.Table, s.server); i >= 0 {
		after, moved := alter(s.Shadows[i].Table, &change.Alteration, s.server)
		s.Shadows = slices.Clone(s.Shadows)
		s.Shadows[i].Table, s.Shadows[i].Moved = after, s.Shadows[i].Moved.then(moved, after)
	}
}

func (s *step) rename(change statement.RenameTable, source *Table) {
	from, to := s.is(change.From), s.is(change.To)
	if change.IfExists && (from && s.Missing || to && s.Table != nil) {
		return
	}
	moving, isShadow := s.release(change.From, s.server)
	if s.doubtful() {
		source = nil
	}
	moving.Name, moving.Table = change.To, source
	switch {
	case from:
		s.become(nil)
		s.Missing, moving.Retired = !s.doubtful(), true
		s.adopt(moving)
	case to:
		table, fresh := s.succeed(moving)
		s.become(table)
		s.effect.Fresh, s.effect.Swapped = fresh, true
		s.effect.Filled = s.effect.Filled || !isShadow && !s.toolMade(change.From, s.server)
	case isShadow, s.toolMade(change.From, s.server):
		s.adopt(moving)
	default:
		s.release(change.To, s.server)
	}
}

func (s *step) drop(dropped func(statement.Name) bool) {
	if dropped(s.Name) {
		s.named, s.effect.Emptied = true, s.effect.Emptied || !s.Missing
		s.become(nil)
		s.Missing = !s.statement.Failed
	}
	for _, old := range s.Shadows {
		if dropped(old.Name) {
			s.release(old.Name, s.server)
		}
	}
}

// garble assumes the worst of every table that a name which could not be read may have stood for.
func (s *step) garble() {
	if !isASCII(s.Schema) {
		s.SchemaCollation, s.SchemaMissing = "", false
	}
	if !isASCII(s.Schema + s.Name.Name) {
		s.named, s.effect.Emptied, s.effect.Filled = true, true, true
		s.become(nil)
	}
	for _, old := range s.Shadows {
		if !isASCII(old.Schema + old.Name.Name) {
			s.release(old.Name, s.server)
		}
	}
}
