package sink

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/segmentio/kafka-go"
)

const produceTimeout = 10 * time.Second

// partition is guarded by Sink.mu, except that its worker reads flying without it.
type partition struct {
	id      int
	wake    chan struct{}
	waiting *batch
	flying  *batch
	failing bool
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

		retried, err := s.produceAll(ctx, p)
		if err != nil {
			return
		}

		s.mu.Lock()
		if retried {
			// The transport may still be reading the buffer for a request that timed out.
			p.flying = &batch{}
		} else {
			*p.flying = batch{data: p.flying.data[:0], spans: p.flying.spans[:0]}
		}
		s.announce()
		s.mu.Unlock()
	}
}

// produceAll returns an error only when ctx ends.
func (s *Sink) produceAll(ctx context.Context, p *partition) (retried bool, err error) {
	pause := backoff.ExponentialBackOff{
		InitialInterval: 50 * time.Millisecond, MaxInterval: time.Second, Multiplier: 2, RandomizationFactor: 0.2,
	}
	rest := p.flying.spans
	for count := len(rest); len(rest) > 0; {
		count = min(count, len(rest))
		first, err := s.produce(ctx, p.id, p.flying.records(rest[:count]))
		tooLarge := errors.Is(err, kafka.MessageSizeTooLarge) || errors.Is(err, kafka.RecordListTooLarge)
		switch {
		case err == nil:
			if s.config.Appended != nil {
				s.config.Appended(ctx, p.id, first, first+int64(count))
			}
			rest = rest[count:]
			s.report(p, nil)
			continue
		case ctx.Err() != nil:
			return true, ctx.Err()
		case tooLarge && count > 1:
			count /= 2
			continue
		case tooLarge:
			err = fmt.Errorf("a record of %d bytes is too large: raise the topic's max.message.bytes: %w", rest[0].end-rest[0].start, err)
		}
		retried = true
		s.report(p, fmt.Errorf("publish to topic %s: %w", s.config.Topic, err))
		select {
		case <-time.After(pause.NextBackOff()):
		case <-ctx.Done():
			return true, ctx.Err()
		}
	}
	return retried, nil
}

func (s *Sink) produce(ctx context.Context, partition int, records kafka.RecordReader) (first int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, produceTimeout)
	defer cancel()
	response, err := s.config.Client.Produce(ctx, &kafka.ProduceRequest{
		Topic: s.config.Topic, Partition: partition, RequiredAcks: kafka.RequireAll, Records: records,
	})
	if err != nil {
		return 0, err
	}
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
