package main

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

// onePartition is a change for configure.
var onePartition = []string{"session_timeout: 2s", "session_timeout: 2s, partitions: 1"}

func (s *scene) deleteTopic(client *kafka.Client) {
	s.t.Helper()
	stacktest.DeleteTopic(s.t, client.Addr.String(), s.topic())
}

// createTopic returns once the topic has taken so many messages, which are no records.
func (s *scene) createTopic(client *kafka.Client, partitions, messages int) {
	s.t.Helper()
	created, err := client.CreateTopics(s.t.Context(), &kafka.CreateTopicsRequest{Topics: []kafka.TopicConfig{{Topic: s.topic(), NumPartitions: partitions, ReplicationFactor: 1}}})
	must(s.t, err)
	must(s.t, created.Errors[s.topic()])
	for partition := range partitions {
		stacktest.Eventually(s.t, "the new topic to take messages", func() bool {
			produced, err := client.Produce(s.t.Context(), &kafka.ProduceRequest{
				Topic: s.topic(), Partition: partition, RequiredAcks: kafka.RequireAll,
				Records: kafka.NewRecordReader(slices.Repeat([]kafka.Record{{}}, messages)...),
			})
			return err == nil && produced.Error == nil
		})
	}
}

func (s *scene) replaceTopic(partitions, messages int) {
	s.t.Helper()
	client := s.kafkaClient()
	s.deleteTopic(client)
	s.createTopic(client, partitions, messages)
}

// keepingOffsets puts back the group's offsets, which Kafka drops with their topic. Without them the ledger would stop.
func (s *scene) keepingOffsets(client *kafka.Client, replaceTopic func()) {
	s.t.Helper()
	fetched, err := client.OffsetFetch(s.t.Context(), &kafka.OffsetFetchRequest{GroupID: s.topic(), Topics: map[string][]int{s.topic(): {0, 1, 2}}})
	must(s.t, err)
	var commits []kafka.OffsetCommit
	for _, p := range fetched.Topics[s.topic()] {
		commits = append(commits, kafka.OffsetCommit{Partition: p.Partition, Offset: p.CommittedOffset, Metadata: p.Metadata})
	}
	replaceTopic()
	s.commitOffsets(client, commits)
}

// publish has a relay put the users' transfers on the topic, while no process runs.
func (s *scene) publish(users ...int) {
	s.t.Helper()
	relay := s.serve("relay")
	s.book("PREPARATION", users...)
	s.awaitRelay()
	s.stop(relay)
}

func TestATopicThatRegrewWhileAllWasDownIsOneGap(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{})
	p := s.serve("run")
	s.drain(spread(6, 6)...)
	s.stop(p)
	s.publish(spread(12, 6)...)
	s.keepingOffsets(s.kafkaClient(), func() { s.replaceTopic(3, 30) })
	s.book("PREPARATION", spread(6, 6)...)

	first, second := s.launch("run"), s.launch("run")
	wantWords(t, s.awaitNotReady(first, "gap at"), "deleted and made again", "binlane sweep")
	s.awaitNotReady(second, "intake")
	if paid := s.bank.Paid(); paid != 6 {
		t.Fatalf("%d are paid, so some have overtaken those that were lost", paid)
	}
	wantWords(t, s.command(0, "sweep").Output(), "published 18 records", "cleared the gap")
	s.drain(spread(6, 6)...)
	s.awaitReady(first)
	s.awaitReady(second)
}

func TestATopicThatTookTheGroupsOffsetsWithItNeedsRecoverToo(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{sections: []string{withMarks}})
	p := s.serve("run")
	s.drain(spread(6, 6)...)
	s.stop(p)
	since := time.Now().Format(time.RFC3339)
	s.publish(spread(12, 6)...)
	s.replaceTopic(3, 30)

	p = s.launch("run")
	s.awaitNotReady(p, "binlane recover")
	s.awaitNotReady(p, "gap at")
	wantWords(t, s.command(0, "sweep").Output(), "published 12 records", "cleared the gap")
	s.awaitCount("state = 'waiting'", "12")
	s.command(0, "recover", "--since", since)
	s.awaitHeld(12)
	if calls := len(s.bank.Calls()); calls != 6 {
		t.Fatalf("%d calls left before an operator had decided", calls-6)
	}
	s.command(0, "resolve", "--state", "held", "--as", "not_executed")
	s.drain(spread(6, 6)...)
	s.awaitReady(p)
}

