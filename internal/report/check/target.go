package check

import (
	"context"
	"fmt"

	"github.com/binlane/binlane/internal/route/target"
)

// targetRun is one pass over the checks of a target.
type targetRun struct {
	report
	target.Config
	feed *routeRun
}

func (t *targetRun) check(ctx context.Context) {
	switch {
	case t.HTTP != nil:
		t.checkReceiver(ctx, "http", t.HTTP.Endpoint, t.checkService)
	case t.RabbitMQ != nil:
		t.checkReceiver(ctx, "rabbitmq", t.RabbitMQ.Endpoint, t.checkRabbitMQ)
	case t.Redis != nil:
		t.checkReceiver(ctx, "redis", t.Redis.Endpoint, t.checkRedis)
	default:
		t.checkMySQL(ctx)
	}
}

// checkReceiver takes the key of a service or a broker, and what tests that kind.
func (t *targetRun) checkReceiver(ctx context.Context, section string, at target.Endpoint, test func(context.Context)) {
	within(ctx, reachTimeout, test)
	t.checkRenewal(section, at.TLS)
	r := t.feed.run
	if !r.stateReadable {
		return
	}
	within(ctx, partTimeout, func(ctx context.Context) {
		// The route's own check says why the state cannot be read.
		progress, err := (&target.Target{Config: t.Config, Pipeline: r.Name, State: r.stateDB}).Peek(ctx)
		if err == nil && t.Moved(progress) {
			t.advise("progress", "the target has delivered to another destination, so it will begin again with the topic's first record",
				"if only the URL of the same receiver has changed, give the former one as "+section+".moved_from")
		}
	})
}

func (t *targetRun) checkRabbitMQ(ctx context.Context) {
	const check = "rabbitmq"
	q := t.RabbitMQ
	switch err := q.Test(ctx); {
	case err != nil:
		t.failed(check, err)
	case q.Exchange == "":
		t.ok(check, fmt.Sprintf("%s lets the user publish to the queue %q", q.Address(), q.RoutingKey))
	default:
		t.ok(check, fmt.Sprintf("%s lets the user publish to the exchange %q; only a message can show that a queue is bound", q.Address(), q.Exchange))
	}
}

func (t *targetRun) checkRedis(ctx context.Context) {
	const check = "redis"
	switch found, fix, err := t.Redis.Test(ctx); {
	case err != nil:
		t.failed(check, err)
	case found != "":
		t.advise(check, found, fix)
	default:
		t.ok(check, fmt.Sprintf("%s lets the user write to %q", t.Redis.Address(), t.Redis.Stream+t.Redis.Channel))
	}
}

func (t *targetRun) checkMySQL(ctx context.Context) {
	t.checkCopy(ctx)
	dsn := t.MySQL.DSN
	t.checkDSN("mysql", dsn)
	if weaker(dsn, t.feed.run.SourceDSN) {
		t.advise("tls", "the source requires TLS, but its rows go to "+dsn.Addr+unprotected(dsn), "add the target's mysql.tls")
	}
}

func (t *targetRun) checkService(ctx context.Context) {
	const check = "service_tls"
	t.ok("service", "it is configured; check does not call it")
	client := t.HTTP.Client()
	defer client.Close()
	if client.Proxy != nil {
		t.unchecked(check, "the environment has the target call through a proxy, which takes a request")
		return
	}
	t.checkGreeting(check, client.Greet(ctx))
}
