package dbserver

import (
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/column"
)

// The bounds on what a survey costs a server in production.
const (
	surveySeconds  = 5
	sampledRows    = 10_000
	sampledAtMost  = 50
	sampledLongest = 64
)

// Survey is a table as it stands, whether or not it fits a configuration. It needs only SELECT on the table.
type Survey struct {
	Schema, Table string
	// Name is the table's name as SQL.
	Name   string
	Layout *column.Layout
	Engine string
	// Indexes are those that a query may use.
	Indexes     []Index
	ForeignKeys []ForeignKey
	// Unlogged names the columns that the server leaves out of each update in its binlog, whatever its settings.
	Unlogged []string
	Server   *Server
	// Declared is by the columns' names, and nil until Declare.
	Declared map[string]Declaration

	// definition is as SHOW CREATE TABLE gives it.
	definition string
}

// Index is one of a table's B-trees.
type Index struct {
	Name string
	// Columns has "" for an expression.
	Columns []string
	// Unique means that the whole values of the columns are unique, not only a prefix.
	Unique bool
	// Sorted counts the leading columns that are held whole and ascending.
	Sorted int
}

// Survey reads a table's definition. A table that is missing or hidden gives column.ErrNoTable.
func (s *Server) Survey(ctx context.Context, schema, table string) (*Survey, error) {
	v := &Survey{Schema: schema, Table: table, Name: column.QuoteName(schema) + "." + column.QuoteName(table), Server: s}
	var err error
	v.Layout, err = column.Load(ctx, s.DB, schema, table)
	if err != nil {
		return nil, err
	}
	// MariaDB's information_schema hides foreign keys from an account that has only SELECT.
	var name string
	err = s.DB.QueryRowContext(ctx, "SHOW CREATE TABLE "+v.Name).Scan(&name, &v.definition)
	if err == nil {
		v.ForeignKeys = ParseForeignKeys(v.definition, schema)
		err = s.DB.QueryRowContext(ctx, "SELECT COALESCE(ENGINE, '') FROM information_schema.TABLES WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?", schema, table).
			Scan(&v.Engine)
	}
	if err == nil {
		err = v.readIndexes(ctx)
	}
	if err == nil && s.MariaDB() && s.AtLeast(11, 8) {
		err = v.readGenerated(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("read the definition of %s: %w", v.Name, err)
	}
	return v, nil
}

func (v *Survey) readGenerated(ctx context.Context) error {
	columns, err := v.Server.show(ctx, "SHOW COLUMNS FROM "+v.Name+" WHERE Extra LIKE '%GENERATED%'")
	for _, c := range columns {
		v.Unlogged = append(v.Unlogged, c["Field"])
	}
	return err
}

func (v *Survey) readIndexes(ctx context.Context) error {
	parts, err := v.Server.show(ctx, "SHOW INDEX FROM "+v.Name)
	for _, part := range parts {
		if part["Visible"] == "NO" || part["Ignored"] == "YES" || part["Index_type"] != "BTREE" {
			continue
		}
		if part["Seq_in_index"] == "1" {
			v.Indexes = append(v.Indexes, Index{Name: part["Key_name"], Unique: part["Non_unique"] == "0"})
		}
		index := &v.Indexes[len(v.Indexes)-1]
		if index.Sorted == len(index.Columns) && part["Sub_part"] == "" && part["Collation"] == "A" {
			index.Sorted++
		}
		index.Columns = append(index.Columns, part["Column_name"])
		index.Unique = index.Unique && part["Sub_part"] == ""
	}
	return err
}

// Column returns nil if the table has none of that name.
func (v *Survey) Column(name string) *column.Column {
	if i, found := v.Layout.Find(name); found {
		return &v.Layout.Columns[i]
	}
	return nil
}

// IndexOn returns the name of an index that begins with the columns, or "".
func (v *Survey) IndexOn(columns ...string) string {
	for _, index := range v.Indexes {
		if len(index.Columns) >= len(columns) && slices.EqualFunc(index.Columns[:len(columns)], columns, strings.EqualFold) {
			return index.Name
		}
	}
	return ""
}

// IndexSortedBy returns the name of an index that has the rows in the order of the columns, or "".
func (v *Survey) IndexSortedBy(columns ...string) string {
	var key []string
	if i := slices.IndexFunc(v.Indexes, func(i Index) bool { return i.Name == "PRIMARY" }); i >= 0 && v.Server.Dialect().ExtendsIndexes(v.Partitioned()) {
		key = v.Indexes[i].Columns[:v.Indexes[i].Sorted]
	}
	for _, index := range v.Indexes {
		order := slices.Clone(index.Columns[:index.Sorted])
		if index.Sorted == len(index.Columns) && !index.Unique {
			// InnoDB ends an index with the rest of the primary key. MySQL does not count on that in a unique one.
			for _, name := range key {
				if !slices.Contains(order, name) {
					order = append(order, name)
				}
			}
		}
		if len(order) >= len(columns) && slices.EqualFunc(order[:len(columns)], columns, strings.EqualFold) {
			return index.Name
		}
	}
	return ""
}

// Unique reports whether a column has a unique index of its own.
func (v *Survey) Unique(name string) bool {
	return slices.ContainsFunc(v.Indexes, func(i Index) bool { return i.Unique && len(i.Columns) == 1 && strings.EqualFold(i.Columns[0], name) })
}

// Statuses returns values that a column has, as a configuration would write them: all of
// them if an index gives them quickly, and else those of the latest rows. It returns
// none if they are too many or too long to be statuses, since they may then be private.
func (v *Survey) Statuses(ctx context.Context, c *column.Column) ([]string, error) {
	name := column.QuoteName(c.Name)
	if v.IndexOn(c.Name) != "" {
		all, err := v.distinct(ctx, c, fmt.Sprintf("SELECT DISTINCT %s FROM %s LIMIT %d", name, v.Name, sampledAtMost+2)) // one may be NULL
		if err == nil {
			return all, nil
		}
	}
	return v.distinct(ctx, c, v.latest(c))
}

func (v *Survey) distinct(ctx context.Context, c *column.Column, sample string) ([]string, error) {
	rows, err := v.Server.show(ctx, v.Server.timeLimited(fmt.Sprintf("DISTINCT %s AS value FROM (%s) AS sample WHERE %s IS NOT NULL LIMIT %d",
		c.Select(), sample, column.QuoteName(c.Name), sampledAtMost+1)))
	if err != nil {
		return nil, fmt.Errorf("sample column %s: %w", c.Name, err)
	}
	var statuses []string
	for _, row := range rows {
		text, unreadable := c.AppendQueryText(nil, []byte(row["value"]))
		if c.Kind() == column.KindBinary && unreadable == nil {
			text, unreadable = hex.AppendDecode(nil, text)
		}
		status := strings.TrimRight(string(text), " \x00")
		if len(rows) > sampledAtMost || len(status) > sampledLongest {
			return nil, nil
		}
		if unreadable == nil && status != "" {
			statuses = append(statuses, status)
		}
	}
	slices.Sort(statuses)
	return slices.Compact(statuses), nil
}

// Count counts the rows that meet an SQL condition, up to limit. It takes no locks.
func (v *Survey) Count(ctx context.Context, condition string, limit int) (count int, err error) {
	query := fmt.Sprintf("COUNT(*) FROM (SELECT 1 FROM %s WHERE %s LIMIT %d) AS found", v.Name, condition, limit)
	err = v.Server.DB.QueryRowContext(ctx, v.Server.timeLimited(query)).Scan(&count)
	return count, err
}

func (s *Server) timeLimited(rest string) string { return s.Dialect().TimeLimited(surveySeconds, rest) }
