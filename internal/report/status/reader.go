// Package status tells how a pipeline stands, from any machine that has its configuration.
//
// Invariants:
//   - A report takes no lock and writes nothing. Its cost does not grow with the ledger.
//   - What could not be read is null and has a failing check. It never passes for zero.
//   - A server that is down or hangs costs a report a few seconds, and only its own part.
//   - An instance counts as alive only while it holds its lock, and its heartbeat is recent.
//   - A check's texts hold no row value. The headline, pauses, windows, lanes, destinations and a route's subject do.
//   - What an operator, a pause, a window or an outage keeps back has no time to drain.
package status

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/calendar"
	"github.com/binlane/binlane/internal/payout/diagnosis"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
	"github.com/binlane/binlane/internal/platform/state"
	"github.com/binlane/binlane/internal/report/audit"
	"github.com/binlane/binlane/internal/report/export"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/route/target"
	"github.com/binlane/binlane/position"
)

const (
	// serverTimeout is how long each server has to answer.
	serverTimeout = 3 * time.Second
	// kafkaTimeout allows for two requests for metadata, which a large cluster is slow to answer. It is less than Prometheus gives a scrape.
	kafkaTimeout = 7 * time.Second
	// mostLanesNamed is how many held lanes a report names.
	mostLanesNamed = 10
)

// Settings are what a report needs of the configuration.
type Settings struct {
	Name string
	// OnlyRoutes means that there are no transfers.
	OnlyRoutes bool
	// MaxInFlight is 0 if there is no executor.
	MaxInFlight           int
	Schedules, SweepOnGap bool
	HasDestinations       bool
	// AuditEvery is 0 for never.
	AuditEvery time.Duration
	// Closed has the windows, with their destinations as the table spells them. A running consumer's own come first.
	Closed calendar.Calendar
	// Accepts means that some answer counts as accepted. Endings and MaxAge are what ends such a call.
	Accepts bool
	Endings diagnosis.Endings
	MaxAge  time.Duration
}

// Reader reads one pipeline's reports. Set its fields, then call Read.
type Reader struct {
	Settings
	Outboxes, Feeds []route.Spec
	// Targets are in the order of their feeds.
	Targets []*target.Target
	Exports []*export.Job

	Source, State *sql.DB
	// Kafka is nil for a process that is not meant to reach it.
	Kafka *connect.Kafka
	// ExplainSource and ExplainState add the fix to a failure of that server.
	ExplainSource, ExplainState func(error) error
	// DestinationsOf gives those of some transfers' rows. It is nil if the table is not open.
	DestinationsOf func(ctx context.Context, ids []string) (map[string]string, error)
	Shell          diagnosis.Shell
}

// facts are what the servers said. Those of a server mean nothing if its error is set.
type facts struct {
	Settings
	shell                         diagnosis.Shell
	stateErr, sourceErr, kafkaErr error

	census     ledger.Census
	standing   ledger.Standing
	outlook    ledger.Outlook
	audited    audit.Audited
	pinned     ledger.Topic
	inFlight   int
	live       position.Live
	heartbeats heartbeats
	routes     []routeFacts
	exports    []exportFacts
	// fronts are the first heads of each queue, and accepted the oldest such calls. They are read only if they matter.
	fronts, accepted []*attempt.Entry
	// doubts are the oldest of doubtCount. histories has their transfers', and the held lanes'.
	doubts     []*attempt.Entry
	doubtCount int
	histories  map[string]attempt.History
	// stalledUncounted means that stalled lacks some entries.
	stalled          []ledger.Stalled
	stalledUncounted bool
	spread           ledger.Spread
	// pausedBy has who paused the first few gates.
	pausedBy map[string]string

	end position.Position
	// unread is nil if it is not known.
	unread *unread
	ends   map[string][]int64
}

