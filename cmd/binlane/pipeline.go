package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/rs/zerolog"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/config"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/binding"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/relay"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/payout/tenure"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/health"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
	"github.com/binlane/binlane/internal/platform/state"
	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/internal/report/admin"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

// openTimeout bounds one step of opening, should the network stall.
const openTimeout = 30 * time.Second

// pipeline wires one configuration. Each open step may be tried again, and needs those above it.
type pipeline struct {
	config *config.Config
	log    zerolog.Logger
	health *health.Board

	sourceDB, stateDB *sql.DB
	kafka             *connect.Kafka
	positions         *position.Store
	token             *admin.StoredToken

	table  *source.Table
	binlog *relay.Binlog
	ledger *ledger.Ledger
	relay  *relay.Relay
	tenure *tenure.Tenure

	routes  routes
	monitor monitor
}

// step is one of a pipeline's open or check methods.
type step func(*pipeline, context.Context) error

var errNoTransfers = usageError{errors.New("this is for transfers, and the configuration has no source.table: binlane status and binlane route serve its outboxes and feeds")}

// withPipeline reads the configuration of a pipeline that has transfers, takes the steps, and runs work.
func (a *app) withPipeline(ctx context.Context, steps []step, work func(*pipeline) error) error {
	return a.withAnyPipeline(func(p *pipeline) error {
		if !p.config.HasTransfers() {
			return errNoTransfers
		}
		for _, open := range steps {
			if err := open(p, ctx); err != nil {
				return err
			}
		}
		return work(p)
	})
}

func (a *app) withAnyPipeline(work func(*pipeline) error) error {
	c, err := config.Load(a.configPath)
	if err != nil {
		return usageError{err}
	}
	log.SetFlags(0)
	log.SetOutput(libraryLog{a.log})
	p := &pipeline{config: c, log: a.log, health: health.NewBoard(a.log), kafka: connect.NewSecuredKafka(c.Kafka.Brokers, c.Kafka.Security)}
	defer p.kafka.Close()
	if p.sourceDB, err = connect.Source(c.Source.DSN); err != nil {
		return usagef("source.dsn: %w", err)
	}
	defer p.sourceDB.Close()
	if p.stateDB, err = connect.State(c.State.DSN, c.State.Schema); err != nil {
		return usagef("state.dsn: %w", err)
	}
	defer p.stateDB.Close()
	p.positions = position.NewStore(p.stateDB, c.Name)
	p.token = admin.NewStoredToken(p.stateDB, c.Name)
	if err := p.wireRoutes(); err != nil {
		return err
	}
	defer p.routes.close()
	return work(p)
}

func (p *pipeline) openTable(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	s := &p.config.Source
	if err := p.sourceDB.PingContext(ctx); err != nil {
		return connect.ExplainMySQL("source.dsn", s.DSN, err)
	}
	if p.table, err = source.Open(ctx, p.sourceDB, tableConfig(p.config)); err != nil {
		return err
	}
	p.binlog = &relay.Binlog{Server: s.DSN, Table: p.table, Log: p.log, Rule: transfer.Rule{
		Table: cdc.Table{Schema: s.Schema, Name: s.Table}, ID: s.Columns.ID, User: s.Columns.User, Status: s.Columns.Status, Fields: s.Fields,
		Watched: p.table.Watched(),
	}}
	return nil
}

func tableConfig(c *config.Config) source.Config {
	s := &c.Source
	table := source.Config{
		Schema: s.Schema, Table: s.Table, ID: s.Columns.ID, User: s.Columns.User, Status: s.Columns.Status, Fields: s.Fields,
		Destination: s.Columns.Destination, Version: s.Columns.Version, Where: s.Where, Plain: s.PlainColumns,
		Statuses: map[source.Status]string{source.StatusTrigger: s.Trigger}, MaxIDBytes: transfer.MaxIDBytes, MaxFieldsBytes: transfer.MaxFieldsBytes,
	}
	if c.Schedule != nil {
		table.Statuses[source.StatusBooked], table.Due, table.Zone = c.Schedule.From, c.Schedule.Due, c.Schedule.TimeZone
	}
	if w := c.Writeback; w != nil {
		for status, written := range map[source.Status]string{
			source.StatusClaimed: w.Claimed, source.StatusSucceeded: w.Succeeded, source.StatusRejected: w.Rejected,
		} {
			if written != "" {
				table.Statuses[status] = written
			}
		}
	}
	return table
}

func (p *pipeline) checkBinlog(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	_, err := p.table.CheckBinlog(ctx)
	return err
}

// createState makes the state schema if there is none, so that an account which was given one needs no more.
func (p *pipeline) createState(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	err := p.stateDB.PingContext(ctx)
	if !mysqlerr.Is(err, mysqlerr.UnknownSchema) {
		return p.explainState(err)
	}
	server, err := connect.State(p.config.State.DSN, "")
	if err != nil {
		return err
	}
	defer server.Close()
	return p.explainState(state.CreateSchema(ctx, server, p.config.State.Schema))
}

