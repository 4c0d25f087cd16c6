package sink_test

import (
	"bytes"
	"context"
	"io"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/produce"
	"github.com/segmentio/kafka-go/protocol/rawproduce"

	"github.com/binlane/binlane/sink"
)

func TestABrokerThatRefusesTheCodecGetsPlainBatches(t *testing.T) {
	for _, code := range []kafka.Error{kafka.UnsupportedForMessageFormat, kafka.UnsupportedCompressionType} {
		var tries atomic.Int32
		f := newFixture(t, setup{intercept: func(_ context.Context, _ *rawproduce.Request, forward func() (kafka.Response, error)) (kafka.Response, error) {
			if tries.Add(1) == 1 {
				return refusal(code), nil
			}
			return forward()
		}})
		messages := varied(150, func(size int) []byte { return make([]byte, size) })
		f.gatherAll(messages)
		equal(t, "records", f.messages(0), messages)
		equal(t, "uncompressed", f.Uncompressed(), true)
		equal(t, "troubles", len(f.reported()), 0)
	}
}

func TestAQuotaIsWaitedForAndIsNoTrouble(t *testing.T) {
	const throttle = 300 * time.Millisecond
	var times []time.Time
	f := newFixture(t, setup{intercept: func(_ context.Context, _ *rawproduce.Request, forward func() (kafka.Response, error)) (kafka.Response, error) {
		times = append(times, time.Now())
		if len(times) == 1 {
			return nil, kafka.ThrottlingQuotaExceeded
		}
		answer, err := forward()
		if err == nil {
			answer.(*produce.Response).ThrottleTimeMs = int32(throttle.Milliseconds())
		}
		return answer, err
	}})
	for range 2 {
		f.send("kim", "paid")
		f.flush()
	}
	equal(t, "the next batch has waited", times[2].Sub(times[1]) >= throttle, true)
	equal(t, "troubles", len(f.reported()), 0)
}

func TestNoBatchIsTooLargeForAConsumerWithAQuota(t *testing.T) {
	const tenSecondsAt30KB = 300 << 10
	f := newFixture(t, setup{intercept: func(_ context.Context, request *rawproduce.Request, forward func() (kafka.Response, error)) (kafka.Response, error) {
		records := &request.Topics[0].Partitions[0].RecordSet
		sent, err := io.ReadAll(records.Reader)
		if err != nil || len(sent) > tenSecondsAt30KB {
			t.Errorf("a batch has %d bytes (%v)", len(sent), err)
		}
		records.Reader = bytes.NewReader(sent)
		return forward()
	}})
	var messages []sink.Message
	for n := range 45 { // the middle third compresses well
		value := make([]byte, 60<<10)
		if n/15 != 1 {
			value = noise(len(value))
		}
		messages = append(messages, sink.Message{Value: value, Time: longAgo})
	}
	f.gatherAll(messages)
	same := slices.EqualFunc(f.messages(0), messages, func(a, b sink.Message) bool { return bytes.Equal(a.Value, b.Value) })
	equal(t, "the same records", same, true)
}
