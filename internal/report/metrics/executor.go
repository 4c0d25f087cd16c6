package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/binlane/binlane/internal/payout/consumer"
	"github.com/binlane/binlane/internal/payout/executor"
	"github.com/binlane/binlane/transfer"
)

// requests measures calls, or lookups.
type requests struct {
	outcomes *prometheus.CounterVec
	duration prometheus.Histogram
}

func newRequests(add promauto.Factory, kind string) requests {
	r := requests{
		outcomes: add.NewCounterVec(prometheus.CounterOpts{
			Name: "binlane_" + kind + "s_total", Help: "This process's " + kind + "s to the executor, by outcome.",
		}, []string{"outcome"}),
		duration: add.NewHistogram(prometheus.HistogramOpts{
			Name: "binlane_" + kind + "_duration_seconds", Help: "The time that this process's " + kind + "s took.",
			Buckets: []float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 20, 60},
		}),
	}
	// A series that appears with its first event hides that one from rate().
	for _, outcome := range []transfer.Outcome{
		transfer.OutcomeSucceeded, transfer.OutcomeRejected, transfer.OutcomeDeferred, transfer.OutcomeNotExecuted, transfer.OutcomeUnknown,
	} {
		r.outcomes.WithLabelValues(string(outcome))
	}
	return r
}

func (r requests) note(began time.Time, a executor.Answer) executor.Answer {
	r.duration.Observe(time.Since(began).Seconds())
	r.outcomes.WithLabelValues(string(a.Outcome)).Inc()
	return a
}

// Measured is an executor whose requests are counted and timed.
type Measured struct {
	consumer.Executor
	metrics *Metrics
}

// Measure returns what to use in place of e.
func (m *Metrics) Measure(e consumer.Executor) Measured { return Measured{e, m} }

// Call is the executor's.
func (m Measured) Call(ctx context.Context, v executor.Values, body []byte) executor.Answer {
	began := time.Now()
	return m.metrics.calls.note(began, m.Executor.Call(ctx, v, body))
}

// LookUp is the executor's.
func (m Measured) LookUp(ctx context.Context, v executor.Values) executor.Answer {
	began := time.Now()
	return m.metrics.lookups.note(began, m.Executor.LookUp(ctx, v))
}
