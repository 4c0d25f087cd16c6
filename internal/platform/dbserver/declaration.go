package dbserver

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/binlane/binlane/cdc/column"
)

// Declaration is what a table's definition says of a column, beside its type.
type Declaration struct {
	Comment string
	// Default is "" also if there is none, which HasDefault tells.
	Default    string
	HasDefault bool
	// Automatic means that the server keeps its value: it is generated, AUTO_INCREMENT or set ON UPDATE.
	Automatic, AutoIncrement bool
	// Checks are the CHECK conditions that name it, and Allowed the values of one that only lists some.
	Checks, Allowed []string
}

const shownConstant = `(?:_\w+)?'((?:[^'\\]|'')*)'|(-?\(?\d+\)?)`

var (
	checkPattern    = regexp.MustCompile(`(?m)\bCHECK \((.*)\)`)
	listPattern     = regexp.MustCompile(`(?i)^\(*` + shownName + ` in \(((?:(?:` + shownConstant + `),? ?)+)\)+$`)
	constantPattern = regexp.MustCompile(shownConstant)
)

// Declare fills in Declared.
func (v *Survey) Declare(ctx context.Context) error {
	columns, err := v.Server.show(ctx, "SHOW FULL COLUMNS FROM "+v.Name)
	if err != nil {
		return fmt.Errorf("read the columns of %s: %w", v.Name, err)
	}
	v.Declared = map[string]Declaration{}
	for _, c := range columns {
		extra := strings.ToLower(strings.ReplaceAll(c["Extra"], "DEFAULT_GENERATED", ""))
		d := Declaration{Comment: c["Comment"], Default: c["Default"], AutoIncrement: strings.Contains(extra, "auto_increment")}
		d.Automatic = d.AutoIncrement || strings.Contains(extra, "generated") || strings.Contains(extra, "on update")
		d.HasDefault = d.Default != "" || regexp.MustCompile(`(?m)^  .?`+regexp.QuoteMeta(c["Field"])+`.? .* DEFAULT ''`).MatchString(v.definition)
		d.addChecks(c["Field"], v.definition)
		v.Declared[c["Field"]] = d
	}
	return nil
}

func (d *Declaration) addChecks(name, definition string) {
	for _, check := range checkPattern.FindAllStringSubmatch(definition, -1) {
		if !slices.Contains(ParseNames(constantPattern.ReplaceAllStringFunc(check[1], withoutText)), name) {
			continue
		}
		d.Checks = append(d.Checks, check[1])
		if list := listPattern.FindStringSubmatch(check[1]); list != nil {
			d.Allowed = nil
			for _, constant := range constantPattern.FindAllStringSubmatch(list[1], -1) {
				d.Allowed = append(d.Allowed, strings.NewReplacer("''", "'").Replace(constant[1])+strings.NewReplacer("(", "", ")", "").Replace(constant[2]))
			}
		}
	}
}

// withoutText keeps a text constant from passing for a name. Digits stay, since they may be part of one.
func withoutText(constant string) string {
	if strings.HasSuffix(constant, "'") {
		return ""
	}
	return constant
}

// Partitioned reports whether the table is.
func (v *Survey) Partitioned() bool { return strings.Contains(v.definition, "PARTITION BY ") }

// Highest returns the highest value that a column has in the latest rows, as text, or "".
func (v *Survey) Highest(ctx context.Context, c *column.Column) (string, error) {
	rows, err := v.Server.show(ctx, v.Server.timeLimited("MAX("+column.QuoteName(c.Name)+") AS value FROM ("+v.latest(c)+") AS sample"))
	if err != nil {
		return "", fmt.Errorf("sample column %s: %w", c.Name, err)
	}
	return rows[0]["value"], nil
}

// latest returns a query for a column's values in the last rows by primary key.
func (v *Survey) latest(c *column.Column) string {
	return "SELECT " + column.QuoteName(c.Name) + " FROM " + v.Name + v.latestFirst() + " LIMIT " + strconv.Itoa(sampledRows)
}
