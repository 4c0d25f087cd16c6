package source

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// Part is what a column seems to do for the application, by its name and type.
type Part string

// The parts. Each is written to follow "looks like".
const (
	PartVersion  Part = "a version"
	PartDeletion Part = "a soft-delete flag"
	PartApproval Part = "an approval"
)

// Lookalike is a column that may decide whether a row is to be paid, or how it must be written.
type Lookalike struct {
	Name string
	Part Part
	// Keeps is the likely condition of a row that is to be paid, or "" if the column's type does not tell.
	Keeps string
}

// These match a name in snake case.
const (
	flagPrefix = `^_?((is|has|f|fl|flg|flag|b|row|record|soft|logic|logical|logically)_?)?`
	flagSuffix = `(_?(flag|flg|fl|yn|ind|mark|at|on|date|time|datetime|dt|dtm|ts|utc|status|state|여부|일시))?$`
)

var (
	wordBreak    = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
	versionName  = regexp.MustCompile(`(^|_|row|lock|obj|rec|entity|db)(version|vrsn|revision|ver|rev|버전)(_?(no|nr|num|number|id|seq|cnt|count))?$|opt(imistic)?_?lock`)
	deletedName  = regexp.MustCompile(flagPrefix + `(deleted?|deletion|del|dlt|removed?|discarded|trashed|destroyed|archived|voided|inactive|disabled|삭제)` + flagSuffix)
	activeName   = regexp.MustCompile(flagPrefix + `(active|enabled|alive)(_?(flag|flg|fl|yn|ind))?$|^(use_?(yn|flag|flg)|사용_?여부)$`)
	approvedName = regexp.MustCompile(flagPrefix + `(approved|approval|aprv|승인)(_?(flag|flg|fl|yn|ind|여부))?$`)
)

// Lookalikes returns a table's columns that look like a version, a soft-delete flag or an approval.
func Lookalikes(layout *column.Layout) (found []Lookalike) {
	for i := range layout.Columns {
		c := &layout.Columns[i]
		switch name := strings.ToLower(wordBreak.ReplaceAllString(c.Name, "${1}_$2")); {
		case versionName.MatchString(name) && slices.Contains(versionKinds, c.Kind()):
			found = append(found, Lookalike{Name: c.Name, Part: PartVersion})
		case deletedName.MatchString(name):
			found = append(found, Lookalike{Name: c.Name, Part: PartDeletion, Keeps: flagIsOff(c)})
		case activeName.MatchString(name):
			found = append(found, Lookalike{Name: c.Name, Part: PartDeletion, Keeps: orNull(c, flagIsOn(c))})
		case approvedName.MatchString(name) && flagIsOn(c) != "":
			found = append(found, Lookalike{Name: c.Name, Part: PartApproval, Keeps: flagIsOn(c)})
		}
	}
	return found
}

func flagIsOff(c *column.Column) string {
	switch kind := c.Kind(); {
	case kind == column.KindInteger, kind == column.KindBit:
		return orNull(c, sqlName(c)+" = 0")
	case isLetter(c):
		return orNull(c, sqlName(c)+" IN ('N', 'F', '0', '')")
	case c.Nullable && (kind == column.KindDateTime || kind == column.KindTimestamp || kind == column.KindDate):
		return sqlName(c) + " IS NULL"
	}
	return ""
}

func flagIsOn(c *column.Column) string {
	switch {
	case c.Kind() == column.KindInteger, c.Kind() == column.KindBit:
		return sqlName(c) + " = 1"
	case isLetter(c):
		return sqlName(c) + " IN ('Y', 'T', '1')"
	}
	return ""
}

// isLetter reports whether a column holds one character, such as Y or N.
func isLetter(c *column.Column) bool {
	if c.Kind() == column.KindEnum {
		return slices.ContainsFunc(c.Labels, func(label string) bool { return strings.EqualFold(label, "N") })
	}
	return c.Kind() == column.KindText && c.Length == 1
}

func orNull(c *column.Column, condition string) string {
	if !c.Nullable || condition == "" {
		return condition
	}
	return "(" + condition + " OR " + sqlName(c) + " IS NULL)"
}

// sqlName needs no quotes, but for DELETE: no other name that the patterns take is a reserved word.
func sqlName(c *column.Column) string {
	if strings.EqualFold(c.Name, "delete") {
		return column.QuoteName(c.Name)
	}
	return c.Name
}

// Unnamed returns the lookalikes of which a configuration says nothing.
func (c *Config) Unnamed(layout *column.Layout) []Lookalike {
	named := slices.Concat(c.Plain, c.ID, []string{c.User, c.Status, c.Version, c.Destination, c.Due})
	return slices.DeleteFunc(Lookalikes(layout), func(l Lookalike) bool {
		return l.Part != PartVersion && c.Where.Names(l.Name) ||
			slices.ContainsFunc(named, func(name string) bool { return strings.EqualFold(name, l.Name) })
	})
}

// Condition is the unmet one that the configuration names the column.
func (l Lookalike) Condition() dbserver.Condition {
	c := dbserver.Condition{Found: fmt.Sprintf("column %s looks like %s, and the configuration does not name it", l.Name, l.Part)}
	switch {
	case l.Part == PartVersion:
		c.Needed = "source.columns.version, or the application can overwrite a payment's status"
		c.Steps = "set source.columns.version to " + l.Name
	case l.Keeps != "":
		c.Needed = "source.where, or rows are paid whatever it says"
		c.Steps = "put " + l.Keeps + " in source.where"
	default:
		c.Needed = "source.where, or rows are paid whatever it says"
		c.Steps = "put its value for a row that is to be paid in source.where"
	}
	c.Steps += "; or, if it is not " + string(l.Part) + ", list it in source.plain_columns"
	return c
}

// bindLookalikes is for a column that is added while binlane runs, since a start refuses one that is there.
func (t *Table) bindLookalikes(s *shape, layout *column.Layout) {
	s.undeleted = "TRUE"
	for _, l := range t.config.Unnamed(layout) {
		if l.Part == PartApproval {
			continue
		}
		s.unnamed = errors.Join(s.unnamed, l.Condition().Err())
		if l.Keeps != "" {
			s.undeleted += " AND " + l.Keeps
		}
	}
}

// Unnamed says which versions and soft-delete flags the configuration lacked at the table's latest reading, or returns nil.
func (t *Table) Unnamed() error { return t.shapes.Latest().unnamed }

var errLooksDeleted = errors.New("it looks deleted, by a column that source.where does not name: run binlane check")
