package outbox

import (
	"cmp"
	"encoding/hex"
	"time"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/table"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/sink"
)

// mostMegabytes bounds a route's memory.
const mostMegabytes = 8

// message always returns one, with a flaw if no record can be made.
func (s *shape) message(row table.Row) *route.Message {
	m := &route.Message{}
	text := func(i int) []byte {
		value, err := textOf(row, i)
		m.Flaw = cmp.Or(m.Flaw, err)
		return value
	}
	stored := func(i int) []byte {
		value := text(i)
		if value != nil && s.layout.Columns[i].Kind() == column.KindJSON && i == s.payload {
			value, _, _ = row.AppendExactJSON(value[:0], i) // which keeps every digit of what has just been read
		}
		if value != nil && s.layout.Columns[i].Kind() == column.KindBinary {
			value, _ = hex.AppendDecode(value[:0], value) // it has just been encoded
		}
		return value
	}
	m.Row = string(text(s.id))
	if err := table.Within(mostMegabytes, row, s.messageColumns()); err != nil {
		m.Flaw = err
		m.Headers = []sink.Header{{Name: "id", Value: text(s.messageID)}}
		return m
	}
	kind := stored(s.kind)
	m.Message = sink.Message{
		Key: stored(s.key), Value: stored(s.payload), Time: s.timeOf(string(text(s.time))),
		Headers: []sink.Header{{Name: "id", Value: text(s.messageID)}, {Name: "type", Value: kind}},
	}
	var flaw error
	m.Topic, flaw = s.topicOf(kind, stored(s.topic))
	m.Flaw = cmp.Or(m.Flaw, flaw)
	return m
}

func messageID(m *route.Message) []byte { return m.Headers[0].Value }

// textOf returns nil for NULL, and for no column.
func textOf(row table.Row, i int) ([]byte, error) {
	if i < 0 || row.IsNull(i) {
		return nil, nil
	}
	return row.AppendText([]byte{}, i)
}

// timeOf returns zero, which is the time of sending, for a time that Kafka cannot have or that has yet to come.
func (s *shape) timeOf(text string) time.Time {
	if text == "" {
		return time.Time{}
	}
	layout := time.RFC3339
	if s.layout.Columns[s.time].Kind() == column.KindDateTime {
		layout = time.DateTime
	}
	at, err := time.ParseInLocation(layout, text, cmp.Or(s.TimeZone, time.UTC))
	if err != nil || at.Unix() < 0 || at.After(time.Now()) {
		return time.Time{}
	}
	return at
}
