package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/table"
)

func (r *run) checkTable(ctx context.Context) {
	config := &r.Table
	privileges := "SELECT"
	if r.Writes {
		privileges += ", UPDATE"
	}
	r.table = r.survey(ctx, r.server, cdc.Table{Schema: config.Schema, Name: config.Table}, privileges, "or correct source.table, if the name is wrong")
	if r.table == nil {
		return
	}
	r.checkEngine(r.table, Wrong, "for transactions and row locks")
	misfits := source.MisfitsOf(ctx, r.table, *config)
	r.checkColumns(ctx, misfits)
	r.checkComputed(ctx)
	r.checkWindows(ctx)
	r.checkDueFormat(ctx)
	r.checkLookalikes()
	r.checkIndex(misfits.KeyOrder)
	r.checkForeignKeys()
	r.checkPartialJSON(r.server, columnsOf(r.table, append(r.watched(), config.Fields...)...))
	r.checkGenerated(r.table, columnsOf(r.table, slices.Concat(config.ID, []string{config.User, config.Status}, r.watched(), config.Fields)...),
		"name the columns that it is made from, or read it through source.computed")
	r.checkWritable(ctx)
}

// survey returns nil unless the table can be read. otherwise is the fix if it is not the privileges that are missing.
func (r *report) survey(ctx context.Context, s *dbserver.Server, name cdc.Table, privileges, otherwise string) *dbserver.Survey {
	table, err := s.Survey(ctx, name.Schema, name.Name)
	switch {
	case err == nil:
		r.ok("table", "the account may read "+name.String())
		return table
	case errors.Is(err, column.ErrNoTable):
		grant := s.Grant(privileges, quoted(name))
		grant.Steps = otherwise
		r.judge("table", Wrong, dbserver.Condition{Found: name.String() + " does not exist, or the account may not read all of it", Needed: "SELECT on the whole table", Remedy: grant})
	default:
		r.failed("table", err)
	}
	r.unchecked("columns", "the engine, the columns, the keys and the rows need the table")
	return nil
}

func (r *report) checkEngine(table *dbserver.Survey, unmet Result, why string) {
	r.judge("engine", unmet, dbserver.Condition{
		Met: table.Engine == "InnoDB", Found: "the engine is " + table.Engine, Needed: "InnoDB, " + why,
		Remedy: dbserver.Remedy{SQL: "ALTER TABLE " + table.Name + " ENGINE=InnoDB"},
	})
}

func (r *run) checkColumns(ctx context.Context, misfits source.Misfits) {
	config := &r.Table
	if len(misfits.Columns)+len(misfits.Statuses) == 0 && misfits.Key == nil && r.table.Engine == "InnoDB" {
		// The start has the last word.
		var err error
		if r.opened, err = source.Open(ctx, r.sourceDB, *config); err != nil {
			misfits.Columns = []error{err}
		}
	}
	each := func(check string, errs []error, of []string, found string) {
		for _, err := range errs {
			r.failed(check, err)
		}
		if len(errs) > 0 {
			return
		}
		unusable := func(name string) bool { return r.table.Column(name) == nil || r.table.Column(name).Check() != nil }
		if i := slices.IndexFunc(of, unusable); i >= 0 {
			r.unchecked(check, "it needs the column "+of[i])
		} else {
			r.ok(check, found)
		}
	}
	each("columns", misfits.Columns, config.ID,
		fmt.Sprintf("id is %s, user is %s, status is %s; the fields are [%s]", table.ListText(config.ID), config.User, config.Status, strings.Join(config.Fields, ", ")))
	if status := r.table.Column(config.Status); status != nil && status.Kind() == column.KindText && status.Check() == nil && len(misfits.Statuses) == 0 && !r.starting {
		r.checkSpelling(ctx, status)
	} else {
		each("statuses", misfits.Statuses, []string{config.Status}, "column "+config.Status+" can hold each configured status")
	}
	each("key", slices.DeleteFunc([]error{misfits.Key}, func(err error) bool { return err == nil }), config.ID, table.ListText(config.ID)+" identifies a row")
}