func TestARelayAloneNoticesThatItsTopicWasDeleted(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{})
	s.configure(onePartition...)
	relay := s.serve("relay")
	s.book("PREPARATION", 7, 8)
	s.awaitRelay()
	client := s.kafkaClient()
	s.deleteTopic(client)
	wantWords(t, s.awaitNotReady(relay, "was deleted"), "gap", "create it again with 1 partitions")
	s.book("PREPARATION", 7)
	s.createTopic(client, 1, 1)
	s.awaitNotReady(relay, "gap at")
	s.awaitNotReady(s.launch("consume"), "intake 0")

	s.command(0, "sweep")
	s.drain(7, 8)
	s.awaitReady(relay)
}

func TestOnGapSweepMendsAReplacedTopicWithOneSweep(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{source: "on_gap: sweep"})
	first, second := s.serve("run"), s.serve("run")
	s.drain(spread(12, 6)...)
	client := s.kafkaClient()
	s.deleteTopic(client)
	s.book("PREPARATION", spread(12, 6)...)
	s.createTopic(client, 3, 1)
	s.awaitPaid()
	s.drain(spread(6, 6)...)
	s.awaitReady(first)
	s.awaitReady(second)
	if sweeps := strings.Count(first.Log()+second.Log(), "swept the table"); sweeps != 1 {
		t.Errorf("%d sweeps", sweeps)
	}
}

func TestATopicThatIsReplacedDuringASweepKeepsTheGapOpen(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{})
	s.configure(onePartition...)
	s.publish(7, 7)
	s.replaceTopic(1, 1)
	s.refuseRecords(true)
	sweep := s.watch(s.program.Start("sweep"))
	s.awaitLog(sweep, "does not take records")
	s.replaceTopic(1, 1)
	s.awaitExit(sweep, exitFailed)
	if ask[positionResult](s, "position", "show").Gap == nil {
		t.Fatal("the gap is cleared")
	}

	s.command(0, "sweep")
	s.serve("run")
	s.drain(7)
}

// withoutTopicIDs returns a scene on a broker like Apache Kafka before 2.8, and a way to replace its topic.
func withoutTopicIDs(t *testing.T) (s *scene, replaceTopic func()) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.MaxVersions(kversion.V2_7_0()), kfake.GroupMinSessionTimeout(0))
	must(t, err)
	t.Cleanup(cluster.Close)
	s, addr := newScene(t, setting{}), cluster.ListenAddrs()[0]
	s.configure(s.kafka.Addr(), addr)
	client := s.kafkaClientOf(addr)
	return s, func() {
		s.keepingOffsets(client, func() {
			s.deleteTopic(client)
			s.createTopic(client, 3, 1)
		})
	}
}

// With no id to tell, this is what an unclean election looks like.
func TestALogThatLostItsEndBeforeIntakeIsAGap(t *testing.T) {
	t.Parallel()
	s, replaceTopic := withoutTopicIDs(t)
	relay, consumer := s.serve("relay"), s.serve("consume")
	s.drain(7, 7, 7, 7) // the ledger's offset then lies among the sweep's records
	s.stop(consumer)
	s.book("PREPARATION", 7, 7, 7)
	s.awaitRelay()
	replaceTopic()
	s.insert("PREPARATION", 7)
	wantWords(t, s.awaitNotReady(relay, "gap at"), "went back from offset 7 to 1")
	s.exec("DELETE FROM {table} WHERE id = 8") // it would overtake those that were lost
	s.command(0, "sweep")
	s.serve("consume")
	s.drain(7)
}

func TestWithoutTopicIDsAShorterTopicIsOneGap(t *testing.T) {
	t.Parallel()
	s, replaceTopic := withoutTopicIDs(t)
	p := s.serve("run")
	s.drain(spread(30, 10)...)
	s.stop(p)
	s.publish(spread(10, 10)...)
	replaceTopic()

	p = s.launch("run")
	s.awaitNotReady(p, "no longer has offset")
	s.stop(p)
	s.command(0, "sweep")
	s.serve("run")
	s.drain(spread(10, 10)...)
}

func (s *scene) createTopicWith(setting, value string) {
	s.t.Helper()
	created, err := s.kafkaClient().CreateTopics(s.t.Context(), &kafka.CreateTopicsRequest{Topics: []kafka.TopicConfig{{
		Topic: s.topic(), NumPartitions: 1, ReplicationFactor: 1, ConfigEntries: []kafka.ConfigEntry{{ConfigName: setting, ConfigValue: value}},
	}}})
	must(s.t, err)
	must(s.t, created.Errors[s.topic()])
}
