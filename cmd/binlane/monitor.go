package main

import (
	"context"
	"net/http"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/binlane/binlane/internal/status"
)

// monitor is what a running process keeps in order to report on itself.
type monitor struct {
	opened atomic.Bool
}

// opened reports whether table, ledger and relay may be read from another goroutine. relay.Topic may not.
func (p *pipeline) opened() bool { return p.monitor.opened.Load() }

// statusReport may be called at any time. What cannot be read is a check of the report, not an error.
func (p *pipeline) statusReport(ctx context.Context) (status.Report, error) {
	return (&status.Reader{Name: p.config.Name, State: p.stateDB}).Read(ctx)
}

// metricsHandler may be called, and served, at any time.
func (p *pipeline) metricsHandler() http.Handler { return promhttp.Handler() }
