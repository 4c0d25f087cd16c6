package stack_test

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack"
)

// stalledSend connects through a stalled proxy, sends text and leaves. It returns the server's end.
func stalledSend(t *testing.T, text string) (*stack.Proxy, net.Conn) {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	defer listener.Close()
	proxy, err := stack.StartProxy(listener.Addr().String())
	check(err)
	t.Cleanup(func() { _ = proxy.Close() })

	proxy.Stall()
	client, err := net.Dial("tcp", proxy.Addr())
	check(err)
	_, err = io.WriteString(client, text)
	check(errors.Join(err, client.Close()))
	server, err := listener.Accept()
	check(err)
	t.Cleanup(func() { _ = server.Close() })

	check(server.SetReadDeadline(time.Now().Add(100 * time.Millisecond)))
	if n, err := server.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("a stalled proxy passed on %d bytes and %v", n, err)
	}
	check(server.SetReadDeadline(time.Now().Add(2 * time.Minute)))
	return proxy, server
}

func TestAStallDeliversLate(t *testing.T) {
	proxy, server := stalledSend(t, "commit")
	proxy.Flow()
	if got, err := io.ReadAll(server); string(got) != "commit" || err != nil {
		t.Errorf("the server got %q and %v", got, err)
	}
}

func TestACutLosesWhatAStallHolds(t *testing.T) {
	proxy, server := stalledSend(t, "commit")
	proxy.Cut()
	proxy.Flow()
	if got, err := io.ReadAll(server); len(got) > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("the server got %q and %v", got, err)
	}
}

func TestADelayHoldsBackEachDirection(t *testing.T) {
	const roundTrip = 20 * time.Millisecond
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	proxy, err := stack.StartProxy(server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer proxy.Close()
	proxy.Delay(roundTrip)
	began := time.Now()
	answer, err := server.Client().Get("http://" + proxy.Addr())
	if err != nil {
		t.Fatal(err)
	}
	defer answer.Body.Close()
	if took := time.Since(began); took < roundTrip {
		t.Errorf("the answer came after only %s", took)
	}
}

func TestARoundTripIsARequestThatFollowsAnAnswer(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	defer listener.Close()
	proxy, err := stack.StartProxy(listener.Addr().String())
	check(err)
	defer proxy.Close()
	client, err := net.Dial("tcp", proxy.Addr())
	check(err)
	defer client.Close()
	server, err := listener.Accept()
	check(err)
	defer server.Close()

	// A greeting, a request in two packets, its answer, another request, and a stream.
	other := map[net.Conn]net.Conn{client: server, server: client}
	for _, sender := range []net.Conn{server, client, client, server, client, server, server, server} {
		_, err := io.WriteString(sender, "x")
		check(err)
		_, err = other[sender].Read(make([]byte, 1))
		check(err)
	}
	if trips := proxy.RoundTrips(); trips != 2 {
		t.Errorf("counted %d round trips, want 2", trips)
	}
}