func (r *run) checkWindows(ctx context.Context) {
	const check = "windows"
	if len(r.Closed) == 0 || r.opened == nil {
		return
	}
	var finding error
	windows, err := r.Closed.Spelled(r.opened.Destination)
	if err == nil {
		finding, err = r.opened.CheckWindows(ctx, windows)
	}
	switch {
	case err != nil:
		r.failed(check, err)
	case finding != nil:
		found, fix, _ := strings.Cut(finding.Error(), ": ")
		r.advise(check, found, fix)
	default:
		r.ok(check, "each window of executor.closed closes all, or a destination that the table can have")
	}
}

// checkLookalikes only advises on an approval, which in many tables only some transfers need.
func (r *run) checkLookalikes() {
	const check = "unnamed_columns"
	unnamed := r.Table.Unnamed(r.table.Layout)
	for _, l := range unnamed {
		if l.Part == source.PartApproval {
			r.judge(check, Advice, l.Condition())
		} else {
			r.judge(check, Wrong, l.Condition())
		}
	}
	if len(unnamed) == 0 {
		r.ok(check, "no column that the configuration leaves out looks like a version or a soft-delete flag")
	}
}

// watched returns the columns that source.where names.
func (r *run) watched() (names []string) {
	for _, c := range r.table.Layout.Columns {
		if r.Table.Where.Names(c.Name) {
			names = append(names, c.Name)
		}
	}
	return names
}

// checkIndex wants the scheduler's whole order from the index. With less, the server sorts all due rows for each batch.
func (r *run) checkIndex(id []string) {
	names := []string{r.Table.Status}
	if r.Table.Due != "" {
		names = append(names, r.Table.Due)
	}
	// Where the server does not use the primary key at an index's end, a write cannot lock its entry first.
	if r.Table.Due != "" || r.Writes && !r.server.Dialect().ExtendsIndexes(r.table.Partitioned()) {
		names = append(names, slices.DeleteFunc(slices.Clone(id), func(name string) bool { return strings.EqualFold(name, r.Table.Due) })...)
	}
	var parts, shortened []string
	for _, name := range names {
		c := r.table.Column(name)
		if c == nil {
			r.unchecked("index", "it needs the column "+name)
			return
		}
		// A TEXT or a BLOB can be indexed only by its start, and a long VARCHAR may pass the limit of a key.
		const longest, prefix = 255, 50
		part := column.QuoteName(c.Name)
		if (c.Kind() == column.KindText || c.Kind() == column.KindBinary) && (c.Length == 0 || c.Length > longest) {
			part += fmt.Sprintf("(%d)", prefix)
			shortened = append(shortened, c.Name)
		}
		parts = append(parts, part)
	}
	columns := "(" + strings.Join(names, ", ") + ")"
	index := r.table.IndexOn(names...)
	lack := Finding{
		Check: "index", Result: Advice, Found: "no index begins with " + columns, Needed: "one, or a sweep reads far more rows than it needs",
		SQL: "ALTER TABLE " + r.table.Name + " ADD INDEX (" + strings.Join(parts, ", ") + ")",
	}
	if r.Table.Due != "" {
		lack.Needed = "one, or the scheduler reads all due rows for each batch that it moves"
		// No better index can be had for a column that is too long.
		if shortened == nil {
			index = r.table.IndexSortedBy(names...)
			lack.Found += ", each whole and ascending"
		}
	}
	switch {
	case index == "":
		r.add(lack)
	case r.Table.Due != "" && shortened != nil:
		r.ok("index", index+" begins with "+columns+"; it has only the start of "+strings.Join(shortened, " and ")+", so a large backlog of due rows may move slowly")
	default:
		r.ok("index", index+" begins with "+columns)
	}
}

// checkForeignKeys looks for changes that InnoDB makes by itself, which the binlog lacks. One to a
// field does no harm, nor does a delete: the row is read again before its call. But a transfer
// whose id, user, status or source.where changed needs a new record, and would get none.
func (r *run) checkForeignKeys() {
	const check = "foreign_keys"
	if logsCascades(r.server) {
		r.ok(check, "this server logs what a foreign key cascades")
		return
	}
	before := len(r.findings)
	for _, key := range r.table.ForeignKeys {
		watched := slices.IndexFunc(key.Columns, func(name string) bool {
			is := func(other string) bool { return strings.EqualFold(name, other) }
			return slices.ContainsFunc(r.Table.ID, is) || is(r.Table.User) || is(r.Table.Status) || r.Table.Where.Names(name)
		})
		action := "ON UPDATE " + key.OnUpdate
		if key.OnUpdate == "" {
			action = "ON DELETE " + key.OnDelete
		}
		if watched >= 0 && (key.OnUpdate != "" || key.OnDelete == "SET NULL") {
			r.add(Finding{
				Check: check, Result: Wrong,
				Found:  fmt.Sprintf("foreign key %s to %s changes %s by %s, which leaves no trace in the binlog", key.Name, key.ParentTable, key.Columns[watched], action),
				Needed: "no cascade into the id, the user, the status or a column of source.where, or a waiting transfer can be lost",
				SQL:    r.table.Restrict(key),
				Fix:    "this copies the table, and afterwards the parent's change is refused",
			})
		}
	}
	if len(r.findings) == before {
		r.ok(check, "no foreign key cascades a change into the id, user or status")
	}
}

