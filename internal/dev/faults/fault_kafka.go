package faults

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/dev/rig"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/platform/connect"
)

const (
	// groupsTopic has one partition here, whose leader coordinates the consumer group.
	groupsTopic  = "__consumer_offsets"
	adminTimeout = 5 * time.Second
)

func (f *fault) topic() string { return "binlane." + f.name }

func (f *fault) restartBroker(ctx context.Context) error {
	return f.rebootBroker(ctx, (*stack.Kafka).Stop)
}

func (f *fault) killBroker(ctx context.Context) error {
	return f.rebootBroker(ctx, (*stack.Kafka).Kill)
}

// rebootBroker strikes a broker that leads one of the pipeline's partitions.
func (f *fault) rebootBroker(ctx context.Context, end func(*stack.Kafka) error) error {
	cluster := connect.NewKafka(f.kafka.Addrs())
	defer cluster.Close()
	led, err := awaitInSync(ctx, cluster.Client, f.topic())
	if err != nil {
		return err
	}
	broker := f.kafka.Brokers[led[f.random.IntN(len(led))].Leader.ID-1]
	return f.reboot(ctx, func() error { return end(broker) }, broker.Start)
}

// someBrokers returns the way to one broker, or to two, or to all.
func (f *fault) someBrokers() []*stack.Proxy {
	ways := f.kafka.Proxies
	f.random.Shuffle(len(ways), func(i, j int) { ways[i], ways[j] = ways[j], ways[i] })
	return ways[f.random.IntN(len(ways)):]
}

func (f *fault) cutKafka(ctx context.Context) error { return f.cut(ctx, f.someBrokers()...) }

func (f *fault) stallKafka(ctx context.Context) error {
	return f.stall(ctx, sessionTimeout, 3*sessionTimeout, f.someBrokers()...)
}

// changeLeaders gives another broker to the group, and to each partition of the transfers, the feed and one outbox.
func (f *fault) changeLeaders(ctx context.Context) error {
	cluster := connect.NewKafka(f.kafka.Addrs())
	defer cluster.Close()
	topics := []string{f.topic(), groupsTopic, f.shop.feedTopic(), f.shop.topicOf(trackedOutbox, "")}
	led, err := awaitInSync(ctx, cluster.Client, topics...)
	if err != nil {
		return err
	}
	f.meetLoad(ctx)
	step := 1 + f.random.IntN(2)
	heir := func(p kafka.Partition) int { return 1 + (p.Leader.ID-1+step)%len(f.kafka.Brokers) }
	return rig.Persist(ctx, "new leaders", func() error {
		now, err := awaitInSync(ctx, cluster.Client, topics...)
		for i := range now {
			if now[i].Leader.ID == led[i].Leader.ID {
				err = errors.Join(err, fmt.Errorf("partition %d of %s has its leader still", now[i].ID, now[i].Topic), elect(ctx, cluster.Client, now[i], heir(now[i])))
			}
		}
		return err
	})
}

// elect puts the broker first among the partition's replicas, and has Kafka prefer it.
func elect(ctx context.Context, client *kafka.Client, p kafka.Partition, broker int) error {
	order := []int{broker}
	for _, replica := range p.Replicas {
		if replica.ID != broker {
			order = append(order, replica.ID)
		}
	}
	assigned, err := client.AlterPartitionReassignments(ctx, &kafka.AlterPartitionReassignmentsRequest{
		Topic: p.Topic, Timeout: adminTimeout,
		Assignments: []kafka.AlterPartitionReassignmentsRequestAssignment{{PartitionID: p.ID, BrokerIDs: order}},
	})
	if err != nil {
		return err
	}
	elected, err := client.ElectLeaders(ctx, &kafka.ElectLeadersRequest{Topic: p.Topic, Partitions: []int{p.ID}, Timeout: adminTimeout})
	if err != nil {
		return err
	}
	return errors.Join(assigned.Error, elected.Error)
}

// awaitInSync returns the topics' partitions, in a fixed order, once each has a leader and all its replicas.
func awaitInSync(ctx context.Context, client *kafka.Client, topics ...string) (all []kafka.Partition, err error) {
	err = rig.Persist(ctx, "the brokers to be in sync", func() error {
		metadata, err := client.Metadata(ctx, &kafka.MetadataRequest{Topics: topics})
		if err != nil {
			return err
		}
		all = nil
		for _, topic := range metadata.Topics {
			all, err = append(all, topic.Partitions...), errors.Join(err, topic.Error)
		}
		if slices.ContainsFunc(all, func(p kafka.Partition) bool { return p.Leader.ID < 1 || len(p.Isr) < len(p.Replicas) }) {
			return errors.New("a partition lacks its leader or a replica")
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(all, func(a, b kafka.Partition) int { return cmp.Or(cmp.Compare(a.Topic, b.Topic), a.ID-b.ID) })
	return all, nil
}
