package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
)

// The scene fails if the log holds the password.
func TestWhatFollowsAnAnswerStaysOutOfTheLog(t *testing.T) {
	t.Parallel()
	sloppy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nContent-Length: 17\r\n\r\n"+`{"result":"paid"}`+password)
			_, _ = io.Copy(io.Discard, conn)
			_ = conn.Close()
		}
	}))
	t.Cleanup(sloppy.Close)
	s := newScene(t, setting{})
	s.configure(s.bank.URL(), sloppy.URL)
	p := s.serve("run")
	s.awaitEntries(s.insert("PREPARATION", 1)[0], "succeeded")
	s.awaitLog(p, `"message":"Unsolicited response received on idle HTTP channel"`)
}
