package bench

import (
	"context"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"
)

// warmBroker passes records through the broker in each way that a contender may.
// It is slow until Java has compiled it, and whoever came first would pay for that.
func (r *bench) warmBroker(ctx context.Context) error {
	r.Say("warming the broker up")
	bulk := r.scaled(1_000_000)
	if err := r.passRecords(ctx, kgo.Lz4Compression(), bulk, 0); err != nil {
		return err
	}
	return r.passRecords(ctx, kgo.NoCompression(), bulk, r.scaled(10_000))
}

// passRecords produces and consumes some records in bulk, and then some one at a time.
func (r *bench) passRecords(ctx context.Context, codec kgo.CompressionCodec, bulk, single int) error {
	defer r.Scope()()
	t, err := r.newTopic(ctx, r.newName())
	if err != nil {
		return err
	}
	producer, err := kgo.NewClient(kgo.SeedBrokers(t.addr), kgo.DefaultProduceTopic(t.name),
		kgo.ProducerLinger(0), kgo.ProducerBatchCompression(codec), kgo.DisableIdempotentWrite())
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
