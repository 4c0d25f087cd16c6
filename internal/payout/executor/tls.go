package executor

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/binlane/binlane/internal/platform/connect"
)

const (
	// longVerdict is how long a service that has yet to answer may take to refuse a client certificate.
	longVerdict = 500 * time.Millisecond
	// ticketWait is that for one which answers, and sends session tickets. It passes only if none comes.
	ticketWait = 2 * time.Second
	// shortVerdict, and twice the handshake's own time, is that for one which answers, and sends none.
	shortVerdict = 10 * time.Millisecond
	// plainGreeting is how long a service with an http URL has to show that it speaks TLS.
	plainGreeting = time.Second
)

func (p *pool) peer() connect.Peer {
	return connect.Peer{
		Name: "the executor at " + p.address, Section: "executor.tls", Plain: "write http:// in " + p.urlKey, TLS: p.transport.TLSClientConfig,
	}
}

func (p *pool) dialTLS(ctx context.Context, _, _ string) (net.Conn, error) {
	h, err := p.shakeHands(ctx)
	if err != nil {
		return nil, err
	}
	return h.conn, nil
}

// A handshake makes one connection with TLS.
//
// In TLS 1.3 the client's handshake is over before the service has looked at its certificate. A
// request that was written at once would cross the refusal, which often comes as a bare hang-up, and
// would be in doubt. So none is written before the verdict: a session ticket, or else silence.
type handshake struct {
	pool *pool
	conn *tls.Conn
	// asked means that the service asked for a client certificate.
	asked bool
	// untilTicket makes a session ticket end the read that is under way.
	untilTicket atomic.Bool
	ticketed    atomic.Bool
}

func (p *pool) shakeHands(ctx context.Context) (*handshake, error) {
	raw, err := new(net.Dialer).DialContext(ctx, "tcp", p.address)
	if err != nil {
		return nil, err
	}
	h, peer, began := &handshake{pool: p}, p.peer(), time.Now()
	h.conn = tls.Client(raw, h.watch(peer.TLS, urlTemplate{address: p.address}.name()))
	if err = h.conn.HandshakeContext(ctx); err == nil && h.asked && h.conn.ConnectionState().Version == tls.VersionTLS13 {
		err = h.awaitVerdict(ctx, time.Since(began))
	}
	if err == nil {
		return h, nil
	}
	_ = raw.Close()
	p.welcome.Store(false)
	if explained := peer.Explain(err); explained != nil {
		return nil, explained
	}
	if h.asked && connect.HungUp(err) {
		return nil, peer.RefusesClient("it asked for one, and then hung up")
	}
	return nil, fmt.Errorf("the TLS handshake with %s failed: %w", p.address, err)
}

// watch returns a copy of config that reports to h.
func (h *handshake) watch(config *tls.Config, host string) *tls.Config {
	if config = config.Clone(); config == nil {
		config = &tls.Config{}
	}
	if config.ServerName == "" {
		config.ServerName = host
	}
	offer := config.GetClientCertificate
	config.GetClientCertificate = func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
		if h.asked = true; offer == nil {
			return &tls.Certificate{}, nil
		}
		return offer(request)
	}
	config.ClientSessionCache = h
	return config
}

func (h *handshake) awaitVerdict(ctx context.Context, took time.Duration) error {
	p, latest := h.pool, time.Now().Add(time.Hour)
	if deadline, ok := ctx.Deadline(); ok {
		latest = time.Now().Add(time.Until(deadline) / 4)
	}
	switch {
	case !p.welcome.Load():
		// Some services refuse after they have sent a ticket, so one counts only from those that answer.
		return h.listen(p.longVerdict, latest, false)
	case p.tickets.Load():
		err := h.listen(ticketWait, latest, true)
		if err == nil && !h.ticketed.Load() {
			p.tickets.Store(false)
		}
		return err
	}
	return h.listen(shortVerdict+2*took, latest, true)
}

// listen fails if the service does anything but wait, or send tickets.
func (h *handshake) listen(wait time.Duration, latest time.Time, untilTicket bool) error {
	if err := h.conn.SetReadDeadline(time.Now().Add(min(wait, time.Until(latest)))); err != nil {
		return err
	}
	h.untilTicket.Store(untilTicket)
	_, err := h.conn.Read(make([]byte, 1))
	h.untilTicket.Store(false)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return h.conn.SetReadDeadline(time.Time{})
	case err == nil:
		return errors.New("the service spoke before it was asked")
	}
	return err
}

// Get resumes no session, so each connection shows the certificate that is on disk now.
func (*handshake) Get(string) (*tls.ClientSessionState, bool) { return nil, false }

// Put is how the library tells of a session ticket.
func (h *handshake) Put(string, *tls.ClientSessionState) {
	h.ticketed.Store(true)
	h.pool.tickets.Store(true)
	if h.untilTicket.Load() {
		_ = h.conn.SetReadDeadline(time.Now()) // if this fails, so does the read
	}
}

// Greeting is what the service at one URL made of a handshake.
type Greeting struct {
	// Key is the URL's in the configuration, and Address its host and port.
	Key, Address string
	HTTPS        bool
	// Unmet means that it asked for a client certificate and went on without one.
	Unmet bool
	// Err is a connect.ErrSecurity if no call could get through.
	Err error
}

// Greet tries TLS at the call's address and then at any other of the lookup's, and sends no request.
// With an http URL, the mistake is a service that speaks TLS: its 400 could pass for an answer to a call.
func (e *Executor) Greet(ctx context.Context) []Greeting {
	greetings := []Greeting{e.pool.greet(ctx)}
	if l := e.lookup; l != nil && (l.url.address != e.url.address || l.url.scheme != e.url.scheme) {
		greetings = append(greetings, l.pool.greet(ctx))
	}
	return greetings
}

func (p *pool) greet(ctx context.Context) Greeting {
	g := Greeting{Key: p.urlKey, Address: p.address, HTTPS: p.scheme == "https"}
	if !g.HTTPS {
		ctx, cancel := context.WithTimeout(ctx, plainGreeting)
		defer cancel()
		if connect.SpeaksTLS(ctx, p.address) {
			g.Err = connect.Insecure("%s speaks TLS: write https:// in %s", p.peer().Name, p.urlKey)
		}
		return g
	}
	h, err := p.shakeHands(ctx)
	if g.Err = err; err == nil {
		_ = h.conn.Close()
		g.Unmet = h.asked && connect.ClientCertificate(p.transport.TLSClientConfig) == nil
	}
	return g
}
