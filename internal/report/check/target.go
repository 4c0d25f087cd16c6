package check

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/binlane/binlane/internal/payout/executor"
	"github.com/binlane/binlane/internal/route/target"
	"github.com/binlane/binlane/transfer"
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
	if t.checkDSN("mysql", dsn); weaker(dsn, t.feed.run.SourceDSN) {
		t.advise("tls", "the source requires TLS, but its rows go to "+dsn.Addr+unprotected(dsn), "add the target's mysql.tls")
	}
}

var serviceWords = strings.NewReplacer("the executor", "the service", "executor.tls", "http.tls", "executor.url", "http.url")

// checkService borrows the executor's handshake, which waits for the verdict on a client certificate. It is given only the address.
func (t *targetRun) checkService(ctx context.Context) {
	const check = "service_tls"
	t.ok("service", "it is configured; check does not call it")
	address, err := url.Parse(t.HTTP.URL)
	if err != nil {
		t.unchecked(check, "http.url is not a URL")
		return
	}
	if proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: address}); proxy != nil {
		t.unchecked(check, "the environment has the target call through a proxy, which takes a request")
		return
	}
	calls, err := executor.New(executor.Config{
		URL: (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: "/"}).String(), TLS: t.HTTP.TLS,
		Outcomes: []executor.Rule{{Status: []int{http.StatusOK}, As: transfer.OutcomeSucceeded}},
	})
	if err != nil {
		t.unchecked(check, "no handshake can be made with the address in http.url")
		return
	}
	defer calls.Close()
	t.checkGreeting(check, calls.Greet(ctx)[0], serviceWords)
}
