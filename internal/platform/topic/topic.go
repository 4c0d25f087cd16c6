// Package topic creates, grows, describes and reads a Kafka topic.
//
// Invariants:
//   - Only Ensure creates a topic, even on a broker that would do so at first use.
//   - A read belongs to no group, and commits nothing.
//   - A read passes over producers' transactions and their markers, and takes neither for a hole.
package topic

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/platform/connect"
)

const (
	// spreadTime is how long the brokers may take to learn of new partitions, and electionTime to give them leaders.
	spreadTime   = 2 * time.Second
	electionTime = 10 * time.Second
	pollEvery    = 100 * time.Millisecond
)

var namePattern = regexp.MustCompile(`^[A-Za-z0-9_.-]+$`)

// IsName reports whether Kafka allows the name for a topic.
func IsName(name string) bool {
	return len(name) <= 249 && name != "." && name != ".." && namePattern.MatchString(name)
}

// Spec says which topic to use, and how to create it.
type Spec struct {
	Name       string
	Partitions int
	// ReplicationFactor is 0 for one that fits the cluster, and -1 for the broker's default.
	ReplicationFactor int
}

// Topic is a topic of a cluster. It need not exist.
type Topic struct {
	Kafka *connect.Kafka
	Name  string
}

// Ensure creates the topic if there is none, and returns the ends of all its partitions.
func (t *Topic) Ensure(ctx context.Context, spec Spec) ([]int64, error) {
	count, err := t.count(ctx)
	if unseen(err) {
		if err = t.create(ctx, spec); err == nil {
			count, err = t.count(ctx)
		}
	}
	if err != nil {
		return nil, t.Kafka.Explain(ctx, err)
	}
	return t.newEnds(ctx, count)
}

// unseen reports whether metadata lacks a topic, or ACLs hide whether there is one.
func unseen(err error) bool {
	return errors.Is(err, kafka.UnknownTopicOrPartition) || errors.Is(err, kafka.TopicAuthorizationFailed)
}

// newEnds is Ends for partitions that may be new, and take a moment to get their leaders.
func (t *Topic) newEnds(ctx context.Context, partitions int) ([]int64, error) {
	ends, err := t.Ends(ctx, partitions)
	for began := time.Now(); errors.As(err, new(kafka.Error)) && time.Since(began) < electionTime && ctx.Err() == nil; {
		time.Sleep(pollEvery)
		ends, err = t.Ends(ctx, partitions)
	}
	return ends, err
}

func (t *Topic) count(ctx context.Context) (int, error) {
	metadata, err := t.Kafka.Client.Metadata(ctx, &kafka.MetadataRequest{Topics: []string{t.Name}})
	if err != nil {
		return 0, err
	}
	if len(metadata.Topics) == 0 {
		return 0, kafka.UnknownTopicOrPartition
	}
	return len(metadata.Topics[0].Partitions), metadata.Topics[0].Error
}

func (t *Topic) create(ctx context.Context, spec Spec) error {
	cluster, err := t.Kafka.Client.Metadata(ctx, &kafka.MetadataRequest{Topics: []string{t.Name}})
	if err != nil {
		return err
	}
	plan, err := t.Plan(ctx, spec, len(cluster.Brokers))
	if err != nil {
		return err
	}
	created, err := t.Kafka.Client.CreateTopics(ctx, t.request(plan))
	if err != nil {
		return err
	}
	if err := created.Errors[t.Name]; errors.Is(err, kafka.TopicAuthorizationFailed) {
		return fmt.Errorf("the account may neither see topic %s nor create it: give it the ACLs that binlane check prints, or correct its name", t.Name)
	} else if err != nil && !errors.Is(err, kafka.TopicAlreadyExists) {
		return fmt.Errorf("cannot create topic %s: create it yourself, or correct kafka.partitions and kafka.replication_factor (%w)", t.Name, err)
	}
	return nil
}

// Ends returns the offset after the last acknowledged record of each of the first partitions.
// It asks every leader, so it also tests that the topic can be reached.
func (t *Topic) Ends(ctx context.Context, partitions int) ([]int64, error) {
	ends, err := t.offsets(ctx, partitions, kafka.LastOffset)
	return ends, t.Kafka.Explain(ctx, err)
}

// Starts returns the offset of the oldest record of each of the first partitions.
func (t *Topic) Starts(ctx context.Context, partitions int) ([]int64, error) {
	starts, err := t.offsets(ctx, partitions, kafka.FirstOffset)
	return starts, t.Kafka.Explain(ctx, err)
}

// offsets reads metadata, which may be slow, only to say why the leaders have not answered.
func (t *Topic) offsets(ctx context.Context, partitions int, which int64) ([]int64, error) {
	offsets, err := t.list(ctx, 0, partitions, which)
	// Another process may just have added partitions.
	for began := time.Now(); errors.Is(err, kafka.UnknownTopicOrPartition); {
		count, countErr := t.count(ctx)
		switch late := time.Since(began) > spreadTime; {
		case errors.Is(countErr, kafka.UnknownTopicOrPartition):
			return nil, fmt.Errorf("topic %s was deleted, which leaves a gap: create it again with %d partitions, then run binlane sweep (%w)", t.Name, partitions, countErr)
		case countErr != nil:
			return nil, countErr
		case late && count < partitions:
			return nil, fmt.Errorf("topic %s was deleted and made again with too few partitions, which leaves a gap: give it %d, then run binlane sweep (%w)",
				t.Name, partitions, kafka.UnknownTopicOrPartition)
		case late:
			return nil, err
		}
		time.Sleep(pollEvery)
		offsets, err = t.list(ctx, 0, partitions, which)
	}
	if errors.Is(err, kafka.TopicAuthorizationFailed) {
		return nil, fmt.Errorf("the account may not see topic %s: give it the ACLs that binlane check prints (%w)", t.Name, kafka.TopicAuthorizationFailed)
	}
	return offsets, err
}

// list asks about so many partitions, from the first one given.
func (t *Topic) list(ctx context.Context, first, partitions int, which int64) ([]int64, error) {
	requests := make([]kafka.OffsetRequest, partitions)
	for i := range requests {
		requests[i] = kafka.OffsetRequest{Partition: first + i, Timestamp: which}
	}
	listed, err := t.Kafka.Client.ListOffsets(ctx, &kafka.ListOffsetsRequest{Topics: map[string][]kafka.OffsetRequest{t.Name: requests}})
	if err != nil {
		return nil, fmt.Errorf("topic %s is not available: look at its brokers (%w)", t.Name, err)
	}
	offsets := make([]int64, partitions)
	for _, p := range listed.Topics[t.Name] {
		if p.Error != nil {
			return nil, fmt.Errorf("partition %d of topic %s is not available: look at its brokers (%w)", p.Partition, t.Name, p.Error)
		}
		offsets[p.Partition-first] = max(p.FirstOffset, p.LastOffset) // the one not asked for is -1
	}
	return offsets, nil
}
