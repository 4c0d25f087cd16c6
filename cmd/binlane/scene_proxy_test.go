package main

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/binlane/binlane/internal/stack/stacktest"
)

// proxy passes connections on to a server, until a test makes it refuse or stall.
type proxy struct {
	t        *testing.T
	addr     string
	target   atomic.Pointer[string]
	listener net.Listener
	stalled  atomic.Bool
	open     sync.Map // of the clients' net.Conn
}

func newProxy(t *testing.T, target string) *proxy {
	p := &proxy{t: t, addr: stacktest.ClosedAddress(t)}
	p.lead(target)
	p.listen()
	return p
}

// lead takes new connections to target. Those that are open stay where they are.
func (p *proxy) lead(target string) { p.target.Store(&target) }

// refuse turns new connections away until listen. Those that are open stay so.
func (p *proxy) refuse() { _ = p.listener.Close() }

// cut ends the connections that are open.
func (p *proxy) cut() {
	for client := range p.open.Range {
		_ = client.(net.Conn).Close()
	}
}

func (p *proxy) listen() {
	listener, err := net.Listen("tcp", p.addr)
	must(p.t, err)
	p.listener = listener
	context.AfterFunc(p.t.Context(), func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go p.pass(client)
		}
	}()
}

func (p *proxy) pass(client net.Conn) {
	p.open.Store(client, true)
	defer p.open.Delete(client)
	defer client.Close()
	server, err := net.Dial("tcp", *p.target.Load())
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		if _, _ = io.Copy(valve{p, client}, server); !p.stalled.Load() {
			_ = client.Close()
		}
	}()
	_, _ = io.Copy(valve{p, server}, client)
}

type valve struct {
	proxy *proxy
	to    io.Writer
}

func (v valve) Write(data []byte) (int, error) {
	if v.proxy.stalled.Load() {
		return len(data), nil
	}
	return v.to.Write(data)
}
