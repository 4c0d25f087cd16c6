package cdc

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/cdc/internal/catalog"
	"github.com/binlane/binlane/cdc/internal/statement"
	"github.com/binlane/binlane/internal/platform/gtid"
	"github.com/binlane/binlane/position"
)

// maxUndone bounds the statements that are kept to be undone.
const maxUndone = 256

// definition returns what a table is, for the rows that follow a table map.
func (f *follower) definition(table statement.Name, description []byte) (*catalog.Table, error) {
	if definition := f.catalog().Table(table); definition != nil {
		return definition, nil
	}
	if f.work.old {
		return f.recoverOld(table, description)
	}
	if sketch := f.sketches[table]; sketch != nil {
		return sketch, nil
	}
	definition, err := f.recover(table, description)
	switch {
	case err != nil:
		return nil, err
	case definition.IsSketch(): // it is not learned, so that the whole layout is looked for again after the next change
		f.sketches[table] = definition
	case f.work.catalog != nil:
		f.work.catalog.Set(table, definition)
	default:
		f.known.learn(table, definition, f.place())
		f.moved = true
	}
	return definition, nil
}

// recovery is what recover returned.
type recovery struct {
	definition *catalog.Table
	err        error
}

// recoverOld serves the groups that were read before. It keeps its finding out of the
// checkpoint, whose tables are as of a later place.
func (f *follower) recoverOld(table statement.Name, description []byte) (*catalog.Table, error) {
	r, known := f.recovered[table]
	if !known {
		r.definition, r.err = f.recover(table, description)
		f.recovered[table] = r
	}
	return r.definition, r.err
}

// recover finds a layout that the checkpoint lacks: because it was made for an
// arbitrary place, or because a statement could not be followed. Each way is exact,
// and they are tried from the cheapest on. The last resort is a sketch.
func (f *follower) recover(table statement.Name, description []byte) (*catalog.Table, error) {
	here := f.place()
	if f.work.catalog != nil { // the group itself has defined the table, so neither end of it tells
		return nil, f.layoutGap(table, "%s was created and filled by a statement that binlane cannot follow", Table(table))
	}
	if definition := f.known.recall(table, here); definition != nil {
		return definition, nil
	}
	tableMap, err := parseTableMap(description, f.source.server.MariaDB)
	if err != nil {
		return nil, err
	}
	if layout, ok := column.LayoutOf(tableMap, f.source.server.Collation); ok {
		return &catalog.Table{Layout: layout}, nil
	}
	definition, usable, err := f.fromLater(table, here)
	if definition == nil && err == nil {
		definition, err = f.fromEarlier(table)
	}
	if definition == nil && !f.work.old { // the catalog is as of a later place than an old group
		definition = f.catalog().Sketch(table)
	}
	if definition != nil || err != nil {
		return definition, err
	}
	return nil, f.layoutGap(table, "the layout that %s had here cannot be known, because it was changed since and the binlog does not show how it was before; "+
		"the nearest usable position is %s", Table(table), usable)
}

// fromLater starts from the table as it was at a later place, or is now, and undoes
// the statements between. If it cannot, it returns the first place for which it can.
func (f *follower) fromLater(table statement.Name, here position.Position) (definition *catalog.Table, usable position.Position, err error) {
	var later position.Position
	if next := f.known.next(table, here); next != nil {
		later, definition = next.From, next.Was
	} else {
		later, definition, err = f.present(table)
		if definition == nil {
			return nil, later, err
		}
	}
	type change struct {
		statement *statement.Statement
		after     position.Position
	}
	var changes []change
	between := scan{skip: f.skipped()}
	between.onStatement = func(s *statement.Statement) error {
		if effects, _ := catalog.Unknown(table).Apply(s, f.source.server); len(effects) > 0 {
			changes = append(changes, change{statement: between.keep(s)})
		}
		if len(changes) > maxUndone {
			changes[1].statement = nil // which cannot be undone
			changes = changes[1:]
		}
		return nil
	}
	between.onSettle = func() {
		if last := len(changes) - 1; last >= 0 && changes[last].after.File == "" {
			changes[last].after = between.place()
		}
	}
	if err := f.lookBetween(&between, here, later); err != nil {
		return nil, later, err
	}
	for _, c := range slices.Backward(changes) {
		if c.statement == nil {
			return nil, c.after, nil
		}
		definition = catalog.Undo(c.statement, f.source.server, table, definition)
		if definition == nil {
			return nil, c.after, nil
		}
	}
	return definition, later, nil
}

