package feed

import (
	"bytes"
	"strconv"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/internal/route"
)

// TurnHeader names the header with the number of the runner that published a record.
// It is not in the value, so that a repeat has the same bytes there.
const TurnHeader = "turn"

// opening is how each record begins. A 0 stands for any digit, and the ? for the operation.
const opening = `{"op":"?","version":"0000000000000.0000000000.000000000000.0000000000"`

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
// It goes by the bytes that the envelope writes, since parsing each record would halve a target's speed.
func ReadHead(record topic.Record, pipeline string, table cdc.Table) (Head, bool) {
	value := record.Value
	if !hasOpening(value) || !isFrom(value, pipeline, table) {
		return Head{}, false
	}
	head := Head{Op: Op(value[len(`{"op":"`):len(`{"op":"?`)]), Version: string(value[len(`{"op":"?","version":"`) : len(opening)-1])}
	for _, header := range record.Headers {
		head.Replayed = head.Replayed || header.Key == route.ReplayHeader
		if header.Key == TurnHeader {
			head.Turn, _ = strconv.ParseInt(string(header.Value), 10, 64)
		}
	}
	return head, true
}

func hasOpening(value []byte) bool {
	if len(value) < len(opening) {
		return false
	}
	for i, got := range value[:len(opening)] {
		if want := opening[i]; got != want && want != '?' && (want != '0' || got < '0' || got > '9') {
			return false
		}
	}
	return true
}

// isFrom looks only in the member source, which is the last, since a row may have the same names.
func isFrom(value []byte, pipeline string, table cdc.Table) bool {
	start := bytes.LastIndexByte(value, '{')
	for start > 0 && !bytes.HasSuffix(value[:start], []byte(`,"source":`)) { // a name may hold a brace
		start = bytes.LastIndexByte(value[:start], '{')
	}
	var room [256]byte
	name := column.AppendString(append(room[:0], `name":`...), []byte(pipeline))
	if start <= 0 || !bytes.Contains(value[start:], name) {
		return false
	}
	names := column.AppendString(append(room[:0], `db":`...), []byte(table.Schema))
	return bytes.Contains(value[start:], column.AppendString(append(names, `,"table":`...), []byte(table.Name)))
}
