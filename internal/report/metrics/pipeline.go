package metrics

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/report/status"
)

const reportLife = 2 * time.Second

// pipeline collects the status, which is the same from each of a pipeline's processes.
type pipeline struct {
	read func(context.Context) (status.Report, error)

	mu     sync.Mutex
	report status.Report
	readAt time.Time
}

// Describe says nothing, since the series come and go with what can be read.
func (p *pipeline) Describe(chan<- *prometheus.Desc) {}

func (p *pipeline) latest() status.Report {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.readAt) >= reportLife {
		p.report, _ = p.read(context.Background()) // it bounds its own time, and says in its checks what failed
		p.readAt = time.Now()
	}
	return p.report
}

// series sends metrics.
type series chan<- prometheus.Metric

// gauge sends nothing for a value that is not known.
func (s series) gauge(name, help string, value *float64) {
	if value != nil {
		s <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, nil), prometheus.GaugeValue, *value)
	}
}

func (s series) family(name, help, label string, values map[string]int64) {
	desc := prometheus.NewDesc(name, help, []string{label}, nil)
	for key, value := range values {
		s <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), key)
	}
}

// Collect reads the status, unless it has just done so.
func (p *pipeline) Collect(out chan<- prometheus.Metric) {
	r, s := p.latest(), series(out)
	failing := map[string]int64{}
	for _, c := range r.Checks {
		if c.Level != status.LevelUnknown {
			failing[c.Name] = int64(truth(c.Level.Problem()))
		}
	}
	s.family("binlane_check_failing", "Whether a check of binlane status is failing or stale.", "check", failing)
	s.gauge("binlane_lag_seconds", "The age of the moment before which every move is on the topic.", r.LagSeconds)
	s.gauge("binlane_oldest_wait_seconds", "How long the oldest transfer that has not ended has waited.", r.OldestWaitSeconds)
	s.gauge("binlane_oldest_open_wait_seconds", "The longest wait, without the time in windows and the lanes that wait for an accepted call.", r.OldestOpenWaitSeconds)
	s.gauge("binlane_drain_seconds", "How long the backlog that is not kept back takes at the present throughput.", r.DrainSeconds)
	s.counts(r.Backlog, r.Ended)
	if r.Calls != nil {
		s.gauge("binlane_calls_in_flight", "The calls of all instances that may be running.", new(float64(r.Calls.InFlight)))
		s.gauge("binlane_calls_in_flight_limit", "executor.max_in_flight.", new(float64(r.Calls.Limit)))
	}
	if r.Closed != nil {
		s.gauge("binlane_closed_destinations", "Destinations that are in a window of executor.closed. A window for all counts as one.", new(float64(len(r.Closed))))
	}
	if len(r.Closed) > 0 {
		s.gauge("binlane_closed_until_timestamp_seconds", "When the last of the windows that are in force ends.", new(float64(r.Reopens().Unix())))
	}
	if r.Held != nil {
		s.gauge("binlane_held_lanes", "Users that wait for an operator.", new(float64(r.Held.Count)))
	}
	if r.Doubts != nil {
		s.gauge("binlane_doubted_calls", "Calls in doubt that are still repeated or looked up.", new(float64(r.Doubts.Count)))
		s.gauge("binlane_oldest_doubt_seconds", "How long the oldest of them has been in doubt.", new(r.Doubts.Longest(r.At).Seconds()))
	}
	if r.Instances != nil {
		s.standing(&r)
	}
	s.exports(r.Exports)
	for _, one := range r.Routes {
		s.route(one)
	}
	if r.Audit != nil {
		s.gauge("binlane_audit_timestamp_seconds", "When the latest short audit ended.", new(float64(r.Audit.At.Unix())))
		s.family("binlane_audit_discrepancies", "What the latest short audit found.", "kind", r.Audit.Found)
		s.gauge("binlane_audit_undecided_rows", "The rows that the latest short audit could not judge.", new(float64(r.Audit.Undecided)))
	}
}

func (s series) counts(b *status.Backlog, e *status.Ended) {
	if b == nil || e == nil {
		return
	}
	backlog := map[string]int64{"waiting": b.Waiting, "sending": b.Sending, "accepted": b.Accepted, "in_doubt": b.InDoubt, "held": b.Held}
	if b.InKafka != nil {
		backlog["in_kafka"] = *b.InKafka
	}
	s.family("binlane_backlog_transfers", "Transfers that have not ended.", "state", backlog)
	s.gauge("binlane_backlog_complete", "Whether all that waits is counted in binlane_backlog_transfers.", new(truth(b.Complete)))
	keptBack := map[string]int64{}
	for _, cause := range b.KeptBack.Causes() {
		keptBack[cause.Name] = cause.Transfers
	}
	s.family("binlane_kept_back_transfers", "The part of the backlog that no pace drains, by what it waits for.", "cause", keptBack)
	// It is no counter: a late success takes an entry from another state, and rate() would take that for a reset.
	s.family("binlane_ended_entries", "The ledger's entries that have ended.", "state",
		map[string]int64{"succeeded": e.Succeeded, "rejected": e.Rejected, "deferred": e.Deferred, "skipped": e.Skipped, "excluded": e.Excluded})
}

func (s series) standing(r *status.Report) {
	running, pauses := map[string]int64{}, map[string]int64{}
	for _, role := range diagnosis.Roles {
		running[string(role)] = int64(r.Running(role))
	}
	s.family("binlane_instances", "Live processes that run a loop.", "role", running)
	for _, reason := range status.Reasons {
		pauses[string(reason)] = 0
	}
	for _, p := range r.Pauses {
		pauses[string(p.Reason)]++
	}
	s.family("binlane_pauses", "What keeps calls or records back.", "reason", pauses)
}
