package check

import (
	"context"
	"errors"

	"github.com/binlane/binlane/internal/payout/executor"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/httpclient"
)

// checkToken asks for a token, and makes no call with it.
func (r *run) checkToken(ctx context.Context) {
	const check = "executor_token"
	if r.Call.OAuth2 == nil {
		return
	}
	calls, err := executor.New(r.Call)
	if err == nil {
		defer calls.Close()
		err = calls.TryToken(ctx)
	}
	switch {
	case err == nil:
		r.ok(check, "the token endpoint issues a token")
	case errors.Is(err, connect.ErrSecurity):
		r.add(Finding{Check: check, Result: Wrong, Found: err.Error()})
	case errors.Is(err, executor.ErrTokenRefused):
		r.add(Finding{Check: check, Result: Wrong, Found: err.Error(), Fix: "correct token_url, client_id, client_secret or scopes in executor.oauth2"})
	default:
		r.add(Finding{Check: check, Result: Unchecked, Found: err.Error(), Fix: "start the token endpoint, or correct executor.oauth2.token_url"})
	}
}

// checkProxy reports whether the greeting got as far as the service.
func (r *report) checkProxy(g httpclient.Greeting) (passed bool) {
	const check = "executor_proxy"
	switch {
	case g.Proxy == nil:
		return true
	case errors.Is(g.Err, httpclient.ErrProxyCredentials):
		r.add(Finding{Check: check, Result: Wrong, Found: g.Err.Error(), Fix: "write them in executor.proxy, as in http://USER:PASSWORD@HOST:PORT"})
	case g.Err != nil && !errors.Is(g.Err, connect.ErrSecurity):
		r.add(Finding{Check: check, Result: Unchecked, Found: g.Err.Error(), Fix: "start the proxy and the executor, or correct executor.proxy or " + g.URLKey})
	case g.Forwards():
		r.ok(check, httpclient.Address(g.Proxy)+" answers; only a call can show that it forwards to "+httpclient.Address(g.Origin))
	default:
		r.ok(check, httpclient.Address(g.Proxy)+" makes a tunnel to "+httpclient.Address(g.Origin))
		return true
	}
	return false
}
