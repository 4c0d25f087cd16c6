package broker_test

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/binlane/binlane/internal/platform/broker"
)

// answerOnce is a server that gives its first request these bytes, and hangs up.
func answerOnce(t *testing.T, answer string) (address string) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		c, err := listener.Accept()
		if err != nil {
			return
		}
		defer c.Close()
		var size uint32
		_ = binary.Read(c, binary.BigEndian, &size)
		_, _ = io.CopyN(io.Discard, c, int64(size))
		_, _ = io.WriteString(c, answer)
	}()
	return listener.Addr().String()
}

func TestAnAnswerCostsNoMoreMemoryThanItBrings(t *testing.T) {
	for name, c := range map[string]struct {
		answer string
		want   error
	}{
		"another protocol": {"\x00\x00\x00\x40\x04\x00\x00\x00\x00\x00\x01\x00\x00\x00", broker.ErrNotKafka},
		"a web server":     {"HTTP/1.1\r\n\x01\x00\x00\x00", broker.ErrNotKafka},
		"a long list":      {"\x00\x00\x00\x0a\x00\x00\x00\x01\x00\x00\x01\x00\x00\x00", broker.ErrAnswer},
		"a long answer":    {"\x07\x00\x00\x00\x00\x00\x00\x01\x00\x00", io.ErrUnexpectedEOF},
	} {
		client := newClient(t, broker.Config{Seeds: []string{answerOnce(t, c.answer)}})
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := askAny(t.Context(), client)
		runtime.ReadMemStats(&after)
		if took := after.TotalAlloc - before.TotalAlloc; took > 16<<20 || !errors.Is(err, c.want) {
			t.Errorf("%s took %d bytes, and gave %v", name, took, err)
		}
	}
}

func produced(refusal kafka.Error, throttle time.Duration, request kmsg.Request) (kmsg.Response, error, bool) { //nolint:revive // the library's order
	response := request.ResponseKind().(*kmsg.ProduceResponse)
	response.ThrottleMillis = int32(throttle.Milliseconds())
	response.Topics = []kmsg.ProduceResponseTopic{{Topic: topic, Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: int16(refusal)}}}}
	return response, nil, true
}

// Callers try again at once after ErrThrottled.
func TestAThrottleDoesNotHideThatItsCallerHasEnded(t *testing.T) {
	cluster := newCluster(t, 1)
	client := newClient(t, broker.Config{Seeds: cluster.ListenAddrs()})
	cluster.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) { return produced(0, time.Hour, request) })
	must(t, produce(t.Context(), client))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := produce(ctx, client); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestASlowAnswerGivesNoBrokerAllOfTheNextOnesTime(t *testing.T) {
	first := newProxy(t, newCluster(t, 1).ListenAddrs()[0])
	client := newClient(t, broker.Config{Seeds: []string{first.Addr()}})
	must(t, askAny(t.Context(), client))
	client.Transport.(*broker.Transport).Took(kmsg.Metadata, time.Hour)
	first.Stall()
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Second)
	defer cancel()
	must(t, askAny(ctx, client))
}

// A broker that is cut off from its cluster still takes itself for the leader.
func TestALeaderThatCannotReplicateIsLookedUpAgain(t *testing.T) {
	for _, refusal := range []kafka.Error{kafka.RequestTimedOut, kafka.NotEnoughReplicas, kafka.NotEnoughReplicasAfterAppend} {
		cluster := newCluster(t, 2)
		client := newClient(t, broker.Config{Seeds: cluster.ListenAddrs()})
		must(t, cluster.MoveTopicPartition(topic, 0, 0))
		must(t, askLeader(t.Context(), client))
		must(t, cluster.MoveTopicPartition(topic, 0, 1))
		cluster.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
			cluster.KeepControl()
			if cluster.CurrentNode() == 0 {
				return produced(refusal, 0, request)
			}
			return produced(0, 0, request)
		})
		if first, second := produce(t.Context(), client), produce(t.Context(), client); !errors.Is(first, refusal) || second != nil {
			t.Errorf("got %v, and then %v", first, second)
		}
	}
}

// cutOff has broker 0 go on as the leader that it was, and tells which broker was last asked for an offset.
func cutOff(t *testing.T, cluster *kfake.Cluster, client *kafka.Client) (asked *atomic.Int32) {
	stale, err := broker.Ask[*kmsg.MetadataResponse](t.Context(), client.Transport.(*broker.Transport), broker.Place{}, &kmsg.MetadataRequest{Version: 8})
	must(t, err)
	must(t, cluster.MoveTopicPartition(topic, 0, 1))
	cluster.ControlKey(int16(kmsg.Metadata), func(kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		return stale, nil, cluster.CurrentNode() == 0
	})
	asked = new(atomic.Int32)
	cluster.ControlKey(int16(kmsg.ListOffsets), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		asked.Store(cluster.CurrentNode())
		response := request.ResponseKind().(*kmsg.ListOffsetsResponse)
		response.Topics = []kmsg.ListOffsetsResponseTopic{{Topic: topic, Partitions: make([]kmsg.ListOffsetsResponseTopicPartition, 1)}}
		return response, nil, true
	})
	return asked
}

func TestAFormerLeaderThatGoesOnAnsweringIsLeftForGood(t *testing.T) {
	cluster := newCluster(t, 2)
	client := newClient(t, broker.Config{Seeds: cluster.ListenAddrs()[:1]})
	must(t, cluster.MoveTopicPartition(topic, 0, 0))
	must(t, askLeader(t.Context(), client))
	asked := cutOff(t, cluster, client)
	later := func() int32 {
		client.Transport.(*broker.Transport).Age()
		must(t, askLeader(t.Context(), client))
		time.Sleep(10 * time.Millisecond)
		return asked.Load()
	}
	for began := time.Now(); later() == 0; {
		if time.Since(began) > 10*time.Second {
			t.Fatal("the former leader is still asked")
		}
	}
	for range 20 {
		if later() == 0 {
			t.Fatal("the former leader is asked again")
		}
	}
}
