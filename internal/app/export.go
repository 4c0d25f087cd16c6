package app

import (
	"context"
	"database/sql"
	"strings"
	"sync"
	"time"

	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/report/export"
)

// Export writes the request's batch, and delivers it if the request has a destination. Close the batch.
func (r *Reader) Export(ctx context.Context, request *export.Request) (*export.Batch, error) {
	if !r.config.HasTransfers() {
		return nil, errNoTransfers
	}
	return r.export(ctx, request, r.config.Export)
}

func (r *Reader) export(ctx context.Context, request *export.Request, settings export.Settings) (*export.Batch, error) {
	if err := request.Prepare(r.config.ExportVocabulary(), settings); err != nil {
		return nil, UsageError{err}
	}
	t, err := r.findTransfers(ctx)
	if err != nil {
		return nil, err
	}
	return request.Run(ctx, export.Source{Ledger: t.ledger, Key: r.Key}, r.log)
}

// ExportLike is Export with a job's format, columns, states and account. The job records nothing of it.
// The period is a name, or "" to keep the request's bounds.
func (r *Reader) ExportLike(ctx context.Context, name, period string, request *export.Request) (*export.Batch, error) {
	job, err := r.findJob(name)
	if err != nil {
		return nil, err
	}
	request.Flags, request.States = job.Flags, job.States
	if period != "" {
		p, err := findPeriod(job, period)
		if err != nil {
			return nil, err
		}
		runner, err := r.findRunner(ctx, job)
		if err != nil {
			return nil, err
		}
		if p, err = runner.Recorded(ctx, p); err != nil {
			return nil, err
		}
		request.Since, request.Until = p.Since, p.Until
	}
	return r.export(ctx, request, job.Settings)
}

// Deliveries returns a job's latest periods, and all that are not delivered.
func (r *Reader) Deliveries(ctx context.Context, name string, latest int) ([]export.Entry, error) {
	job, err := r.findJob(name)
	if err != nil {
		return nil, err
	}
	runner, err := r.findRunner(ctx, job)
	if err != nil {
		return nil, err
	}
	return runner.History(ctx, latest)
}

// Deliver carries out an order about the named period of a job.
func (c *Controller) Deliver(ctx context.Context, name, period string, order export.Order) (export.Outcome, error) {
	job, err := c.findJob(name)
	if err != nil {
		return export.Outcome{}, err
	}
	if order.Period, err = findPeriod(job, period); err != nil {
		return export.Outcome{}, err
	}
	runner, err := c.findRunner(ctx, job)
	if err != nil {
		return export.Outcome{}, err
	}
	order.DryRun = c.dryRun
	return runner.Obey(ctx, order)
}

func (p *pipeline) findJob(name string) (*export.Job, error) {
	for _, job := range p.config.ExportJobs {
		if job.Name == name {
			return job, nil
		}
	}
	if len(p.config.ExportJobs) == 0 {
		return nil, Usagef("the configuration has no export.jobs: add one, or export with --since and --until")
	}
	return nil, Usagef("%.80q is not a job: name one of %s", name, strings.Join(p.jobNames(), ", "))
}

func (p *pipeline) jobNames() (names []string) {
	for _, job := range p.config.ExportJobs {
		names = append(names, job.Name)
	}
	return names
}

func findPeriod(job *export.Job, name string) (export.Period, error) {
	p, err := job.Named(name)
	if err != nil {
		return p, Usagef("--period: %w", err)
	}
	return p, nil
}

func (p *pipeline) findRunner(ctx context.Context, job *export.Job) (*export.Runner, error) {
	l, err := p.findLedger(ctx, nil)
	if err != nil {
		return nil, err
	}
	return p.runner(job, l, p.stateDB), nil
}

// runner takes the ledger with its pool.
func (p *pipeline) runner(job *export.Job, l *ledger.Ledger, pool *sql.DB) *export.Runner {
	return &export.Runner{
		Job: job, Configured: p.jobNames(), Source: export.Source{Ledger: l, Key: p.Key}, Pipeline: p.config.Name, Group: p.config.Kafka.Group,
		State: pool, Kafka: p.kafka, Log: p.log.With().Str("job", job.Name).Logger(),
	}
}

// runExports gives the jobs a pool of their own, so that none can keep a payment waiting for a connection.
func (p *process) runExports(ctx context.Context) {
	jobs := p.config.ExportJobs
	if len(jobs) == 0 {
		return
	}
	pool, err := connect.State(p.config.State.DSN, p.config.State.Schema)
	if err != nil {
		p.health.Warn(exportCheck, err)
		return
	}
	defer pool.Close()
	pool.SetMaxOpenConns(connect.ExportPool(len(jobs)))
	l := p.transfers.ledger.On(pool)
	var running sync.WaitGroup
	for _, job := range jobs {
		running.Go(func() { p.runner(job, l, pool).Run(ctx, p.health) })
	}
	running.Wait()
}

const exportCheck = "export"

// owedToExports is how far back the jobs need the ledger's fields.
func (p *process) owedToExports(ctx context.Context) (time.Duration, error) {
	return export.Keep(ctx, p.stateDB, p.transfers.ledger.PipelineID(), p.config.ExportJobs)
}
