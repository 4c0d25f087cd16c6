package check

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/route/target"
)

const (
	copyDSN        = "the target's dsn"
	copyPrivileges = "SELECT, INSERT, UPDATE, DELETE"
)

// copyRun is a target whose server answers.
type copyRun struct {
	*targetRun
	db     *sql.DB
	server *dbserver.Server
	table  *dbserver.Survey
	// origin is nil unless the feed fits its table.
	origin *target.Origin
	// types are the definitions of that table's columns.
	types []pair
}

func (t *targetRun) checkCopy(ctx context.Context) {
	c, dsn := &copyRun{targetRun: t}, t.MySQL.DSN
	var err error
	c.db, err = connect.Copy(copyDSN, dsn)
	if err == nil {
		defer c.db.Close()
		within(ctx, reachTimeout, func(ctx context.Context) { c.server, err = dbserver.Inspect(ctx, c.db) })
	}
	if err != nil {
		t.failed("connection", connect.ExplainMySQL(copyDSN, dsn, err))
		t.unchecked("table", "the table and the grants need a connection")
		return
	}
	t.ok("connection", fmt.Sprintf("%s, as %s%s", dsn.Addr, c.server.Account, t.checkLink(ctx, c.db, dsn)))
	primary := c.server.Primary()
	primary.Steps = "point " + copyDSN + " at the primary"
	t.judge("primary", Wrong, primary)
	within(ctx, partTimeout, func(ctx context.Context) {
		if c.isOriginal() {
			t.add(Finding{
				Check: "table", Result: Wrong, Found: t.MySQL.Table.String() + " at " + dsn.Addr + " is the source's own table, by another address",
				Needed: "a copy, or the target writes old rows over the application's", Fix: "name another table or server",
			})
			return
		}
		c.checkTable(ctx)
		c.checkVersions(ctx)
	})
}

// isOriginal finds what the configuration cannot, which knows a server only by its address.
func (c *copyRun) isOriginal() bool {
	r := c.feed.run
	// MariaDB has no server_uuid, and two of its servers may well share a server_id.
	return c.MySQL.Namesake && r.server != nil && !slices.ContainsFunc([]string{"server_uuid", "server_id", "hostname", "port", "datadir"},
		func(setting string) bool { return r.server.Setting(setting) != c.server.Setting(setting) })
}

func (c *copyRun) checkTable(ctx context.Context) {
	c.table = c.survey(ctx, c.server, c.MySQL.Table, copyPrivileges,
		"if it is missing, first create it with a primary key and a column for each of the feed's fields; or correct the target's table")
	if c.table == nil {
		return
	}
	c.checkEngine(c.table, Advice, "so that a row and its version are written in one transaction")
	if c.feed.fields == nil {
		c.unchecked("columns", "they need the feed's")
	} else if err := c.checkColumns(ctx); err != nil {
		c.failed("columns", fmt.Errorf("read the columns' definitions: %w", err))
	}
	c.checkKey()
	if len(keyColumns(c.table)) > 0 {
		c.checkUniqueKeys(ctx)
	}
	c.checkGrants(ctx)
}

// isWritten reports whether a field goes to a column.
func (c *copyRun) isWritten(name string) bool {
	return slices.ContainsFunc(c.origin.Fields, func(f target.Field) bool {
		i, found := f.In(c.table.Layout)
		return found && c.table.Layout.Columns[i].Name == name
	})
}

// pair is a column's or an index's name, and something about it.
type pair struct{ name, value string }

// lookUp runs a query of information_schema that ends in WHERE or AND, for one table.
func lookUp(ctx context.Context, db *sql.DB, of cdc.Table, query string) (pairs []pair, err error) {
	rows, err := db.QueryContext(ctx, query+" TABLE_SCHEMA = ? AND TABLE_NAME = ?", of.Schema, of.Name) //nolint:gosec // each query is a constant
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var p pair
		if err := rows.Scan(&p.name, &p.value); err != nil {
			return nil, err
		}
		pairs = append(pairs, p)
	}
	return pairs, rows.Err()
}

