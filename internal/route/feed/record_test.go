package feed

import (
	"bytes"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/position"
)

func TestARecordIsKnownOnlyByItsOwnSource(t *testing.T) {
	t.Parallel()
	ours, theirs := cdc.Table{Schema: "shop", Name: `a,"source":{é`}, cdc.Table{Schema: "shop", Name: "b"}
	r := &reader{feed: &feed{Config: Config{Spec: route.Spec{Table: ours}}, origin: Origin{Pipeline: "p"}}}
	e := r.envelope(position.Position{File: "binlog.000007", Offset: 4}, "", time.Unix(1, 0), false)
	row := &image{fields: []byte(`{"id":1,"source":{"name":"q","db":"shop","table":"b"}}`), key: []byte(`{"id":1}`)}
	deleted := e.message(OpDelete, stepFirstChange, row, nil)
	head, known := ReadHead(topic.Record{Value: deleted.Value}, "p", ours)
	if want := (Head{Op: OpDelete, Version: gjson.GetBytes(deleted.Value, "version").Str}); !known || head != want {
		t.Errorf("got %+v and %t, want %+v", head, known, want)
	}
	for name, c := range map[string]struct {
		value    []byte
		pipeline string
		table    cdc.Table
	}{
		"what the row says":   {deleted.Value, "q", theirs},
		"another pipeline":    {deleted.Value, "q", ours},
		"another table":       {deleted.Value, "p", theirs},
		"a damaged version":   {bytes.Replace(deleted.Value, []byte("007."), []byte("00x."), 1), "p", ours},
		"only an opening":     {deleted.Value[:len(opening)], "p", ours},
		"less than that, too": {deleted.Value[:9], "p", ours},
	} {
		if _, known := ReadHead(topic.Record{Value: c.value}, c.pipeline, c.table); known {
			t.Errorf("%s passes", name)
		}
	}
}

func TestATombstoneRepeatsItsDeleteWithOnlyTheKey(t *testing.T) {
	t.Parallel()
	r := &reader{feed: &feed{}}
	e := r.envelope(position.Position{File: "binlog.000007", Offset: 4}, "", time.Unix(1, 0), false)
	key := &image{fields: []byte(`{"id":"?"}`), key: []byte(`{"id":"?"}`), exact: appendExact(nil, "id", &column.Exact{Hex: "81"})}
	row := &image{fields: []byte(`{"id":"?","transaction":"a?"}`), key: key.key, exact: appendExact(key.exact, "transaction", &column.Exact{Hex: "6181"})}
	header := r.tombstone(new(e.message(OpDelete, stepFirstChange, row, nil))).Headers[0]
	got, _ := DeleteOf(topic.Record{Headers: []kafka.Header{{Key: header.Name, Value: header.Value}}})
	if want := e.message(OpDelete, stepFirstChange, key, nil).Value; !bytes.Equal(got.Value, want) || len(got.Headers) > 0 {
		t.Errorf("got %s with the headers %s, want %s", got.Value, got.Headers, want)
	}
}
