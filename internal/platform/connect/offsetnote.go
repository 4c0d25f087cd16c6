package connect

import (
	"context"
	"errors"

	"github.com/segmentio/kafka-go"
)

// OffsetNotes returns the metadata of a group's offsets in a topic, by partition. A group that does not exist has none.
func (k *Kafka) OffsetNotes(ctx context.Context, group, topic string) (map[int]string, error) {
	fetched, err := k.Client.OffsetFetch(ctx, &kafka.OffsetFetchRequest{GroupID: group})
	if err != nil || errors.Is(fetched.Error, kafka.GroupIdNotFound) {
		return nil, err
	}
	notes, err := map[int]string{}, fetched.Error
	for _, p := range fetched.Topics[topic] {
		notes[p.Partition] = p.Metadata
		err = errors.Join(err, p.Error)
	}
	return notes, err
}

// NoteOffset commits an offset of the topic's first partition with its metadata, for a group that has no members.
func (k *Kafka) NoteOffset(ctx context.Context, group, topic string, offset int64, note string) error {
	const noGeneration = -1
	answer, err := k.Client.OffsetCommit(ctx, &kafka.OffsetCommitRequest{
		GroupID: group, GenerationID: noGeneration, Topics: map[string][]kafka.OffsetCommit{topic: {{Offset: offset, Metadata: note}}},
	})
	if err != nil {
		return err
	}
	if len(answer.Topics[topic]) != 1 {
		return errors.New("the broker's answer leaves the partition out")
	}
	return answer.Topics[topic][0].Error
}
