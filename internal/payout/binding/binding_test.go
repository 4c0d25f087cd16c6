package binding_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/binding"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/state"
	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/sink"
)

func TestMain(m *testing.M) { stacktest.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// bind returns a pipeline's topic of one partition.
func bind(t *testing.T) (*binding.Topic, *ledger.Ledger) {
	server := stacktest.MySQL(t)
	dsn, err := mysql.ParseDSN(server.DSN())
	must(t, err)
	db, err := connect.State(dsn, stacktest.Schema(t, stacktest.Open(t, server)))
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	must(t, state.Migrate(t.Context(), db))
	book, err := ledger.Open(t.Context(), db, "payouts", ledger.Source{})
	must(t, err)
	broker, err := stack.StartInProcessKafka()
	must(t, err)
	t.Cleanup(func() { _ = broker.Close() })
	cluster := connect.NewKafka([]string{broker.Addr()})
	t.Cleanup(cluster.Close)
	bound, err := binding.Bind(t.Context(), cluster, book, topic.Spec{Name: "payouts", Partitions: 1, ReplicationFactor: 1})
	must(t, err)
	return bound, book
}

// A refusal is written over a row only once AwaitLanes has shown that the row has not moved again.
func TestAwaitLanesFollowsARepartitionAndTrustsNoOtherTopic(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	bound, book := bind(t)
	must(t, bound.Want(ctx, 4))
	pinned, err := book.Topic(ctx)
	must(t, err)
	_, err = book.PinWanted(ctx, pinned.Round)
	must(t, err)

	lane := "1"
	for sink.Partition([]byte(lane), 4) == 0 {
		lane += "1"
	}
	out := sink.New(sink.Config{Client: bound.Kafka.Client, Topic: bound.Name, Partitions: 4})
	defer out.Close()
	must(t, errors.Join(out.Send(ctx, sink.Message{Key: []byte(lane)}), out.Flush(ctx)))
	brief, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	if bound.AwaitLanes(brief, []string{lane}) == nil {
		t.Fatal("it did not wait for the record on the lane's new partition")
	}
	err = book.Intake(ctx, pinned.ID, 0, machine.Delivery{Partition: sink.Partition([]byte(lane), 4), Next: 1})
	must(t, errors.Join(err, bound.AwaitLanes(ctx, []string{lane})))

	_, err = bound.Kafka.Client.DeleteTopics(ctx, &kafka.DeleteTopicsRequest{Topics: []string{bound.Name}})
	must(t, err)
	_, err = bound.Kafka.Client.CreateTopics(ctx, &kafka.CreateTopicsRequest{Topics: []kafka.TopicConfig{{Topic: bound.Name, NumPartitions: 4, ReplicationFactor: 1}}})
	must(t, err)
	stacktest.Eventually(t, "the new topic to be noticed", func() bool {
		err := bound.AwaitLanes(ctx, []string{lane})
		if err == nil {
			t.Fatal("the old topic's offsets were trusted")
		}
		return errors.Is(err, topic.ErrReplaced)
	})
}

func TestARepartitionLooksAgainAfterASweepHasPublished(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	bound, book := bind(t)
	must(t, bound.Want(ctx, 2))
	var got []string
	note := func(done bool, err error) {
		must(t, err)
		got = append(got, map[bool]string{true: "yes", false: "no"}[done])
	}
	before, err := book.Topic(ctx)
	must(t, err)
	note(book.Published(ctx, 1))
	note(book.PinWanted(ctx, before.Round))
	after, err := book.Topic(ctx)
	must(t, err)
	note(book.PinWanted(ctx, after.Round))
	note(book.Published(ctx, 1))
	if answers := strings.Join(got, " "); answers != "yes no yes no" {
		t.Fatalf("published, pinned in the old round, in the new one, published again: %s", answers)
	}
}
