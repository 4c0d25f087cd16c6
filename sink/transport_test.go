package sink_test

import (
	"context"
	"net"
	"sync"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/produce"
	"github.com/segmentio/kafka-go/protocol/rawproduce"
)

// interceptor answers a produce request. forward takes it to the broker.
type interceptor func(ctx context.Context, request *rawproduce.Request, forward func() (kafka.Response, error)) (kafka.Response, error)

// faultyTransport puts faults between the sink and a real broker.
type faultyTransport struct {
	real      kafka.RoundTripper
	intercept interceptor
}

func (t faultyTransport) RoundTrip(ctx context.Context, addr net.Addr, request kafka.Request) (kafka.Response, error) {
	forward := func() (kafka.Response, error) { return t.real.RoundTrip(ctx, addr, request) }
	if batch, ok := request.(*rawproduce.Request); ok {
		return t.intercept(ctx, batch, forward)
	}
	return forward()
}

func partitionOf(request *rawproduce.Request) int {
	return int(request.Topics[0].Partitions[0].Partition)
}

// refusal is a broker's answer to a batch that it did not store.
func refusal(code kafka.Error) kafka.Response {
	return &produce.Response{Topics: []produce.ResponseTopic{{Partitions: []produce.ResponsePartition{{ErrorCode: int16(code)}}}}}
}

// gate holds requests back until it is opened.
type gate struct {
	reached, opened chan struct{}
	once            sync.Once
}

func newGate() *gate { return &gate{reached: make(chan struct{}), opened: make(chan struct{})} }

func (g *gate) open() { close(g.opened) }

func (g *gate) intercept(ctx context.Context, _ *rawproduce.Request, forward func() (kafka.Response, error)) (kafka.Response, error) {
	g.once.Do(func() { close(g.reached) })
	select {
	case <-g.opened:
		return forward()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