// typesQuery gives each column's type as a definition would have it.
const typesQuery = "SELECT COLUMN_NAME, CONCAT(COLUMN_TYPE, COALESCE(CONCAT(' CHARACTER SET ', CHARACTER_SET_NAME, ' COLLATE ', COLLATION_NAME), '')) " +
	"FROM information_schema.COLUMNS WHERE"

// typeOf returns that of a field's column in the feed's table.
func (c *copyRun) typeOf(f *target.Field) string {
	if i := slices.IndexFunc(c.types, func(p pair) bool { return p.name == f.Column.Name }); i >= 0 {
		return c.types[i].value
	}
	return f.Column.Type
}

// exactCollations tell the most values apart, on each kind of server.
var exactCollations = map[dbserver.Dialect]string{dbserver.MySQL8: "utf8mb4_0900_bin", dbserver.MySQL57: "utf8mb4_bin", dbserver.MariaDB: "utf8mb4_nopad_bin"}

// replaceCollations takes those that the copy's server lacks out of the types.
func (c *copyRun) replaceCollations(ctx context.Context) {
	const clause = " CHARACTER SET "
	for i, p := range c.types {
		at := strings.LastIndex(p.value, clause)
		if at < 0 || strings.HasSuffix(p.value, ")") { // a label may have those words
			continue
		}
		charset, collation, _ := strings.Cut(p.value[at+len(clause):], " COLLATE ")
		_, err := c.db.ExecContext(ctx, "DO CONVERT('' USING "+column.QuoteName(charset)+") COLLATE "+column.QuoteName(collation))
		if mysqlerr.Is(err, mysqlerr.NoCollation) {
			c.types[i].value = p.value[:at] + clause + "utf8mb4 COLLATE " + exactCollations[c.server.Dialect()]
		}
	}
}

// checkWhenChanged looks for a field whose changes would not reach the copy.
func (c *copyRun) checkWhenChanged() {
	watched := c.MySQL.Feed.WhenChanged
	for _, f := range c.origin.Fields {
		isWatched := slices.ContainsFunc(watched, func(name string) bool { return strings.EqualFold(name, f.Column.Name) })
		if watched != nil && !isWatched && !slices.Contains(c.origin.Key(), f.Name) {
			c.advise("when_changed", "an update of "+f.Column.Name+" alone makes no record, so the copy keeps the old value", "remove the feed's when_changed, or give the copy a feed of its own")
			return
		}
	}
}

func (c *copyRun) readOrigin(ctx context.Context) (err error) {
	r := c.feed.run
	c.types, err = lookUp(ctx, r.sourceDB, c.Feed.Table, typesQuery)
	if err != nil {
		return err
	}
	c.replaceCollations(ctx)
	state := r.stateDB
	if !r.stateReadable {
		state = nil
	} else if _, err := route.Peek(ctx, state, r.Name, c.Feed.Name); err != nil { // the feed's own checks say why
		state = nil
	}
	c.origin, err = target.NewOriginReader(c.MySQL.Feed, r.sourceDB, state, r.Name).Read(ctx)
	return err
}

// addMisfit offers the type that the feed's table has.
func (c *copyRun) addMisfit(check, needed string, m target.Misfit) {
	f := Finding{Check: check, Result: Wrong, Found: m.Found, Needed: needed, Fix: m.Fix}
	if m.Field != nil {
		null := " NOT NULL"
		if m.Field.Column.Nullable {
			null = " NULL"
		}
		f.SQL = "ALTER TABLE " + c.table.Name + " MODIFY " + column.QuoteName(m.Column.Name) + " " + c.typeOf(m.Field) + null
		f.Fix = "repeat the column's default and comment there, if it has them"
	}
	c.add(f)
}

