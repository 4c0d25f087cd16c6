// Package admin serves a running process's health, metrics and web page over HTTP.
//
// Invariants:
//   - No route changes anything.
//   - Health, metrics and the page's own files are open, and hold no row value. Every other request needs
//     the token, from whatever address it comes, and also for a path that does not exist.
//   - The page loads nothing from elsewhere, and its script never makes markup of a value.
//   - However many requests come, only a few queries run for them at once, and none for long.
package admin

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/platform/health"
)

// Config says where to listen, and what to serve.
type Config struct {
	Address string
	// Token returns "" while the token is not known. Nobody is admitted then.
	Token   func() string
	Board   *health.Board
	Metrics http.Handler
	Reports Reports
}

// Server is a running admin address.
type Server struct {
	http     *http.Server
	listener net.Listener
}

// Start listens at the address.
func Start(c Config) (*Server, error) {
	listener, err := net.Listen("tcp", c.Address)
	if err != nil {
		return nil, fmt.Errorf("cannot serve the admin address: give this process its own with admin.listen or --listen (%w)", err)
	}
	s := &Server{listener: listener}
	s.http = &http.Server{
		Handler: routes(c), MaxHeaderBytes: 16 << 10,
		ReadTimeout: 5 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: time.Minute,
	}
	go func() { _ = s.http.Serve(listener) }() // returns only at Close
	return s, nil
}

func routes(c Config) http.Handler {
	guarded := http.NewServeMux()
	addReports(guarded, c.Reports)

	open := http.NewServeMux()
	open.Handle("/", requireToken(c.Token, guarded))
	addPage(open)
	open.Handle("GET /metrics", c.Metrics)
	open.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { answer(w, http.StatusOK, "ok") })
	open.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if obstacles := c.Board.Obstacles(); len(obstacles) > 0 {
			answer(w, http.StatusServiceUnavailable, strings.Join(obstacles, "\n"))
			return
		}
		answer(w, http.StatusOK, "ready")
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range headers {
			w.Header().Set(name, value)
		}
		open.ServeHTTP(w, r)
	})
}

// headers are on every answer. With Trusted Types required and no policy allowed, the browser itself refuses to parse a string as markup.
var headers = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self' " + inlineScript + "; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'self'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "no-referrer",
	"X-Content-Type-Options":       "nosniff",
	"Cache-Control":                "no-store",
}

// Addr returns the address that the server listens at.
func (s *Server) Addr() string { return s.listener.Addr().String() }

// Close stops the server and cuts its connections.
func (s *Server) Close() {
	_ = s.http.Close()
	_ = s.listener.Close() // in case Serve has not begun
}

func answer(w http.ResponseWriter, status int, text string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	_, _ = fmt.Fprintln(w, text)
}
