package stack

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// Proxy passes TCP connections on to a server, until it is told to refuse, cut, delay or
// stall them. Like TCP itself, it never leaves a hole in a stream. Its methods are
// safe for concurrent use.
type Proxy struct {
	port    int
	workers sync.WaitGroup
	trips   atomic.Int64

	mu       sync.Mutex
	target   string
	delay    time.Duration   // of each direction
	listener net.Listener    // nil while it refuses
	flowing  chan struct{}   // closed unless it stalls
	uncut    context.Context // the life of the connections that are open
	cut      context.CancelFunc
}

// StartProxy listens on a free port of 127.0.0.1, and leads to target.
func StartProxy(target string) (*Proxy, error) {
	port, err := FreePort()
	if err != nil {
		return nil, err
	}
	p := &Proxy{port: port, target: target, flowing: make(chan struct{})}
	p.uncut, p.cut = context.WithCancel(context.Background())
	p.Flow()
	return p, p.Listen()
}

// Addr returns the proxy's address, as "127.0.0.1:port".
func (p *Proxy) Addr() string { return address(p.port) }

// Lead takes new connections to target. Those that are open stay where they are.
func (p *Proxy) Lead(target string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target = target
}

// Delay adds at least so much to each round trip. Timers wake late, so measure what it really adds.
func (p *Proxy) Delay(roundTrip time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.delay = roundTrip / 2
}

// RoundTrips counts, over all connections so far, each time that a client sent after its server had.
// A stream that only the server writes to adds none.
func (p *Proxy) RoundTrips() int64 { return p.trips.Load() }

// Refuse turns new connections away until Listen. Those that are open stay so.
func (p *Proxy) Refuse() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listener != nil {
		_ = p.listener.Close()
		p.listener = nil
	}
}

// Listen ends a refusal.
func (p *Proxy) Listen() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	listener, err := new(net.ListenConfig).Listen(p.uncut, "tcp", p.Addr())
	if err != nil {
		return fmt.Errorf("start a proxy: %w", err)
	}
	p.listener = listener
	p.workers.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			p.mu.Lock()
			ctx, target := p.uncut, p.target
			if p.listener == listener {
				p.workers.Go(func() { p.pass(ctx, client, target) })
			} else {
				_ = client.Close()
			}
			p.mu.Unlock()
		}
	})
	return nil
}

// Cut ends the connections that are open. What a stall holds of them is lost.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut()
	p.uncut, p.cut = context.WithCancel(context.Background())
}

// Stall holds back all that either side sends, even its leaving, until Flow.
func (p *Proxy) Stall() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.flows() {
		p.flowing = make(chan struct{})
	}
}

// Flow ends a stall, and delivers what it held.
func (p *Proxy) Flow() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.flows() {
		close(p.flowing)
	}
}

func (p *Proxy) flows() bool {
	select {
	case <-p.flowing:
		return true
	default:
		return false
	}
}

// Close ends the proxy and its connections.
func (p *Proxy) Close() error {
	p.Refuse()
	p.Cut()
	p.workers.Wait()
	return nil
}

func (p *Proxy) pass(ctx context.Context, client net.Conn, target string) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	ctx, end := context.WithCancel(ctx)
	var answered atomic.Bool
	onAnswer := func() { answered.Store(true) }
	onRequest := func() {
		if answered.Swap(false) {
			p.trips.Add(1)
		}
	}
	p.workers.Go(func() { defer end(); p.copy(ctx, client, server, onAnswer) })
	p.workers.Go(func() { defer end(); p.copy(ctx, server, client, onRequest) })
	<-ctx.Done()
}

// packet is what one read gave, and when it is to arrive. The one without data ends the stream.
type packet struct {
	data []byte
	due  time.Time
}

// packetsUnderWay bounds what one direction of a connection holds.
const packetsUnderWay = 64

// copy reads ahead, so that packets are delayed side by side and not one after another.
func (p *Proxy) copy(ctx context.Context, to, from net.Conn, beforeWrite func()) {
	packets := make(chan packet, packetsUnderWay)
	p.workers.Go(func() { p.receive(ctx, from, packets) })
	for next := range packets {
		time.Sleep(time.Until(next.due))
		p.mu.Lock()
		flowing := p.flowing
		p.mu.Unlock()
		select {
		case <-flowing:
		case <-ctx.Done():
		}
		if ctx.Err() != nil || len(next.data) == 0 {
			return
		}
		beforeWrite()
		if _, err := to.Write(next.data); err != nil {
			return
		}
	}
}

func (p *Proxy) receive(ctx context.Context, from net.Conn, packets chan<- packet) {
	defer close(packets)
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		p.mu.Lock()
		due := time.Now().Add(p.delay)
		p.mu.Unlock()
		select {
		case packets <- packet{data: bytes.Clone(buffer[:n]), due: due}:
		case <-ctx.Done():
			return
		}
		if err != nil {
			return
		}
	}
}