func (c *copyRun) checkColumns(ctx context.Context) error {
	const check = "columns"
	if err := c.readOrigin(ctx); err != nil {
		return err
	}
	// An ENUM without a default takes its first label.
	required, err := lookUp(ctx, c.db, c.MySQL.Table, typesQuery+" IS_NULLABLE = 'NO' AND COLUMN_DEFAULT IS NULL AND DATA_TYPE <> 'enum'"+
		" AND EXTRA NOT LIKE '%auto_increment%' AND COALESCE(GENERATION_EXPRESSION, '') = '' AND")
	if err != nil {
		return err
	}
	c.checkWhenChanged()
	before := len(c.findings)
	var missing, additions []string
	for _, f := range c.origin.Fields {
		if _, found := f.In(c.table.Layout); !found {
			missing = append(missing, f.Name)
			additions = append(additions, "ADD "+column.QuoteName(f.Name)+" "+c.typeOf(&f)+" NULL")
		}
	}
	if missing != nil {
		c.add(Finding{
			Check: check, Result: Wrong, Found: c.MySQL.Table.String() + " lacks " + strings.Join(missing, ", "), Needed: "a column for each of the feed's fields",
			SQL: "ALTER TABLE " + c.table.Name + " " + strings.Join(additions, ", "), Fix: "or rename the column that has its values, or correct the feed's columns or rename",
		})
	}
	for _, m := range c.origin.ColumnMisfits(c.table.Layout) {
		c.addMisfit(check, "a type that holds each value as it is", m)
	}
	if err := c.checkRounding(ctx); err != nil {
		return err
	}
	for _, p := range required {
		if !c.isWritten(p.name) && !slices.Contains(keyColumns(c.table), p.name) { // checkKey reports those
			c.add(Finding{
				Check: check, Result: Wrong, Found: "column " + p.name + " has no default, and is not among the feed's fields", Needed: "a default, or every row is refused",
				SQL: "ALTER TABLE " + c.table.Name + " MODIFY " + column.QuoteName(p.name) + " " + p.value + " NULL", Fix: "or give it a default of your own",
			})
		}
	}
	if len(c.findings) == before {
		c.ok(check, "there is one for each of the feed's fields, which holds all its values")
	}
	return nil
}

// checkRounding looks for a FLOAT(M,D), whose digits no layout has.
func (c *copyRun) checkRounding(ctx context.Context) error {
	rounding, err := lookUp(ctx, c.db, c.MySQL.Table, typesQuery+" DATA_TYPE IN ('float', 'double') AND NUMERIC_SCALE IS NOT NULL AND")
	for _, f := range c.origin.Fields {
		i, found := f.In(c.table.Layout)
		if !found {
			continue
		}
		to := &c.table.Layout.Columns[i]
		if slices.ContainsFunc(rounding, func(p pair) bool { return p.name == to.Name && p.value != c.typeOf(&f) }) {
			c.addMisfit("columns", "a type that holds each value as it is", target.Misfit{Found: "column " + to.Name + " has fixed digits", Field: &f, Column: to})
		}
	}
	return err
}

func keyColumns(table *dbserver.Survey) (names []string) {
	for _, i := range table.RowKey().Columns() {
		names = append(names, table.Layout.Columns[i].Name)
	}
	return names
}

// covers reports whether names has each of some, which are not none.
func covers(names, some []string) bool {
	return len(some) > 0 && !slices.ContainsFunc(some, func(name string) bool { return !slices.Contains(names, name) })
}

func (c *copyRun) checkKey() {
	const check = "key"
	key := keyColumns(c.table)
	if key == nil {
		c.add(c.missingKey())
		return
	}
	if c.origin == nil {
		c.unchecked(check, "it needs the feed's columns")
		return
	}
	misfits := c.origin.KeyMisfits(c.table.Layout, c.table.RowKey())
	for _, m := range misfits {
		c.addMisfit(check, "a key that keeps the feed's rows apart", m)
	}
	if misfits == nil {
		c.ok(check, "rows are written by ("+strings.Join(key, ", ")+")")
	}
}

