package check

import (
	"context"

	"github.com/binlane/binlane/internal/route/target"
)

// targetRun is one pass over the checks of a target.
type targetRun struct {
	report
	target.Config
	feed *routeRun
}

func (t *targetRun) check(ctx context.Context) {
	if t.HTTP != nil {
		within(ctx, reachTimeout, t.checkService)
		t.checkRenewal("http", t.HTTP.TLS)
		return
	}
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
