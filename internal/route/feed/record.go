package feed

import (
	"regexp"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/internal/route"
)

// TurnHeader names the header with the number of the runner that published a record.
// It is not in the value, so that a repeat has the same bytes there.
const TurnHeader = "turn"

var versionPattern = regexp.MustCompile(`^\d{13}\.\d{10}\.\d{12}\.\d{10}$`)

// Head is what a record says of itself, beside its rows.
type Head struct {
	Op      Op
	Version string
	// Turn is 0 without its header.
	Turn int64
	// Replayed means that binlane replay published it, out of its key's order.
	Replayed bool
}

// ReadHead returns false unless the pipeline made the record of the table. No other's version can be compared with those.
func ReadHead(record topic.Record, pipeline string, table cdc.Table) (Head, bool) {
	source := gjson.GetBytes(record.Value, "source")
	head := Head{Op: Op(gjson.GetBytes(record.Value, "op").Str), Version: gjson.GetBytes(record.Value, "version").Str}
	for _, header := range record.Headers {
		head.Replayed = head.Replayed || header.Key == route.ReplayHeader
		if header.Key == TurnHeader {
			head.Turn, _ = strconv.ParseInt(string(header.Value), 10, 64)
		}
	}
	return head, versionPattern.MatchString(head.Version) &&
		source.Get("name").Str == pipeline && source.Get("db").Str == table.Schema && source.Get("table").Str == table.Name
}
