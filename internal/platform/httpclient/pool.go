package httpclient

import (
	"net/http"
	"slices"
	"sync"
	"time"
)

// A pool keeps idle connections, and hands each to one request at a time.
//
// It exists because http.Transport's own pool sends a request again when a reused connection drops,
// and for a request without a body nothing turns that off. An http.ClientConn never does. Taking
// the connection as a step of its own also separates "certainly not sent" from "perhaps sent".
type pool struct {
	mu     sync.Mutex
	closed bool
	idle   []idleConnection // oldest first
}

type idleConnection struct {
	conn   *http.ClientConn
	until  time.Time
	expiry *time.Timer
}

func (p *pool) take() (*http.ClientConn, bool) {
	for {
		idle, ok := p.pop()
		if !ok {
			return nil, false
		}
		// The clock is read too, because in a process that was frozen the timer fires late.
		if idle.expiry.Stop() && time.Now().Before(idle.until) && idle.conn.Reserve() == nil {
			return idle.conn, true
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
func (p *pool) release(conn *http.ClientConn, capacity int, idleLimit time.Duration) {
	p.mu.Lock()
	keep := !p.closed && len(p.idle) < capacity && conn.Available() > 0
	if keep {
		expiry := time.AfterFunc(idleLimit, func() { p.expire(conn) })
		p.idle = append(p.idle, idleConnection{conn, time.Now().Add(idleLimit), expiry})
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
	p.idle, p.closed = nil, true
	p.mu.Unlock()
	for _, idle := range closing {
		idle.expiry.Stop()
		discard(idle.conn)
	}
}

func discard(conn *http.ClientConn) {
	_ = conn.Close() // nothing more is wanted from it
}
