package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/binlane/binlane/internal/report/status"
)

// The label is not called job, since Prometheus has one of that name.
var (
	exportOverdue   = prometheus.NewDesc("binlane_export_overdue_seconds", "How long ago the oldest file that an export job has not delivered was due, or 0.", []string{"export"}, nil)
	exportHeld      = prometheus.NewDesc("binlane_export_held_periods", "Periods of an export job that wait for an operator.", []string{"export"}, nil)
	exportDelivered = prometheus.NewDesc("binlane_export_delivered_timestamp_seconds", "When the file of an export job's latest period was delivered.", []string{"export"}, nil)
)

func (s series) exports(all []status.Export) {
	for _, e := range all {
		s <- prometheus.MustNewConstMetric(exportOverdue, prometheus.GaugeValue, e.OverdueSeconds, e.Name)
		s <- prometheus.MustNewConstMetric(exportHeld, prometheus.GaugeValue, float64(len(e.Held)), e.Name)
		if e.Last != nil {
			s <- prometheus.MustNewConstMetric(exportDelivered, prometheus.GaugeValue, float64(e.Last.At.Unix()), e.Name)
		}
	}
}
