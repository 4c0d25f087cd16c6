package feed

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/sink"
)

// deleteHeader names the header in which a tombstone repeats its delete, with only the key for the row.
// Compaction removes the delete itself, and keeps the tombstone.
const deleteHeader = "delete"

// tombstone returns the one that follows a delete. A key of the feed's own choosing need not name one row, so its tombstone says no more.
func (f *feed) tombstone(deleted *route.Message) *route.Message {
	m := &route.Message{Topic: deleted.Topic, Row: deleted.Row}
	m.Key = deleted.Key
	if f.Key == nil {
		m.Headers = []sink.Header{{Name: deleteHeader, Value: withOnlyKey(deleted.Value, m.Key)}}
	}
	return m
}

// withOnlyKey returns a delete without the row's other values, which the tombstone would keep past the compaction.
func withOnlyKey(deleted, key []byte) []byte {
	var row image
	exacts := ReadRows(deleted).Before.Exact
	for name := range gjson.ParseBytes(key).ForEach {
		if exact := exacts[name.Str]; exact != nil {
			row.exact = appendExact(row.exact, name.Str, exact)
		}
	}
	value := fmt.Appendf(nil, `%s,"before":%s,"after":null`, deleted[:len(opening)], key)
	value = appendExactMember(value, &row, &image{})
	return append(value, deleted[bytes.LastIndex(deleted, []byte(`,"transaction":`)):]...)
}

// DeleteOf returns the delete that a tombstone repeats, or false if it has none.
func DeleteOf(tombstone topic.Record) (topic.Record, bool) {
	for i, header := range tombstone.Headers {
		if header.Key == deleteHeader {
			tombstone.Value, tombstone.Headers = header.Value, slices.Concat(tombstone.Headers[:i], tombstone.Headers[i+1:])
			return tombstone, true
		}
	}
	return tombstone, false
}
