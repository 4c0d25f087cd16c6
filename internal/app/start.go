package app

import (
	"context"
	"errors"
	"time"

	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/relay"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/health"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
	"github.com/binlane/binlane/internal/platform/state"
	"github.com/binlane/binlane/internal/report/check"
	"github.com/binlane/binlane/internal/route/outbox"
	"github.com/binlane/binlane/position"
)

// greetTimeout is how long a start waits for the executor's handshake.
const greetTimeout = 3 * time.Second

// start takes the steps that must come before any loop runs. Their order is what keeps a start safe.
func (p *process) start(ctx context.Context) error {
	if !p.config.HasTransfers() {
		return p.startOnlyRoutes(ctx)
	}
	err := p.persist(ctx, mysqlCheck,
		// The checks come first, so that a start which they refuse leaves nothing behind.
		p.checkMySQL, p.checkExecutor, p.openTable,
		p.createState, p.upgradeState, p.migrateState,
		p.openLedger,
		// No other pipeline may have the table when this one takes its first position.
		p.enterTenancy, p.begin,
		p.makeToken,
	)
	if err != nil {
		return err
	}
	p.startHeart(ctx)
	err = p.persist(ctx, mysqlCheck, p.pauseIfAsked)
	if err != nil || !p.roles.usesKafka() {
		return err
	}
	// Kafka comes last, so that a first start has its position however long Kafka takes.
	// The tenure needs Kafka, and comes before the consumer's first call.
	return p.persist(ctx, kafkaCheck, p.checkKafka, p.transfers.bindTopic, p.takeTenure)
}

func (p *process) startOnlyRoutes(ctx context.Context) error {
	if err := p.persist(ctx, mysqlCheck, p.checkSessions, p.createState, p.upgradeState, p.migrateState, p.makeToken, p.beginRoutes); err != nil {
		return err
	}
	p.startHeart(ctx)
	return nil
}

// persist takes the steps in order. It tries one again for as long as a server is down, and shows that in the check.
func (p *process) persist(ctx context.Context, check health.Name, steps ...func(context.Context) error) error {
	for _, step := range steps {
		for err := step(ctx); err != nil; err = step(ctx) {
			if ctx.Err() != nil || !connect.Outage(err) {
				return err
			}
			p.health.Report(check, err)
			select {
			case <-time.After(probeEvery):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	p.health.Report(check, nil)
	return nil
}

// needs is the part of binlane check that this process's roles depend on.
func (p *process) needs() check.Pipeline {
	c := p.checked()
	c.Executes = p.roles.consume
	c.Writes = p.roles.schedule || p.roles.consume && p.config.Writeback != nil
	c.OnlySchedules = !p.roles.usesKafka()
	c.Outboxes, c.Feeds, c.Targets = nil, nil, nil // a route that is wrong parks by itself, and holds no transfer up
	return c
}

func (p *process) checkMySQL(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	return check.StartOnMySQL(ctx, p.needs())
}

func (p *process) checkSessions(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	return check.StartOnSessions(ctx, p.needs())
}

func (p *process) checkExecutor(ctx context.Context) error {
	if !p.roles.consume {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, greetTimeout)
	defer cancel()
	return check.StartOnExecutor(ctx, p.needs())
}

func (p *process) openTable(ctx context.Context) (err error) {
	p.table, err = p.findTable(ctx)
	return err
}

// createState makes the state schema only if there is none, so that an account which was given one needs no more.
func (p *process) createState(ctx context.Context) error {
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

func (p *process) migrateState(ctx context.Context) error {
	return p.explainState(state.Migrate(ctx, p.stateDB))
}

// openLedger makes the ledger if there is none, and binds it to the source's server.
func (p *process) openLedger(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	of := p.ledgerSource(p.table)
	if of.Server, err = position.Identity(ctx, p.sourceDB); err != nil {
		return err
	}
	l, err := ledger.Open(ctx, p.stateDB, p.config.Name, of)
	if err != nil {
		return err
	}
	p.transfers = p.newTransfers(p.table, l)
	return nil
}

func (p *process) enterTenancy(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	own, tenancy, err := p.transfers.findTenure(ctx)
	if err != nil {
		return err
	}
	p.tenure = own
	return p.explainSource(p.tenant.enter(ctx, tenancy))
}

// begin gives a pipeline that has no position its first, and decides on the rows that only a wider setting chooses.
func (p *process) begin(ctx context.Context) error {
	err := p.transfers.relay.Begin(ctx, relay.Existing(p.config.Source.Existing), func(ctx context.Context) error {
		now, err := p.table.Now(ctx)
		if err != nil {
			return err
		}
		return p.tenure.Account(ctx, now)
	})
	if err != nil {
		return undecidedAsUsage(err)
	}
	return p.transfers.rescope(ctx)
}

func (t *transfers) rescope(ctx context.Context) error {
	return undecidedAsUsage(t.relay.Rescope(ctx, relay.Existing(t.config.Source.Existing)))
}

func undecidedAsUsage(err error) error {
	if errors.Is(err, relay.ErrUndecided) || errors.As(err, new(outbox.Undecided)) {
		return UsageError{err}
	}
	return err
}

// beginRoutes is only for a pipeline without transfers. Beside those, no route's fault may end the process.
func (p *process) beginRoutes(ctx context.Context) error {
	if !p.roles.relay {
		return nil
	}
	return undecidedAsUsage(p.explainSource(p.routes.host.Begin(ctx)))
}

func (p *process) makeToken(ctx context.Context) error {
	if p.config.Admin.Token != "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	return p.explainState(p.token.Make(ctx))
}

func (p *process) pauseIfAsked(ctx context.Context) error {
	if p.service.PausedBy == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	_, err := p.transfers.ledger.Pause(ctx, gate.Whole, ledger.Signature{By: p.service.PausedBy, Note: "started with --paused"})
	return err
}

func (p *process) checkKafka(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	pinned, err := p.transfers.ledger.Topic(ctx)
	if err != nil {
		return err
	}
	return check.StartOnKafka(ctx, p.needs(), pinned.Name)
}

func (p *process) takeTenure(ctx context.Context) error {
	if !p.roles.consume {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	return p.tenure.Take(ctx)
}
