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
	"github.com/binlane/binlane/internal/route/feed"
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
	if len(c.table.Layout.Key) > 0 {
		c.checkUniqueKeys(ctx)
	}
	c.checkGrants(ctx)
}

// field returns the one that is written to a column, or nil.
func (c *copyRun) field(of string) *feed.Field {
	if i := slices.IndexFunc(c.feed.fields, func(f feed.Field) bool { return strings.EqualFold(f.Name, of) }); i >= 0 {
		return &c.feed.fields[i]
	}
	return nil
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
const typesQuery = "SELECT COLUMN_NAME, CONCAT(COLUMN_TYPE, COALESCE(CONCAT(' CHARACTER SET ', CHARACTER_SET_NAME), '')) FROM information_schema.COLUMNS WHERE"

func (c *copyRun) checkColumns(ctx context.Context) error {
	const check = "columns"
	types, err := lookUp(ctx, c.feed.run.sourceDB, c.Feed.Table, typesQuery)
	if err != nil {
		return err
	}
	// An ENUM without a default takes its first label.
	required, err := lookUp(ctx, c.db, c.MySQL.Table, typesQuery+" IS_NULLABLE = 'NO' AND COLUMN_DEFAULT IS NULL AND DATA_TYPE <> 'enum'"+
		" AND EXTRA NOT LIKE '%auto_increment%' AND COALESCE(GENERATION_EXPRESSION, '') = '' AND")
	if err != nil {
		return err
	}
	before := len(c.findings)
	var missing, additions []string
	for _, f := range c.feed.fields {
		if i := slices.IndexFunc(types, func(p pair) bool { return p.name == f.Column.Name }); i >= 0 && c.table.Column(f.Name) == nil {
			missing = append(missing, f.Name)
			additions = append(additions, "ADD "+column.QuoteName(f.Name)+" "+types[i].value+" NULL")
		}
	}
	if missing != nil {
		c.add(Finding{
			Check: check, Result: Wrong, Found: c.MySQL.Table.String() + " lacks " + strings.Join(missing, ", "), Needed: "a column for each of the feed's fields",
			SQL: "ALTER TABLE " + c.table.Name + " " + strings.Join(additions, ", "), Fix: "or correct the feed's columns or rename",
		})
	}
	for _, p := range required {
		if c.field(p.name) == nil && !slices.Contains(keyColumns(c.table), p.name) { // checkKey reports those
			c.add(Finding{
				Check: check, Result: Wrong, Found: "column " + p.name + " has no default, and is not among the feed's fields", Needed: "a default, or every row is refused",
				SQL: "ALTER TABLE " + c.table.Name + " MODIFY " + column.QuoteName(p.name) + " " + p.value + " NULL", Fix: "or give it a default of your own",
			})
		}
	}
	if len(c.findings) == before {
		c.ok(check, "there is one for each of the feed's fields")
	}
	return nil
}

func keyColumns(table *dbserver.Survey) (names []string) {
	for _, i := range table.Layout.Key {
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
	if c.feed.fields == nil {
		c.unchecked(check, "it needs the feed's columns")
		return
	}
	var origins []string
	for _, name := range key {
		f := c.field(name)
		if f == nil {
			c.add(Finding{
				Check: check, Result: Wrong, Found: "column " + name + " of the primary key is not among the feed's fields", Needed: "a key that each record has",
				Fix: "add it to the feed's columns, correct rename, or give the copy another primary key",
			})
			return
		}
		origins = append(origins, f.Column.Name)
	}
	found := "the primary key is (" + strings.Join(key, ", ") + ")"
	original := c.feed.table
	if !slices.ContainsFunc(original.Indexes, func(i dbserver.Index) bool { return i.Unique && covers(origins, i.Columns) }) && !covers(origins, keyColumns(original)) {
		c.add(Finding{
			Check: check, Result: Advice, Found: found + ", which is not unique in " + c.Feed.Table.String(), Needed: "one that is, or rows that share it overwrite each other",
			Fix: "give the copy the primary key of the feed's table",
		})
		return
	}
	c.ok(check, found)
}

// missingKey offers the primary key of the feed's table, if the copy has its columns.
func (c *copyRun) missingKey() Finding {
	f := Finding{Check: "key", Result: Wrong, Found: c.MySQL.Table.String() + " has no primary key", Needed: "one, by which rows are written", Fix: "add one of fields that tell the rows apart"}
	if c.feed.fields == nil {
		return f
	}
	var names []string
	for _, name := range keyColumns(c.feed.table) {
		i := slices.IndexFunc(c.feed.fields, func(f feed.Field) bool { return f.Column.Name == name })
		if i < 0 || c.table.Column(c.feed.fields[i].Name) == nil {
			return f
		}
		names = append(names, column.QuoteName(c.feed.fields[i].Name))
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
	parts, err := lookUp(ctx, c.db, c.MySQL.Table, "SELECT INDEX_NAME, COALESCE(COLUMN_NAME, '') FROM information_schema.STATISTICS WHERE NON_UNIQUE = 0 AND")
	if err != nil {
		c.unchecked(check, fmt.Sprintf("the indexes could not be read: %v", err))
		return
	}
	columns := map[string][]string{}
	for _, part := range parts {
		columns[part.name] = append(columns[part.name], part.value)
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
		if c.feed.fields == nil || c.field(each.Name) != nil {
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
