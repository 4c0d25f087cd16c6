package target

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// farewell is how long a broker may take to agree that a connection ends.
const farewell = time.Second

// link is a connection to RabbitMQ with one channel. One call uses it at a time.
type link struct {
	socket     net.Conn
	connection *amqp.Connection
	channel    *amqp.Channel
	returns    chan amqp.Return
	closes     chan *amqp.Error
	// alarm is nil unless the broker has blocked the connection, and then says why.
	alarm atomic.Pointer[string]
}

// dial has prepare put the channel in its mode.
func (q *RabbitMQ) dial(ctx context.Context, prepare func(*amqp.Channel) error) (_ *link, err error) {
	l := &link{}
	defer func() {
		if err != nil {
			err = q.failure(ctx, l, err)
		}
	}()
	if l.socket, err = new(net.Dialer).DialContext(ctx, "tcp", q.Address()); err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, l.cut)()
	properties := amqp.NewConnectionProperties()
	properties.SetClientConnectionName("binlane")
	l.connection, err = amqp.DialConfig(q.URL.String(), amqp.Config{
		Dial: func(string, string) (net.Conn, error) { return l.socket, nil }, TLSClientConfig: q.TLS.Clone(), Properties: properties,
	})
	if err == nil {
		go l.watch(l.connection.NotifyBlocked(make(chan amqp.Blocking, 1)))
		l.channel, err = l.connection.Channel()
	}
	if err == nil {
		// The library drops what a listener has no room for.
		l.returns = l.channel.NotifyReturn(make(chan amqp.Return, rabbitRecords))
		l.closes = l.channel.NotifyClose(make(chan *amqp.Error, 1))
		err = prepare(l.channel)
	}
	if err != nil {
		l.cut()
		return nil, err
	}
	return l, nil
}

func (l *link) watch(blocks <-chan amqp.Blocking) {
	for b := range blocks {
		if b.Active {
			l.alarm.Store(&b.Reason)
		} else {
			l.alarm.Store(nil)
		}
	}
}

// cut ends whatever waits on the link. The library heeds no context once it has begun to write.
func (l *link) cut() { _ = l.socket.Close() }

// close may be called on nil.
func (l *link) close() {
	if l != nil {
		defer time.AfterFunc(farewell, l.cut).Stop()
		_ = l.connection.Close() // the broker logs a warning for a socket that just ends
		l.cut()
	}
}

// cause waits for the channel to end, and returns why it did, or nil.
func (l *link) cause() error {
	if err := <-l.closes; err != nil {
		return err
	}
	return nil
}

// returned takes the ids of the messages that the broker has given back.
func (l *link) returned() map[string]bool {
	ids := map[string]bool{}
	for len(l.returns) > 0 {
		ids[(<-l.returns).MessageId] = true
	}
	return ids
}

// failure describes why a link could not be made, or has ended.
func (q *RabbitMQ) failure(ctx context.Context, l *link, err error) error {
	name := "RabbitMQ at " + q.Address()
	if alarm := l.alarm.Load(); alarm != nil {
		return fmt.Errorf("%s blocks its publishers, being %s: free memory or disk there", name, *alarm)
	}
	said, ok := errors.AsType[*amqp.Error](err)
	switch {
	case !ok || ctx.Err() != nil:
	case errors.Is(err, amqp.ErrCredentials), errors.Is(err, amqp.ErrSASL):
		return fmt.Errorf("%s refuses the login: correct the user and the password in rabbitmq.url", name)
	case errors.Is(err, amqp.ErrVhost), said.Code == amqp.NotAllowed:
		return fmt.Errorf("%s refuses the virtual host: correct the path of rabbitmq.url, or give the user permissions there", name)
	case said.Code == amqp.NotFound:
		return fmt.Errorf("%s has no exchange %q: declare it, or correct rabbitmq.exchange", name, q.Exchange)
	case said.Code == amqp.AccessRefused:
		return fmt.Errorf("%s does not let the user publish (%s): give it the write permission with rabbitmqctl set_permissions", name, said.Reason)
	case said.Code == amqp.PreconditionFailed:
		return refusal{errors.New("RabbitMQ refuses the message, as it does one that is too large: raise its max_message_size")}
	}
	return q.explain(ctx, err, "RabbitMQ", "rabbitmq")
}
