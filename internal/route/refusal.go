package route

import (
	"context"
	"errors"
	"fmt"

	"github.com/segmentio/kafka-go"
)

// unquoted replaces the refusals in which a broker quotes the topic's name or the record's time.
func unquoted(err error) error {
	switch {
	case errors.Is(err, kafka.InvalidRecord):
		return errors.New("the topic's settings refuse the record, as a compacted topic does a null key")
	case errors.Is(err, kafka.InvalidTimestamp):
		return errors.New("the record's time is too far from the broker's: look at the clocks, and the topic's message.timestamp settings")
	}
	return err
}

// refuse reports whether a message that cannot be published is given up. If not, it parks the route.
func (p *publisher) refuse(ctx context.Context, m *Message, why error) (dropped bool) {
	r := p.runner.route
	if r.StatusColumn != nil {
		err := p.runner.Retry(ctx, PartDelivery, func(ctx context.Context) (err error) {
			dropped, err = r.StatusColumn.Fail(ctx, m, why.Error())
			return err
		})
		if err != nil {
			return false
		}
	}
	if dropped || p.runner.skips.use(m) {
		p.runner.host.Log.Warn().Str("route", r.Name).Bool("skipped", !dropped).Msg("a message is not published: " + why.Error())
		m.Dropped = true
		r.Tracker.Dropped.Add(1)
		p.unpark(m)
		return true
	}
	p.park(m, why)
	return false
}

// park tells of one message at a time, though each partition may have one.
func (p *publisher) park(m *Message, why error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.refused == nil {
		p.refused = m
		p.runner.Block(PartRefusal, fmt.Errorf("a message cannot be published: %w; the route is parked until it can, or until binlane route skip %s gives it up",
			why, p.runner.route.Name), "row "+m.Row)
	}
}

func (p *publisher) unpark(m *Message) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.refused == m {
		p.refused = nil
		p.runner.Block(PartRefusal, nil, "")
	}
}

// parkedBy returns the message that parks the route, or nil.
func (p *publisher) parkedBy() *Message {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.refused
}
