// Package broker takes each request to the Kafka broker that it is for. It stands in for kafka-go's
// Transport, which polls for every topic, waits for a silent broker, and ignores quotas and the end of a session.
//
// Invariants:
//   - It asks only about the topics that requests name, and never has one created.
//   - Leaders and coordinators are remembered until a request there fails. Metadata itself is always a broker's answer.
//   - The leaders of a topic in use are also looked up now and then, which no request waits for.
//   - What any broker can answer does not wait for a silent one.
//   - A broker that throttles a kind of request gets none of that kind until the time is over. Other kinds go on.
//   - A connection serves one request at a time, and none once its SASL session is near its end.
//   - A batch of records is sent once. Any other request may be sent again.
package broker

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/createtopics"
	"github.com/segmentio/kafka-go/protocol/describeconfigs"
	"github.com/segmentio/kafka-go/protocol/fetch"
	"github.com/segmentio/kafka-go/protocol/listoffsets"
	"github.com/segmentio/kafka-go/protocol/metadata"
	"github.com/segmentio/kafka-go/protocol/produce"
	"github.com/segmentio/kafka-go/protocol/rawproduce"
	"github.com/segmentio/kafka-go/sasl"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"
)

// Config says how to reach a cluster.
type Config struct {
	// Seeds are the addresses of some brokers, at least one.
	Seeds []string
	// TLS is nil for plaintext, and SASL for no account.
	TLS  *tls.Config
	SASL sasl.Mechanism
}

// Transport is a kafka.RoundTripper for one cluster. Its methods may be called from any goroutine.
type Transport struct {
	pool
	// life ends at Close, and with it the lookups that outlast their callers.
	life    context.Context
	end     context.CancelFunc
	lookups singleflight.Group

	mu     sync.Mutex
	places map[Place]holder
	// lookedUp is when each topic's leaders were last asked for.
	lookedUp map[string]time.Time
	// brokers has the addresses that the cluster last gave, by id.
	brokers map[int32]string
	// Of the addresses that answer what any broker can, answering is asked first and doubted last. took is how long each kind last took.
	answering, doubted string
	took               map[protocol.ApiKey]time.Duration
}

// New connects when first used. Close it when done.
func New(config Config) *Transport {
	t := &Transport{
		pool:   pool{config: config, idle: map[string][]*conn{}, throttled: map[quota]time.Time{}},
		places: map[Place]holder{}, lookedUp: map[string]time.Time{}, took: map[protocol.ApiKey]time.Duration{},
	}
	t.life, t.end = context.WithCancel(context.Background())
	return t
}

// Close closes the connections, each once its request has ended.
func (t *Transport) Close() {
	t.end()
	t.close()
}

// RoundTrip ignores the address, since a transport has one cluster. A request for records must name one partition.
func (t *Transport) RoundTrip(ctx context.Context, _ net.Addr, request kafka.Request) (kafka.Response, error) {
	switch r := request.(type) {
	case *metadata.Request:
		return t.describe(ctx, r.TopicNames)
	case *createtopics.Request:
		return t.create(ctx, r)
	case protocol.Splitter:
		return t.split(ctx, r)
	}
	return t.route(ctx, request)
}

func (t *Transport) route(ctx context.Context, request kafka.Request) (kafka.Response, error) {
	switch r := request.(type) {
	case *rawproduce.Request:
		return t.send(ctx, Place{Topic: r.Topics[0].Topic, Partition: r.Topics[0].Partitions[0].Partition}, r)
	case *produce.Request:
		return t.send(ctx, Place{Topic: r.Topics[0].Topic, Partition: r.Topics[0].Partitions[0].Partition}, r)
	case *fetch.Request:
		return t.send(ctx, Place{Topic: r.Topics[0].Topic, Partition: r.Topics[0].Partitions[0].Partition}, r)
	case *listoffsets.Request:
		return t.send(ctx, Place{Topic: r.Topics[0].Topic, Partition: r.Topics[0].Partitions[0].Partition}, r)
	case *describeconfigs.Request:
		if of := r.Resources[0]; kafka.ResourceType(of.ResourceType) == kafka.ResourceTypeBroker {
			id, _ := strconv.ParseInt(of.ResourceName, 10, 32) // a broker refuses any other name
			return t.sendToBroker(ctx, int32(id), r)
		}
	case protocol.GroupMessage:
		return t.send(ctx, Place{Group: r.Group()}, request)
	case protocol.BrokerMessage:
		return t.sendToController(ctx, request)
	}
	return t.sendToAny(ctx, request)
}

