package main

import (
	"slices"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func (s *scene) kafkaClient() *kafka.Client { return s.kafkaClientOf(s.kafka.Addr()) }

func (s *scene) kafkaClientOf(addr string) *kafka.Client {
	transport := &kafka.Transport{MetadataTTL: 200 * time.Millisecond, MetadataTopics: []string{s.topic()}}
	s.t.Cleanup(transport.CloseIdleConnections)
	client := &kafka.Client{Addr: kafka.TCP(addr), Transport: transport}
	// The TTL is also how long the transport waits for metadata, and until it has some every request fails.
	stacktest.Eventually(s.t, "the client to know the broker", func() bool {
		known, err := client.Metadata(s.t.Context(), &kafka.MetadataRequest{})
		return err == nil && len(known.Brokers) > 0
	})
	return client
}

// commitOffsets needs a group without members.
func (s *scene) commitOffsets(client *kafka.Client, commits []kafka.OffsetCommit) {
	s.t.Helper()
	stacktest.Eventually(s.t, "the group to take offsets", func() bool {
		answer, err := client.OffsetCommit(s.t.Context(), &kafka.OffsetCommitRequest{GroupID: s.topic(), GenerationID: -1, Topics: map[string][]kafka.OffsetCommit{s.topic(): commits}})
		return err == nil && !slices.ContainsFunc(answer.Topics[s.topic()], func(p kafka.OffsetCommitPartition) bool { return p.Error != nil })
	})
}

func TestEachPartitionTakesOnTheHighestWitnessOfItsPipeline(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{})
	s.stop(s.serve("relay"))
	s.administer(grow(s.topic(), 4))
	client, highest := s.kafkaClient(), "binlane:"+s.name+":500"
	s.commitOffsets(client, []kafka.OffsetCommit{
		{Partition: 0, Metadata: "binlane:" + s.name + ":7"}, {Partition: 1, Metadata: "binlane:other:900"}, {Partition: 2, Metadata: "901"}, {Partition: 3, Metadata: highest},
	})

	s.launch("run")
	var committed []kafka.OffsetFetchPartition
	stacktest.Eventually(t, "the consumer's commit", func() bool {
		fetched, err := client.OffsetFetch(t.Context(), &kafka.OffsetFetchRequest{GroupID: s.topic(), Topics: map[string][]int{s.topic(): {0, 1, 2}}})
		must(t, err)
		committed = fetched.Topics[s.topic()]
		return committed[2].Metadata != "901"
	})
	for _, p := range committed {
		if p.Metadata != highest {
			t.Errorf("partition %d has %q, want %q", p.Partition, p.Metadata, highest)
		}
	}
}
