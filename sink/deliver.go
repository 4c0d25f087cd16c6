package sink

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
)

const produceTimeout = 10 * time.Second

// partition is guarded by Sink.mu, except that its worker reads flying without it.
type partition struct {
	id int
	// limit is the bytes that a batch may have before compression.
	limit   int
	wake    chan struct{}
	waiting *batch
	flying  *batch
	failing bool
	// notBefore is when the broker's quota allows the next batch. It is the worker's.
	notBefore time.Time
}

// release has the worker take the waiting batch next, unless that is empty.
func (p *partition) release() {
	if b := p.waiting; b.count() > 0 && !b.released {
		b.released = true
		p.wake <- struct{}{} // there is room, since the worker takes a signal before each batch
	}
}

// deliver is a partition's worker. Batches grow with load, never on a timer:
// whatever gathered during one round trip goes out in the next.
func (s *Sink) deliver(ctx context.Context, p *partition) {
	for {
		select {
		case <-p.wake:
		case <-ctx.Done():
			return
		}
		s.mu.Lock()
		p.waiting, p.flying = p.flying, p.waiting
		s.announce()
		s.mu.Unlock()

		retried, err := s.produceAll(ctx, p, p.flying)
		if err != nil {
			return
		}

		s.mu.Lock()
		if b := p.flying; len(b.data) >= compressFrom { // the next is likely to compress as well as this
			p.limit = min(s.batchBytes, int(int64(largestSent*9/10)*int64(len(b.data))/int64(b.sentBytes())))
		}
		if retried {
			// The transport may still be reading the buffer for a request that timed out.
			p.flying = &batch{}
		} else {
			*p.flying = batch{numbers: p.flying.numbers[:0], data: p.flying.data[:0], compressed: p.flying.compressed[:0]}
		}
		s.announce()
		s.mu.Unlock()
	}
}

// produceAll returns an error only when ctx ends.
func (s *Sink) produceAll(ctx context.Context, p *partition, b *batch) (retried bool, err error) {
	pause := backoff.ExponentialBackOff{
		InitialInterval: 50 * time.Millisecond, MaxInterval: time.Second, Multiplier: 2, RandomizationFactor: 0.2,
	}
	if !s.Uncompressed() {
		b.compress()
	}
	if b.count() > 1 && b.sentBytes() > largestSent {
		return false, s.produceHalves(ctx, p, b)
	}
	for {
		first, err := s.produce(ctx, p, b)
		tooLarge := errors.Is(err, kafka.MessageSizeTooLarge) || errors.Is(err, kafka.RecordListTooLarge)
		lasting := tooLarge || errors.Is(err, kafka.InvalidRecord) || errors.Is(err, kafka.InvalidTimestamp)
		switch {
		case err == nil:
			if s.config.Appended != nil {
				s.config.Appended(ctx, p.id, first, first+int64(b.count()))
			}
			if s.config.Stored != nil {
				s.config.Stored(ctx, Receipt{Partition: p.id, First: first, Next: first + int64(b.count()), Last: b.numbers[b.count()-1]})
			}
			s.report(p, nil)
			return retried, nil
		case ctx.Err() != nil:
			return true, ctx.Err()
		case len(b.compressed) > 0 && (errors.Is(err, kafka.UnsupportedForMessageFormat) || errors.Is(err, kafka.UnsupportedCompressionType)):
			s.uncompressed.Store(true)
			b.compressed = nil
			again, err := s.produceAll(ctx, p, b)
			return retried || again, err
		case errors.Is(err, kafka.ThrottlingQuotaExceeded): // the broker is well, and the batch has not had its turn
			p.notBefore = time.Now().Add(max(time.Until(p.notBefore), pause.InitialInterval))
			continue
		case lasting && b.count() > 1:
			return retried, s.produceHalves(ctx, p, b)
		case tooLarge:
			err = fmt.Errorf("a record of %d bytes is too large: raise the topic's max.message.bytes: %w", len(b.data), err)
		}
		if lasting && s.config.Refused != nil && s.config.Refused(ctx, b.numbers[0], err) {
			s.report(p, nil)
			return retried, nil
		}
		retried = true
		s.report(p, fmt.Errorf("publish to topic %s: %w", s.config.Topic, err))
		if err := sleep(ctx, pause.NextBackOff()); err != nil {
			return true, err
		}
	}
}

func (s *Sink) produceHalves(ctx context.Context, p *partition, b *batch) error {
	for _, half := range b.halves() {
		if _, err := s.produceAll(ctx, p, &half); err != nil {
			return err
		}
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return nil
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Sink) produce(ctx context.Context, p *partition, b *batch) (first int64, err error) {
	if err := sleep(ctx, time.Until(p.notBefore)); err != nil {
		return 0, err
	}
	if s.config.Ready != nil {
		if err := s.config.Ready(ctx, p.id); err != nil {
			return 0, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, produceTimeout)
	defer cancel()
	response, err := s.config.Client.RawProduce(ctx, &kafka.RawProduceRequest{
		Topic: s.config.Topic, Partition: p.id, RequiredAcks: kafka.RequireAll,
		RawRecords: protocol.RawRecordSet{Reader: b.recordSet(time.Now())},
	})
	if err != nil {
		return 0, err
	}
	p.notBefore = time.Now().Add(response.Throttle)
	return response.BaseOffset, response.Error // a refusal comes with a nil err
}

func (s *Sink) report(p *partition, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	recovered := p.failing && err == nil
	if recovered {
		s.failing--
	} else if err != nil && !p.failing {
		s.failing++
	}
	p.failing = err != nil
	if s.config.Trouble != nil && (err != nil || recovered && s.failing == 0) {
		s.config.Trouble(err)
	}
}
