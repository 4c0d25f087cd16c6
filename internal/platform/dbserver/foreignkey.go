package dbserver

import (
	"context"
	"database/sql"
	"errors"
	"regexp"
	"strings"

	"github.com/binlane/binlane/cdc/column"
)

// ForeignKey leads from a surveyed table to its parent.
type ForeignKey struct {
	Name                      string
	Columns                   []string
	ParentSchema, ParentTable string
	ParentColumns             []string
	// OnDelete and OnUpdate are "CASCADE", "SET NULL", or "" if the parent's change is refused.
	OnDelete, OnUpdate string
}

// SHOW CREATE TABLE writes a name in one of three ways, by ANSI_QUOTES and sql_quote_show_create.
const (
	shownName  = "(?:`(?:[^`]|``)+`|\"(?:[^\"]|\"\")+\"|[^\\s`\",.()]+)"
	shownNames = `(` + shownName + `(?:[,.] ?` + shownName + `)*)`
)

var (
	shownNamePattern  = regexp.MustCompile(shownName)
	foreignKeyPattern = regexp.MustCompile(`(?m)^  CONSTRAINT (` + shownName + `) FOREIGN KEY \(` + shownNames + `\) REFERENCES ` + shownNames + ` \(` + shownNames + `\)(.*)`)
)

// nativeForeignKeys is the setting by which MySQL 9.6 leaves cascades to InnoDB, as all earlier servers do.
const nativeForeignKeys = "innodb_native_foreign_keys"

// LogsCascades reports whether a server's binlog has the changes that foreign keys make.
func LogsCascades(ctx context.Context, q Querier) (bool, error) {
	var value string
	err := q.QueryRowContext(ctx, "SHOW GLOBAL VARIABLES LIKE '"+nativeForeignKeys+"'").Scan(new(string), &value)
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return value == "OFF", err
}

// ParseForeignKeys takes a table's definition as SHOW CREATE TABLE gives it.
func ParseForeignKeys(definition, schema string) (keys []ForeignKey) {
	for _, parts := range foreignKeyPattern.FindAllStringSubmatch(definition, -1) {
		action := func(event string) string {
			for _, action := range []string{"CASCADE", "SET NULL"} {
				if strings.Contains(parts[5], event+" "+action) {
					return action
				}
			}
			return ""
		}
		parent := append([]string{schema}, ParseNames(parts[3])...)
		keys = append(keys, ForeignKey{
			Name: ParseNames(parts[1])[0], Columns: ParseNames(parts[2]),
			ParentSchema: parent[len(parent)-2], ParentTable: parent[len(parent)-1], ParentColumns: ParseNames(parts[4]),
			OnDelete: action("ON DELETE"), OnUpdate: action("ON UPDATE"),
		})
	}
	return keys
}

// ParseNames returns the names in a piece of SQL, without their quotes.
func ParseNames(list string) []string {
	names := shownNamePattern.FindAllString(list, -1)
	for i, name := range names {
		if quote := name[:1]; quote == "`" || quote == `"` {
			names[i] = strings.ReplaceAll(name[1:len(name)-1], quote+quote, quote)
		}
	}
	return names
}

// Restrict returns the statement that keeps a foreign key from changing the table's rows.
// It may still delete them. One statement cannot drop and add the same name, so the key gets a new one.
func (v *Survey) Restrict(key ForeignKey) string {
	const suffix, longestName = "_restrict", 64
	name := []rune(key.Name)
	name = name[:min(len(name), longestName-len(suffix))]
	statement := "ALTER TABLE " + v.Name + " DROP FOREIGN KEY " + column.QuoteName(key.Name) +
		", ADD CONSTRAINT " + column.QuoteName(string(name)+suffix) + " FOREIGN KEY " + quoteNames(key.Columns) +
		" REFERENCES " + column.QuoteName(key.ParentSchema) + "." + column.QuoteName(key.ParentTable) + " " + quoteNames(key.ParentColumns)
	if key.OnDelete == "CASCADE" {
		statement += " ON DELETE CASCADE"
	}
	return statement
}

func quoteNames(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = column.QuoteName(name)
	}
	return "(" + strings.Join(quoted, ", ") + ")"
}
