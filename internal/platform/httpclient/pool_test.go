package httpclient

import (
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestConnectionClosedWhileIdleIsNotUsed(t *testing.T) {
	for name, farewell := range map[string]string{"silently": "", "with a 408": "HTTP/1.1 408 Request Timeout\r\n\r\n"} {
		t.Run(name, func(t *testing.T) {
			hangUp := make(chan struct{})
			address := stacktest.ServeRaw(t, func(w stacktest.Wire) {
				w.Receive()
				w.Send(okAnswer)
				<-hangUp
				w.Send(farewell)
			})
			c := build(t, "http://"+address, Config{})
			must(t, post(t, c, nil))
			noticed := make(chan struct{})
			notice := sync.OnceFunc(func() { close(noticed) })
			c.pool.idle[0].conn.SetStateHook(func(conn *http.ClientConn) {
				if conn.Err() != nil {
					notice()
				}
			})
			close(hangUp)
			<-noticed

			must(t, post(t, c, nil))
		})
	}
}

func TestIdleConnectionsAreClosed(t *testing.T) {
	for name, act := range map[string]func(*testing.T, *Client){
		"after the idle limit": func(t *testing.T, c *Client) {
			c.IdleLimit = time.Millisecond
			must(t, post(t, c, nil))
		},
		"by Close": func(t *testing.T, c *Client) {
			must(t, post(t, c, nil))
			c.Close()
		},
		"when the call outlives Close": func(t *testing.T, c *Client) {
			c.Close()
			must(t, post(t, c, nil))
		},
	} {
		t.Run(name, func(t *testing.T) {
			closed := make(chan struct{})
			address := stacktest.ServeRaw(t, func(w stacktest.Wire) {
				for w.Receive() {
					w.Send(okAnswer)
				}
				close(closed)
			})
			act(t, build(t, "http://"+address, Config{}))
			select {
			case <-closed:
			case <-time.After(time.Minute):
				t.Error("the connection is still open")
			}
		})
	}
}

// Each server here answers once per connection and would drop a second request.
func TestConnectionIsNotReused(t *testing.T) {
	tests := []struct {
		name, answer string
		headers      http.Header
		rested       time.Duration
	}{
		{name: "the server says close", answer: "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"},
		{name: "HTTP/1.0", answer: "HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n"},
		{name: "the configuration says close", answer: okAnswer, headers: http.Header{"Connection": {"close"}}},
		{name: "its timer is late", answer: okAnswer, rested: 2 * time.Hour},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			var connections atomic.Int32
			address := stacktest.ServeRaw(t, func(w stacktest.Wire) {
				connections.Add(1)
				w.Receive()
				w.Send(test.answer)
				w.Receive()
			})
			c := build(t, "http://"+address, Config{})
			must(t, post(t, c, test.headers))
			for i := range c.pool.idle {
				c.pool.idle[i].until = time.Now().Add(time.Hour - test.rested)
			}
			if err := post(t, c, test.headers); err != nil || connections.Load() != 2 {
				t.Errorf("got %v on connection %d", err, connections.Load())
			}
		})
	}
}
