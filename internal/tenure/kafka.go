package tenure

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/connect"
)

// groupPrefix begins the name of a table's group. That has no members, and each pipeline commits
// to it for its own topic: no offset, and its note as the metadata.
const groupPrefix = "binlane-table."

// noOffset shows as no lag in tools, and noGeneration is for a commit from outside a group.
const noOffset, noGeneration = -1, -1

const newTopicTries, newTopicPause = 20, 100 * time.Millisecond

func (t *Tenure) kafkaNotes(ctx context.Context, key string) (notes []note, err error) {
	if t.Kafka == nil {
		return nil, nil
	}
	fetched, err := t.Kafka.Client.OffsetFetch(ctx, &kafka.OffsetFetchRequest{GroupID: groupPrefix + key})
	if err == nil {
		err = fetched.Error
	}
	if err != nil {
		return nil, onlyOutage(err)
	}
	for _, partitions := range fetched.Topics {
		for _, p := range partitions {
			var n note
			if json.Unmarshal([]byte(p.Metadata), &n) == nil {
				notes = append(notes, n)
			}
		}
	}
	return notes, nil
}

func (t *Tenure) commit(ctx context.Context, key string, own note) error {
	metadata, err := json.Marshal(own)
	if err != nil {
		return err
	}
	// A new topic takes a moment to reach the group's broker. One that was deleted is a gap, which a start does not wait for.
	for range newTopicTries {
		if err = t.commitOnce(ctx, key, string(metadata)); !errors.Is(err, kafka.UnknownTopicOrPartition) {
			return onlyOutage(err)
		}
		time.Sleep(newTopicPause)
	}
	return nil
}

func (t *Tenure) commitOnce(ctx context.Context, key, metadata string) error {
	answer, err := t.Kafka.Client.OffsetCommit(ctx, &kafka.OffsetCommitRequest{
		GroupID: groupPrefix + key, GenerationID: noGeneration,
		Topics: map[string][]kafka.OffsetCommit{t.Topic: {{Offset: noOffset, Metadata: metadata}}},
	})
	if err != nil {
		return err
	}
	for _, p := range answer.Topics[t.Topic] {
		err = p.Error
	}
	return err
}

// onlyOutage lets a pipeline run whose broker has no such group yet, or whose account has only the ACLs of its own.
func onlyOutage(err error) error {
	if _, refused := errors.AsType[kafka.Error](err); err == nil || refused && !connect.Outage(err) {
		return nil
	}
	return fmt.Errorf("use the table's group in Kafka: %w", err)
}
