// Package admin serves a running process's health over HTTP.
package admin

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/health"
)

// Server is a running admin address.
type Server struct {
	http     *http.Server
	listener net.Listener
}

// Start listens at address.
func Start(address string, board *health.Board) (*Server, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot serve the admin address: give this process its own with admin.listen or --listen (%w)", err)
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { answer(w, http.StatusOK, "ok") })
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if obstacles := board.Obstacles(); len(obstacles) > 0 {
			answer(w, http.StatusServiceUnavailable, strings.Join(obstacles, "\n"))
			return
		}
		answer(w, http.StatusOK, "ready")
	})
	s := &Server{http: &http.Server{Handler: routes, ReadHeaderTimeout: 5 * time.Second, IdleTimeout: time.Minute}, listener: listener}
	go func() { _ = s.http.Serve(listener) }() // returns only at Close
	return s, nil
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
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = fmt.Fprintln(w, text)
}
