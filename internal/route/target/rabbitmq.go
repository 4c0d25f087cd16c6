package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	// rabbitCalls is two, so that one call is written while the broker confirms the other.
	rabbitCalls, rabbitRecords = 2, 1000
	// mostHeaderBytes fit the one frame that a message's headers must share.
	mostHeaderBytes = 64 << 10
)

// RabbitMQ describes an exchange that takes each record as a persistent message.
type RabbitMQ struct {
	Endpoint
	// Exchange is "" for the default one, which routes to the queue that RoutingKey names.
	Exchange, RoutingKey string
}

func (q *RabbitMQ) identify() identities {
	return q.identities(func(u *url.URL) []string {
		return []string{"rabbitmq", cmp.Or(strings.TrimPrefix(u.Path, "/"), "/"), q.Exchange, q.RoutingKey}
	})
}

// exchange has one record of a key under way at a time, since the broker may refuse a message and take the next.
type exchange struct {
	*RabbitMQ
	receiver
	// links has one for each call that is not running. It is nil until it is needed.
	links chan *link
}

func (q *RabbitMQ) open(t *Target) (destination, error) {
	e := &exchange{RabbitMQ: q, receiver: t.receiver(q.identify()), links: make(chan *link, rabbitCalls)}
	for range rabbitCalls {
		e.links <- nil
	}
	return e, nil
}

func (e *exchange) manner() manner {
	return manner{calls: rabbitCalls, records: rabbitRecords, byKey: true}
}

func (e *exchange) close() {
	for range rabbitCalls {
		(<-e.links).close()
	}
}

// deliver sends a record alone once it is suspected, since the broker refuses one by closing the channel on all.
func (e *exchange) deliver(ctx context.Context, records []*record) {
	var together, alone []*record
	for _, r := range records {
		switch {
		case r.size()-len(r.value) > mostHeaderBytes:
			r.err = refusal{fmt.Errorf("its key and headers take over %d KB, which is too much for RabbitMQ", mostHeaderBytes>>10)}
		case isRefusal(r.failure):
			alone = append(alone, r)
		default:
			together = append(together, r)
		}
	}
	e.call(ctx, together)
	for _, r := range together {
		if isRefusal(r.err) && len(together) > 1 {
			alone = append(alone, r)
		}
	}
	for i, r := range alone {
		e.call(ctx, alone[i:i+1])
		if r.err != nil && !isRefusal(r.err) {
			conclude(alone[i:], r.err)
			return
		}
	}
}

func (e *exchange) call(ctx context.Context, records []*record) {
	if len(records) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, e.Timeout)
	defer cancel()
	l := <-e.links
	defer func() { e.links <- l }()
	if l == nil || l.channel.IsClosed() {
		l.close()
		var err error
		if l, err = e.dial(ctx, func(c *amqp.Channel) error { return c.Confirm(false) }); err != nil {
			conclude(records, err)
			return
		}
	}
	defer context.AfterFunc(ctx, l.cut)()

	ids, confirmations := make([]string, len(records)), make([]*amqp.DeferredConfirmation, len(records))
	var err error
	for i := 0; i < len(records) && err == nil; i++ {
		ids[i] = e.messageID(records[i])
		confirmations[i], err = l.channel.PublishWithDeferredConfirm(e.Exchange, e.RoutingKey, true, false, e.message(records[i], ids[i]))
	}
	var failure error
	for i, r := range records {
		r.err = nil
		if confirmations[i] != nil && confirmations[i].Wait() {
			continue
		}
		if failure == nil {
			failure = e.unconfirmed(ctx, l, err)
		}
		r.err = failure
	}
	// An unroutable message is confirmed too, after it was returned.
	returned := l.returned()
	for i, r := range records {
		if returned[ids[i]] {
			r.err = e.unroutable()
		}
	}
}

func (e *exchange) message(r *record, id string) amqp.Publishing {
	headers := make(amqp.Table, len(r.headers)+1)
	for _, h := range r.headers {
		headers[h.Key] = string(h.Value)
	}
	if r.key != nil {
		headers["key"] = string(r.key)
	}
	m := amqp.Publishing{DeliveryMode: amqp.Persistent, MessageId: id, ContentType: e.contentType(r), Timestamp: r.time, Headers: headers, Body: r.value}
	if kind := r.header("type"); len(kind) <= longestMessageID {
		m.Type = string(kind)
	}
	return m
}

// unconfirmed takes the error of publishing, or nil.
func (q *RabbitMQ) unconfirmed(ctx context.Context, l *link, err error) error {
	if err == nil && !l.channel.IsClosed() {
		return errors.New("RabbitMQ did not take the message: make room in the queue that is full, or bring back the one that is down")
	}
	l.cut()
	return q.failure(ctx, l, cmp.Or(l.cause(), err))
}

func (q *RabbitMQ) unroutable() error {
	if q.Exchange == "" {
		return fmt.Errorf("RabbitMQ has no queue %q: declare it, or correct rabbitmq.routing_key", q.RoutingKey)
	}
	return fmt.Errorf("RabbitMQ's exchange %q routes the key %q to no queue: bind one, or correct rabbitmq.routing_key", q.Exchange, q.RoutingKey)
}

// Test reports why messages would not be taken, so far as the broker says without being given one. It cannot see bindings.
func (q *RabbitMQ) Test(ctx context.Context) error {
	l, err := q.dial(ctx, (*amqp.Channel).Tx)
	if err != nil {
		return err
	}
	defer l.close()
	defer context.AfterFunc(ctx, l.cut)()
	// The exchange and the permissions are checked at once, and the message would be routed only by a commit.
	err = l.channel.PublishWithContext(ctx, q.Exchange, q.RoutingKey, false, false, amqp.Publishing{})
	if err == nil {
		err = l.channel.TxRollback()
	}
	if err != nil {
		l.cut()
		return q.failure(ctx, l, cmp.Or(l.cause(), err))
	}
	if q.Exchange == "" {
		_, err := l.channel.QueueDeclarePassive(q.RoutingKey, false, false, false, false, nil)
		if refused, ok := errors.AsType[*amqp.Error](err); ok && refused.Code == amqp.NotFound {
			return q.unroutable()
		}
	}
	return nil
}
