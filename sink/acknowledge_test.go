package sink_test

import (
	"context"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/rawproduce"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/sink"
)

// keyIn holds a key for each of two partitions.
var keyIn = [2]string{"21", "abc"}

// ended is a context under which a call fails exactly if it would have to wait.
func ended(t *testing.T) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	return ctx
}

func TestBatchesAskForAllReplicas(t *testing.T) {
	var acks atomic.Int32
	f := newFixture(t, setup{intercept: func(_ context.Context, request *rawproduce.Request, forward func() (kafka.Response, error)) (kafka.Response, error) {
		acks.Store(int32(request.Acks))
		return forward()
	}})
	f.send("k", "1")
	f.flush()
	equal(t, "acks", kafka.RequiredAcks(acks.Load()), kafka.RequireAll)
}

func TestAcknowledgedStopsBeforeTheOldestOpenMessage(t *testing.T) {
	gate := newGate()
	f := newFixture(t, setup{partitions: 2, intercept: func(ctx context.Context, request *rawproduce.Request, forward func() (kafka.Response, error)) (kafka.Response, error) {
		if partitionOf(request) == 0 {
			return gate.intercept(ctx, request, forward)
		}
		return forward()
	}})
	f.send(keyIn[1], "1")
	f.flush()
	f.send(keyIn[0], "2")
	f.await(gate)
	f.send(keyIn[1], "3")
	f.send(keyIn[0], "4")
	stacktest.Eventually(t, "the free partition's delivery", func() bool { return len(f.stored(1)) == 2 })

	equal(t, "sent and acknowledged", [2]uint64{f.Sent(), f.Acknowledged()}, [2]uint64{4, 1})
	wantError(t, "Flush", f.Flush(ended(t)), context.Canceled)
	gate.open()
	f.flush()
	equal(t, "acknowledged", f.Acknowledged(), 4)
	equal(t, "records", f.stored(0), []string{keyIn[0] + "=2", keyIn[0] + "=4"})
}

// Just after Send a message is in no request yet.
func TestAcknowledgedNeverPassesTheBroker(t *testing.T) {
	var stored atomic.Uint64
	f := newFixture(t, setup{intercept: func(_ context.Context, _ *rawproduce.Request, forward func() (kafka.Response, error)) (kafka.Response, error) {
		response, err := forward()
		stored.Add(1)
		return response, err
	}})
	for range 100 {
		f.send("k", "v")
		if acknowledged, stored := f.Acknowledged(), stored.Load(); acknowledged > stored {
			t.Fatalf("%d messages are acknowledged, and %d stored", acknowledged, stored)
		}
		f.flush()
	}
}

func TestSendBlocksWhileItsPartitionIsFull(t *testing.T) {
	const size, bound = 10_000, 1 << 20
	gate := newGate()
	f := newFixture(t, setup{intercept: gate.intercept})
	f.send("k", "first")
	f.await(gate)

	want := []string{"k=first"}
	for n := 0; ; n++ {
		if n*size > bound {
			t.Fatalf("the sink took %d bytes behind a batch in flight", n*size)
		}
		if err := f.Send(ended(t), sink.Message{Key: []byte("k"), Value: []byte(padded(strconv.Itoa(n), size))}); err != nil {
			wantError(t, "Send", err, context.Canceled)
			break
		}
		want = append(want, "k="+strconv.Itoa(n))
	}
	equal(t, "sent", f.Sent(), uint64(len(want)))

	go gate.open()
	f.send("k", padded("last", size))
	f.flush()
	equal(t, "records", f.stored(0), append(want, "k=last"))
}

func TestCloseEndsWaitsAndAcknowledgesNothing(t *testing.T) {
	gate := newGate()
	f := newFixture(t, setup{intercept: gate.intercept})
	large := sink.Message{Key: []byte("k"), Value: make([]byte, 800<<10)}
	must(t, f.Send(f.ctx, large))
	must(t, f.Send(f.ctx, large))
	f.await(gate)

	waits := make(chan error, 2)
	go func() { waits <- f.Send(f.ctx, large) }()
	go func() { waits <- f.Flush(f.ctx) }()
	f.Close()
	wantError(t, "a waiting call", <-waits, sink.ErrClosed)
	wantError(t, "a waiting call", <-waits, sink.ErrClosed)
	wantError(t, "a later Send", f.Send(f.ctx, sink.Message{}), sink.ErrClosed)
	equal(t, "acknowledged", f.Acknowledged(), 0)
}

func TestTroubleEndsOnceEveryPartitionDelivers(t *testing.T) {
	var (
		healed   [2]atomic.Bool
		refusals [2]atomic.Int32
	)
	f := newFixture(t, setup{partitions: 2, intercept: func(_ context.Context, request *rawproduce.Request, forward func() (kafka.Response, error)) (kafka.Response, error) {
		if healed[partitionOf(request)].Load() {
			return forward()
		}
		refusals[partitionOf(request)].Add(1)
		return refusal(kafka.NotEnoughReplicas), nil
	}})
	f.send(keyIn[0], "1")
	f.send(keyIn[1], "2")
	stacktest.Eventually(t, "both to fail and try again", func() bool { return min(refusals[0].Load(), refusals[1].Load()) >= 2 })

	healed[0].Store(true)
	stacktest.Eventually(t, "the first to deliver", func() bool { return f.Acknowledged() == 1 })
	for _, err := range f.reported() {
		wantError(t, "a report", err, kafka.NotEnoughReplicas)
	}
	healed[1].Store(true)
	f.flush()
	must(t, f.trouble())
}