// missingKey offers the key of the feed's table, if the copy has its columns.
func (c *copyRun) missingKey() Finding {
	f := Finding{
		Check: "key", Result: Wrong, Found: c.MySQL.Table.String() + " has no primary key, nor a unique key that is NOT NULL",
		Needed: "one, by which rows are written", Fix: "add one of fields that tell the rows apart",
	}
	if c.origin == nil {
		return f
	}
	var names []string
	for _, name := range c.origin.Key() {
		if c.table.Column(name) == nil {
			return f
		}
		names = append(names, column.QuoteName(name))
	}
	if names != nil {
		f.SQL = "ALTER TABLE " + c.table.Name + " ADD PRIMARY KEY (" + strings.Join(names, ", ") + ")"
		f.Fix = ""
	}
	return f
}

// checkUniqueKeys reads them itself, since a survey leaves out those that are invisible, hashed or on a prefix.
func (c *copyRun) checkUniqueKeys(ctx context.Context) {
	const check = "unique_keys"
	keys, err := target.UniqueKeys(ctx, c.db, c.MySQL.Table)
	if err != nil {
		c.unchecked(check, fmt.Sprintf("the indexes could not be read: %v", err))
		return
	}
	columns := map[string][]string{}
	for name, parts := range keys {
		for _, part := range parts {
			columns[name] = append(columns[name], part.Name)
		}
	}
	before := len(c.findings)
	for _, name := range slices.Sorted(maps.Keys(columns)) {
		if !covers(columns[name], keyColumns(c.table)) {
			c.add(Finding{
				Check: check, Result: Advice, Found: "index " + name + " is a second unique key",
				Needed: "none, since rows come in another order than they were committed, and one that collides waits until the other has moved",
				SQL:    "ALTER TABLE " + c.table.Name + " DROP INDEX " + column.QuoteName(name), Fix: "then add it again without UNIQUE, if queries need it",
			})
		}
	}
	if len(c.findings) == before {
		c.ok(check, "no other unique key can refuse a row")
	}
}

func (c *copyRun) checkGrants(ctx context.Context) {
	var names, values, assignments []string
	for _, each := range c.table.Layout.Columns {
		if c.origin == nil || c.isWritten(each.Name) {
			name := column.QuoteName(each.Name)
			names = append(names, name)
			values = append(values, "DEFAULT")
			assignments = append(assignments, name+" = DEFAULT")
		}
	}
	if names == nil {
		c.unchecked("grant_copy", "it needs the columns")
		return
	}
	lacking, err := lackingGrants(ctx, c.db, c.table.Name,
		"INSERT INTO {} ("+strings.Join(names, ", ")+") VALUES ("+strings.Join(values, ", ")+")", "UPDATE {} SET "+strings.Join(assignments, ", "), "DELETE FROM {}")
	c.judgeGrants("grant_copy", c.MySQL.Table, copyPrivileges, lacking, err)
}

// checkVersions asks for CREATE only while the table is not known to be there.
func (c *copyRun) checkVersions(ctx context.Context) {
	name := cdc.Table{Schema: c.MySQL.Table.Schema, Name: target.VersionsTable}
	privileges := "SELECT, INSERT, UPDATE"
	probes := []string{"SELECT version FROM {}", "INSERT INTO {} (version) VALUES ('')", "UPDATE {} SET version = ''"}
	if _, err := c.db.ExecContext(ctx, "SELECT 1 FROM "+quoted(name)+" WHERE FALSE"); absent(err) || denied(err) { //nolint:gosec // the name is quoted
		privileges = "CREATE, " + privileges
		probes = append(probes, "CREATE TABLE {} (id INT PRIMARY KEY)")
	}
	lacking, err := lackingGrants(ctx, c.db, quoted(name), probes...)
	c.judgeGrants("grant_versions", name, privileges, lacking, err)
}

func (c *copyRun) judgeGrants(check string, on cdc.Table, needed string, lacking []string, err error) {
	switch {
	case err != nil:
		c.failed(check, fmt.Errorf("test the grants on %s: %w", on, err))
	case lacking != nil:
		c.judge(check, Wrong, dbserver.Condition{
			Found: fmt.Sprintf("%s lacks %s on %s", c.server.Account, strings.Join(lacking, ", "), on), Needed: needed, Remedy: c.server.Grant(needed, quoted(on)),
		})
	default:
		c.ok(check, "the account may write to "+on.String())
	}
}
