package broker

import (
	"cmp"
	"context"
	"net"
	"strconv"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/findcoordinator"
	"github.com/segmentio/kafka-go/protocol/metadata"
)

const (
	lookupTimeout = 30 * time.Second
	// leadersLife is how long a broker that is cut off from its cluster may pass for the leader of a partition that gets no records.
	leadersLife = 30 * time.Second
	pollEvery   = 50 * time.Millisecond
	// coordinatorTries lets a new cluster make its topic of offsets, which the first question about a group has it do.
	coordinatorTries = 40
)

// Place is a partition's leader, a group's coordinator, or, if it is zero, any broker.
type Place struct {
	Topic     string
	Partition int32
	Group     string
}

// holder is the broker at a place. A later leader has a higher epoch.
type holder struct {
	address string
	epoch   int32
}

// elsewhere are the refusals after which a place is looked up again. The last three are all that a former leader says while it is cut off from its cluster.
var elsewhere = []kafka.Error{
	kafka.UnknownTopicOrPartition, kafka.LeaderNotAvailable, kafka.NotLeaderForPartition, kafka.ReplicaNotAvailable, kafka.KafkaStorageError,
	kafka.FencedLeaderEpoch, kafka.UnknownTopicID, kafka.InconsistentTopicID, kafka.GroupCoordinatorNotAvailable, kafka.NotCoordinatorForGroup,
	kafka.RequestTimedOut, kafka.NotEnoughReplicas, kafka.NotEnoughReplicasAfterAppend,
}

func address(host string, port int32) string { return net.JoinHostPort(host, strconv.Itoa(int(port))) }

// locate shares a lookup among its callers, and lets it outlast them. A slow answer thus serves the next try of one who gave up.
func (t *Transport) locate(ctx context.Context, place Place) (address string, remembered bool, err error) {
	address, due := t.recall(place)
	if address != "" && !due {
		return address, true, nil
	}
	looked := t.lookups.DoChan(place.Topic+"/"+place.Group, func() (any, error) {
		ctx, cancel := context.WithTimeout(t.life, lookupTimeout)
		defer cancel()
		if place.Group != "" {
			return t.findCoordinator(ctx, place.Group)
		}
		return t.findLeaders(ctx, place.Topic)
	})
	if address != "" {
		return address, true, nil
	}
	select {
	case <-ctx.Done():
		return "", false, ctx.Err()
	case result := <-looked:
		found, _ := result.Val.(map[int32]string)
		address, exists := found[place.Partition]
		switch {
		case result.Err != nil:
			return "", false, result.Err
		case !exists:
			return "", false, kafka.UnknownTopicOrPartition
		case address == "":
			return "", false, kafka.LeaderNotAvailable
		}
		return address, false, nil
	}
}

// recall tells one caller that a topic's leaders are due for a lookup.
func (t *Transport) recall(place Place) (address string, due bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	address = t.places[place].address
	due = address != "" && place.Topic != "" && time.Since(t.lookedUp[place.Topic]) > leadersLife
	if due {
		t.lookedUp[place.Topic] = time.Now()
		t.doubt()
	}
	return address, due
}

func (t *Transport) forget(place Place) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.places, place)
	t.doubt()
}

// doubt has another broker asked next, since one that is cut off from its cluster would name the same place for ever. It is called with mu held.
func (t *Transport) doubt() { t.answering, t.doubted = "", cmp.Or(t.answering, t.doubted) }

// findCoordinator returns its address as that of partition 0.
func (t *Transport) findCoordinator(ctx context.Context, group string) (map[int32]string, error) {
	for try := 1; ; try++ {
		answer, err := t.sendToAny(ctx, &findcoordinator.Request{Key: group})
		if err != nil {
			return nil, err
		}
		found, _ := answer.(*findcoordinator.Response)
		switch refusal := kafka.Error(found.ErrorCode); {
		case refusal == 0:
			t.mu.Lock()
			defer t.mu.Unlock()
			t.places[Place{Group: group}] = holder{address: address(found.Host, found.Port)}
			return map[int32]string{0: address(found.Host, found.Port)}, nil
		case refusal != kafka.GroupCoordinatorNotAvailable || try == coordinatorTries || !pause(ctx, pollEvery):
			return nil, refusal
		}
	}
}

// findLeaders returns an address for each partition, which is empty if that has no leader.
func (t *Transport) findLeaders(ctx context.Context, topic string) (map[int32]string, error) {
	cluster, err := t.describe(ctx, []string{topic})
	if err != nil {
		return nil, err
	}
	leaders, brokers := map[int32]string{}, addresses(cluster)
	for _, found := range cluster.Topics {
		err = cmp.Or(err, Refusal(found.ErrorCode))
		for _, partition := range found.Partitions {
			leaders[partition.PartitionIndex] = brokers[partition.LeaderID]
		}
	}
	return leaders, err
}

// describe asks for the topics' metadata, and remembers their leaders, unless it remembers later ones.
func (t *Transport) describe(ctx context.Context, topics []string) (*metadata.Response, error) {
	answer, err := t.sendToAny(ctx, &metadata.Request{TopicNames: topics})
	if err != nil {
		return nil, err
	}
	cluster, _ := answer.(*metadata.Response)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.brokers = addresses(cluster)
	for _, topic := range cluster.Topics {
		if _, known := t.lookedUp[topic.Name]; !known {
			t.lookedUp[topic.Name] = time.Now() // recall moves it on, so that brokers take turns however often one is asked
		}
		for _, partition := range topic.Partitions {
			place := Place{Topic: topic.Name, Partition: partition.PartitionIndex}
			if known := t.places[place]; known.address == "" || known.epoch <= partition.LeaderEpoch {
				t.places[place] = holder{t.brokers[partition.LeaderID], partition.LeaderEpoch}
			}
		}
	}
	return cluster, nil
}

func addresses(cluster *metadata.Response) map[int32]string {
	brokers := map[int32]string{}
	for _, b := range cluster.Brokers {
		brokers[b.NodeID] = address(b.Host, b.Port)
	}
	return brokers
}