var errNoPipeline = errors.New("has no pipeline")

// findState fails unless the pipeline has been started before, and this release can use its state. It writes nothing.
func (p *pipeline) findState(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	err := state.Require(ctx, p.stateDB)
	if err == nil {
		_, err = p.positions.Load(ctx)
	}
	if errors.Is(err, position.ErrNotFound) || mysqlerr.Is(err, mysqlerr.UnknownSchema, mysqlerr.UnknownTable) {
		return fmt.Errorf("schema %s %w %q: start binlane run or binlane relay once, or correct name and state.schema",
			p.config.State.Schema, errNoPipeline, p.config.Name)
	}
	return p.explainState(err)
}

func (p *pipeline) migrateState(ctx context.Context) error {
	return p.explainState(state.Migrate(ctx, p.stateDB))
}

func (p *pipeline) explainState(err error) error {
	s := &p.config.State
	if mysqlerr.Is(err, mysqlerr.SchemaDenied, mysqlerr.TableDenied) {
		return fmt.Errorf("user %q may not keep binlane's state: run GRANT ALL ON `%s`.* for it, or set state.dsn to another account (%w)", s.DSN.User, s.Schema, err)
	}
	key := "state.dsn"
	if s.DSN.FormatDSN() == p.config.Source.DSN.FormatDSN() {
		key = "source.dsn"
	}
	return connect.ExplainMySQL(key, s.DSN, err)
}

// openLedger is for the long-running commands. No other may begin a pipeline, or bind it to another server.
func (p *pipeline) openLedger(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	table := p.ledgerSource()
	if table.Server, err = position.Identity(ctx, p.sourceDB); err == nil {
		p.ledger, err = ledger.Open(ctx, p.stateDB, p.config.Name, table)
	}
	p.wireRelay()
	return err
}

// findLedger writes nothing. Without openTable, the ledger is only for steering and for reports.
func (p *pipeline) findLedger(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	p.ledger, err = ledger.Find(ctx, p.stateDB, p.config.Name, p.ledgerSource())
	p.wireRelay()
	return err
}

func (p *pipeline) ledgerSource() ledger.Source {
	if p.table == nil {
		return ledger.Source{}
	}
	return ledger.Source{Table: p.table.String(), ID: p.config.Source.Columns.ID, HasColumn: p.table.HasColumn, KeyOf: p.table.KeyOf, Users: p.table}
}

func (p *pipeline) wireRelay() {
	p.relay = &relay.Relay{
		Name: p.config.Name, Binlog: p.binlog, State: p.stateDB, Positions: p.positions, Ledger: p.ledger,
		SweepOnGap: p.config.Source.OnGap == "sweep", Share: p.routes.host.Share, Health: p.health, Log: p.log,
	}
}

func (p *pipeline) begin(ctx context.Context) error {
	err := p.relay.Begin(ctx, relay.Existing(p.config.Source.Existing), func(ctx context.Context) error {
		now, err := p.table.Now(ctx)
		if err != nil {
			return err
		}
		return p.tenure.Account(ctx, now)
	})
	if errors.Is(err, relay.ErrUndecided) {
		return usageError{err}
	}
	return err
}

func (p *pipeline) openTopic(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	k := &p.config.Kafka
	p.relay.Topic, err = binding.Bind(ctx, p.kafka, p.ledger, topic.Spec{Name: k.Topic, Partitions: k.Partitions, ReplicationFactor: k.ReplicationFactor})
	return err
}

// reachTopic spares a command from waiting for a broker that is down. A topic that was replaced is a gap from here on.
func (p *pipeline) reachTopic(ctx context.Context) error {
	if err := p.relay.CheckTopic(ctx); !errors.Is(err, topic.ErrReplaced) {
		return err
	}
	return nil
}

// ledgerSteps open a pipeline that has been started before. They write nothing.
var ledgerSteps = []step{(*pipeline).openTable, (*pipeline).findState, (*pipeline).findLedger}

// publishingSteps follow ledgerSteps.
func publishingSteps(dryRun bool) []step {
	if dryRun {
		return nil
	}
	return []step{(*pipeline).openTopic, (*pipeline).reachTopic}
}

func (p *pipeline) rules() attempt.Rules {
	rules := attempt.Rules{Name: p.config.Name}
	if e := p.config.Executor; e != nil {
		rules.Idempotent, rules.Timeout, rules.MaxAge = e.Idempotent, e.Timeout, e.MaxAge
	}
	if w := p.config.Writeback; w != nil {
		rules.Mark, rules.WritesSucceeded, rules.WritesRejected = w.Claimed, w.Succeeded != "", w.Rejected != ""
	}
	return rules
}