// send asks again, and only once, if the place that it remembered is no longer right.
func (t *Transport) send(ctx context.Context, to Place, request kafka.Request) (kafka.Response, error) {
	if to == (Place{}) {
		return t.sendToAny(ctx, request)
	}
	for first := true; ; first = false {
		address, remembered, err := t.locate(ctx, to)
		if err != nil {
			return nil, err
		}
		answer, err := t.exchange(ctx, address, request)
		if err == nil && !refuses(answer, elsewhere...) || errors.Is(err, context.Canceled) || errors.Is(err, ErrThrottled) {
			return answer, err
		}
		t.forget(to)
		if !first || !remembered || !repeatable(request) || ctx.Err() != nil {
			return answer, err
		}
	}
}

// repeatable is false for records, which can be read only once, and whose sender has to know of each try.
func repeatable(request kafka.Request) bool { return request.ApiKey() != protocol.Produce }

func (t *Transport) split(ctx context.Context, splitter protocol.Splitter) (kafka.Response, error) {
	parts, merger, err := splitter.Split(protocol.Cluster{}) // only ListGroups, which binlane does not ask, is split by brokers
	if err != nil {
		return nil, err
	}
	answers := make([]any, len(parts))
	var asking errgroup.Group
	for i, part := range parts {
		asking.Go(func() (err error) {
			answers[i], err = t.route(ctx, part)
			return err
		})
	}
	if err := asking.Wait(); err != nil {
		return nil, err
	}
	return merger.Merge(parts, answers)
}

// sendToBroker takes an id from the latest metadata.
func (t *Transport) sendToBroker(ctx context.Context, id int32, request kafka.Request) (kafka.Response, error) {
	t.mu.Lock()
	address, known := t.brokers[id]
	t.mu.Unlock()
	if !known {
		return nil, kafka.BrokerNotAvailable
	}
	return t.exchange(ctx, address, request)
}

// sendToController begins with a broker that answers, since without ZooKeeper each passes such a request on.
func (t *Transport) sendToController(ctx context.Context, request kafka.Request) (kafka.Response, error) {
	if _, err := t.sendToAny(ctx, versionsRequest()); err != nil {
		return nil, err
	}
	answer, err := t.exchange(ctx, t.candidates()[0], request)
	if err != nil || !refuses(answer, kafka.NotController) {
		return answer, err
	}
	cluster, err := t.describe(ctx, []string{})
	if err != nil {
		return nil, err
	}
	return t.sendToBroker(ctx, cluster.ControllerID, request)
}

// create returns once metadata has the new topics, which the brokers learn of a moment after the controller.
func (t *Transport) create(ctx context.Context, request *createtopics.Request) (kafka.Response, error) {
	answer, err := t.sendToController(ctx, request)
	created, _ := answer.(*createtopics.Response)
	if err != nil || request.ValidateOnly {
		return answer, err
	}
	for _, topic := range created.Topics {
		for topic.ErrorCode == 0 {
			cluster, err := t.describe(ctx, []string{topic.Name})
			if err != nil || !refuses(cluster, kafka.UnknownTopicOrPartition) || !pause(ctx, pollEvery) {
				break
			}
		}
	}
	return answer, nil
}

// pause reports whether ctx has lasted.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
