// Package app wires a configuration to the packages that do the work. It opens a pipeline in one of three ways:
// [Run] runs it, [Steer] carries out an operator's order, and [Read] only looks.
//
// Invariants:
//   - Only Run creates or migrates the state, begins a pipeline, or binds one to another server.
//   - A Reader, and a Controller in a dry run, write nothing to MySQL or Kafka.
//   - Each method opens only the servers that it needs, so it works while the others are down.
//   - Nothing here reads a flag, handles a signal, prints or ends the process.
package app

import (
	"database/sql"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/binlane/binlane/internal/config"
	"github.com/binlane/binlane/internal/payout/consumer"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/health"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
	"github.com/binlane/binlane/internal/report/admin"
	"github.com/binlane/binlane/position"
)

// openTimeout bounds one step of opening, should the network stall.
const openTimeout = 30 * time.Second

// Options are what each way of opening a pipeline needs.
type Options struct {
	Config *config.Config
	// Version is the release that status, the metrics and the feeds name.
	Version string
	Log     zerolog.Logger
}

// UsageError is a mistake in the configuration or in what was asked, so trying again cannot help.
type UsageError struct{ Err error }

func (e UsageError) Error() string { return e.Err.Error() }

// Usagef formats a UsageError.
func Usagef(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }

// pipeline is a configuration with its clients. They connect on first use, so nothing is known of any server.
type pipeline struct {
	config  *config.Config
	version string
	log     zerolog.Logger
	health  *health.Board

	sourceDB, stateDB *sql.DB
	kafka             *connect.Kafka
	positions         *position.Store
	token             *admin.StoredToken
	routes            routes
	// The status has pools of its own, so that those who watch cannot keep payments waiting.
	statusSource, statusState *sql.DB
	// consumer is nil unless this process has come to run one.
	consumer atomic.Pointer[consumer.Consumer]
	// reported are the limits of the latest reload, in a process without a consumer.
	reported atomic.Pointer[gate.Limits]
}

func withPipeline(o Options, work func(*pipeline) error) (err error) {
	c := o.Config
	p := &pipeline{config: c, version: o.Version, log: o.Log, health: health.NewBoard(o.Log)}
	p.kafka = connect.NewSecuredKafka(c.Kafka.Brokers, c.Kafka.Security)
	defer p.kafka.Close()
	if p.sourceDB, err = connect.Source(c.Source.DSN); err != nil {
		return Usagef("source.dsn: %w", err)
	}
	defer p.sourceDB.Close()
	if p.stateDB, err = connect.State(c.State.DSN, c.State.Schema); err != nil {
		return Usagef("state.dsn: %w", err)
	}
	defer p.stateDB.Close()
	if p.statusSource, err = connect.Source(c.Source.DSN); err != nil {
		return Usagef("source.dsn: %w", err)
	}
	defer p.statusSource.Close()
	if p.statusState, err = connect.State(c.State.DSN, c.State.Schema); err != nil {
		return Usagef("state.dsn: %w", err)
	}
	defer p.statusState.Close()
	p.sourceDB.SetMaxOpenConns(connect.SourcePool)
	p.stateDB.SetMaxOpenConns(connect.StatePool)
	p.statusSource.SetMaxOpenConns(connect.StatusPool)
	p.statusState.SetMaxOpenConns(connect.StatusPool)
	p.positions = position.NewStore(p.stateDB, c.Name)
	p.token = admin.NewStoredToken(p.stateDB, c.Name)
	if err := p.wireRoutes(); err != nil {
		return err
	}
	defer p.routes.close()
	return work(p)
}

func (p *pipeline) explainSource(err error) error {
	return connect.ExplainMySQL("source.dsn", p.config.Source.DSN, err)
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

// lacksState reports whether err says that the state schema, or a table of it, does not exist.
func lacksState(err error) bool {
	return mysqlerr.Is(err, mysqlerr.UnknownSchema, mysqlerr.UnknownTable)
}
