package outbox_test

import (
	"context"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/produce"
	"github.com/segmentio/kafka-go/protocol/rawproduce"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/topic"
)

// broker is the shared Kafka: as it is for the test, and with faults for the host.
type broker struct {
	t              *testing.T
	direct, faulty *connect.Kafka
	transport      kafka.RoundTripper

	// down fails every request.
	down atomic.Bool
	// refusal, unless it is 0, answers each batch once spared has run out.
	refusal, spared atomic.Int32
}

func newBroker(t *testing.T) *broker {
	address := []string{stacktest.Kafka(t).Addr()}
	b := &broker{t: t, direct: connect.NewKafka(address), faulty: connect.NewKafka(address)}
	t.Cleanup(b.direct.Close)
	t.Cleanup(b.faulty.Close)
	b.transport, b.faulty.Client.Transport = b.faulty.Client.Transport, b
	return b
}

func (b *broker) RoundTrip(ctx context.Context, address net.Addr, request kafka.Request) (kafka.Response, error) {
	if b.down.Load() {
		return nil, &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}
	}
	if _, isBatch := request.(*rawproduce.Request); isBatch {
		if code := b.refusal.Load(); code != 0 && b.spared.Add(-1) < 0 {
			return &produce.Response{Topics: []produce.ResponseTopic{{Partitions: []produce.ResponsePartition{{ErrorCode: int16(code)}}}}}, nil
		}
	}
	return b.transport.RoundTrip(ctx, address, request)
}

func (b *broker) refuse(code kafka.Error) { b.refusal.Store(int32(code)) }

// create takes the names and values of settings in turn.
func (b *broker) create(name string, partitions int, settings ...string) {
	b.t.Helper()
	config := kafka.TopicConfig{Topic: name, NumPartitions: partitions, ReplicationFactor: 1}
	for i := 0; i < len(settings); i += 2 {
		config.ConfigEntries = append(config.ConfigEntries, kafka.ConfigEntry{ConfigName: settings[i], ConfigValue: settings[i+1]})
	}
	answer, err := b.direct.Client.CreateTopics(b.t.Context(), &kafka.CreateTopicsRequest{Topics: []kafka.TopicConfig{config}})
	must(b.t, err)
	must(b.t, answer.Errors[name])
}

func (b *broker) set(name, setting, value string) {
	b.t.Helper()
	answer, err := b.direct.Client.IncrementalAlterConfigs(b.t.Context(), &kafka.IncrementalAlterConfigsRequest{
		Resources: []kafka.IncrementalAlterConfigsRequestResource{{
			ResourceType: kafka.ResourceTypeTopic, ResourceName: name,
			Configs: []kafka.IncrementalAlterConfigsRequestConfig{{Name: setting, Value: value, ConfigOperation: kafka.ConfigOperationSet}},
		}},
	})
	must(b.t, err)
	must(b.t, answer.Resources[0].Error)
}

func (b *broker) delete(name string) {
	b.t.Helper()
	stacktest.DeleteTopic(b.t, stacktest.Kafka(b.t).Addr(), name)
}

// awaitPartitions waits until both clients know the count, which is 0 for no topic.
func (b *broker) awaitPartitions(name string, count int) {
	b.t.Helper()
	for _, cluster := range []*connect.Kafka{b.direct, b.faulty} {
		stacktest.Eventually(b.t, "the topic's partitions", func() bool {
			found, err := (&topic.Topic{Kafka: cluster, Name: name}).Describe(b.t.Context())
			return err == nil && found.Partitions == count
		})
	}
}

// record has null for a null key or value.
type record struct {
	ID, Type, Key, Value string
	Partition            int
	Time                 time.Time
}

const null = "<null>"

// records returns a topic's, partition by partition. It leaves out what cannot be read yet.
func (b *broker) records(name string) (records []record) {
	b.t.Helper()
	found, err := (&topic.Topic{Kafka: b.direct, Name: name}).Describe(b.t.Context())
	for partition := 0; partition < found.Partitions && err == nil; partition++ {
		for offset, end := int64(0), int64(1); offset < end; {
			answer, err := b.direct.Client.Fetch(b.t.Context(), &kafka.FetchRequest{
				Topic: name, Partition: partition, Offset: offset, MaxBytes: 8 << 20, MaxWait: time.Second,
			})
			if err != nil || answer.Error != nil {
				return records
			}
			for end = answer.HighWatermark; ; {
				r, err := answer.Records.ReadRecord()
				if errors.Is(err, io.EOF) {
					break
				}
				must(b.t, err)
				offset = r.Offset + 1
				records = append(records, record{string(r.Headers[0].Value), string(r.Headers[1].Value), b.text(r.Key), b.text(r.Value), partition, r.Time})
			}
		}
	}
	return records
}

func (b *broker) text(field kafka.Bytes) string {
	if field == nil {
		return null
	}
	data, err := kafka.ReadAll(field)
	must(b.t, err)
	return string(data)
}

func (b *broker) await(name string, count int) (records []record) {
	b.t.Helper()
	stacktest.Eventually(b.t, "the topic's records", func() bool {
		records = b.records(name)
		return len(records) >= count
	})
	return records
}
