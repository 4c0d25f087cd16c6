package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/binlane/binlane/internal/report/status"
	"github.com/binlane/binlane/internal/route"
)

var (
	routeState   = prometheus.NewDesc("binlane_route_state", "1 for the state that an outbox, a feed or a target is in.", []string{"route", "state"}, nil)
	routeLag     = prometheus.NewDesc("binlane_route_lag_seconds", "The age of the moment before which a route has published or delivered all.", []string{"route"}, nil)
	routeBacklog = prometheus.NewDesc("binlane_route_backlog_records", "Records on a feed's topic that a target has yet to deliver.", []string{"route"}, nil)
)

func countRoute(add promauto.Factory, t *route.Tracker) {
	labels := prometheus.Labels{"route": t.Standing().Name}
	add.NewCounterFunc(prometheus.CounterOpts{
		Name: "binlane_route_records_total", Help: "Records of a route that this process has published or delivered.", ConstLabels: labels,
	}, func() float64 { return float64(t.Passed.Load()) })
	add.NewCounterFunc(prometheus.CounterOpts{
		Name: "binlane_route_dropped_total", Help: "Messages of an outbox or a feed that this process marked as failed, or skipped.", ConstLabels: labels,
	}, func() float64 { return float64(t.Dropped.Load()) })
}

func (s series) route(r status.Route) {
	send := func(desc *prometheus.Desc, value float64, labels ...string) {
		s <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, append([]string{r.Name}, labels...)...)
	}
	for i := 0; i < len(status.RouteStates) && r.State != status.RouteUnknown; i++ {
		send(routeState, truth(r.State == status.RouteStates[i]), string(status.RouteStates[i]))
	}
	if r.LagSeconds != nil {
		send(routeLag, *r.LagSeconds)
	}
	if r.Backlog != nil {
		send(routeBacklog, float64(*r.Backlog))
	}
}
