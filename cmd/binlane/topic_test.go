package main

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/transfer"
)

type message struct {
	partition  int
	key, value string
	record     transfer.Record
}

func (s *scene) topic() string { return "binlane." + s.name }

// discardTopic keeps the shared broker small.
func (s *scene) discardTopic() {
	conn, err := kafka.Dial("tcp", stacktest.Kafka(s.t).Addr())
	must(s.t, err)
	defer conn.Close()
	must(s.t, conn.SetDeadline(time.Now().Add(time.Minute)))
	_ = conn.DeleteTopics(s.topic()) // not every scene has one
}

func (s *scene) leader(partition int) *kafka.Conn {
	s.t.Helper()
	conn, err := kafka.DialLeader(s.t.Context(), "tcp", s.kafka.Addr(), s.topic(), partition)
	must(s.t, err)
	must(s.t, conn.SetDeadline(time.Now().Add(time.Minute)))
	return conn
}

// messages reads the topic's first partitions whole.
func (s *scene) messages(partitions int) (all []message) {
	s.t.Helper()
	for partition := range partitions {
		conn := s.leader(partition)
		first, end, err := conn.ReadOffsets()
		must(s.t, err)
		for range end - first {
			m, err := conn.ReadMessage(1 << 20)
			must(s.t, err)
			record, err := transfer.Parse(m.Value)
			must(s.t, err)
			all = append(all, message{partition, string(m.Key), string(m.Value), record})
		}
		_ = conn.Close()
	}
	return all
}

func (s *scene) administer(request kmsg.Request) {
	s.t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(s.kafka.Addr()))
	must(s.t, err)
	defer client.Close()
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	defer cancel()
	_, err = client.Request(ctx, request)
	must(s.t, err)
}

func grow(topic string, count int32) kmsg.Request {
	return &kmsg.CreatePartitionsRequest{TimeoutMillis: 30_000, Topics: []kmsg.CreatePartitionsRequestTopic{{Topic: topic, Count: count}}}
}

func TestRecordsThatKafkaLostAreAGap(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{})
	s.configure(onePartition...)
	relay := s.serve("relay")
	s.insert("PREPARATION", 7, 8)
	stacktest.Eventually(t, "the records", func() bool { return len(s.messages(1)) == 2 })
	s.administer(&kmsg.DeleteRecordsRequest{TimeoutMillis: 30_000, Topics: []kmsg.DeleteRecordsRequestTopic{
		{Topic: s.topic(), Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: 1}}},
	}})

	s.awaitNotReady(s.launch("consume"), "gap at")
	s.awaitNotReady(relay, "gap at")
	s.command(0, "sweep")
	s.expect(7, "1")
	s.expect(8, "2")
	s.drain(7, 8)
}

func TestAddedPartitionsMoveNoUser(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{})
	p := s.serve("run")
	s.drain(spread(12, 12)...)
	s.administer(grow(s.topic(), 7))
	s.stop(p)
	s.serve("run")
	s.drain(spread(12, 12)...)
	homes := map[string]int{}
	for _, m := range s.messages(7) {
		if home, seen := homes[m.key]; seen && home != m.partition {
			t.Errorf("user %s is on partitions %d and %d", m.key, home, m.partition)
		}
		homes[m.key] = m.partition
	}
}

func TestForeignMessagesAreIgnoredAndLagIsVisible(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{})
	s.configure(onePartition...)
	p := s.serve("run")
	conn := s.leader(0)
	defer conn.Close()
	_, err := conn.WriteMessages(kafka.Message{Value: []byte("hello " + account)}, kafka.Message{})
	must(t, err)
	s.drain(7)
	s.awaitLog(p, "not a record")

	client := s.kafkaClient()
	const end = 3
	stacktest.Eventually(t, "the group's offset to be "+strconv.Itoa(end), func() bool {
		fetched, err := client.OffsetFetch(t.Context(), &kafka.OffsetFetchRequest{GroupID: s.topic(), Topics: map[string][]int{s.topic(): {0}}})
		must(t, err)
		return fetched.Topics[s.topic()][0].CommittedOffset == end
	})
}
