package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/internal/dev/rig"
	"github.com/binlane/binlane/internal/dev/stack/sidecar"
)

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
	name := s.newName()
	p = &pipeline{scene: s}
	if p.program, err = s.Configure(settings.config(name, s.contenderDSN(), s.broker.Addr()), "BANK_URL="+noBank); err != nil {
		return nil, err
	}
	if p.topic, err = s.newTopic(ctx, name); err != nil {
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
	program.Env = append(slices.Clone(program.Env), "BANK_URL="+bankURL, "BENCH_PROFILE="+p.profilePrefix())
	return p.Serve(program, command)
}

func (p *pipeline) serveReady(ctx context.Context, command, bankURL string) (*sidecar.Process, error) {
	started, err := p.serve(command, bankURL)
	if err != nil {
		return nil, err
	}
	return started, rig.AwaitReady(ctx, started)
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
	if err := rig.AwaitTrue(ctx, saved, relay); err != nil {
		return fmt.Errorf("wait for the relay to save its position: %w", err)
	}
	return relay.Stop()
}

// moveAndPublish puts a batch on the topic.
func (p *pipeline) moveAndPublish(ctx context.Context, b batch) error {
	end, err := p.app.moveAll(ctx, b)
	if err != nil {
		return err
	}
	return p.publish(ctx, end, b.count)
}

// awaitWriteback returns once each row of the batch has its outcome.
func (p *pipeline) awaitWriteback(ctx context.Context, paid batch, instances ...rig.Process) error {
	if err := rig.AwaitCount(ctx, paid.count, func() (int, error) { return p.app.countDone(ctx, paid) }, instances...); err != nil {
		return fmt.Errorf("wait for writeback: %w", err)
	}
	return nil
}

// stop ends the instances, and checks that they left every outcome in the ledger.
func (p *pipeline) stop(ctx context.Context, instances ...rig.Process) error {
	if err := p.end(ctx, instances...); err != nil {
		return err
	}
	return p.checkAllEnded(ctx)
}

func (p *pipeline) end(ctx context.Context, instances ...rig.Process) (err error) {
	for _, instance := range instances {
		err = errors.Join(err, p.saveProfile(ctx, instance), instance.Stop())
	}
	if err != nil {
		return fmt.Errorf("stop binlane: %w", err)
	}
	return nil
}

func (p *pipeline) checkAllEnded(ctx context.Context) error {
	listed, err := p.program.Run(ctx, "list", "--state", "waiting,sending,in_doubt,held", "--limit", "1", "--json")
	if open := gjson.Get(listed, "0"); err == nil && open.Exists() {
		return fmt.Errorf("the bank paid all, but the ledger's entry %s is %s", open.Get("entry"), open.Get("state"))
	}
	return err
}
