package sink_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/sink"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

// fixture is a sink with a topic of its own on Apache Kafka.
type fixture struct {
	*sink.Sink
	t       *testing.T
	ctx     context.Context
	client  *kafka.Client // goes straight to the broker
	topic   string
	batches atomic.Int32 // that were acknowledged

	mu       sync.Mutex
	troubles []error
}

// setup says how a fixture differs from one with a plain topic of one partition.
type setup struct {
	partitions, spare int // spare ones are in the topic, but not in the sink's count
	settings          []kafka.ConfigEntry
	intercept         interceptor
	refused           func(ctx context.Context, number uint64, why error) bool
}

func newFixture(t *testing.T, s setup) *fixture {
	t.Helper()
	cluster := connect.NewKafka([]string{stacktest.Kafka(t).Addr()})
	t.Cleanup(cluster.Close)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	f := &fixture{t: t, ctx: ctx, client: cluster.Client, topic: stacktest.Name(t)}

	partitions := max(s.partitions, 1)
	created, err := f.client.CreateTopics(ctx, &kafka.CreateTopicsRequest{Topics: []kafka.TopicConfig{
		{Topic: f.topic, NumPartitions: partitions + s.spare, ReplicationFactor: 1, ConfigEntries: s.settings},
	}})
	must(t, err)
	must(t, created.Errors[f.topic])
	for partition := range partitions + s.spare {
		stacktest.Eventually(t, "the partition's leader", func() bool {
			_, err := f.fetch(partition, 0)
			return err == nil
		})
	}

	client := *f.client
	if s.intercept != nil {
		client.Transport = faultyTransport{client.Transport, s.intercept}
	}
	f.Sink = sink.New(sink.Config{Client: &client, Topic: f.topic, Partitions: partitions, Refused: s.refused, Trouble: func(err error) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.troubles = append(f.troubles, err)
	}, Appended: func(context.Context, int, int64, int64) { f.batches.Add(1) }})
	t.Cleanup(f.Close)
	return f
}

func (f *fixture) send(key, value string) {
	f.t.Helper()
	must(f.t, f.Send(f.ctx, sink.Message{Key: []byte(key), Value: []byte(value)}))
}

func (f *fixture) flush() {
	f.t.Helper()
	must(f.t, f.Flush(f.ctx))
}

// await waits until a batch stands at the gate.
func (f *fixture) await(g *gate) {
	f.t.Helper()
	select {
	case <-g.reached:
	case <-f.ctx.Done():
		f.t.Fatal("no batch reached the gate")
	}
}

func (f *fixture) reported() []error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.troubles)
}

// trouble returns what the sink last reported.
func (f *fixture) trouble() error {
	if all := f.reported(); len(all) > 0 {
		return all[len(all)-1]
	}
	return nil
}

func (f *fixture) awaitTrouble() error {
	f.t.Helper()
	stacktest.Eventually(f.t, "a failed delivery", func() bool { return f.trouble() != nil })
	return f.trouble()
}

func (f *fixture) fetch(partition int, offset int64) (*kafka.FetchResponse, error) {
	response, err := f.client.Fetch(f.ctx, &kafka.FetchRequest{
		Topic: f.topic, Partition: partition, Offset: offset, MaxBytes: 16 << 20, MaxWait: time.Millisecond,
	})
	if err != nil {
		return nil, err
	}
	return response, response.Error
}

// stored returns a partition's records as KEY=VALUE, without any padding.
func (f *fixture) stored(partition int) []string {
	f.t.Helper()
	var all []string
	for _, m := range f.messages(partition) {
		all = append(all, string(m.Key)+"="+strings.TrimRight(string(m.Value), " "))
	}
	return all
}

// messages returns a partition's records whole.
func (f *fixture) messages(partition int) []sink.Message {
	f.t.Helper()
	var all []sink.Message
	for {
		response, err := f.fetch(partition, int64(len(all)))
		must(f.t, err)
		if response.HighWatermark == int64(len(all)) {
			return all
		}
		for {
			record, err := response.Records.ReadRecord()
			if errors.Is(err, io.EOF) {
				break
			}
			must(f.t, err)
			m := sink.Message{Key: f.field(record.Key), Value: f.field(record.Value), Time: record.Time}
			for _, h := range record.Headers {
				m.Headers = append(m.Headers, sink.Header{Name: h.Key, Value: h.Value})
			}
			if record.Offset == int64(len(all)) {
				all = append(all, m)
			}
		}
	}
}

// field returns nil only for Kafka's null.
func (f *fixture) field(from kafka.Bytes) []byte {
	f.t.Helper()
	if from == nil {
		return nil
	}
	data, err := io.ReadAll(from)
	must(f.t, err)
	return data
}

func padded(value string, length int) string { return value + strings.Repeat(" ", length-len(value)) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%.3000s", what, diff)
	}
}
