package broker_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/platform/broker"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const topic = "payouts"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newCluster(t *testing.T, brokers int) *kfake.Cluster {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(brokers), kfake.SeedTopics(1, topic))
	must(t, err)
	t.Cleanup(cluster.Close)
	return cluster
}

func newClient(t *testing.T, config broker.Config) *kafka.Client {
	transport := broker.New(config)
	t.Cleanup(transport.Close)
	return &kafka.Client{Addr: kafka.TCP(config.Seeds...), Transport: transport, Timeout: time.Minute}
}

func newProxy(t *testing.T, target string) *stack.Proxy {
	proxy, err := stack.StartProxy(target)
	must(t, err)
	t.Cleanup(func() { must(t, proxy.Close()) })
	return proxy
}

func imitate(t *testing.T, imitation stack.Imitation) *stack.KafkaProxy {
	proxy, err := stack.StartKafkaProxy(newCluster(t, 1).ListenAddrs()[0], imitation)
	must(t, err)
	t.Cleanup(func() { must(t, proxy.Close()) })
	return proxy
}

func askLeader(ctx context.Context, client *kafka.Client) error {
	listed, err := client.ListOffsets(ctx, &kafka.ListOffsetsRequest{Topics: map[string][]kafka.OffsetRequest{topic: {kafka.LastOffsetOf(0)}}})
	if err != nil {
		return err
	}
	return listed.Topics[topic][0].Error
}

func askAny(ctx context.Context, client *kafka.Client) error {
	_, err := client.Metadata(ctx, &kafka.MetadataRequest{Topics: []string{topic}})
	return err
}

func produce(ctx context.Context, client *kafka.Client) error {
	answer, err := client.Produce(ctx, &kafka.ProduceRequest{Topic: topic, RequiredAcks: kafka.RequireAll, Records: kafka.NewRecordReader(kafka.Record{})})
	if err != nil {
		return err
	}
	return answer.Error
}

func TestABrokerThatFallsSilentOrGoesHoldsNoOtherUp(t *testing.T) {
	cluster := newCluster(t, 1)
	first, second := newProxy(t, cluster.ListenAddrs()[0]), newProxy(t, cluster.ListenAddrs()[0])
	client := newClient(t, broker.Config{Seeds: []string{first.Addr(), second.Addr()}})
	must(t, askAny(t.Context(), client))
	first.Stall() // on a connection that is open
	must(t, askAny(t.Context(), client))
	second.Refuse() // which leaves only the address that the cluster gave
	second.Cut()
	must(t, askAny(t.Context(), client))
}

func TestPlacesAreRememberedUntilTheyMove(t *testing.T) {
	cluster := newCluster(t, 3)
	client := newClient(t, broker.Config{Seeds: cluster.ListenAddrs()})
	var lookups atomic.Int32
	for _, key := range []kmsg.Key{kmsg.Metadata, kmsg.FindCoordinator} {
		cluster.ControlKey(int16(key), func(kmsg.Request) (kmsg.Response, error, bool) {
			lookups.Add(1)
			return nil, nil, false
		})
	}
	askBoth := func() {
		t.Helper()
		must(t, askLeader(t.Context(), client))
		offsets, err := client.OffsetFetch(t.Context(), &kafka.OffsetFetchRequest{GroupID: "group"})
		must(t, err)
		if errors.Is(offsets.Error, kafka.NotCoordinatorForGroup) {
			t.Fatal(offsets.Error)
		}
	}
	for node := range int32(3) {
		must(t, cluster.MoveTopicPartition(topic, 0, node))
		cluster.RehashCoordinators()
		askBoth()
	}
	before := lookups.Load()
	for range 20 {
		askBoth()
	}
	if more := lookups.Load() - before; before == 0 || more > 10 { // a few may have been on their way to a second broker
		t.Errorf("%d lookups came after the first %d", more, before)
	}
}

func TestASlowLookupServesTheNextTry(t *testing.T) {
	client := newClient(t, broker.Config{Seeds: []string{imitate(t, stack.Imitation{MetadataDelay: 500 * time.Millisecond}).Addr()}})
	for range 100 {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		err := askLeader(ctx, client)
		cancel()
		if err == nil {
			return
		}
	}
	t.Error("a caller with less time than a lookup takes is never served")
}

func TestAThrottleHoldsBackOnlyItsKind(t *testing.T) {
	cluster := newCluster(t, 1)
	client := newClient(t, broker.Config{Seeds: cluster.ListenAddrs()})
	throttleNext := func(d time.Duration) {
		cluster.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
			response := request.ResponseKind().(*kmsg.ProduceResponse)
			response.ThrottleMillis = int32(d.Milliseconds())
			response.Topics = []kmsg.ProduceResponseTopic{{Topic: topic, Partitions: make([]kmsg.ProduceResponseTopicPartition, 1)}}
			return response, nil, true
		})
		must(t, produce(t.Context(), client))
	}
	began := time.Now()
	throttleNext(300 * time.Millisecond)
	throttleNext(time.Hour)
	if took := time.Since(began); took < 300*time.Millisecond {
		t.Errorf("the next batch was answered after %s", took)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 400*time.Millisecond)
	defer cancel()
	if err := produce(ctx, client); !errors.Is(err, broker.ErrThrottled) {
		t.Errorf("a batch with too little time got %v", err)
	}
	must(t, askLeader(t.Context(), client))
}

func TestNoRequestComesAfterItsSessionsEnd(t *testing.T) {
	const life = 2 * time.Second
	proxy := imitate(t, stack.Imitation{SessionLife: life})
	client := newClient(t, broker.Config{Seeds: []string{proxy.Addr()}, SASL: plain.Mechanism{Username: "u", Password: "p"}})
	must(t, produce(t.Context(), client))
	time.Sleep(life)
	must(t, produce(t.Context(), client))
	if expired := proxy.Expired.Load(); expired != 0 {
		t.Errorf("the broker hung up on %d requests", expired)
	}
}

func TestAConnectionThatTheBrokerClosedIsNoFailure(t *testing.T) {
	seed := newProxy(t, newCluster(t, 1).ListenAddrs()[0])
	client := newClient(t, broker.Config{Seeds: []string{seed.Addr()}})
	for range 2 {
		_, err := client.ApiVersions(t.Context(), &kafka.ApiVersionsRequest{}) // which tells of no other address
		must(t, err)
		seed.Cut()
	}
}
