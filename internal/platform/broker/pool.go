package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
)

// idleTimeout is less than what brokers and load balancers allow a quiet connection.
const idleTimeout = 30 * time.Second

// ErrThrottled means that a request was not sent, since a quota holds it back for longer than its caller has. It may be made again at once.
var ErrThrottled error = kafka.ThrottlingQuotaExceeded

// quota is one kind of request at one broker.
type quota struct {
	address string
	kind    protocol.ApiKey
}

// pool has the connections that no request is using.
type pool struct {
	config Config

	mu        sync.Mutex
	idle      map[string][]*conn
	throttled map[quota]time.Time
	closed    bool
}

// exchange makes one request of one broker.
func (p *pool) exchange(ctx context.Context, address string, request kafka.Request) (kafka.Response, error) {
	q := quota{address, request.ApiKey()}
	if err := p.awaitQuota(ctx, q); err != nil {
		return nil, err
	}
	if c := p.take(address); c != nil {
		// The broker may have closed it long ago, as at a restart.
		if answer, err := p.use(ctx, c, q, request); err == nil || !repeatable(request) || ctx.Err() != nil {
			return answer, err
		}
	}
	c, err := dial(ctx, p.config, address)
	if err != nil {
		return nil, err
	}
	return p.use(ctx, c, q, request)
}

func (p *pool) use(ctx context.Context, c *conn, q quota, request kafka.Request) (answer kafka.Response, err error) {
	err = c.within(ctx, func() (err error) {
		answer, err = c.roundTrip(request)
		return err
	})
	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil {
		if !errors.Is(err, context.Canceled) {
			p.closeIdle(q.address) // they are likely to have met the same fate
		}
		return nil, err
	}
	if wait := throttle(answer); wait > 0 {
		c.mutedUntil = time.Now().Add(wait)
		if c.mutedUntil.After(p.throttled[q]) {
			p.throttled[q] = c.mutedUntil
		}
	}
	p.keep(c)
	return answer, nil
}

// awaitQuota leaves the request half of its time, so that a throttle never reads as a broker's silence.
func (p *pool) awaitQuota(ctx context.Context, q quota) error {
	p.mu.Lock()
	wait := time.Until(p.throttled[q])
	p.mu.Unlock()
	if wait <= 0 {
		return ctx.Err()
	}
	var err error
	if deadline, bounded := ctx.Deadline(); bounded && wait > time.Until(deadline)/2 {
		wait, err = time.Until(deadline)/2, fmt.Errorf("broker %s throttles %s requests: %w", q.address, q.kind, ErrThrottled)
	}
	pause(ctx, wait)
	return cmp.Or(ctx.Err(), err)
}

// take returns the connection that was used last, of those that the broker would serve now, or nil.
func (p *pool) take(address string) *conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	for i, c := range slices.Backward(p.idle[address]) {
		if now.After(c.mutedUntil) && now.Before(c.idleUntil) {
			p.idle[address] = slices.Delete(p.idle[address], i, i+1)
			c.closer.Stop()
			return c
		}
	}
	return nil
}

// keep is called with mu held.
func (p *pool) keep(c *conn) {
	life := idleTimeout
	if !c.retires.IsZero() {
		life = min(life, time.Until(c.retires))
	}
	if p.closed || life <= 0 {
		c.close()
		return
	}
	c.idleUntil = time.Now().Add(life)
	p.idle[c.address] = append(p.idle[c.address], c)
	c.closer = time.AfterFunc(life, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if i := slices.Index(p.idle[c.address], c); i >= 0 {
			p.idle[c.address] = slices.Delete(p.idle[c.address], i, i+1)
			c.close()
		}
	})
}

// closeIdle is called with mu held.
func (p *pool) closeIdle(address string) {
	for _, c := range p.idle[address] {
		c.closer.Stop()
		c.close()
	}
	delete(p.idle, address)
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for address := range p.idle {
		p.closeIdle(address)
	}
}
