package outbox_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/connect"
)

const lossGap = "to publish the lost records again"

// fleeting commits a message for each id, and leaves no row.
func (f *fixture) fleeting(ids ...string) {
	f.t.Helper()
	f.exec("BEGIN;" + inserting(ids...) + "DELETE FROM {table}; COMMIT")
}

// truncate leaves the usual topic with its first records, and then with some of another producer's.
func (f *fixture) truncate(keep int, foreign ...string) {
	f.t.Helper()
	f.broker.down.Store(true)
	defer f.broker.down.Store(false)
	records := f.broker.records(f.topic(kind))[:keep]
	for _, id := range foreign {
		records = append(records, record{ID: id})
	}
	f.broker.remake(f.topic(kind), records)
	time.Sleep(time.Second) // as the quickest of restarts takes
}

// hideIDs makes the host's broker one from before topics had ids.
func (b *broker) hideIDs() {
	proxy, err := stack.StartKafkaProxy(stacktest.Kafka(b.t).Addr(), stack.Imitation{Newest: map[kmsg.Key]int16{kmsg.Metadata: 9}})
	must(b.t, err)
	b.t.Cleanup(func() { _ = proxy.Close() })
	b.faulty = connect.NewKafka([]string{proxy.Addr()})
	b.t.Cleanup(b.faulty.Close)
	b.transport, b.faulty.Client.Transport = b.faulty.Client.Transport, b
}

// remake gives a topic of one partition just these records. With hidden ids, that is all that a client sees of a log that lost its end.
func (b *broker) remake(name string, records []record) {
	b.t.Helper()
	b.delete(name)
	stacktest.Eventually(b.t, "the topic to be made again", func() bool {
		answer, err := b.direct.Client.CreateTopics(b.t.Context(), &kafka.CreateTopicsRequest{Topics: []kafka.TopicConfig{{Topic: name, NumPartitions: 1, ReplicationFactor: 1}}})
		return err == nil && answer.Errors[name] == nil
	})
	for _, r := range records {
		stacktest.Eventually(b.t, "the new topic to take a record", func() bool {
			answer, err := b.direct.Client.Produce(context.Background(), &kafka.ProduceRequest{
				Topic: name, RequiredAcks: kafka.RequireAll, Records: kafka.NewRecordReader(kafka.Record{
					Key: kafka.NewBytes([]byte(r.Key)), Value: kafka.NewBytes([]byte(r.Value)),
					Headers: []kafka.Header{{Key: "id", Value: []byte(r.ID)}, {Key: "type", Value: []byte(r.Type)}},
				}),
			})
			return err == nil && answer.Error == nil
		})
	}
}

func (f *fixture) clearGap() {
	f.t.Helper()
	f.awaitObstacle(lossGap)
	if gap, err := f.host.Sweep(f.t.Context(), f.route, false); err != nil || gap == nil || gap.Cause != "topic" {
		f.t.Fatalf("the sweep clears %+v: %v", gap, err)
	}
}

func TestWhatKafkaLosesIsAGapAndComesAgainFromTheBinlog(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name       string
		down, idle bool
		foreign    []string
	}{
		{name: "before the next message"},
		{name: "while idle", idle: true},
		{name: "while down, and regrown to the same end", down: true, idle: true, foreign: []string{"x", "y"}},
		{name: "while idle, and regrown further", idle: true, foreign: []string{"x", "y", "z"}},
		{name: "regrown before the next message", foreign: []string{"x", "y", "z"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t, plainColumns)
			f.broker.hideIDs()
			f.start()
			f.fleeting("a", "b")
			f.awaitSaved()
			f.stop() // a start makes a bookmark
			f.start()
			f.fleeting("c", "d")
			f.awaitSaved()
			if c.down {
				f.stop()
			}
			f.truncate(2, c.foreign...)
			if !c.idle {
				f.fleeting("e")
			}
			if c.down {
				f.start()
			}
			f.clearGap()
			if c.idle {
				f.fleeting("e")
			}
			want := slices.Concat([]string{"a", "b"}, c.foreign, []string{"c", "d", "e"})
			f.awaitPublished(want...)
			f.awaitFree()
			f.awaitSaved()
			if got := len(f.broker.records(f.topic(kind))); got != len(want) {
				t.Errorf("the topic has %d records, want %d", got, len(want))
			}
			if note := f.stored().Note; note.Resend != nil || note.Sweep.Number != 0 {
				t.Errorf("the note is %+v", note)
			}
		})
	}
}