// present returns the end of the log and the table as it is there, or nil if it is missing.
func (f *follower) present(table statement.Name) (position.Position, *catalog.Table, error) {
	at, present, err := f.source.snapshot(f.ctx, []statement.Name{table}, f.source.current)
	if errors.Is(err, column.ErrNoTable) {
		at, err = f.source.current(f.ctx)
		return at, nil, err
	}
	if err != nil {
		return at, nil, f.source.failed(err)
	}
	return at, present.Table(table), nil
}

// skipped returns the transactions ahead whose statements the catalog has already followed.
func (f *follower) skipped() gtid.Set {
	if f.work.old {
		return gtid.Set{}
	}
	return f.handled
}

// lookAhead runs a scan from the follower's place.
func (f *follower) lookAhead(s *scan, to position.Position) error {
	return f.lookBetween(s, f.place(), to)
}

// lookBetween runs a scan. A gap on its way is one here.
func (f *follower) lookBetween(s *scan, from, to position.Position) error {
	err := s.run(f.ctx, f.source, from, to)
	if gap, ok := errors.AsType[*Gap](err); ok {
		return f.gap(gap.Cause, "what follows must be read first, and at %s %s", gap.At, gap.Detail)
	}
	return err
}

// fromEarlier follows the table from the oldest file on, which may hold its creation.
func (f *follower) fromEarlier(table statement.Name) (*catalog.Table, error) {
	files, err := listFiles(f.ctx, f.source.db)
	if err != nil {
		return nil, f.source.failed(err)
	}
	tables := catalog.Unknown(table)
	var before scan
	before.onStatement = func(s *statement.Statement) error {
		if s.Kind == statement.Definition && tables.Table(table) == nil {
			if was := f.known.recall(table, before.place()); was != nil {
				tables.Set(table, was)
			}
		}
		tables.Apply(s, f.source.server)
		return nil
	}
	err = before.run(f.ctx, f.source, f.source.fileStart(files[0].name), f.at)
	if _, gap := errors.AsType[*Gap](err); gap {
		return nil, nil
	}
	return cmp.Or(tables.Table(table), tables.Sketch(table)), err
}

// nameHere returns what a column is called at this place that had a name earlier, or
// gets it later. It returns the name itself if there is none.
func (f *follower) nameHere(table statement.Name, name string) (string, error) {
	here := f.catalog().Table(table)
	if here == nil {
		return name, nil
	}
	for _, c := range here.Layout.Columns {
		if slices.ContainsFunc(here.Former[c.Name], func(former string) bool { return strings.EqualFold(former, name) }) {
			return c.Name, nil
		}
	}
	end, err := f.source.current(f.ctx)
	if err != nil {
		return name, err
	}
	tables, unnamed := f.catalog().Clone(), *here
	unnamed.Former = nil
	tables.Set(table, &unnamed)
	ahead := scan{skip: f.skipped(), onStatement: func(s *statement.Statement) error {
		tables.Apply(s, f.source.server)
		later := tables.Table(table)
		if later == nil {
			return nil
		}
		i, found := later.Layout.Find(name)
		if !found {
			return nil
		}
		if former := later.Former[later.Layout.Columns[i].Name]; len(former) > 0 {
			name = former[0]
		}
		return errReachedEnd
	}}
	err = f.lookAhead(&ahead, end)
	return name, err
}
