package bench

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"text/template"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/internal/dev/stack/sidecar"
)

//go:embed binlane.yaml.tmpl
var configurationText string

var configuration = template.Must(template.New("").Parse(configurationText))

// pipelineSettings is all that differs from binlane's defaults.
type pipelineSettings struct {
	Name string
	// InFlight is 0 for a pipeline that only relays.
	InFlight int
	// Whole adds the scheduler and writeback.
	Whole bool
	// Routes adds an outbox and two feeds. OnlyFeed puts a feed in place of the transfers.
	Routes, OnlyFeed bool
}

// A pipeline is binlane with a state and a topic of its own.
type pipeline struct {
	*scene
	program sidecar.Program
	topic   topic
}

// noBank is the executor of a process that makes no call.
const noBank = "http://127.0.0.1/unused"

// newPipeline makes the first start, which saves the binlog's present end.
func (s *scene) newPipeline(ctx context.Context, settings pipelineSettings) (p *pipeline, err error) {
	settings.Name = s.newName()
	p = &pipeline{scene: s, program: sidecar.Program{
		Path: s.binary, Config: filepath.Join(s.folder, settings.Name+".yaml"),
		Env: []string{"MYSQL_DSN=" + s.contenderDSN(), "KAFKA_BROKERS=" + s.broker.Addr(), "BANK_URL=" + noBank},
	}}
	if err := save(p.program.Config, func(file io.Writer) error { return configuration.Execute(file, settings) }); err != nil {
		return nil, err
	}
	if p.topic, err = s.newTopic(ctx, settings.Name); err != nil {
		return nil, err
	}
	first, err := p.serveReady(ctx, "relay", noBank)
	if err != nil {
		return nil, err
	}
	return p, first.Stop()
}

func (p *pipeline) serve(command, bankURL string) (*sidecar.Process, error) {
	program := p.program
	program.Env = append(slices.Clone(program.Env), "BANK_URL="+bankURL)
	started, err := program.Serve(command)
	if err != nil {
		return nil, err
	}
	p.killOnClose(started)
	return started, nil
}

func (p *pipeline) serveReady(ctx context.Context, command, bankURL string) (*sidecar.Process, error) {
	started, err := p.serve(command, bankURL)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return started, started.AwaitReady(ctx)
}

// publish runs the relay until it has saved a position at end or later, so that its next start repeats nothing.
func (p *pipeline) publish(ctx context.Context, end place, count int) error {
	from, err := p.topic.ends(ctx)
	if err != nil {
		return err
	}
	relay, err := p.serve("relay", noBank)
	if err != nil {
		return err
	}
	if err := p.topic.await(ctx, from, count, relay); err != nil {
		return err
	}
	saved := func() bool {
		shown, _ := p.program.Run(ctx, "position", "show", "--json")
		return !place{gjson.Get(shown, "file").Str, uint32(gjson.Get(shown, "offset").Uint())}.before(end)
	}
	if err := awaitTrue(ctx, saved, relay); err != nil {
		return fmt.Errorf("wait for the relay to save its position: %w", err)
	}
	return relay.Stop()
}

// stop ends the instances, and checks that they left every outcome in the ledger.
func (p *pipeline) stop(ctx context.Context, instances ...process) (err error) {
	for _, instance := range instances {
		err = errors.Join(err, instance.Stop())
	}
	if err != nil {
		return fmt.Errorf("stop binlane: %w", err)
	}
	listed, err := p.program.Run(ctx, "list", "--state", "waiting,sending,in_doubt,held", "--limit", "1", "--json")
	if open := gjson.Get(listed, "0"); err == nil && open.Exists() {
		return fmt.Errorf("the bank paid all, but the ledger's entry %s is %s", open.Get("entry"), open.Get("state"))
	}
	return err
}