func TestATopicThatIsMadeAgainGetsItsMessagesAndNoOtherDoes(t *testing.T) {
	f := newFixture(t, statusColumns)
	f.config.SweepOnGap = true
	f.exec("INSERT INTO {table} (message_id, status, sent_at) VALUES ('ancient', 'DONE', '2020-01-01')")
	f.insert("swept")
	f.exec("INSERT INTO {table} (message_id, message_type) VALUES ('swept', 'other')")
	f.start()
	f.exec(inserting("deleted") + "DELETE FROM {table} WHERE message_id = 'deleted';" + inserting("kept"))
	f.exec("INSERT INTO {table} (message_id, message_type) VALUES ('logged', 'other')")
	f.awaitRows("status", "DONE DONE DONE DONE DONE")
	f.awaitSaved()

	f.broker.remake(f.topic(kind), nil)
	f.awaitSweep(2)
	f.insert("new")
	f.awaitPublished("swept", "deleted", "kept", "new")
	if got := f.broker.records(f.topic("other")); len(got) != 2 {
		t.Errorf("the other topic has %v", got)
	}
}

func TestWhatNeitherKafkaNorTheBinlogHasIsSwept(t *testing.T) {
	t.Parallel()
	f := newFixtureOn(t, stacktest.OwnMySQL(t, stack.MySQLOptions{}), statusColumns)
	f.start()
	f.insert("purged")
	f.awaitRows("status", "DONE")
	f.exec("FLUSH BINARY LOGS")
	f.exec(inserting("deleted") + "DELETE FROM {table} WHERE message_id = 'deleted'")
	f.awaitSaved()
	f.stop()
	f.exec(fmt.Sprintf("PURGE BINARY LOGS TO '%s'", f.end().File))
	f.broker.remake(f.topic(kind), nil)
	f.launch()
	f.clearGap()
	f.awaitPublished("purged", "deleted")
	f.awaitFree()
}

func TestAnOperatorMayDoWithoutADeletedTopic(t *testing.T) {
	f := newFixture(t, plainColumns)
	f.start()
	f.fleeting("lost")
	f.awaitSaved()
	f.broker.delete(f.topic(kind))
	if got := f.awaitObstacle(lossGap).Obstacle; !strings.Contains(got, "was deleted") {
		t.Errorf("the obstacle is %q", got)
	}
	if row, err := f.host.Skip(t.Context(), f.route, false); row != nil || err != nil {
		t.Fatalf("skipped %v: %v", row, err)
	}
	f.fleeting("next")
	f.awaitPublished("next")
	f.awaitFree()
}

// A power cut ends binlane just as a swept row is set to done, and takes the row's record from Kafka.
func TestASweptRowIsNotDoneBeforeItsLossCouldBeNoticed(t *testing.T) {
	f := newFixture(t, statusColumns)
	f.insert("swept")
	const ours = stateSchema + ".checkpoints WHERE reader = '{name}/events'"
	f.exec("CREATE TABLE {name}.saved (checkpoint LONGBLOB)")
	f.exec("CREATE TRIGGER {name}.cut AFTER UPDATE ON {table} FOR EACH ROW INSERT INTO {name}.saved SELECT checkpoint FROM " + ours)
	f.start()
	f.stop()
	f.exec("UPDATE " + stateSchema + ".checkpoints SET checkpoint = (SELECT checkpoint FROM {name}.saved) WHERE reader = '{name}/events'")
	f.broker.remake(f.topic(kind), nil)
	f.launch()
	f.clearGap()
	f.awaitPublished("swept")
}
