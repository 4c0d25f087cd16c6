package main

import (
	"context"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"
)

// warmBroker passes records through the broker, in bulk and then one at a time.
// It is slow until Java has compiled it, and whoever came first would pay for that.
func (r *rig) warmBroker(ctx context.Context) error {
	defer r.closeTo(len(r.closers))
	r.say("warming the broker up")
	bulk, single := r.scaled(2_000_000), r.scaled(10_000)
	t, err := r.newTopic(ctx, r.newName())
	if err != nil {
		return err
	}
	producer, err := kgo.NewClient(kgo.SeedBrokers(t.addr), kgo.DefaultProduceTopic(t.name),
		kgo.ProducerLinger(0), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.DisableIdempotentWrite())
	if err != nil {
		return err
	}
	defer producer.Close()
	value := make([]byte, 400)
	record := func(i int) *kgo.Record { return kgo.KeySliceRecord([]byte(strconv.Itoa(i)), value) }
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error { return t.read(ctx, offsets{}, bulk+single, func(*kgo.Record) {}) })
	both.Go(func() error {
		sent := kgo.AbortingFirstErrPromise(producer)
		for i := range bulk {
			producer.Produce(ctx, record(i), sent.Promise())
		}
		err := sent.Err()
		for i := 0; i < single && err == nil; i++ {
			err = producer.ProduceSync(ctx, record(i)).FirstErr()
		}
		return err
	})
	return both.Wait()
}
