// Package metrics serves a process's counters, and its pipeline's status, to Prometheus.
//
// Invariants:
//   - Each label has a few fixed values. None is a row value.
//   - A figure that could not be read is left out. It is never zero, and never an old one.
//   - However often it is scraped, a process reads the status at most once in two seconds.
//   - Nothing is computed unless it is scraped, but for a few additions for each call.
package metrics

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/binlane/binlane/internal/report/status"
	"github.com/binlane/binlane/internal/route"
)

// Sources are asked at a scrape, which may come before the pipeline is open.
type Sources struct {
	Pipeline, Version string
	Status            func(context.Context) (status.Report, error)
	Ready             func() bool
	Published         func() uint64
	Routes            []*route.Tracker
}

// Metrics are one process's. They are safe for concurrent use.
type Metrics struct {
	registry           *prometheus.Registry
	entered, scheduled prometheus.Counter
	wait               prometheus.Histogram
	calls, lookups     requests
}

// New returns metrics with every counter at zero.
func New(from Sources) *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	own := prometheus.WrapRegistererWith(prometheus.Labels{"pipeline": from.Pipeline}, m.registry)
	own.MustRegister(&pipeline{read: from.Status})

	add := promauto.With(own)
	add.NewGauge(prometheus.GaugeOpts{
		Name: "binlane_build_info", Help: "Always 1, with the release as a label.", ConstLabels: prometheus.Labels{"version": from.Version},
	}).Set(1)
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "binlane_ready", Help: "Whether this process's /readyz gives 200."},
		func() float64 { return truth(from.Ready()) })
	add.NewCounterFunc(prometheus.CounterOpts{Name: "binlane_records_published_total", Help: "Records of this process that Kafka has acknowledged."},
		func() float64 { return float64(from.Published()) })
	m.entered = add.NewCounter(prometheus.CounterOpts{Name: "binlane_records_entered_total", Help: "Records that this process has entered in the ledger."})
	m.scheduled = add.NewCounter(prometheus.CounterOpts{Name: "binlane_rows_scheduled_total", Help: "Due rows that this process has moved to the trigger status."})
	m.wait = add.NewHistogram(prometheus.HistogramOpts{
		Name: "binlane_transfer_wait_seconds", Help: "The time from a transfer's move to the claim of its first call.",
		Buckets: []float64{.005, .01, .025, .05, .1, .25, 1, 2.5, 10, 30, 60, 300, 900, 3600},
	})
	for _, t := range from.Routes {
		countRoute(add, t)
	}
	m.calls, m.lookups = newRequests(add, "call"), newRequests(add, "lookup")
	return m
}

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	// A compressor would take more memory than all else here, for a few kilobytes.
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{DisableCompression: true})
}

// Entered counts new entries.
func (m *Metrics) Entered(entries int) { m.entered.Add(float64(entries)) }

// Started notes the wait for a transfer's first call. It is negative if two servers' clocks differ.
func (m *Metrics) Started(wait time.Duration) { m.wait.Observe(max(wait, 0).Seconds()) }

// Scheduled counts rows that fell due.
func (m *Metrics) Scheduled(rows int) { m.scheduled.Add(float64(rows)) }

func truth(is bool) float64 {
	if is {
		return 1
	}
	return 0
}
