package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/payout/binding"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/operator"
	"github.com/binlane/binlane/internal/payout/relay"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/follow"
	"github.com/binlane/binlane/internal/platform/state"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

var (
	errNoTransfers = Usagef("this is for transfers, and the configuration has no source.table: binlane status and binlane route serve its outboxes and feeds")
	errNoPipeline  = errors.New("has no pipeline")
	errNotBegun    = errors.New("has not begun")
)

// transfers is a pipeline whose table and ledger are open. Its relay has no topic until bindTopic or findTopic.
type transfers struct {
	*pipeline
	table  *source.Table
	ledger *ledger.Ledger
	relay  *relay.Relay
}

func (p *pipeline) newTransfers(table *source.Table, l *ledger.Ledger) *transfers {
	return &transfers{pipeline: p, table: table, ledger: l, relay: &relay.Relay{
		Name: p.config.Name, Binlog: p.binlog(table), State: p.stateDB, Positions: p.positions, Ledger: l,
		SweepOnGap: sweepsOnGap(p.config), Share: p.routes.host.Share, Health: p.health, Log: p.log,
	}}
}

// findTransfers opens a pipeline that has been started before. It writes nothing.
func (p *pipeline) findTransfers(ctx context.Context) (*transfers, error) {
	table, err := p.findTable(ctx)
	if err != nil {
		return nil, err
	}
	l, err := p.findLedger(ctx, table)
	if err != nil {
		return nil, err
	}
	return p.newTransfers(table, l), nil
}

func (p *pipeline) findTable(ctx context.Context) (*source.Table, error) {
	if !p.config.HasTransfers() {
		return nil, errNoTransfers
	}
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	if err := p.sourceDB.PingContext(ctx); err != nil {
		return nil, p.explainSource(err)
	}
	return source.Open(ctx, p.sourceDB, tableConfig(p.config))
}

// findState fails unless the pipeline has been started before, and this release can use its state.
func (p *pipeline) findState(ctx context.Context) error {
	if !p.config.HasTransfers() {
		return errNoTransfers
	}
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	err := state.Require(ctx, p.stateDB)
	if err == nil {
		_, err = p.positions.Load(ctx)
	}
	if errors.Is(err, position.ErrNotFound) || lacksState(err) {
		return fmt.Errorf("schema %s %w %q: start binlane run or binlane relay once, or correct name and state.schema",
			p.config.State.Schema, errNoPipeline, p.config.Name)
	}
	return p.explainState(err)
}

// findLedger takes nil for a table that is not open. The ledger is then only for pauses and for reports.
func (p *pipeline) findLedger(ctx context.Context, table *source.Table) (*ledger.Ledger, error) {
	if err := p.findState(ctx); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	l, err := ledger.Find(ctx, p.stateDB, p.config.Name, p.ledgerSource(table))
	if err != nil {
		return nil, err
	}
	return l, nil
}

func (p *pipeline) ledgerSource(table *source.Table) ledger.Source {
	if table == nil {
		return ledger.Source{}
	}
	return ledger.Source{Table: table.String(), ID: p.config.Source.Columns.ID, HasColumn: table.HasColumn, KeyOf: table.KeyOf, Users: table}
}

func (p *pipeline) binlog(table *source.Table) *relay.Binlog {
	s := &p.config.Source
	return &relay.Binlog{Server: s.DSN, Table: table, Log: p.log, Rule: transfer.Rule{
		Table: cdc.Table{Schema: s.Schema, Name: s.Table}, IDColumns: s.Columns.ID, User: s.Columns.User, Status: s.Columns.Status, Fields: s.Fields,
		Watched: table.Watched(),
	}}
}

// plainBinlog needs no open table.
func (p *pipeline) plainBinlog() *follow.Binlog {
	s := &p.config.Source
	return &follow.Binlog{DB: p.sourceDB, Server: s.DSN, Table: cdc.Table{Schema: s.Schema, Name: s.Table}, Log: p.log}
}

func checkBinlog(ctx context.Context, table *source.Table) error {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	_, err := table.CheckBinlog(ctx)
	return err
}

func (t *transfers) findTopic(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	t.relay.Topic, err = binding.Find(ctx, t.kafka, t.ledger)
	return err
}

// bindTopic creates the topic if the pipeline has none.
func (t *transfers) bindTopic(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	t.relay.Topic, err = binding.Bind(ctx, t.kafka, t.ledger, topicSpec(t.config))
	return err
}

func (t *transfers) desk() *operator.Desk {
	return &operator.Desk{Table: t.table, Ledger: t.ledger, Rules: new(rules(t.config))}
}

// spellDestination returns a destination as the table's rows spell it. It leaves "", which means all.
func spellDestination(table *source.Table, typed string) (string, error) {
	if typed == "" {
		return "", nil
	}
	spelled, err := table.Destination(typed)
	if err != nil {
		return "", Usagef("--destination: %w", err)
	}
	return spelled, nil
}
