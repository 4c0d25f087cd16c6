// Package check tests a pipeline's preconditions, for binlane check.
//
// Invariants:
//   - It changes nothing on any server, and sends neither the executor nor a target a request.
//   - A finding is Wrong if it stops binlane or a route, or can lose a transfer while every server
//     works. What only makes a crash, a failover or a long stop worse is Advice.
//   - Whatever binlane refuses at its start is Wrong here, and a start refuses each setting, key and table that is Wrong.
//   - A failure hides only the checks that depend on it, and those are reported as Unchecked.
//   - Grants are tested by trying them.
package check

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/payout/calendar"
	"github.com/binlane/binlane/internal/payout/executor"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/httpclient"
	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/internal/report/export"
	"github.com/binlane/binlane/internal/route/feed"
	"github.com/binlane/binlane/internal/route/outbox"
	"github.com/binlane/binlane/internal/route/target"
)

const (
	// reachTimeout is for a server's first answer. All are asked at once.
	reachTimeout = 10 * time.Second
	// partTimeout is for all the rest that is asked of one server, should it stall later.
	partTimeout = 30 * time.Second
	// enoughRetention lets binlane be down for a long weekend. The fixes suggest more.
	enoughRetention, suggestedRetention = 3 * day, 7 * day
	day                                 = 24 * time.Hour
)

// Pipeline is what the checks need of a configuration.
type Pipeline struct {
	Name                string
	SourceDSN, StateDSN *mysql.Config
	StateSchema         string
	// Table has no name without transfers.
	Table source.Config
	// Existing is source.existing, or "".
	Existing   string
	SweepOnGap bool
	// Executes means that there is an executor, and Writes that there is writeback or a schedule.
	Executes, Writes bool
	// OnlySchedules means that the process reads no binlog.
	OnlySchedules bool
	// NeverSettles means that a lookup has a rule for not_executed, but no settle_after.
	NeverSettles bool
	// Closed has the windows, with their destinations as they were typed.
	Closed calendar.Calendar
	// Call is empty without an executor.
	Call  executor.Config
	Kafka *connect.Kafka
	Group string
	// Topic has the partitions and the replication factor of the routes' new topics too.
	Topic topic.Spec

	Outboxes []outbox.Config
	Feeds    []feed.Config
	Targets  []target.Config
	Exports  []*export.Job
}

func (p *Pipeline) hasTransfers() bool { return p.Table.Table != "" }

// run is one pass over the checks. Its fields are filled in as far as the servers allow.
type run struct {
	Pipeline
	report
	// starting means that a start waits for the findings, and needs only the wrong ones.
	starting bool

	sourceDB, scanDB *sql.DB
	// stateServer has no database, so that it connects before the state schema exists.
	stateServer, stateDB *sql.DB

	server *dbserver.Server
	table  *dbserver.Survey
	// opened is nil unless the configuration fits the table.
	opened *source.Table
	// takesExisting means that the first start would send rows that are in the trigger status already.
	takesExisting bool
	// proxied means that a proxy which speaks MySQL's protocol stands before the source.
	proxied bool
	// streams means that the account can read the binlog.
	streams bool
	// stateReadable means that the state can tell whether something has begun.
	stateReadable bool
	history       history
	// brokers is nil unless they can be used.
	brokers []kafka.Broker
}

// connect asks no server anything. Its error is a DSN that cannot be used.
func (r *run) connect() error {
	var source, scan, server, state error
	r.sourceDB, source = connect.Source(r.SourceDSN)
	r.scanDB, scan = connect.Scan(r.SourceDSN)
	r.stateServer, server = connect.State(r.StateDSN, "")
	r.stateDB, state = connect.State(r.StateDSN, r.StateSchema)
	if err := cmp.Or(source, scan); err != nil {
		return fmt.Errorf("source.dsn: %w", err)
	}
	if err := cmp.Or(server, state); err != nil {
		return fmt.Errorf("state.dsn: %w", err)
	}
	return nil
}

func (r *run) close() {
	_ = errors.Join(r.sourceDB.Close(), r.scanDB.Close(), r.stateServer.Close(), r.stateDB.Close())
}

// Run returns the findings in a fixed order. Its error is ctx's, or a DSN that cannot be used.
func Run(ctx context.Context, p Pipeline) ([]Finding, error) {
	r := &run{Pipeline: p}
	if err := r.connect(); err != nil {
		return nil, err
	}
	defer r.close()

	var (
		reaching                      sync.WaitGroup
		stateServer                   *dbserver.Server
		cluster                       topic.Description
		greetings                     []httpclient.Greeting
		sourceErr, stateErr, kafkaErr error
	)
	within(ctx, reachTimeout, func(ctx context.Context) {
		reaching.Go(func() { r.server, sourceErr = dbserver.Inspect(ctx, r.sourceDB) })
		reaching.Go(func() { stateServer, stateErr = dbserver.Inspect(ctx, r.stateServer) })
		reaching.Go(func() { cluster, kafkaErr = r.topic().Describe(ctx) })
		reaching.Go(func() { greetings = r.greetExecutor(ctx) })
		reaching.Wait()
	})
	within(ctx, partTimeout, func(ctx context.Context) { r.checkSource(ctx, sourceErr) })
	within(ctx, partTimeout, func(ctx context.Context) { r.checkState(ctx, stateServer, stateErr) })
	if p.hasTransfers() {
		within(ctx, partTimeout, r.checkExisting)
	}
	within(ctx, partTimeout, func(ctx context.Context) { r.checkKafka(ctx, cluster, kafkaErr) })
	if p.hasTransfers() {
		within(ctx, partTimeout, r.checkTenure)
		r.checkExecutor(greetings)
		within(ctx, reachTimeout, r.checkToken)
	}
	r.checkSecurity()
	r.checkExports(ctx)
	r.checkRoutes(ctx)
	return r.findings, ctx.Err()
}

func within(ctx context.Context, limit time.Duration, part func(context.Context)) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	part(ctx)
}

func (r *run) checkExecutor(greetings []httpclient.Greeting) {
	switch {
	case !r.Executes:
		r.advise("executor", "there is no executor yet, so only tail and relay can run", "add executor.url and executor.outcomes, or for a Go handler add executor: {}")
	case r.Call.URL == "":
		r.ok("executor", "it has no url, so a Go program's handler executes the transfers, with pipeline.Run")
	default:
		r.ok("executor", "it is configured; check does not call it")
	}
	for _, g := range greetings {
		if r.checkProxy(g) {
			r.checkGreeting("executor_tls", g)
		}
	}
	if r.NeverSettles {
		r.add(Finding{
			Check: "executor", Result: Advice, Found: "executor.lookup has a not_executed rule but no settle_after, so that answer is never believed",
			Fix: "set executor.lookup.settle_after to more than a call can wait in the service's queues, or settle such calls with binlane resolve",
		})
	}
}

// span writes a time in the largest unit that leaves it above one.
func span(d time.Duration) string {
	switch {
	case d >= 2*day:
		return fmt.Sprintf("%d days", d/day)
	case d >= 2*time.Hour:
		return fmt.Sprintf("%d hours", d/time.Hour)
	case d >= 2*time.Minute:
		return fmt.Sprintf("%d minutes", d/time.Minute)
	}
	return d.String()
}
