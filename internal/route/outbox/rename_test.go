package outbox_test

import (
	"fmt"
	"testing"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/route/outbox"
)

func TestARenamedOutboxGoesOnWhereTheFormerWas(t *testing.T) {
	f := newFixture(t, plainColumns)
	f.start()
	f.fleeting("a")
	f.awaitSaved()
	f.stop()
	f.config.Name = "second"
	f.start() // with nothing under way, nothing is asked
	f.stop()

	f.fleeting("b")
	f.config.Name = "third"
	f.wantQuestion("the former outbox second did not publish")
	f.config.Existing = outbox.Publish
	f.start()
	f.awaitPublished("a", "b")
	f.stop()

	f.fleeting("skipped")
	f.config.Name, f.config.Existing = "fourth", outbox.Skip
	f.start()
	f.fleeting("c")
	f.awaitPublished("a", "b", "c")
}

func TestAnOutboxIsFollowedThroughARenameOfItsTable(t *testing.T) {
	f := newFixture(t, plainColumns)
	fleeting := func(table, id string) {
		f.exec("BEGIN; INSERT INTO {name}." + table + " (message_id) VALUES ('" + id + "'); DELETE FROM {name}." + table + " WHERE message_id = '" + id + "'; COMMIT")
	}
	f.start()
	f.insert("kept")
	f.awaitSaved()
	f.broker.down.Store(true)
	fleeting("outbox", "before")
	f.exec("RENAME TABLE {table} TO {name}.messages")
	fleeting("messages", "after")
	f.exec("INSERT INTO {name}.messages (message_id) VALUES ('row')")
	f.awaitObstacle("was renamed or dropped")
	f.stop()
	f.exec("CREATE VIEW {table} AS SELECT * FROM {name}.messages")
	f.broker.down.Store(false)

	f.config.Name, f.config.Table.Name = "renamed", "messages"
	f.wantQuestion("the former outbox events did not publish")
	f.config.Existing = outbox.Publish
	f.start()
	f.exec("DROP VIEW {table}; CREATE TABLE {table} SELECT * FROM {name}.messages LIMIT 0; ALTER TABLE {table} MODIFY id INT NULL")
	fleeting("outbox", "of another table")
	fleeting("messages", "last")
	f.awaitPublished("kept", "before", "after", "row", "last")
	f.awaitFree()

	// The way back leads through the rename again.
	f.awaitSaved()
	f.broker.remake(f.topic(kind), nil)
	f.clearGap()
	f.awaitPublished("kept", "before", "after", "row", "last")
}

func TestARenamedOutboxKeepsEachKeyInItsPartition(t *testing.T) {
	f := newFixture(t, plainColumns)
	name := f.topic(kind)
	f.start()
	f.fleeting("a")
	f.awaitSaved()
	f.stop()
	grown, err := f.broker.direct.Client.CreatePartitions(t.Context(), &kafka.CreatePartitionsRequest{Topics: []kafka.TopicPartitionsConfig{{Name: name, Count: 3}}})
	must(t, err)
	must(t, grown.Errors[name])
	f.broker.awaitPartitions(name, 3)
	f.config.Name = "renamed"
	f.start()
	for key := range 8 {
		f.exec(fmt.Sprintf("INSERT INTO {table} (message_id, message_key) VALUES (%d, %[1]d)", key))
	}
	for _, r := range f.broker.await(name, 9) {
		if r.Partition != 0 {
			t.Errorf("key %s has moved to partition %d", r.Key, r.Partition)
		}
	}
}

func TestARenameHidesNoLoss(t *testing.T) {
	t.Parallel()
	for _, noticed := range []bool{false, true} {
		t.Run(fmt.Sprint("noticed ", noticed), func(t *testing.T) {
			f := newFixture(t, plainColumns)
			f.start()
			f.fleeting("lost")
			f.awaitSaved()
			if !noticed {
				f.stop()
			}
			f.broker.remake(f.topic(kind), nil)
			if noticed {
				f.awaitObstacle(lossGap)
				f.stop()
			}
			f.config.Name = "renamed"
			f.start()
			f.clearGap()
			f.awaitPublished("lost")
		})
	}
}

func TestEachOfATablesRenamedOutboxesGoesOnFromItsOwnPlace(t *testing.T) {
	f := newFixture(t, plainColumns)
	behind, other := f.config, f.config
	other.Name, other.Topic = "other", f.topic("other")
	must(t, f.begin())
	f.config = other
	f.others = []outbox.Config{behind}
	must(t, f.begin())
	f.fleeting("a")
	f.others = nil
	f.start()
	f.awaitSaved()
	f.stop()

	f.config = behind
	f.config.Name = "renamed"
	f.wantQuestion("the former outbox events did not publish")
}
