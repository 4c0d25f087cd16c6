package outbox

import (
	"cmp"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/table"
	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/sink"
)

// mostMegabytes bounds a route's memory.
const mostMegabytes = 8

var (
	errNoType   = errors.New("it has no type, so it has no topic")
	errBadType  = errors.New(`its type makes no topic's name, which has at most 249 letters, digits, "_", "-" and "."`)
	errReserved = errors.New("its type leads to a topic that is Kafka's own, or another route's")
)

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
	m.Topic = s.Topic
	if strings.Contains(s.Topic, TypePlaceholder) {
		m.Topic = strings.ReplaceAll(s.Topic, TypePlaceholder, string(kind))
		m.Flaw = cmp.Or(m.Flaw, s.judgeTopic(m.Topic, kind))
	}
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

func (s *shape) judgeTopic(name string, kind []byte) error {
	switch {
	case len(kind) == 0:
		return errNoType
	case !topic.IsName(name):
		return errBadType
	case strings.HasPrefix(name, "__") || slices.Contains(s.Reserved, name):
		return errReserved
	}
	return nil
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
