package faults

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/binlane/binlane/internal/dev/rig"
	"github.com/binlane/binlane/internal/dev/stack/sidecar"
)

const (
	takeoverTarget     = 15 * time.Second
	followingMessage   = "following the binlog"
	takeoverPollPeriod = 20 * time.Millisecond
)

type takeover struct {
	Partitions []int `json:"partitions"`
	// Seconds is from the kill until the other two own every partition.
	Seconds float64 `json:"seconds"`
	// RelaySeconds is until one of them follows the binlog, if the victim did.
	RelaySeconds float64 `json:"relay_seconds,omitempty"`
}

type takeovers []takeover

// measureTakeover kills each of three loaded instances in turn, at binlane's default
// settings. The relay moves only when it is killed, so one of the kills meets it.
func measureTakeover(ctx context.Context, servers *harness) (result, error) {
	p, err := servers.newPipeline(ctx, settings{Name: "takeover", Partitions: partitions, Idempotent: true, Marks: true}, new(bankScript).options())
	if err != nil {
		return nil, err
	}
	var load sync.WaitGroup
	defer load.Wait()
	ctx, cancel := context.WithTimeoutCause(ctx, 2*rig.Patience, errors.New("the measurement takes too long"))
	defer cancel()
	var instances [3]*sidecar.Process
	if err := p.serveAll(ctx, instances[:]); err != nil {
		return nil, err
	}
	const endless = 1 << 30
	app := newApplication(p, options{Users: 1000, Marks: true})
	app.allowed.Store(endless)
	load.Go(func() { _ = app.run(ctx, endless) }) // it fails only when ctx ends

	var all takeovers
	for i := range instances {
		if err := rig.Await(ctx, "a partition for each instance", takeoverPollPeriod, func() bool { return sidecar.Share(partitions, instances[:]...) }); err != nil {
			return nil, err
		}
		pause(ctx, 2*time.Second) // so that the kill meets it at work
		measured, err := timeTakeover(ctx, instances[i], slices.Delete(slices.Clone(instances[:]), i, i+1))
		if err != nil {
			return nil, err
		}
		p.Say("instance %d was replaced after %.1f s", i+1, measured.Seconds)
		all = append(all, measured)
		if instances[i], err = p.serve(ctx); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func timeTakeover(ctx context.Context, victim *sidecar.Process, others []*sidecar.Process) (takeover, error) {
	relays := func() int {
		return strings.Count(others[0].Log()+others[1].Log(), followingMessage)
	}
	t, before := takeover{Partitions: victim.Partitions()}, relays()
	wasRelay := strings.LastIndex(victim.Log(), followingMessage) > strings.LastIndex(victim.Log(), "standing by")
	killed := time.Now()
	victim.Kill()
	err := rig.Await(ctx, "the takeover", takeoverPollPeriod, func() bool {
		if t.Seconds == 0 && sidecar.Share(partitions, others...) {
			t.Seconds = time.Since(killed).Seconds()
		}
		if wasRelay && t.RelaySeconds == 0 && relays() > before {
			t.RelaySeconds = time.Since(killed).Seconds()
		}
		return t.Seconds > 0 && wasRelay == (t.RelaySeconds > 0)
	})
	return t, err
}

func (all takeovers) lines() []string {
	lines := []string{"KILLED\tPARTITIONS\tNEW OWNER AFTER\tNEW RELAY AFTER"}
	for i, t := range all {
		relay := "-"
		if t.RelaySeconds > 0 {
			relay = fmt.Sprintf("%.1f s", t.RelaySeconds)
		}
		lines = append(lines, fmt.Sprintf("instance %d\t%v\t%.1f s\t%s", i+1, t.Partitions, t.Seconds, relay))
	}
	return lines
}

func (all takeovers) wrong() error {
	if slices.ContainsFunc(all, func(t takeover) bool { return t.Seconds > takeoverTarget.Seconds() }) {
		return fmt.Errorf("a takeover took longer than %s", takeoverTarget)
	}
	return nil
}
