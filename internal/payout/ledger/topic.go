package ledger

import (
	"context"
	"database/sql"
	"fmt"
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
	// ever wanted. All of those keep an owner, since entries stay where they came in.
	Offsets []int64
}

// Topic returns the pinned topic.
func (l *Ledger) Topic(ctx context.Context) (Topic, error) { return readTopic(ctx, l.db, l.pipeline) }

func readTopic(ctx context.Context, q querier, pipeline int) (topic Topic, err error) {
	rows, err := q.QueryContext(ctx, `SELECT topic, topic_id, partitions, wanted_partitions, topic_round, next_offset
		FROM pipelines LEFT JOIN partitions ON pipeline = id WHERE id = ? ORDER BY part`, pipeline)
	if err != nil {
		return topic, err
	}
	defer rows.Close()
	found := false
	for ; rows.Next(); found = true {
		var offset sql.NullInt64
		if err := rows.Scan(&topic.Name, &topic.ID, &topic.Partitions, &topic.Wanted, &topic.Round, &offset); err != nil {
			return topic, err
		}
		if offset.Valid {
			topic.Offsets = append(topic.Offsets, offset.Int64)
		}
	}
	if err = rows.Err(); err == nil && !found {
		err = fmt.Errorf("the state no longer has this pipeline: start binlane again (%w)", sql.ErrNoRows)
	}
	return topic, err
}

// PinTopic binds the pipeline to a topic, whose partition i is taken in from
// offsets[i], unless it is bound already.
func (l *Ledger) PinTopic(ctx context.Context, name string, offsets []int64) error {
	return l.prepare(ctx, func(b *batch) error {
		pinned, err := matched(b.tx.ExecContext(ctx, "UPDATE pipelines SET topic = ?, partitions = ? WHERE id = ? AND partitions = 0", name, len(offsets), l.pipeline))
		if !pinned {
			return err
		}
		return b.addPartitions(ctx, offsets)
	})
}

// addPartitions leaves alone those that the ledger has.
func (b *batch) addPartitions(ctx context.Context, offsets []int64) error {
	insert := inserter{to: b.tx, head: "INSERT IGNORE INTO partitions (pipeline, part, next_offset)"}
	for partition, offset := range offsets {
		if err := insert.add(ctx, 0, b.pipeline, partition, offset); err != nil {
			return err
		}
	}
	return insert.finish(ctx)
}

// IdentifyTopic gives the pinned topic its id, unless it has one.
func (l *Ledger) IdentifyTopic(ctx context.Context, id string) error {
	_, err := l.db.ExecContext(ctx, "UPDATE pipelines SET topic_id = ? WHERE id = ? AND topic_id = ''", id, l.pipeline)
	return err
}

// SkipLost gives the topic another id or other offsets, and deposes the owners whom
// that concerns. What has changed since was stays. Only a sweep may skip records.
func (l *Ledger) SkipLost(ctx context.Context, was Topic, id string, offsets []int64) error {
	return l.transact(ctx, func(b *batch) error {
		now, err := readTopic(ctx, b.tx, l.pipeline)
		if err != nil || now.ID != was.ID {
			return err
		}
		for partition, offset := range offsets[:min(len(offsets), len(now.Offsets))] {
			if id == was.ID && (offset == was.Offsets[partition] || now.Offsets[partition] != was.Offsets[partition]) {
				continue
			}
			_, err := b.tx.ExecContext(ctx, "UPDATE partitions SET next_offset = ?, fence = fence + 1 WHERE pipeline = ? AND part = ?", offset, l.pipeline, partition)
			if err != nil {
				return err
			}
		}
		_, err = b.tx.ExecContext(ctx, "UPDATE pipelines SET topic_id = ? WHERE id = ?", id, l.pipeline)
		return err
	})
}

// WantPartitions asks for a repartition to len(offsets), in place of any that is under way.
// A partition that is new to the ledger is taken in from its offset.
func (l *Ledger) WantPartitions(ctx context.Context, offsets []int64) error {
	return l.transact(ctx, func(b *batch) error {
		_, err := b.tx.ExecContext(ctx, "UPDATE pipelines SET wanted_partitions = IF(partitions = ?, 0, ?), topic_round = topic_round + 1 WHERE id = ?",
			len(offsets), len(offsets), l.pipeline)
		if err != nil {
			return err
		}
		return b.addPartitions(ctx, offsets)
	})
}

// PinWanted makes the wanted count the pinned one, unless another round has begun.
func (l *Ledger) PinWanted(ctx context.Context, round uint64) (pinned bool, err error) {
	err = l.transact(ctx, func(b *batch) error {
		pinned, err = matched(b.tx.ExecContext(ctx, `UPDATE pipelines SET partitions = wanted_partitions, wanted_partitions = 0, topic_round = topic_round + 1
			WHERE id = ? AND topic_round = ? AND wanted_partitions > 0`, l.pipeline, round))
		return err
	})
	return pinned && err == nil, err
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
