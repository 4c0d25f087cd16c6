package feed

import (
	"regexp"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/cdc"
)

var versionPattern = regexp.MustCompile(`^\d{13}\.\d{10}\.\d{12}\.\d{10}$`)

// Head is what a record says of itself, beside its rows.
type Head struct {
	Op      Op
	Version string
}

// ReadHead returns false unless the value is a record that the pipeline made of the table. No other's version can be compared with those.
func ReadHead(value []byte, pipeline string, table cdc.Table) (Head, bool) {
	source := gjson.GetBytes(value, "source")
	head := Head{Op(gjson.GetBytes(value, "op").Str), gjson.GetBytes(value, "version").Str}
	return head, versionPattern.MatchString(head.Version) &&
		source.Get("name").Str == pipeline && source.Get("db").Str == table.Schema && source.Get("table").Str == table.Name
}
