package dbserver

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/binlane/binlane/cdc/column"
)

// RowKey tells a table's rows apart. It is the primary key, or else the first unique key whose columns are NOT NULL.
type RowKey struct {
	// Index is its name.
	Index string
	// Parts is empty if the table has no such key.
	Parts []KeyPart
}

// KeyPart is one column of an index.
type KeyPart struct {
	// Column is its place in the layout.
	Column     int
	Descending bool
	// Prefix is how many characters or bytes of each value the index has, or 0 for all.
	Prefix int
}

const shownPart = `(` + shownName + `)(?:\((\d+)\))?( DESC)?`

var (
	shownPartPattern = regexp.MustCompile(shownPart)
	// A key on an expression does not match.
	uniqueKeyPattern = regexp.MustCompile(`(?m)^  (?:PRIMARY KEY|UNIQUE KEY (?P<name>` + shownName + `)) \((?P<parts>(?:` + shownPart + `,?)+)\)(?P<options>.*)`)
	// unusablePattern matches the options of an index that no query can go along.
	unusablePattern = regexp.MustCompile(`^[^']*(USING HASH)|(INVISIBLE \*/|IGNORED),?$`)
)

// ParseRowKey takes a table's definition as SHOW CREATE TABLE gives it.
func ParseRowKey(definition string, layout *column.Layout) RowKey {
	for _, match := range uniqueKeyPattern.FindAllStringSubmatch(definition, -1) {
		group := func(name string) string { return match[uniqueKeyPattern.SubexpIndex(name)] }
		key := RowKey{Index: "PRIMARY", Parts: parseKeyParts(group("parts"), layout)}
		if group("name") == "" {
			return key
		}
		key.Index = ParseNames(group("name"))[0]
		nullable := slices.ContainsFunc(key.Parts, func(p KeyPart) bool { return layout.Columns[p.Column].Nullable })
		if len(layout.Key) == 0 && len(key.Parts) > 0 && !nullable && !unusablePattern.MatchString(group("options")) {
			return key
		}
	}
	return RowKey{Index: "PRIMARY", Parts: AscendingParts(layout.Key)} // a server may hide the one that it generated
}

func parseKeyParts(list string, layout *column.Layout) (parts []KeyPart) {
	for _, match := range shownPartPattern.FindAllStringSubmatch(list, -1) {
		i, found := layout.Find(ParseNames(match[1])[0])
		if !found {
			return nil // the table was altered between the two readings
		}
		prefix, _ := strconv.Atoi(match[2]) // which is digits or empty
		parts = append(parts, KeyPart{Column: i, Prefix: prefix, Descending: match[3] != ""})
	}
	return parts
}

// AscendingParts returns those of an index that has the columns whole.
func AscendingParts(columns []int) (parts []KeyPart) {
	for _, i := range columns {
		parts = append(parts, KeyPart{Column: i})
	}
	return parts
}

// Columns returns the places of the key's columns.
func (k RowKey) Columns() (columns []int) {
	for _, part := range k.Parts {
		columns = append(columns, part.Column)
	}
	return columns
}

// RowKey returns the table's.
func (v *Survey) RowKey() RowKey { return ParseRowKey(v.definition, v.Layout) }
