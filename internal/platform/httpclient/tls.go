package httpclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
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
)

// A tlsDialer makes the TLS connections to one service, and remembers how that service accepts them.
type tlsDialer struct {
	host, address string
	// proxy is nil to go straight to the service.
	proxy       *url.URL
	config      *tls.Config
	peer        connect.Peer
	longVerdict time.Duration
	// answering means that the service has answered since it last dropped or refused a connection.
	answering atomic.Bool
	// tickets means that it sends a session ticket once it has accepted a connection.
	tickets atomic.Bool
}

func (d *tlsDialer) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	h, err := d.shakeHands(ctx)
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
	dialer *tlsDialer
	conn   *tls.Conn
	// asked means that the service asked for a client certificate.
	asked bool
	// untilTicket makes a session ticket end the read that is under way.
	untilTicket atomic.Bool
	ticketed    atomic.Bool
}

func (d *tlsDialer) reach(ctx context.Context) (net.Conn, error) {
	if d.proxy != nil {
		return tunnel(ctx, d.proxy, d.address)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", d.address)
}

func (d *tlsDialer) shakeHands(ctx context.Context) (*handshake, error) {
	raw, err := d.reach(ctx)
	if err != nil {
		return nil, err
	}
	began := time.Now()
	h := &handshake{dialer: d}
	h.conn = tls.Client(raw, h.watch(d.config, d.host))
	err = h.conn.HandshakeContext(ctx)
	if err == nil && h.asked && h.conn.ConnectionState().Version == tls.VersionTLS13 {
		err = h.awaitVerdict(ctx, time.Since(began))
	}
	if err == nil {
		return h, nil
	}
	_ = raw.Close()
	d.answering.Store(false)
	if h.asked && connect.HungUp(err) {
		err = connect.ErrClientRefused
	}
	return nil, cmp.Or(d.peer.Explain(err), fmt.Errorf("the TLS handshake with %s failed: %w", d.address, err))
}

// watch returns a copy of config that reports to h.
func (h *handshake) watch(config *tls.Config, host string) *tls.Config {
	config = config.Clone()
	if config == nil {
		config = &tls.Config{}
	}
	if config.ServerName == "" {
		config.ServerName = host
	}
	offer := config.GetClientCertificate
	config.GetClientCertificate = func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
		h.asked = true
		if offer == nil {
			return &tls.Certificate{}, nil
		}
		return offer(request)
	}
	config.ClientSessionCache = h
	return config
}

func (h *handshake) awaitVerdict(ctx context.Context, took time.Duration) error {
	d := h.dialer
	latest := time.Now().Add(time.Hour)
	if deadline, ok := ctx.Deadline(); ok {
		latest = time.Now().Add(time.Until(deadline) / 4)
	}
	switch {
	case !d.answering.Load():
		// Some services refuse after they have sent a ticket, so one counts only from those that answer.
		return h.listen(d.longVerdict, latest, false)
	case d.tickets.Load():
		err := h.listen(ticketWait, latest, true)
		if err == nil && !h.ticketed.Load() {
			d.tickets.Store(false)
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
	h.dialer.tickets.Store(true)
	if h.untilTicket.Load() {
		_ = h.conn.SetReadDeadline(time.Now()) // if this fails, so does the read
	}
}
