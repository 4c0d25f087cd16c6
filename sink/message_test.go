package sink_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/rawproduce"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/sink"
)

// longAgo is within what the topics keep, and far from the time of sending.
var longAgo = time.Now().Add(-48 * time.Hour).Truncate(time.Millisecond)

func (f *fixture) gatherAll(messages []sink.Message) {
	f.t.Helper()
	for _, m := range messages {
		must(f.t, f.Gather(f.ctx, m))
	}
	f.flush()
}

// noise is what compression cannot make fit.
func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.Read(data) // never fails
	return data
}

// varied returns messages whose lengths, counts and times lie on both sides of where their encoding grows.
func varied(count int, value func(size int) []byte) []sink.Message {
	messages := make([]sink.Message, count)
	for n := range messages {
		m := sink.Message{Key: fmt.Append(nil, n), Value: value(n * 5), Time: longAgo.Add(time.Duration(n%2*2-1) * time.Millisecond << (n % 27))}
		if n%7 == 0 {
			m.Time = time.Now().Add(time.Duration(n) * time.Second).Truncate(time.Millisecond)
		}
		for h := range n % 70 {
			m.Headers = append(m.Headers, sink.Header{Name: strings.Repeat("h", h+1), Value: fmt.Append(nil, n)})
		}
		messages[n] = m
	}
	return messages
}

func TestHeadersAndTimesArriveInAnyBatch(t *testing.T) {
	for name, c := range map[string]struct {
		messages []sink.Message
		settings []kafka.ConfigEntry
	}{
		"plain":      {messages: varied(20, noise)},
		"compressed": {messages: varied(150, func(size int) []byte { return make([]byte, size) })},
		"halved":     {varied(150, noise), []kafka.ConfigEntry{{ConfigName: "max.message.bytes", ConfigValue: "10000"}}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, setup{settings: c.settings})
			f.gatherAll(c.messages)
			equal(t, "records", f.messages(0), c.messages)
			equal(t, "more than one batch", f.batches.Load() > 1, c.settings != nil)

			// A search by time goes by each batch's latest.
			latest := slices.MaxFunc(c.messages, func(a, b sink.Message) int { return a.Time.Compare(b.Time) })
			found, err := f.client.ListOffsets(f.ctx, &kafka.ListOffsetsRequest{Topics: map[string][]kafka.OffsetRequest{f.topic: {kafka.TimeOffsetOf(0, latest.Time)}}})
			must(t, err)
			var offsets []string
			for offset := range found.Topics[f.topic][0].Offsets {
				offsets = append(offsets, fmt.Sprint(offset))
			}
			equal(t, "the offset at the latest time", offsets, []string{string(latest.Key)})
		})
	}
}

func TestNullIsNotEmpty(t *testing.T) {
	f := newFixture(t, setup{})
	var messages []sink.Message
	for _, key := range [][]byte{nil, {}, []byte("k")} {
		for _, value := range [][]byte{nil, {}, []byte("v")} {
			messages = append(messages, sink.Message{Key: key, Value: value, Headers: []sink.Header{{Name: "h", Value: value}}, Time: longAgo})
		}
	}
	f.gatherAll(messages)
	equal(t, "records", f.messages(0), messages)
}

// Each of the sink's two buffers holds a message with a time before it holds one without.
func TestAMessageWithoutATimeGetsThatOfSending(t *testing.T) {
	f := newFixture(t, setup{settings: []kafka.ConfigEntry{{ConfigName: "compression.type", ConfigValue: "gzip"}}})
	var began []time.Time
	for _, batch := range [][]sink.Message{{{}, {Time: longAgo}, {}}, {{Time: longAgo}}, {{}}, {{Time: time.Unix(-1, 0)}}} {
		began = append(began, slices.Repeat([]time.Time{time.Now().Truncate(time.Millisecond)}, len(batch))...)
		f.gatherAll(batch)
	}
	for n, m := range f.messages(0) {
		if n == 1 || n == 3 {
			equal(t, "a time of its own", m.Time, longAgo)
		} else if m.Time.Before(began[n]) || m.Time.After(time.Now()) {
			t.Errorf("record %d has the time %v, and it was sent after %v", n, m.Time, began[n])
		}
	}
}

func TestRefusedDropsExactlyWhatTheTopicWillNotTake(t *testing.T) {
	refusals := map[uint64]error{}
	f := newFixture(t, setup{
		settings: []kafka.ConfigEntry{
			{ConfigName: "max.message.bytes", ConfigValue: "10000"},
			{ConfigName: "cleanup.policy", ConfigValue: "compact"},
			{ConfigName: "message.timestamp.after.max.ms", ConfigValue: "3600000"},
		},
		refused: func(_ context.Context, number uint64, why error) bool {
			refusals[number], _ = errors.AsType[kafka.Error](why)
			return true
		},
	})
	messages := varied(30, noise)
	messages[3].Value = noise(20_000)
	messages[10].Headers = []sink.Header{{Name: "large", Value: noise(20_000)}}
	messages[11].Key = nil
	messages[29].Time = time.Now().Add(48 * time.Hour)
	f.gatherAll(messages[:2]) // so that no number is a place in its batch
	f.gatherAll(messages[2:])

	equal(t, "refusals", refusals, map[uint64]error{
		4: kafka.MessageSizeTooLarge, 11: kafka.MessageSizeTooLarge, 12: kafka.InvalidRecord, 30: kafka.InvalidTimestamp,
	})
	equal(t, "records", f.messages(0), slices.Concat(messages[:3], messages[4:10], messages[12:29]))
	equal(t, "acknowledged", f.Acknowledged(), 30)
	equal(t, "troubles", f.reported(), nil)
}

func TestARefusedMessageHoldsItsPartitionUntilItIsDropped(t *testing.T) {
	var drop atomic.Bool
	f := newFixture(t, setup{refused: func(context.Context, uint64, error) bool { return drop.Load() }})
	f.send("k", "1")
	f.send("k", padded("2", 1100<<10))
	f.send("k", "3")
	stacktest.Eventually(t, "a second refusal", func() bool { return len(f.reported()) >= 2 })
	equal(t, "acknowledged", f.Acknowledged(), 1)
	equal(t, "records", f.stored(0), []string{"k=1"})

	drop.Store(true)
	f.flush()
	equal(t, "records", f.stored(0), []string{"k=1", "k=3"})
	must(t, f.trouble())
}

func TestAFailureThatMayPassIsNoRefusal(t *testing.T) {
	var requests atomic.Int32
	f := newFixture(t, setup{
		refused: func(context.Context, uint64, error) bool { return true },
		intercept: func(_ context.Context, _ *rawproduce.Request, forward func() (kafka.Response, error)) (kafka.Response, error) {
			if requests.Add(1) == 1 {
				return refusal(kafka.NotEnoughReplicas), nil
			}
			return forward()
		},
	})
	f.send("k", "1")
	f.flush()
	equal(t, "records", f.stored(0), []string{"k=1"})
}
