package faults

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/segmentio/kafka-go"
)

// published is a record on an outbox's topic.
type published struct {
	message
	partition int
}

// topicReader reads the outboxes' topics as any consumer would, without binlane's code.
type topicReader struct {
	client *kafka.Client
	next   map[topicPartition]int64
	// records are in each partition's order.
	records []published
}

type topicPartition struct {
	topic     string
	partition int
}

func (s *shop) outboxTopics() []string {
	topics := []string{s.topicOf(trackedOutbox, "")}
	for _, messageType := range messageTypes {
		topics = append(topics, s.topicOf(plainOutbox, messageType))
	}
	return topics
}

// catchUp reads to the topics' ends. One that binlane has not made has no records.
func (r *topicReader) catchUp(ctx context.Context, topics []string) error {
	metadata, err := r.client.Metadata(ctx, &kafka.MetadataRequest{Topics: topics})
	if err != nil {
		return err
	}
	for _, topic := range metadata.Topics {
		if topic.Error != nil && !errors.Is(topic.Error, kafka.UnknownTopicOrPartition) {
			return fmt.Errorf("describe topic %s: %w", topic.Name, topic.Error)
		}
		for _, p := range topic.Partitions {
			for more := true; more; {
				if more, err = r.fetch(ctx, topicPartition{topic.Name, p.ID}); err != nil {
					return fmt.Errorf("read partition %d of topic %s: %w", p.ID, topic.Name, err)
				}
			}
		}
	}
	return nil
}

func (r *topicReader) fetch(ctx context.Context, from topicPartition) (more bool, err error) {
	fetched, err := r.client.Fetch(ctx, &kafka.FetchRequest{
		Topic: from.topic, Partition: from.partition, Offset: r.next[from], MaxBytes: 1 << 20, MaxWait: time.Second,
	})
	if err == nil {
		err = fetched.Error
	}
	for err == nil {
		var record *kafka.Record
		// A fetch begins with a whole batch.
		if record, err = fetched.Records.ReadRecord(); err == nil && record.Offset >= r.next[from] {
			err = r.keep(from, record)
		}
	}
	if errors.Is(err, io.EOF) {
		return r.next[from] < fetched.HighWatermark, nil
	}
	return false, err
}

func (r *topicReader) keep(from topicPartition, record *kafka.Record) error {
	key, keyErr := textOf(record.Key)
	payload, err := textOf(record.Value)
	if err := cmp.Or(keyErr, err); err != nil {
		return err
	}
	m := message{topic: from.topic, key: key, payload: payload}
	for _, header := range record.Headers {
		switch header.Key {
		case "id":
			m.id = string(header.Value)
		case "type":
			m.messageType = string(header.Value)
		}
	}
	r.records, r.next[from] = append(r.records, published{m, from.partition}), record.Offset+1
	return nil
}

func textOf(bytes kafka.Bytes) (text, error) {
	if bytes == nil {
		return text{}, nil
	}
	value, err := kafka.ReadAll(bytes)
	return some(string(value)), err
}
