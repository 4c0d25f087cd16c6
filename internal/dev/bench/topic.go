package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/binlane/binlane/internal/dev/rig"
)

const partitions = 3

// offsets holds one for each partition.
type offsets [partitions]int64

func (o offsets) since(from offsets) (count int) {
	for i := range o {
		count += int(o[i] - from[i])
	}
	return count
}

// A topic's records carry the time at which the broker appended them.
type topic struct {
	kafka      *kgo.Client
	name, addr string
}

func (r *bench) newTopic(ctx context.Context, name string) (topic, error) {
	t := topic{kafka: r.kafka, name: name, addr: r.broker.Addr()}
	create := kmsg.NewPtrCreateTopicsRequest()
	create.Topics = []kmsg.CreateTopicsRequestTopic{{
		Topic: name, NumPartitions: partitions, ReplicationFactor: 1,
		Configs: []kmsg.CreateTopicsRequestTopicConfig{{Name: "message.timestamp.type", Value: new("LogAppendTime")}},
	}}
	created, err := create.RequestWith(ctx, r.kafka)
	if err == nil {
		err = kerr.ErrorForCode(created.Topics[0].ErrorCode)
	}
	if err != nil {
		return t, fmt.Errorf("create topic %s: %w", name, err)
	}
	r.OnClose(func() error { return t.remove(ctx) })
	return t, nil
}

func (t topic) remove(ctx context.Context) error {
	remove := kmsg.NewPtrDeleteTopicsRequest()
	remove.TopicNames, remove.Topics = []string{t.name}, []kmsg.DeleteTopicsRequestTopic{{Topic: &t.name}}
	_, err := remove.RequestWith(ctx, t.kafka)
	return err
}

// ends waits for the leaders of a topic that is new.
func (t topic) ends(ctx context.Context) (offsets, error) {
	for began := time.Now(); ; {
		ends, err := t.listEnds(ctx)
		if !kerr.IsRetriable(err) || time.Since(began) > rig.Patience {
			return ends, err
		}
		if err := rig.Sleep(ctx, rig.PollEvery); err != nil {
			return ends, err
		}
	}
}

func (t topic) listEnds(ctx context.Context) (ends offsets, err error) {
	list := kmsg.NewPtrListOffsetsRequest()
	list.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: t.name}}
	for i := range int32(partitions) {
		latest := kmsg.NewListOffsetsRequestTopicPartition()
		latest.Partition, latest.Timestamp = i, -1
		list.Topics[0].Partitions = append(list.Topics[0].Partitions, latest)
	}
	listed, err := list.RequestWith(ctx, t.kafka)
	if err != nil {
		return ends, err
	}
	for _, listedTopic := range listed.Topics {
		for _, p := range listedTopic.Partitions {
			ends[p.Partition], err = p.Offset, errors.Join(err, kerr.ErrorForCode(p.ErrorCode))
		}
	}
	return ends, err
}

// await returns once the topic has count records after from.
func (t topic) await(ctx context.Context, from offsets, count int, producer rig.Process) error {
	return rig.AwaitCount(ctx, count, func() (int, error) {
		ends, err := t.ends(ctx)
		return ends.since(from), err
	}, producer)
}

// read visits count records after from, each as soon as it has it.
func (t topic) read(ctx context.Context, from offsets, count int, visit func(*kgo.Record)) error {
	starts := map[int32]kgo.Offset{}
	for i, offset := range from {
		starts[int32(i)] = kgo.NewOffset().At(offset)
	}
	consumer, err := kgo.NewClient(kgo.SeedBrokers(t.addr), kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{t.name: starts}))
	if err != nil {
		return err
	}
	defer consumer.Close()
	for count > 0 {
		waiting, cancel := context.WithTimeout(ctx, rig.Patience)
		fetched := consumer.PollFetches(waiting)
		cancel()
		if err := fetched.Err(); err != nil {
			return fmt.Errorf("read topic %s, with %d records to come: %w", t.name, count, err)
		}
		fetched.EachRecord(visit)
		count -= fetched.NumRecords()
	}
	return nil
}
