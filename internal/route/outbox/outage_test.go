package outbox_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/sink"
)

func TestAnOutageIsWaitedOutAcrossARestart(t *testing.T) {
	f := newFixture(t, statusColumns)
	f.start()
	f.insert("a")
	f.awaitRows("status", "DONE")

	f.broker.refuse(kafka.NotEnoughReplicas)
	f.exec("BEGIN;" + inserting("deleted") + "DELETE FROM {table} WHERE id = LAST_INSERT_ID();" + inserting("b") + "COMMIT")
	end := f.end()
	f.awaitObstacle("Not Enough Replicas")
	f.insert("c")
	f.broker.refuse(kafka.TopicAuthorizationFailed)
	if s := f.awaitObstacle("Authorization"); s.Subject != "topic "+f.topic(kind) || strings.Contains(s.Obstacle, secret) {
		t.Errorf("the route stands %+v", s)
	}
	f.broker.refuse(kafka.InvalidTimestamp) // for a time that no row gave
	f.awaitObstacle("look at the clocks")
	f.broker.down.Store(true)
	f.awaitObstacle("connection refused")
	f.stop()
	f.wantRows("CONCAT(status, IFNULL(failures, ''))", "DONE WAITING WAITING")
	if f.stored().Checkpoint.Position.Reached(end) {
		t.Error("the position is past a message that Kafka lacks")
	}

	f.start()
	f.awaitObstacle("cannot reach Kafka")
	f.broker.refuse(0)
	f.broker.down.Store(false)
	f.awaitPublished("a", "deleted", "b", "c")
	f.awaitRows("status", "DONE DONE DONE")
	f.awaitFree()
}

func TestADeletedTopicIsMadeAgain(t *testing.T) {
	f := newFixture(t, statusColumns)
	f.config.SweepOnGap = true
	f.broker.create(f.topic(kind), 2)
	f.start()
	f.insert("a")
	f.awaitRows("status", "DONE")
	f.broker.delete(f.topic(kind))
	f.insert("b")
	f.awaitRows("status", "DONE DONE")
	f.broker.awaitPartitions(f.topic(kind), 2)
	f.awaitPublished("a", "b")
	f.awaitFree()
}

func TestAConfiguredTopicThatCannotBeMadeFailsNoRow(t *testing.T) {
	f := newFixture(t, statusColumns)
	f.config.Topic = f.topic("all")
	f.broker.create(f.name+"_all", 1)
	f.start()
	f.insert("a")
	f.awaitObstacle("Kafka refuses the name")
	f.wantRows("status", "WAITING")
	f.broker.delete(f.name + "_all")
	f.awaitRows("status", "DONE")
	f.awaitFree()
}

func TestKeysStayInTheirPartitionsUntilARepartition(t *testing.T) {
	f := newFixture(t, plainColumns)
	name := f.topic(kind)
	const keys = 8
	send := func(round, partitions int) {
		t.Helper()
		for key := range keys {
			f.exec(fmt.Sprintf("INSERT INTO {table} (message_id, message_key) VALUES (%d, %d)", round, key))
		}
		f.awaitSaved()
		for _, r := range f.broker.await(name, keys*round) {
			if want := sink.Partition([]byte(r.Key), partitions); r.ID == fmt.Sprint(round) && r.Partition != want {
				t.Errorf("in round %d key %s is in partition %d, want %d", round, r.Key, r.Partition, want)
			}
		}
	}
	f.start()
	send(1, 1)
	f.stop()
	grown, err := f.broker.direct.Client.CreatePartitions(t.Context(), &kafka.CreatePartitionsRequest{Topics: []kafka.TopicPartitionsConfig{{Name: name, Count: 3}}})
	must(t, err)
	must(t, grown.Errors[name])
	f.broker.awaitPartitions(name, 3)
	f.start()
	send(2, 1)

	if topics, err := f.host.Repartition(t.Context(), f.route, false); err != nil || topics != 1 {
		t.Fatalf("repartitioned %d topics: %v", topics, err)
	}
	f.awaitSaved() // by the next runner
	send(3, 3)
	stored, err := route.Peek(t.Context(), f.host.State, f.host.Pipeline, f.route.Name)
	must(t, err)
	if got := fmt.Sprint(stored.Note.Topics[name].Rehashes); got != "[[16 0 0]]" {
		t.Errorf("targets are told that keys move at %s", got)
	}
}
