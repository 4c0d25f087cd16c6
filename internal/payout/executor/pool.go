package executor

import (
	"context"
	"crypto/tls"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// idleLimit is how long a connection may rest and still be used. A request that crosses the
	// server's close is in doubt, so this stays well under the shortest common keep-alive time
	// (Gunicorn's 2 s).
	idleLimit = 500 * time.Millisecond
	// headerLimit bounds an answer's headers, in bytes.
	headerLimit = 256 << 10
)

// A pool hands out connections to one address, each to one call at a time.
//
// It exists because http.Transport's own pool sends a request again when a reused connection drops,
// and for a request without a body nothing turns that off. An http.ClientConn never does. Taking
// the connection as a step of its own also separates "certainly not sent" from "perhaps sent".
type pool struct {
	transport       *http.Transport // only dials
	scheme, address string
	// urlKey is where the configuration has the address.
	urlKey    string
	idleLimit time.Duration
	// welcome means that the service has answered since it last dropped or refused a connection.
	welcome atomic.Bool
	// tickets means that it sends a session ticket once it has accepted a connection.
	tickets     atomic.Bool
	longVerdict time.Duration

	mu       sync.Mutex
	capacity int
	idle     []idleConnection // oldest first
}

type idleConnection struct {
	conn   *http.ClientConn
	since  time.Time
	expiry *time.Timer
}

func newPool(url urlTemplate, urlKey string, config *tls.Config, capacity int) *pool {
	// With HTTP/2, one dropped connection would put every call in flight in doubt.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	p := &pool{
		transport:   &http.Transport{Protocols: &protocols, DisableCompression: true, MaxResponseHeaderBytes: headerLimit, TLSClientConfig: config},
		scheme:      url.scheme,
		address:     url.address,
		urlKey:      urlKey,
		idleLimit:   idleLimit,
		longVerdict: longVerdict,
		capacity:    capacity,
	}
	p.transport.DialTLSContext = p.dialTLS
	return p
}

// take returns a connection that is not known to be closed. It writes no part of a request.
func (p *pool) take(ctx context.Context) (*http.ClientConn, error) {
	for {
		idle, ok := p.pop()
		if !ok {
			return p.transport.NewClientConn(ctx, p.scheme, p.address)
		}
		// The clock is read too, because in a process that was frozen the timer fires late.
		if idle.expiry.Stop() && time.Since(idle.since) < p.idleLimit && idle.conn.Reserve() == nil {
			return idle.conn, nil
		}
		discard(idle.conn)
	}
}

func (p *pool) pop() (idleConnection, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.idle) - 1
	if last < 0 {
		return idleConnection{}, false
	}
	idle := p.idle[last]
	p.idle = slices.Delete(p.idle, last, last+1)
	return idle, true
}

// release takes back a connection whose answer was read to its end.
func (p *pool) release(conn *http.ClientConn) {
	p.mu.Lock()
	keep := len(p.idle) < p.capacity && conn.Available() > 0
	if keep {
		p.idle = append(p.idle, idleConnection{conn, time.Now(), time.AfterFunc(p.idleLimit, func() { p.expire(conn) })})
	}
	p.mu.Unlock()
	if !keep {
		discard(conn)
	}
}

func (p *pool) expire(conn *http.ClientConn) {
	p.mu.Lock()
	p.idle = slices.DeleteFunc(p.idle, func(idle idleConnection) bool { return idle.conn == conn })
	p.mu.Unlock()
	discard(conn)
}

func (p *pool) close() {
	p.mu.Lock()
	closing := p.idle
	p.idle, p.capacity = nil, 0
	p.mu.Unlock()
	for _, idle := range closing {
		idle.expiry.Stop()
		discard(idle.conn)
	}
}

func discard(conn *http.ClientConn) {
	_ = conn.Close() // nothing more is wanted from it
}
