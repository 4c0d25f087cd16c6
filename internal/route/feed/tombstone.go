package feed

import (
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
		value := deleted.Value
		before := gjson.GetBytes(value, "before")
		m.Headers = []sink.Header{{Name: deleteHeader, Value: slices.Concat(value[:before.Index], m.Key, value[before.Index+len(before.Raw):])}}
	}
	return m
}

// DeleteOf returns the delete that a tombstone repeats, or false if it has none.
func DeleteOf(tombstone topic.Record) (topic.Record, bool) {
	for _, header := range tombstone.Headers {
		if header.Key == deleteHeader {
			tombstone.Value, tombstone.Headers = header.Value, nil
			return tombstone, true
		}
	}
	return tombstone, false
}
