package app

import (
	"context"
	"fmt"
	"strings"

	"github.com/binlane/binlane/internal/config"
	"github.com/binlane/binlane/internal/payout/executor"
	"github.com/binlane/binlane/internal/payout/gate"
)

const reloadCheck = "reload"

// followReloads runs until ctx ends. Nothing waits for it, since reading a file may never end.
func (p *process) followReloads(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case _, open := <-p.service.Reloads:
			if !open {
				return
			}
		}
		if p.config.Executor == nil {
			p.log.Info().Msg("the configuration has no executor, so there is nothing to reload")
			continue
		}
		err := p.reload()
		p.health.Note(reloadCheck, err)
		if err != nil {
			p.log.Error().Str("check", reloadCheck).Msg(err.Error())
		}
	}
}

// reload fails if the process does not follow the whole file afterwards.
func (p *process) reload() error {
	r, err := p.service.Edition.Reload()
	if err == nil {
		err = p.apply(r)
	}
	if err != nil {
		return fmt.Errorf("the reload changed nothing: %w", err)
	}
	what := "limits, windows and credentials"
	if r.CredentialsKept || p.service.Handler != nil || !p.roles.consume {
		what = "limits and windows"
	}
	e := r.Executor
	p.log.Info().Int("max_in_flight", e.MaxInFlight).Float64("rate", e.Rate).Msg("reloaded the executor's " + what)
	if len(r.Ignored) == 0 {
		return nil
	}
	return fmt.Errorf("the reload applied only the executor's %s, and a change to these keys needs a restart: %s", what, strings.Join(r.Ignored, ", "))
}

// apply changes nothing if it fails.
func (p *process) apply(r config.Reload) (err error) {
	reloaded := *p.config
	reloaded.Executor = r.Executor
	if !p.roles.consume { // its status and its metrics go by the windows too
		p.reported.Store(new(limits(&reloaded)))
		return nil
	}
	var calls *executor.Executor
	if p.service.Handler == nil && !r.CredentialsKept {
		if calls, err = executor.New(r.Executor.HTTP); err != nil {
			return err
		}
	}
	if err := p.consumer.Load().Reload(limits(&reloaded)); err != nil {
		return err
	}
	if calls != nil {
		p.executor.replace(calls)
	}
	return nil
}

// limitsInForce are the configuration's, or those of the latest reload.
func (p *pipeline) limitsInForce() gate.Limits {
	if c := p.consumer.Load(); c != nil {
		return c.CurrentLimits()
	}
	if reported := p.reported.Load(); reported != nil {
		return *reported
	}
	return limits(p.config)
}
