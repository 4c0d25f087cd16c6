package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"text/template"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/binlane/binlane/internal/bank"
	"github.com/binlane/binlane/internal/stack"
	"github.com/binlane/binlane/internal/stack/sidecar"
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
	// ForFaults puts proxies before MySQL and the bank, and replaces binlane's default times and max_in_flight.
	ForFaults   bool
	MaxInFlight int
}

// pipeline is one table, one bank and the binlane processes between them.
type pipeline struct {
	*rig
	name, table string
	bank        *bank.Bank
	toBank      *stack.Proxy
	// service may go through the proxies, and commands goes straight to MySQL.
	service, commands sidecar.Program

	mu      sync.Mutex
	started []*sidecar.Process
}

func (r *rig) newPipeline(ctx context.Context, s settings, behaviour bank.Options) (_ *pipeline, err error) {
	p := &pipeline{rig: r, name: s.Name, table: s.Name + ".transfers"}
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
	through := func(mysql, bank string) sidecar.Program {
		urls := strings.NewReplacer(p.bank.Addr(), bank)
		return sidecar.Program{Path: r.binary(), Config: file, Env: []string{
			"MYSQL_DSN=root@tcp(" + mysql + ")/", "KAFKA_BROKERS=" + strings.Join(r.kafka.Addrs(), ","),
			"BANK_URL=" + urls.Replace(p.bank.URL()), "LOOKUP_URL=" + urls.Replace(p.bank.LookupURL()),
		}}
	}
	p.commands = through(r.mysql.Addr(), p.bank.Addr())
	if p.service = p.commands; s.ForFaults {
		p.service = through(r.toMySQL.Addr(), p.toBank.Addr())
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

// serve starts an instance, and returns once it is ready.
func (p *pipeline) serve(ctx context.Context) (*sidecar.Process, error) {
	instance, err := p.service.Serve("run")
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	p.started = append(p.started, instance)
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
