package ledger

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/binlane/binlane/internal/platform/dbserver"
)

// Topic is the Kafka topic that the pipeline is bound to.
type Topic struct {
	// ID is Kafka's, or empty if the brokers give none.
	Name, ID string
	// Partitions is the count that keys are hashed over, whatever the topic grows to. It is 0 before PinTopic.
	Partitions int
	// Wanted is the count that a repartition is to pin, or 0.
	Wanted int
	// Round grows whenever a repartition has to look at the topic's end again.
	Round uint64
	// Offsets has the first offset that is not taken in, for each partition that was
	// ever wanted. All of those keep an owner, since a former relay may still publish there.
	Offsets []int64
}

// Topic returns the pinned topic.
func (l *Ledger) Topic(ctx context.Context) (Topic, error) {
	h, err := l.header(ctx)
	return h.topic, err
}

// PinTopic binds the pipeline to a topic, whose partition i is taken in from
// offsets[i], unless it is bound already.
func (l *Ledger) PinTopic(ctx context.Context, name string, offsets []int64) error {
	return l.edit(ctx, editing{onReplica: true}, func(e *edit) error {
		pinned, err := matched(e.tx.ExecContext(ctx, "UPDATE pipelines SET topic = ?, partitions = ? WHERE id = ? AND partitions = 0", name, len(offsets), l.pipeline))
		if !pinned {
			return err
		}
		return e.addPartitions(ctx, offsets)
	})
}

// addPartitions leaves alone those that the ledger has. New ones change which numbers are whose, so they depose all owners.
func (e *edit) addPartitions(ctx context.Context, offsets []int64) error {
	if len(offsets) > len(e.partitions) {
		e.deposed = e.holders()
	}
	insert := dbserver.Inserter{To: e.tx, Head: "INSERT IGNORE INTO partitions (pipeline, part, next_offset)"}
	for partition, offset := range offsets {
		if err := insert.Add(ctx, 0, e.pipeline, partition, offset); err != nil {
			return err
		}
	}
	return insert.Finish(ctx)
}

// IdentifyTopic gives the pinned topic its id, unless it has one.
func (l *Ledger) IdentifyTopic(ctx context.Context, id string) error {
	_, err := l.db.ExecContext(ctx, "UPDATE pipelines SET topic_id = ? WHERE id = ? AND topic_id = ''", id, l.pipeline)
	return err
}

// SkipLost gives the topic another id or other offsets, and deposes the owners whom
// that concerns. What has changed since was stays. Only a sweep may skip records.
func (l *Ledger) SkipLost(ctx context.Context, was Topic, id string, offsets []int64) error {
	return l.edit(ctx, editing{}, func(e *edit) error {
		if e.topic.ID != was.ID {
			return nil
		}
		moved := map[int]int64{}
		for partition, offset := range offsets[:min(len(offsets), len(e.partitions))] {
			if id != was.ID || offset != was.Offsets[partition] && e.topic.Offsets[partition] == was.Offsets[partition] {
				moved[partition] = offset
				e.deposed = append(e.deposed, e.partitions[partition].holder)
			}
		}
		return e.exec(ctx, append(l.moveOffsets(moved), fmt.Sprintf("UPDATE pipelines SET topic_id = %s WHERE id = %d", dbserver.Literal(id), l.pipeline))...)
	})
}

// WantPartitions asks for a repartition to len(offsets), in place of any that is under way.
// A partition that is new to the ledger is taken in from its offset.
func (l *Ledger) WantPartitions(ctx context.Context, offsets []int64) error {
	return l.edit(ctx, editing{}, func(e *edit) error {
		_, err := e.tx.ExecContext(ctx, "UPDATE pipelines SET wanted_partitions = IF(partitions = ?, 0, ?), topic_round = topic_round + 1 WHERE id = ?",
			len(offsets), len(offsets), l.pipeline)
		if err != nil {
			return err
		}
		return e.addPartitions(ctx, offsets)
	})
}

// Published notes that records were hashed over a count, and reports whether that is still the
// pinned one. If so, no repartition ends before they are taken in.
func (l *Ledger) Published(ctx context.Context, partitions int) (current bool, err error) {
	return matched(l.db.ExecContext(ctx, "UPDATE pipelines SET topic_round = topic_round + 1 WHERE id = ? AND partitions = ?", l.pipeline, partitions))
}

// matched reports whether an update found a row.
func matched(result sql.Result, err error) (bool, error) {
	if err != nil {
		return false, err
	}
	count, err := result.RowsAffected()
	return count > 0, err
}
