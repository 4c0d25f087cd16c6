package stacktest

import (
	"bufio"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
)

// A Wire is the server's end of one connection.
type Wire struct {
	net.Conn
	Reader *bufio.Reader
}

// NewWire is for a connection that a test has accepted by other means.
func NewWire(conn net.Conn) Wire { return Wire{conn, bufio.NewReader(conn)} }

// Receive reads one whole request, and reports whether there was one.
func (w Wire) Receive() bool {
	request, err := http.ReadRequest(w.Reader)
	if err != nil {
		return false
	}
	_, err = io.Copy(io.Discard, request.Body)
	return err == nil
}

// Send may fail, since some tests have the client hang up first.
func (w Wire) Send(text string) {
	_, _ = io.WriteString(w, text)
}

// ServeRaw runs script on each connection, closes it, and returns the listener's address.
func ServeRaw(t *testing.T, script func(Wire)) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var group sync.WaitGroup
	group.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			group.Go(func() {
				// A client that leaks the connection must fail the test, not hang its cleanup.
				defer context.AfterFunc(t.Context(), func() { _ = conn.Close() })()
				script(NewWire(conn))
				_ = conn.Close()
			})
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		group.Wait()
	})
	return listener.Addr().String()
}

// ServeTLS answers one request on each connection that admit, if set, leaves open.
func ServeTLS(t *testing.T, config *tls.Config, admit func(*tls.Conn) bool) (url string, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	return "https://" + ServeRaw(t, func(w Wire) {
		conn := tls.Server(w.Conn, config)
		if conn.Handshake() != nil || admit != nil && !admit(conn) {
			return
		}
		w = NewWire(conn)
		if w.Receive() {
			requests.Add(1)
			w.Send("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n")
		}
	}), requests
}
