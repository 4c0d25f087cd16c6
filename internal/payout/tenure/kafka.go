package tenure

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/platform/connect"
)

// groupPrefix begins the name of a table's group. That has no members, and each pipeline commits
// to it for its own topic: no offset, and its note as the metadata.
const groupPrefix = "binlane-table."

// noOffset shows as no lag in tools, and noGeneration is for a commit from outside a group.
const noOffset, noGeneration = -1, -1

const settleTries, settlePause = 40, 50 * time.Millisecond

// settling asks again while a new topic, or a new cluster's offsets, are on their way to the group's broker.
func settling(ask func() error) (err error) {
	for range settleTries {
		err = ask()
		if !errors.Is(err, kafka.UnknownTopicOrPartition) && !errors.Is(err, kafka.NotCoordinatorForGroup) && !errors.Is(err, kafka.GroupLoadInProgress) {
			break
		}
		time.Sleep(settlePause)
	}
	return err
}

func (t *Tenure) kafkaNotes(ctx context.Context, key string) (notes []note, err error) {
	if t.Kafka == nil {
		return nil, nil
	}
	var fetched *kafka.OffsetFetchResponse
	err = settling(func() (err error) {
		fetched, err = t.Kafka.Client.OffsetFetch(ctx, &kafka.OffsetFetchRequest{GroupID: groupPrefix + key})
		if err != nil {
			return err
		}
		return fetched.Error
	})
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
	err = settling(func() error { return t.commitOnce(ctx, key, string(metadata)) })
	if errors.Is(err, kafka.UnknownTopicOrPartition) {
		return nil // a deleted topic is a gap, which a start does not wait for
	}
	return onlyOutage(err)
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
