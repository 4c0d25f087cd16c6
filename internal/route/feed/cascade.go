package feed

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"slices"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/table"
	"github.com/binlane/binlane/internal/route"
)

// cascades are the ways in which foreign keys change a feed's rows, on a server that does not log that.
// The parent's change is logged, but not which rows it reached, so only a snapshot can make up for it.
type cascades struct {
	// logged means that the server logs them, so there are none to watch.
	logged  bool
	parents []cdc.Parent
	// removing is nil unless one of the table's own foreign keys can remove a row, or give it another key.
	removing *dbserver.ForeignKey
	// digest is "" if there are no parents.
	digest string
}

// Unfollowed says why cascades keep a feed from running.
type Unfollowed struct {
	why string
	// Key is nil unless one of the table's own foreign keys is the cause.
	Key *dbserver.ForeignKey
}

func (u Unfollowed) Error() string { return u.why }

// refusal leaves it to the user whether a snapshot will do, since that makes no record of a row which is gone.
func (c *cascades) refusal(spec route.Spec) error {
	if c.removing == nil || spec.SweepOnGap {
		return nil
	}
	return Unfollowed{Key: c.removing, why: fmt.Sprintf("a change to %s can remove rows of %s or change their keys, through foreign key %s, and this server does not log that: "+
		"set on_gap: sweep, to have a snapshot follow each such change, which mends a copy but makes no d record; or take the cascade out of the key",
		c.removing.ParentTable, spec.Table, c.removing.Name)}
}

// link is a table through which a cascade may come.
type link struct {
	cdc.Parent
	foreignKeys []dbserver.ForeignKey
}

// readCascades takes the feed's table, and its shape if it fits.
func (f *feed) readCascades(ctx context.Context, own *table.Tx, s *shape) (c cascades, err error) {
	if c.logged, err = dbserver.LogsCascades(ctx, f.db); c.logged || err != nil {
		return c, err
	}
	start := link{cdc.Parent{Deletes: true, Layout: own.Layout, Columns: allColumns(own.Layout)}, own.ForeignKeys}
	var identity []int
	if s != nil {
		identity = slices.Concat(s.key.columns, s.id.columns)
		start.Columns = slices.Concat(s.needed, own.Inputs.Of(s.needed))
	}
	for _, key := range own.ForeignKeys {
		if key.OnDelete == "CASCADE" || (key.OnDelete != "" || key.OnUpdate != "") && overlaps(own.Layout, identity, key.Columns) {
			c.removing = &key
			break
		}
	}
	var links []*link
	// A table is looked at again whenever more of its changes turn out to matter, so a cycle ends.
	for due := []*link{&start}; len(due) > 0; due = due[1:] {
		for _, key := range due[0].foreignKeys {
			deletes, updates := due[0].reachedBy(key)
			if !deletes && !updates {
				continue
			}
			parent, err := f.findLink(ctx, &links, key)
			if err != nil {
				return c, err
			}
			if parent.widen(key, deletes, updates) {
				due = append(due, parent)
			}
		}
	}
	c.describe(links)
	return c, nil
}

// reachedBy reports which of a parent's changes make a change that matters, through one of the table's foreign keys.
func (l *link) reachedBy(key dbserver.ForeignKey) (deletes, updates bool) {
	matters := overlaps(l.Layout, l.Columns, key.Columns)
	return key.OnDelete == "CASCADE" && l.Deletes || key.OnDelete == "SET NULL" && matters, key.OnUpdate != "" && matters
}

// widen reports whether more of the table's changes matter now.
func (l *link) widen(key dbserver.ForeignKey, deletes, updates bool) (wider bool) {
	wider, l.Deletes = deletes && !l.Deletes, deletes || l.Deletes
	for _, name := range key.ParentColumns {
		if i, found := l.Layout.Find(name); found && updates && !slices.Contains(l.Columns, i) {
			wider, l.Columns = true, append(l.Columns, i)
		}
	}
	return wider
}

// findLink adds a key's parent to the links, unless it is among them.
func (f *feed) findLink(ctx context.Context, links *[]*link, key dbserver.ForeignKey) (*link, error) {
	name := cdc.Table{Schema: key.ParentSchema, Name: key.ParentTable}
	if i := slices.IndexFunc(*links, func(l *link) bool { return l.Table == name }); i >= 0 {
		return (*links)[i], nil
	}
	tx, err := table.New(f.db, name.Schema, name.Name).Begin(ctx, sql.LevelDefault)
	if table.IsMissing(err) {
		return nil, Unfollowed{why: fmt.Sprintf("changes to %s cascade into %s, through foreign key %s, but that table is missing or may not be read: GRANT SELECT ON %s.%s",
			name, f.Table, key.Name, column.QuoteName(name.Schema), column.QuoteName(name.Name))}
	} else if err != nil {
		return nil, err
	}
	tx.Release()
	found := &link{cdc.Parent{Table: name, Layout: tx.Layout}, tx.ForeignKeys}
	*links = append(*links, found)
	return found, nil
}

func (c *cascades) describe(links []*link) {
	var lines []string
	for _, l := range links {
		c.parents = append(c.parents, l.Parent)
		lines = append(lines, fmt.Sprint(l.Table, l.Deletes, table.Names(l.Layout, slices.Sorted(slices.Values(l.Columns)))))
	}
	slices.Sort(lines)
	if len(lines) > 0 {
		c.digest = fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", lines)))
	}
}

// overlaps reports whether any of the names is that of one of the columns.
func overlaps(layout *column.Layout, columns []int, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		i, _ := layout.Find(name)
		return slices.Contains(columns, i)
	})
}
