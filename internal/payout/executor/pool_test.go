package executor

import (
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestConnectionClosedWhileIdleIsNotUsed(t *testing.T) {
	for name, farewell := range map[string]string{"silently": "", "with a 408": "HTTP/1.1 408 Request Timeout\r\n\r\n"} {
		t.Run(name, func(t *testing.T) {
			hangUp := make(chan struct{})
			address := serveRaw(t, func(w wire) {
				w.receive()
				w.send(okAnswer)
				<-hangUp
				w.send(farewell)
			})
			e := build(t, Config{URL: "http://" + address})
			call(t, e, withX("1"))
			noticed := make(chan struct{})
			notice := sync.OnceFunc(func() { close(noticed) })
			e.pool.idle[0].conn.SetStateHook(func(conn *http.ClientConn) {
				if conn.Err() != nil {
					notice()
				}
			})
			close(hangUp)
			<-noticed

			if answer := call(t, e, withX("1")); answer.Outcome != succeeded {
				t.Errorf("got %+v", answer)
			}
		})
	}
}

func TestIdleConnectionsAreClosed(t *testing.T) {
	for name, act := range map[string]func(*testing.T, *Executor){
		"after the idle limit": func(t *testing.T, e *Executor) {
			e.pool.idleLimit = idleLimit
			call(t, e, withX("1"))
		},
		"by Close": func(t *testing.T, e *Executor) {
			call(t, e, withX("1"))
			e.Close()
		},
		"when the call outlives Close": func(t *testing.T, e *Executor) {
			e.Close()
			call(t, e, withX("1"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			closed := make(chan struct{})
			address := serveRaw(t, func(w wire) {
				for w.receive() {
					w.send(okAnswer)
				}
				close(closed)
			})
			act(t, build(t, Config{URL: "http://" + address}))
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
		headers      map[string]string
		rested       time.Duration
	}{
		{name: "the server says close", answer: "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"},
		{name: "HTTP/1.0", answer: "HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n"},
		{name: "the configuration says close", answer: okAnswer, headers: map[string]string{"Connection": "close"}},
		{name: "its timer is late", answer: okAnswer, rested: 2 * time.Hour},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			var connections atomic.Int32
			address := serveRaw(t, func(w wire) {
				connections.Add(1)
				w.receive()
				w.send(test.answer)
				w.receive()
			})
			e := build(t, Config{URL: "http://" + address, Headers: test.headers})
			call(t, e, withX("1"))
			for i := range e.pool.idle {
				e.pool.idle[i].since = time.Now().Add(-test.rested)
			}
			if answer := call(t, e, withX("1")); answer.Outcome != succeeded || connections.Load() != 2 {
				t.Errorf("got %+v on connection %d", answer, connections.Load())
			}
		})
	}
}
