package status

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/binding"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/platform/beat"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/health"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/position"
)

// The history is sampled, and not worked out from the ledger's steps. Those say nothing of the records
// that wait in Kafka, which is where a spike's backlog is, nor of the times in which the backlog was not known.

const (
	historyCheck = "history"
	historySpan  = time.Hour
	pointEvery   = 5 * time.Second
	// idlePointEvery is for a point like the one before, since each write goes into the binlog.
	idlePointEvery = 2 * pointEvery
)

// Point is a pipeline's counts at one moment. Its JSON form is stored, and documented.
type Point struct {
	At      time.Time `json:"at"`
	Backlog Counts    `json:"backlog"`
	Ended   Ended     `json:"ended"`
}

// History is the last hour, oldest first. It has no point for a time in which no process could record one.
type History struct {
	Points []json.RawMessage `json:"points"`
}

// ReadHistory reads at most one row for each pointEvery of the last hour, however much was paid in it.
func ReadHistory(ctx context.Context, state *sql.DB, pipeline string) (History, error) {
	scan := func(rows *sql.Rows) (point json.RawMessage, err error) {
		err = rows.Scan((*[]byte)(&point))
		return point, err
	}
	points, err := dbserver.Collect(ctx, state, scan, "SELECT counts FROM history WHERE pipeline = ? "+
		"AND taken_at BETWEEN UTC_TIMESTAMP(6) - INTERVAL ? SECOND AND UTC_TIMESTAMP(6) ORDER BY taken_at", pipeline, historySpan.Seconds())
	if err != nil {
		return History{}, fmt.Errorf("read the last hour's counts: %w", err)
	}
	return History{append([]json.RawMessage{}, points...)}, nil
}

// Recorder stores a Point every few seconds, while its process is the oldest one that reaches Kafka. It locks nothing that a step needs.
// Set its fields, then call Run.
type Recorder struct {
	Settings
	Process   Process
	State     *sql.DB
	Ledger    *ledger.Ledger
	Positions *position.Store
	Kafka     *connect.Kafka
	Board     *health.Board

	last Point
}

// Run returns when ctx ends.
func (r *Recorder) Run(ctx context.Context) {
	for {
		err := r.record(ctx)
		switch {
		case err == nil:
			r.Board.Warn(historyCheck, nil)
		case ctx.Err() == nil && !connect.Outage(err): // other checks tell of those
			r.Board.Warn(historyCheck, fmt.Errorf("cannot record the counts, so the page's charts have a gap (%w)", err))
		}
		select {
		case <-beat.Next(pointEvery):
		case <-ctx.Done():
			return
		}
	}
}

func (r *Recorder) record(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*serverTimeout)
	defer cancel()
	f := facts{Settings: r.Settings}
	if f.heartbeats, err = readHeartbeats(ctx, r.State, r.Name); err != nil || !r.isOldest(f.heartbeats.instances()) {
		return err
	}
	if f.live, err = r.Positions.Peek(ctx); err != nil {
		return err
	}
	if f.pinned, err = r.Ledger.Topic(ctx); err != nil {
		return err
	}
	if f.census, err = r.Ledger.Census(ctx); err != nil {
		return err
	}
	f.unread = r.countUnread(ctx, f.pinned)
	return r.store(ctx, Point{f.census.Now, f.counts(), *f.ended()})
}

func (r *Recorder) isOldest(instances []Instance) bool {
	oldest := slices.IndexFunc(instances, func(i Instance) bool {
		return i.Alive && (i.Has(diagnosis.RoleRelay) || i.Has(diagnosis.RoleConsumer))
	})
	return oldest >= 0 && instances[oldest].Host == r.Process.Host && instances[oldest].Admin == r.Process.Admin
}

// countUnread returns nil if Kafka does not say.
func (r *Recorder) countUnread(ctx context.Context, pinned ledger.Topic) *unread {
	ctx, cancel := context.WithTimeout(ctx, serverTimeout)
	defer cancel()
	ends, err := (&topic.Topic{Kafka: r.Kafka, Name: pinned.Name}).Ends(ctx, len(pinned.Offsets))
	if err != nil {
		return nil
	}
	return &unread{records: binding.Backlog{Pinned: pinned, Ends: ends}.Unread()}
}

// store writes over the point of an hour ago, so nothing has to be pruned.
func (r *Recorder) store(ctx context.Context, p Point) error {
	idle := p.Backlog.Total == r.last.Backlog.Total && p.Backlog.Complete == r.last.Backlog.Complete && p.Ended == r.last.Ended
	if idle && p.At.Sub(r.last.At).Abs() < idlePointEvery-pointEvery/2 {
		return nil
	}
	text, _ := json.Marshal(p) // it has no member that could fail
	slot := p.At.Sub(p.At.Truncate(historySpan)) / pointEvery
	// A privileged account could write to a demoted server.
	_, err := r.State.ExecContext(ctx, "REPLACE INTO history (pipeline, slot, taken_at, counts) SELECT ?, ?, ?, ? FROM DUAL WHERE NOT @@GLOBAL.read_only", r.Name, int64(slot), p.At, text)
	if mysqlerr.Is(err, mysqlerr.ReadOnly) {
		return nil
	}
	if err == nil {
		r.last = p
	}
	return err
}
