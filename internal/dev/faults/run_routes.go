package faults

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/binlane/binlane/internal/dev/rig"
	"github.com/binlane/binlane/internal/dev/stack/sidecar"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/report/status"
)

var routeNames = []string{string(plainOutbox), string(trackedOutbox), "orders", "orders/copy", "orders/service"}

// judgeRoutes waits for the routes to finish. If they do, it leaves one instance to carry a last round alone,
// though not before quiet. A run whose routes stop short is not an error: its verdict says what they lack.
func (r *run) judgeRoutes(ctx context.Context, quiet time.Time) error {
	cluster := connect.NewKafka(r.kafka.Addrs())
	defer cluster.Close()
	topics := &topicReader{client: cluster.Client, next: map[topicPartition]int64{}}
	if err := r.awaitRoutes(ctx, topics, r.instances[:]); err != nil || r.report.Routes.owed() > 0 {
		return err
	}
	pause(ctx, time.Until(quiet))
	r.Say("the routes have finished; stopping all instances but one")
	var both errgroup.Group
	for _, instance := range r.instances[1:] {
		both.Go(func() error { return stop(ctx, instance) })
	}
	if err := both.Wait(); err != nil {
		return err
	}
	alone, cancel := context.WithTimeoutCause(ctx, rig.Patience, fmt.Errorf("no progress for %s", rig.Patience))
	defer cancel()
	if err := rig.Await(alone, "the last instance to be the relay", 50*time.Millisecond, func() bool {
		return strings.Contains(r.instances[0].Log(), followingMessage)
	}); err != nil {
		return err
	}
	if err := r.shop.round(alone); err != nil {
		return err
	}
	return r.awaitRoutes(ctx, topics, r.instances[:1])
}

// awaitRoutes judges again and again, until nothing is owed or no less has been for too long.
func (r *run) awaitRoutes(ctx context.Context, topics *topicReader, live []*sidecar.Process) error {
	least, since := -1, time.Now()
	for ; ctx.Err() == nil; pause(ctx, 200*time.Millisecond) {
		err := r.lookAtRoutes(ctx, topics, live)
		owed := r.report.Routes.owed()
		switch {
		case err == nil && owed == 0:
			return nil
		case err == nil && (least < 0 || owed < least):
			least, since = owed, time.Now()
		case time.Since(since) > rig.Patience:
			return err
		}
	}
	return context.Cause(ctx)
}

func (r *run) lookAtRoutes(ctx context.Context, topics *topicReader, live []*sidecar.Process) error {
	ctx, cancel := context.WithTimeout(ctx, rig.Patience)
	defer cancel()
	b, stateErr := r.shop.readState(ctx)
	connections, connectionsErr := r.replicationConnections(ctx, live)
	if err := errors.Join(stateErr, connectionsErr, topics.catchUp(ctx, r.shop.outboxTopics())); err != nil {
		return err
	}
	v := &r.report.Routes
	v.RolledBack, v.Unanswered = int(r.shop.rolledBack.Load()), int(r.shop.unanswered.Load())
	v.Outboxes, v.Feed = judgeOutboxes(b, topics.records), judgeFeed(b, r.shop.service, r.excuses)
	v.UndoneMessages, v.UndoneChanges = b.undone.count()
	if r.queues != nil {
		if err := r.queues.catchUp(ctx); err != nil {
			return err
		}
		v.Queues = judgeQueues(b, r.shop.topicOf(trackedOutbox, ""), r.queues.read)
	}
	v.NotRunning = (breach{})
	if len(live) == 1 {
		v.ConnectionsAlone = &connections[0]
	} else {
		v.Connections = connections
	}
	if v.owed() > 0 {
		return nil // asking binlane costs a process
	}
	var err error
	v.NotRunning, err = r.routesNotRunning(ctx)
	return err
}

// replicationConnections counts the lasting ones of each instance. A short audit has its own for a moment.
func (p *pipeline) replicationConnections(ctx context.Context, instances []*sidecar.Process) ([]int, error) {
	const shortAudit = 10 * time.Second
	for began := time.Now(); ; pause(ctx, 200*time.Millisecond) {
		counts, err := p.countDumps(ctx, instances)
		if err != nil || slices.Max(counts) <= 1 || time.Since(began) > shortAudit {
			return counts, err
		}
	}
}

// countDumps tells the instances apart by their logins.
func (p *pipeline) countDumps(ctx context.Context, instances []*sidecar.Process) ([]int, error) {
	users, err := query(ctx, p.db, "SELECT USER FROM information_schema.PROCESSLIST WHERE COMMAND LIKE 'Binlog Dump%'", func(user *string) []any { return []any{user} })
	counts := make([]int, len(instances))
	for _, user := range users {
		if i := slices.IndexFunc(instances, func(instance *sidecar.Process) bool { return p.login(instance) == user }); i >= 0 {
			counts[i]++
		}
	}
	return counts, err
}

// routesNotRunning finds those that would have an operator act, though no fault gives them cause.
func (p *pipeline) routesNotRunning(ctx context.Context) (wrong breach, err error) {
	printed, err := p.status(ctx, "--json")
	if err != nil {
		return wrong, err
	}
	var report status.Report
	if err := json.Unmarshal([]byte(printed), &report); err != nil {
		return wrong, fmt.Errorf("binlane status: %w", err)
	}
	return judgeStates(report.Routes), nil
}

func judgeStates(routes []status.Route) (wrong breach) {
	states := map[string]status.RouteState{}
	for _, route := range routes {
		states[route.Name] = route.State
	}
	names := slices.Concat(routeNames, slices.Collect(maps.Keys(states)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if states[name] != status.RouteRunning {
			wrong.add("%s is %q", name, states[name])
		}
	}
	return wrong
}

// status returns what the command prints, also when it exits with 1 for a check.
func (p *pipeline) status(ctx context.Context, flags ...string) (string, error) {
	command, err := p.commands.Start(append([]string{"status"}, flags...)...)
	if err != nil {
		return "", err
	}
	defer context.AfterFunc(ctx, command.Kill)()
	if err := command.Wait(); err != nil && command.Output() == "" {
		return "", fmt.Errorf("binlane status: %w\n%s", err, command.Log())
	}
	return command.Output(), nil
}