func logsCascades(s *dbserver.Server) bool { return s.Setting("innodb_native_foreign_keys") == "OFF" }

// columnsOf leaves out the names that the table lacks.
func columnsOf(table *dbserver.Survey, names ...string) (columns []*column.Column) {
	for _, name := range names {
		if c := table.Column(name); c != nil {
			columns = append(columns, c)
		}
	}
	return columns
}

func (r *report) checkPartialJSON(s *dbserver.Server, read []*column.Column) {
	const name = "binlog_row_value_options"
	i := slices.IndexFunc(read, func(c *column.Column) bool { return c.Kind() == column.KindJSON })
	if i < 0 {
		return
	}
	c := s.ForSessions(name, "")
	if c.Met {
		c.Found = "JSON is logged whole"
	}
	c.Needed = "'', or an update can be logged without the JSON column " + read[i].Name + ", which is a gap"
	r.judge(name, Wrong, c)
}

func (r *run) checkWritable(ctx context.Context) {
	const check = "grant_update"
	switch {
	case !r.Writes:
	case r.table.Column(r.Table.Status) == nil:
		r.unchecked(check, "it needs the column "+r.Table.Status)
	case r.Table.Version != "" && r.table.Column(r.Table.Version) == nil:
		r.unchecked(check, "it needs the column "+r.Table.Version)
	case !r.server.Primary().Met:
		r.unchecked(check, "it needs a server that takes writes")
	default:
		var set []string
		if r.opened != nil { // otherwise one of them may be missing or generated
			set = r.Table.Set.Columns()
		}
		if writable, err := r.server.Writable(ctx, r.Table.Schema, r.Table.Table, append(set, r.Table.Status, r.Table.Version)...); err != nil {
			r.failed(check, err)
		} else {
			r.judge(check, Wrong, writable)
		}
	}
}

const chooseExisting = "set source.existing to execute to pay them, or to exclude if they are old or another system has them"

func (r *run) checkExisting(ctx context.Context) {
	const check, limit = "existing_rows", 1000
	if r.history.start == begun {
		r.checkScope(ctx, check, limit)
		return
	}
	if r.table == nil || r.table.Column(r.Table.Status) == nil {
		r.unchecked(check, "they need the table and its status column")
		return
	}
	triggers := r.Table.Statuses[source.StatusTrigger]
	trigger := strings.Join(triggers, " or ")
	count, err := source.CountInStatus(ctx, r.table, r.table.Column(r.Table.Status), triggers, r.Table.Where, limit+1)
	found := fmt.Sprintf("rows already in %s: %d", trigger, count)
	if count > limit {
		found = fmt.Sprintf("rows already in %s: more than %d", trigger, limit)
	}
	undecided := dbserver.Condition{Found: found, Needed: "none at the first start, or a choice", Remedy: dbserver.Remedy{
		Steps: chooseExisting,
	}}
	switch {
	case err != nil:
		r.unchecked(check, fmt.Sprintf("the rows in %s could not be counted: %v", trigger, err))
	case count == 0:
		r.ok(check, "no row is in "+trigger+" now")
	case r.Existing != "":
		r.takesExisting = r.Existing == "execute"
		r.ok(check, found+"; the first start will "+r.Existing+" them")
	case r.history.start == notBegun:
		r.judge(check, Wrong, undecided)
	default:
		undecided.Found += "; only the state can tell whether the first start is past"
		r.judge(check, Unchecked, undecided)
	}
}

func quoted(name cdc.Table) string {
	return column.QuoteName(name.Schema) + "." + column.QuoteName(name.Name)
}
