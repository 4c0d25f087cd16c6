package source

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/gtid"
	"github.com/binlane/binlane/internal/platform/table"
)

// shape is the table's layout at one time, with the configuration bound to it.
type shape struct {
	table.Definition
	partitioned  bool
	layout       *column.Layout
	id           *key
	user, status *column.Column
	due          *column.Column // nil without a schedule
	destination  *column.Column // nil unless configured
	version      *column.Column // nil unless configured
	fields       []*column.Column
	statuses     map[Status][]string // as literals
	// collation is the user column's, if a user can have several spellings. With pads it ignores trailing spaces.
	collation string
	pads      bool
	// wanted is source.where as SQL, and watched are its columns.
	wanted  string
	watched []string
	// whereFails are the ids that wanted leaves out, because the condition fails on their rows.
	whereFails map[string]bool
	// unnamed tells of the lookalikes that the configuration lacks, and undeleted is the SQL condition that none has deleted a row.
	unnamed   error
	undeleted string
	// byID is the table's name with a hint. A scan would lock rows that were not asked for.
	byID string
	// byDue has a hint for the indexes in the scheduler's order, if there are any. By stale statistics the server would sort all due rows for each batch.
	byDue string
	// byStatus has one for the indexes that begin with the status, if statusIndexed.
	byStatus      string
	statusIndexed bool
	byUser        userIndexes
	// selection is what scanRow reads.
	selection string
	// brief is the shape for reads that need no row's Fields.
	brief *shape
	// targets and indexes are what the write of each status changes.
	targets map[Status][]target
	indexes map[Status][]writtenIndex
	// statusQuery reads the end of the binlog on this version of the server.
	statusQuery string
}

// bind refuses a table that cannot serve as configured.
func (t *Table) bind(ctx context.Context, definition table.Definition, layout *column.Layout) (*shape, error) {
	partitioned, err := t.checkEngine(ctx)
	if err != nil {
		return nil, err
	}
	s := &shape{Definition: definition, layout: layout, partitioned: partitioned, statuses: map[Status][]string{}}
	former := t.shapes.Latest()
	err = t.bindColumns(s, layout)
	if err == nil {
		err = t.bindWhere(ctx, s, layout)
	}
	if err == nil && former != nil {
		err = t.keepsStatuses(former.status, s.status)
	}
	if err != nil && former != nil {
		return nil, fmt.Errorf("%w; the table was altered, and transfers wait until that is undone, or you correct the configuration and restart", err)
	}
	if err != nil {
		return nil, err
	}
	if err := t.bindStatuses(ctx, s); err != nil {
		return nil, err
	}
	if err := t.bindUser(ctx, s); err != nil {
		return nil, err
	}
	indexes, err := t.readIndexes(ctx, s.Dialect, layout)
	if err != nil {
		return nil, err
	}
	index, err := t.bindKey(ctx, s, indexes)
	if err != nil {
		return nil, err
	}
	s.byID = t.through(index)
	t.bindLookalikes(s, layout)
	if err := t.bindSet(ctx, s, layout); err != nil {
		return nil, err
	}
	t.bindIndexes(s, indexes)
	t.bindUserIndexes(s, indexes)
	var end gtid.End
	if err := end.ScanServer(t.db.QueryRowContext(ctx, gtid.ServerQuery)); err != nil {
		return nil, err
	}
	s.statusQuery = end.StatusQuery()
	s.selection = s.selectRow()
	s.brief = s.withoutFields()
	return s, nil
}

// reviewPause is how long a look at the table may take, and the pause after one that failed.
const reviewPause = 5 * time.Second

// recentShape is for a process that may go long without a transaction on the table,
// as a relay does. It looks at the table only once the binlog has shown a new layout.
// While the table is locked or missing, the last shape serves.
func (t *Table) recentShape(ctx context.Context) *shape {
	if at := t.reviewAt.Load(); at != nil && time.Now().After(*at) && t.reviewAt.CompareAndSwap(at, nil) {
		ctx, cancel := context.WithTimeout(ctx, reviewPause)
		defer cancel()
		if err := t.shapes.Refresh(ctx); err != nil {
			t.reviewAt.Store(new(time.Now().Add(reviewPause)))
		}
	}
	return t.shapes.Latest()
}

// withoutFields returns the shape for reads that need no row's Fields.
func (s *shape) withoutFields() *shape {
	brief := *s
	brief.fields = nil
	brief.selection = brief.selectRow()
	return &brief
}

// within returns the shape that reads Fields only if there is a budget for them.
func (s *shape) within(budget int) *shape {
	if budget == 0 {
		return s.brief
	}
	return s
}

func (t *Table) bindColumns(s *shape, layout *column.Layout) error {
	var failure error
	find := func(key, name string, kinds ...column.Kind) *column.Column {
		c, err := t.findColumn(layout, name, kinds)
		if err != nil && failure == nil {
			failure = fmt.Errorf("%s: %w", key, err)
		}
		return c
	}
	s.id = &key{mostBytes: t.config.MaxIDBytes}
	for _, name := range t.config.ID {
		s.id.columns = append(s.id.columns, find("source.columns.id", name, idKinds...))
	}
	s.id.indexed = s.id.columns
	s.user = find("source.columns.user", t.config.User, nameKinds...)
	s.status = find("source.columns.status", t.config.Status, nameKinds...)
	for _, name := range t.config.Fields {
		s.fields = append(s.fields, find("source.fields", name))
	}
	if t.config.Destination != "" {
		s.destination = find("source.columns.destination", t.config.Destination, destinationKinds...)
	}
	if t.config.Version != "" {
		s.version = find("source.columns.version", t.config.Version, versionKinds...)
	}
	if t.config.Due != "" {
		s.due = find("schedule.due", t.config.Due)
	}
	if failure != nil {
		return failure
	}
	return cmp.Or(s.id.checkLengths(), t.checkDue(s.due))
}

func (t *Table) findColumn(layout *column.Layout, name string, kinds []column.Kind) (*column.Column, error) {
	i, ok := layout.Find(name)
	if !ok {
		names := make([]string, len(layout.Columns))
		for i, c := range layout.Columns {
			names[i] = c.Name
		}
		return nil, fmt.Errorf("table %s has no column %q: name one of %s", t, name, strings.Join(names, ", "))
	}
	c := &layout.Columns[i]
	if len(kinds) > 0 && !slices.Contains(kinds, c.Kind()) {
		return nil, fmt.Errorf("column %s is a %s, which cannot serve for this: name another column", c.Name, strings.ToUpper(c.Type))
	}
	return c, c.Check()
}

func (t *Table) checkEngine(ctx context.Context) (partitioned bool, err error) {
	var engine sql.NullString
	err = t.db.QueryRowContext(ctx, "SELECT ENGINE, COALESCE(CREATE_OPTIONS, '') LIKE '%partitioned%' FROM information_schema.TABLES WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?",
		t.config.Schema, t.config.Table).Scan(&engine, &partitioned)
	switch {
	case err != nil:
		return false, fmt.Errorf("read the engine of %s: %w", t, err)
	case engine.String != "InnoDB":
		return false, fmt.Errorf("source.table: %s uses %s, which has no transactions or row locks: run ALTER TABLE %s ENGINE=InnoDB", t, engine.String, t.name)
	}
	return partitioned, nil
}
