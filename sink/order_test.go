package sink_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/rawproduce"
	"golang.org/x/sync/errgroup"

	"github.com/binlane/binlane/sink"
)

func TestEachKeyArrivesInOrder(t *testing.T) {
	const partitions, keys, each = 3, 8, 1000
	f := newFixture(t, setup{partitions: partitions})
	var senders errgroup.Group
	for key := range keys {
		senders.Go(func() error {
			message := sink.Message{Key: []byte(strconv.Itoa(key))}
			for n := range each {
				message.Value = fmt.Appendf(message.Value[:0], "%-1000d", n) // one buffer, as Send copies
				if err := f.Send(f.ctx, message); err != nil {
					return err
				}
			}
			return nil
		})
	}
	must(t, senders.Wait())
	f.flush()
	equal(t, "sent and acknowledged", [2]uint64{f.Sent(), f.Acknowledged()}, [2]uint64{keys * each, keys * each})

	next, total := map[string]int{}, 0
	for partition := range partitions {
		for _, record := range f.stored(partition) {
			key, value, _ := strings.Cut(record, "=")
			if value != strconv.Itoa(next[key]) {
				t.Fatalf("key %s has %s in place of %d", key, value, next[key])
			}
			next[key]++
			total++
		}
	}
	equal(t, "records", total, keys*each)
}

func TestNothingOvertakesAFailedBatch(t *testing.T) {
	type forward = func() (kafka.Response, error)
	for name, c := range map[string]struct {
		fail func(forward) (kafka.Response, error)
		want []string
	}{
		"refused": {
			func(forward) (kafka.Response, error) { return refusal(kafka.NotEnoughReplicas), nil },
			[]string{"k=1", "k=2", "k=3"},
		},
		"lost on its way": {
			func(forward) (kafka.Response, error) { return nil, io.ErrUnexpectedEOF },
			[]string{"k=1", "k=2", "k=3"},
		},
		"stored, but the answer is lost": {
			func(forward forward) (kafka.Response, error) {
				if _, err := forward(); err != nil {
					t.Error(err)
				}
				return nil, io.ErrUnexpectedEOF
			},
			[]string{"k=1", "k=1", "k=1", "k=2", "k=3"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			gate := newGate()
			var requests atomic.Int32
			f := newFixture(t, setup{intercept: func(ctx context.Context, request *rawproduce.Request, pass forward) (kafka.Response, error) {
				if requests.Add(1) > 2 {
					return pass()
				}
				return gate.intercept(ctx, request, func() (kafka.Response, error) { return c.fail(pass) })
			}})
			f.send("k", "1")
			f.await(gate)
			f.send("k", "2")
			f.send("k", "3")
			gate.open()
			f.flush()
			equal(t, "records", f.stored(0), c.want)
		})
	}
}

func TestBatchIsSplitToFitTheTopic(t *testing.T) {
	gate := newGate()
	f := newFixture(t, setup{intercept: gate.intercept, settings: []kafka.ConfigEntry{{ConfigName: "max.message.bytes", ConfigValue: "5000"}}})
	var want []string
	for range 38 {
		var value string // that compression cannot make fit
		for len(value) < 1000 {
			value += rand.Text()
		}
		f.send("k", value)
		want = append(want, "k="+value)
	}
	gate.open()
	f.flush()
	equal(t, "records", f.stored(0), want)
}

func TestRecordTooLargeHoldsItsPartitionUntilTheLimitIsRaised(t *testing.T) {
	const secret = "s3cret"
	f := newFixture(t, setup{})
	f.send("k", "1")
	f.send("k", padded(secret, 1100<<10))
	f.send("k", "3")
	if text := f.awaitTrouble().Error(); !strings.Contains(text, "max.message.bytes") || strings.Contains(text, secret) {
		t.Errorf("got %q, want the setting to raise, and no value", text)
	}
	equal(t, "acknowledged", f.Acknowledged(), 1)
	equal(t, "records", f.stored(0), []string{"k=1"})

	altered, err := f.client.IncrementalAlterConfigs(f.ctx, &kafka.IncrementalAlterConfigsRequest{
		Resources: []kafka.IncrementalAlterConfigsRequestResource{{
			ResourceType: kafka.ResourceTypeTopic, ResourceName: f.topic,
			Configs: []kafka.IncrementalAlterConfigsRequestConfig{{Name: "max.message.bytes", Value: "2000000"}},
		}},
	})
	must(t, err)
	must(t, altered.Resources[0].Error)
	f.flush()
	equal(t, "records", f.stored(0), []string{"k=1", "k=" + secret, "k=3"})
}
