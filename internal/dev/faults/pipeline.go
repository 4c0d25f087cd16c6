package faults

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"text/template"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/sidecar"
)

// partitions is binlane's default, and gives each of three instances one.
const partitions = 3

// The settings of a pipeline for faults. They are short, so that many faults fit into a run.
const (
	sessionTimeout = 2 * time.Second
	callTimeout    = 2 * time.Second
	// sendWindow is how much later than callTimeout binlane sets a call's deadline.
	sendWindow = time.Second
	// settleAfter outlasts the longest freeze, after which a call may still leave.
	settleAfter = longestFreeze
)

//go:embed binlane.yaml.tmpl
var configurationText string

var configuration = template.Must(template.New("").Parse(configurationText))

// settings is what differs between pipelines.
type settings struct {
	Name                      string
	Partitions                int
	Idempotent, Lookup, Marks bool
	// ForFaults puts proxies before MySQL and the bank, replaces binlane's default times and
	// max_in_flight, and adds the routes of the shop that has this name.
	ForFaults   bool
	MaxInFlight int
	environment []string
}

// pipeline is one table, one bank and the binlane processes between them.
type pipeline struct {
	*rig
	name, table string
	bank        *bank.Bank
	toBank      *stack.Proxy
	// service may go through the proxies, and commands goes straight to MySQL.
	service, commands sidecar.Program
	// serviceMySQL is the address at which instances reach MySQL.
	serviceMySQL string

	enrolled atomic.Int64
	mu       sync.Mutex
	started  []*sidecar.Process
	logins   map[*sidecar.Process]string
}

func (r *rig) newPipeline(ctx context.Context, s settings, behaviour bank.Options) (_ *pipeline, err error) {
	p := &pipeline{rig: r, name: s.Name, table: s.Name + ".transfers", serviceMySQL: r.mysql.Addr(), logins: map[*sidecar.Process]string{}}
	if _, err := r.db.ExecContext(ctx, "CREATE SCHEMA "+s.Name+"; CREATE TABLE "+p.table+` (
		id BIGINT PRIMARY KEY, user_id BIGINT NOT NULL, status VARCHAR(16) NOT NULL, amount DECIMAL(18,2) NOT NULL DEFAULT 10500,
		execute_at TIMESTAMP(6) NOT NULL DEFAULT NOW(6), cancelled BOOLEAN NOT NULL DEFAULT FALSE, KEY due (status, execute_at))`); err != nil {
		return nil, fmt.Errorf("create %s: %w", p.table, err)
	}
	file := filepath.Join(r.folder, s.Name+".yaml")
	if err := writeConfiguration(file, s); err != nil {
		return nil, err
	}
	behaviour.Idempotent = s.Idempotent
	if p.bank, err = bank.Start(behaviour); err != nil {
		return nil, err
	}
	if p.toBank, err = stack.StartProxy(p.bank.Addr()); err != nil {
		return nil, errors.Join(err, p.bank.Close())
	}
	through := func(bank string) sidecar.Program {
		urls := strings.NewReplacer(p.bank.Addr(), bank)
		return sidecar.Program{Path: r.binary(), Config: file, Env: append([]string{
			"MYSQL_DSN=" + r.mysql.DSN(), "INSTANCE=root", "KAFKA_BROKERS=" + strings.Join(r.kafka.Addrs(), ","),
			"BANK_URL=" + urls.Replace(p.bank.URL()), "LOOKUP_URL=" + urls.Replace(p.bank.LookupURL()),
		}, s.environment...)}
	}
	p.commands = through(p.bank.Addr())
	if p.service = p.commands; s.ForFaults {
		p.service, p.serviceMySQL = through(p.toBank.Addr()), r.toMySQL.Addr()
	}
	return p, nil
}

func writeConfiguration(file string, s settings) error {
	var text strings.Builder
	err := configuration.Execute(&text, struct {
		settings
		SessionTimeout, Timeout, SettleAfter time.Duration
	}{s, sessionTimeout, callTimeout, settleAfter})
	if err != nil {
		return err
	}
	return os.WriteFile(file, []byte(text.String()), 0o600)
}

// serve starts an instance, and returns once it is ready. Each has a login of its own,
// by which MySQL and the feed's service tell it from the others.
func (p *pipeline) serve(ctx context.Context) (*sidecar.Process, error) {
	login := fmt.Sprintf("%s_%d", p.name, p.enrolled.Add(1))
	if err := persist(ctx, "a new login", func() error {
		_, err := p.db.ExecContext(ctx, fmt.Sprintf("CREATE USER IF NOT EXISTS '%s'; GRANT ALL ON *.* TO '%[1]s'", login))
		return err
	}); err != nil {
		return nil, err
	}
	program := p.service
	program.Env = append(slices.Clone(program.Env), "MYSQL_DSN="+login+"@tcp("+p.serviceMySQL+")/", "INSTANCE="+login)
	instance, err := program.Serve("run")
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

func (p *pipeline) close() {
	for _, instance := range p.processes() {
		instance.Kill()
	}
	_ = errors.Join(p.toBank.Close(), p.bank.Close()) // nothing is left to do about either
}
