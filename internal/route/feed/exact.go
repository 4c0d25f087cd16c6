package feed

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/cdc/column"
)

// A record's member "exact" follows its rows, if the JSON of one of their values leaves something out:
//
//	"exact":{"before":{},"after":{"details":{"types":"dD"}}}

// appendExact adds a field to the members of a row's part of "exact".
func appendExact(members []byte, name string, exact *column.Exact) []byte {
	if len(members) > 0 {
		members = append(members, ',')
	}
	encoded, _ := json.Marshal(exact) // strings cannot fail
	return append(append(column.AppendString(members, []byte(name)), ':'), encoded...)
}

func appendExactMember(value []byte, before, after *image) []byte {
	if len(before.exact)+len(after.exact) == 0 {
		return value
	}
	value = append(append(value, `,"exact":{"before":{`...), before.exact...)
	value = append(append(value, `},"after":{`...), after.exact...)
	return append(value, "}}"...)
}

// Row is one side of a record.
type Row struct {
	// Fields is no object if there is no such row.
	Fields gjson.Result
	// Exact is by a field's name. It has none whose JSON says all.
	Exact map[string]*column.Exact
}

// Rows are a record's.
type Rows struct{ Before, After Row }

// ReadRows takes a record's value, and reads no further than it must.
func ReadRows(value []byte) (rows Rows) {
	for name, member := range gjson.ParseBytes(value).ForEach {
		switch {
		case name.Str == "before":
			rows.Before.Fields = member
		case name.Str == "after":
			rows.After.Fields = member
		case name.Str == "exact":
			var both struct{ Before, After map[string]*column.Exact }
			_ = json.Unmarshal([]byte(member.Raw), &both) // as appendExact wrote it
			rows.Before.Exact, rows.After.Exact = both.Before, both.After
		case rows.Before.Fields.Exists() && rows.After.Fields.Exists():
			return rows
		}
	}
	return rows
}
