package broker

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/apiversions"
	"github.com/segmentio/kafka-go/protocol/saslauthenticate"
	"github.com/segmentio/kafka-go/protocol/saslhandshake"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// ClientID is the name by which a broker's quotas and logs know binlane.
	ClientID = "binlane"
	// greetTimeout is how long a broker has to take a connection and say its first word.
	greetTimeout = 5 * time.Second
)

// conn is a connection to a broker.
type conn struct {
	address string
	socket  net.Conn
	wire    *protocol.Conn
	// sent is the number of the latest request.
	sent int32
	// newest has the broker's newest version of each request, and agreed the newest that kafka-go has too.
	newest, agreed map[protocol.ApiKey]int16
	// retires is zero unless the broker ends SASL sessions. It hangs up on the first request after that end.
	retires time.Time

	// These are the pool's. A broker reads nothing from a connection while it throttles it.
	mutedUntil, idleUntil time.Time
	closer                *time.Timer
}

func versionsRequest() kafka.Request { return new(apiversions.Request) }

func dial(ctx context.Context, config Config, address string) (*conn, error) {
	greeting, cancel := context.WithTimeout(ctx, greetTimeout)
	defer cancel()
	socket, err := new(net.Dialer).DialContext(greeting, "tcp", address)
	if err != nil {
		return nil, err
	}
	stream := socket
	if config.TLS != nil {
		named := config.TLS.Clone()
		if named.ServerName == "" {
			named.ServerName, _, _ = net.SplitHostPort(address) // it was dialled
		}
		stream = tls.Client(socket, named)
	}
	c := &conn{address: address, socket: socket, wire: protocol.NewConn(stream, ClientID), newest: map[protocol.ApiKey]int16{}, agreed: map[protocol.ApiKey]int16{}}
	err = c.within(greeting, c.agreeOnVersions)
	if err == nil && config.SASL != nil {
		err = c.within(ctx, func() error { return c.authenticate(ctx, config.SASL) })
	}
	return c, err
}

// close says no goodbye in TLS, which could block.
func (c *conn) close() { _ = c.socket.Close() }

// within closes the connection if talk fails, or ctx ends first.
func (c *conn) within(ctx context.Context, talk func() error) error {
	spare := context.AfterFunc(ctx, c.close)
	err := talk()
	if !spare() {
		return fmt.Errorf("broker %s has not answered: %w", c.address, ctx.Err())
	}
	if err != nil {
		c.close()
	}
	return err
}

func (c *conn) roundTrip(request kafka.Request) (kafka.Response, error) {
	c.sent++
	kind := request.ApiKey()
	version := c.agreed[kind]
	switch r := request.(type) {
	case question:
		return r.ask(c)
	case protocol.PreparedMessage:
		r.Prepare(version)
	case protocol.RawExchanger:
		if r.Required(c.agreed) { // SASL before Kafka 1.0
			return r.RawExchange(c.wire)
		}
	}
	if err := protocol.WriteRequest(c.wire, version, c.sent, ClientID, request); err != nil {
		return nil, err
	}
	if r, optional := request.(interface{ HasResponse() bool }); optional && !r.HasResponse() {
		return nil, nil //nolint:nilnil // as kafka-go has it for records that ask for no acknowledgement
	}
	shape := kmsg.ResponseForKey(int16(kind))
	shape.SetVersion(version)
	frame, err := c.receive(shape)
	if err != nil {
		return nil, err
	}
	_, answer, err := protocol.ReadResponse(bytes.NewReader(frame), kind, version)
	return answer, err
}

func (c *conn) agreeOnVersions() error {
	answer, err := c.roundTrip(versionsRequest())
	if err != nil {
		return err
	}
	offered, _ := answer.(*apiversions.Response)
	for _, api := range offered.ApiKeys {
		kind := protocol.ApiKey(api.ApiKey)
		c.newest[kind], c.agreed[kind] = api.MaxVersion, kind.SelectVersion(api.MinVersion, api.MaxVersion)
	}
	return Refusal(offered.ErrorCode)
}

// Refusable is a SASL conversation that is told when the broker has refused its proof.
type Refusable interface{ Refused() }

func (c *conn) authenticate(ctx context.Context, mechanism sasl.Mechanism) error {
	answer, err := c.roundTrip(&saslhandshake.Request{Mechanism: mechanism.Name()})
	if err != nil {
		return err
	}
	if accepted, _ := answer.(*saslhandshake.Response); accepted.ErrorCode != 0 {
		return Refusal(accepted.ErrorCode)
	}
	conversation, says, err := mechanism.Start(ctx)
	for done := false; !done && err == nil; {
		var challenge []byte
		if challenge, err = c.prove(says); err == nil {
			done, says, err = conversation.Next(ctx, challenge)
		}
	}
	if r, cares := conversation.(Refusable); cares && errors.Is(err, kafka.SASLAuthenticationFailed) {
		r.Refused()
	}
	return err
}

// prove takes one turn in a SASL conversation.
func (c *conn) prove(says []byte) (challenge []byte, err error) {
	began := time.Now()
	answer, err := c.roundTrip(&saslauthenticate.Request{AuthBytes: says})
	if err != nil {
		return nil, err
	}
	heard, _ := answer.(*saslauthenticate.Response)
	if heard.ErrorCode != 0 {
		return nil, fmt.Errorf("%w: %s", kafka.Error(heard.ErrorCode), heard.ErrorMessage)
	}
	if life := time.Duration(heard.SessionLifetimeMs) * time.Millisecond; life > 0 {
		c.retires = began.Add(life - life/4)
	}
	return heard.AuthBytes, nil
}