// Read returns the report, however little could be read.
func (r *Reader) Read(ctx context.Context) Report {
	f := facts{Settings: r.Settings, shell: r.Shell, routes: r.listRoutes(), exports: r.listExports()}
	ofKafka, cancel := context.WithTimeout(ctx, kafkaTimeout)
	defer cancel()
	ctx, cancel = context.WithTimeout(ctx, serverTimeout)
	defer cancel()
	var asking sync.WaitGroup
	asking.Go(func() {
		f.end, f.sourceErr = position.Current(ctx, r.Source)
		if f.sourceErr != nil {
			f.sourceErr = r.ExplainSource(f.sourceErr)
		}
	})
	l, err := r.open(ctx, &f)
	answered := err == nil
	// If the state has taken all the time, Kafka must not get the blame.
	if r.Kafka != nil && ctx.Err() == nil {
		asking.Go(func() { f.unread, f.kafkaErr = askKafka(ofKafka, r.Kafka, f.pinned) })
		asking.Go(func() { f.ends = r.askEnds(ofKafka) })
	} else {
		f.kafkaErr = errNotAsked
	}
	if err == nil {
		err = r.readRoutes(ctx, f.routes)
	}
	if err == nil {
		err = r.readState(ctx, l, &f)
	}
	if err == nil {
		r.assign(ctx, &f)
	}
	asking.Wait()
	if err != nil {
		f.stateErr = r.explainState(err, answered)
	}
	return f.report(time.Now().UTC())
}

// explainState does not call a server unreachable that has answered the report's first queries.
func (r *Reader) explainState(err error, answered bool) error {
	if answered && errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("it answers, but too slowly for a report in %s: look at the load on its server and on this machine (%w)", serverTimeout, err)
	}
	return r.ExplainState(err)
}

var errNotAsked = errors.New("it was not asked")

// open reads the pinned topic.
func (r *Reader) open(ctx context.Context, f *facts) (*ledger.Ledger, error) {
	err := state.Require(ctx, r.State)
	var l *ledger.Ledger
	if err == nil && r.OnlyRoutes {
		return nil, nil
	}
	if err == nil {
		f.live, err = position.NewStore(r.State, r.Name).Peek(ctx)
	}
	if errors.Is(err, position.ErrNotFound) || mysqlerr.Is(err, mysqlerr.UnknownSchema, mysqlerr.UnknownTable) {
		return nil, fmt.Errorf("it has no pipeline %q: start binlane run, or correct name and state.schema", r.Name)
	}
	if err == nil {
		l, err = ledger.Find(ctx, r.State, r.Name, ledger.Source{})
	}
	if err == nil {
		f.pinned, err = l.Topic(ctx)
	}
	return l, err
}

func readClock(ctx context.Context, db *sql.DB, now *time.Time) error {
	return db.QueryRowContext(ctx, "SELECT UTC_TIMESTAMP(6)").Scan(now)
}

// readState takes no ledger if there are no transfers.
func (r *Reader) readState(ctx context.Context, l *ledger.Ledger, f *facts) (err error) {
	if l == nil {
		if f.heartbeats, err = readHeartbeats(ctx, r.State, r.Name); err != nil {
			return err
		}
		return readClock(ctx, r.State, &f.census.Now)
	}
	if f.standing, err = l.Standing(ctx); err != nil {
		return err
	}
	if f.outlook, err = l.Outlook(ctx, mostLanesNamed); err != nil {
		return err
	}
	if err = r.readExports(ctx, l, f.exports); err != nil {
		return err
	}
	audits := audit.Store{DB: r.State, Pipeline: l.PipelineID()}
	if f.audited, err = audits.Latest(ctx); err != nil {
		return err
	}
	if f.heartbeats, err = readHeartbeats(ctx, r.State, r.Name); err != nil {
		return err
	}
	f.Closed = f.heartbeats.windows(f.Closed)
	if err = f.readWaits(ctx, l); err != nil {
		return err
	}
	if err = f.readLanes(ctx, l); err != nil {
		return err
	}
	if err = f.readPausers(ctx, l); err != nil {
		return err
	}
	if err = f.readStalls(ctx, l); err != nil {
		return err
	}
	if f.HasDestinations {
		if f.spread, err = l.Spread(ctx); err != nil {
			return err
		}
	}
	if f.inFlight, err = l.InFlight(ctx, gate.Whole); err != nil {
		return err
	}
	f.census, err = l.Census(ctx) // last, so that its time is after all the others'
	return err
}
