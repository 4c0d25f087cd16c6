package faults

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/rig"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/sidecar"
)

// pipeline is one table, one bank and the binlane processes between them.
type pipeline struct {
	*harness
	name, table string
	// rows books for a measurement. A run with faults has an application of its own, which can repeat a statement.
	rows   *rig.Application
	bank   *bank.Bank
	toBank *stack.Proxy
	// service may go through the proxies, and commands goes straight to MySQL.
	service, commands sidecar.Program
	// serviceMySQL is the address at which instances reach MySQL.
	serviceMySQL string
	// grants are an instance's, with a place for its login and for the pipeline's name.
	grants string

	enrolled atomic.Int64
	mu       sync.Mutex
	started  []*sidecar.Process
	logins   map[*sidecar.Process]string
}

func (h *harness) newPipeline(ctx context.Context, s settings, behaviour bank.Options) (_ *pipeline, err error) {
	p := &pipeline{harness: h, name: s.Name, serviceMySQL: h.mysql.Addr(), logins: map[*sidecar.Process]string{}}
	if p.rows, err = rig.NewApplication(ctx, h.db, s.Name, rig.Columns+", cancelled BOOLEAN NOT NULL DEFAULT FALSE, KEY (user_id)"); err != nil {
		return nil, err
	}
	p.table, p.grants = p.rows.Table, "GRANT ALL ON *.* TO '%[1]s'"
	if s.silentBroker != "" {
		p.grants = guideGrants
	}
	behaviour.Idempotent, behaviour.Later = s.Idempotent, s.Later
	if s.Later {
		behaviour.TokenLife = tokenLife
	}
	if p.bank, err = h.StartBank(behaviour); err != nil {
		return nil, err
	}
	if p.toBank, err = h.StartProxy(p.bank.Addr()); err != nil {
		return nil, err
	}
	program, err := h.Configure(s.config(p.table, h.kafka.Addrs()), s.environment...)
	if err != nil {
		return nil, err
	}
	p.commands = p.callingBankAt(program, p.bank.Addr())
	p.service = p.commands
	if s.ForFaults {
		p.service = p.callingBankAt(program, p.toBank.Addr())
		p.serviceMySQL = h.toMySQL.Addr()
	}
	return p, nil
}

func (p *pipeline) callingBankAt(program sidecar.Program, address string) sidecar.Program {
	urls := strings.NewReplacer(p.bank.Addr(), address)
	program.Env = append(slices.Clone(program.Env), "MYSQL_DSN="+p.mysql.DSN(), "INSTANCE=root",
		"BANK_URL="+urls.Replace(p.bank.URL()), "LOOKUP_URL="+urls.Replace(p.bank.LookupURL()), "TOKEN_URL="+urls.Replace(p.bank.TokenURL()))
	return program
}

// serve starts an instance, and returns once it is ready. Each has a login of its own,
// by which MySQL and the feed's service tell it from the others.
func (p *pipeline) serve(ctx context.Context) (*sidecar.Process, error) {
	login := fmt.Sprintf("%s_%d", p.name, p.enrolled.Add(1))
	if err := rig.Persist(ctx, "a new login", func() error {
		_, err := p.db.ExecContext(ctx, fmt.Sprintf("CREATE USER IF NOT EXISTS '%[1]s'; "+p.grants, login, p.name))
		return err
	}); err != nil {
		return nil, err
	}
	program := p.service
	program.Env = append(slices.Clone(program.Env), "MYSQL_DSN="+login+"@tcp("+p.serviceMySQL+")/", "INSTANCE="+login)
	instance, err := p.Serve(program, "run")
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	p.started, p.logins[instance] = append(p.started, instance), login
	p.mu.Unlock()
	return instance, instance.AwaitReady(ctx)
}

// serveAll puts a new instance in each place, and returns once all are ready.
func (p *pipeline) serveAll(ctx context.Context, places []*sidecar.Process) error {
	var starts errgroup.Group
	for i := range places {
		starts.Go(func() (err error) {
			places[i], err = p.serve(ctx)
			return err
		})
	}
	return starts.Wait()
}

// stop sends SIGTERM, after which an instance must exit with 0.
func stop(ctx context.Context, instance *sidecar.Process) error {
	defer context.AfterFunc(ctx, instance.Kill)()
	if err := instance.Stop(); err != nil {
		return fmt.Errorf("process %d did not stop cleanly: %w", instance.PID(), err)
	}
	return nil
}

func (p *pipeline) login(instance *sidecar.Process) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.logins[instance]
}

// processes returns every instance that was ever started.
func (p *pipeline) processes() []*sidecar.Process {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.started
}
