package check

import (
	"context"
	"fmt"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/internal/platform/connect"
)

// checkSession reports whether the DSN under the configuration key leads to a proxy that speaks MySQL's protocol.
func (r *report) checkSession(ctx context.Context, check, key string, dsn *mysql.Config) (proxied bool) {
	proxied, err := connect.Probe(ctx, key, dsn)
	switch {
	case err != nil:
		r.failed(check, connect.ExplainMySQL(key, dsn, err))
	case proxied:
		r.ok(check, "a proxy answers at "+dsn.Addr+", and keeps each connection's settings, named locks and timeout")
	default:
		r.ok(check, "each connection keeps its settings and named locks")
	}
	return proxied
}

func (r *run) checkSourceSession(ctx context.Context) {
	r.proxied = r.checkSession(ctx, "session", "source.dsn", r.SourceDSN)
}

// checkStateSession is needless for the source's own account, since a proxy's rules go by address and account.
func (r *run) checkStateSession(ctx context.Context) {
	if r.StateDSN.Addr != r.SourceDSN.Addr || r.StateDSN.User != r.SourceDSN.User {
		r.checkSession(ctx, "state_session", "state.dsn", r.StateDSN)
	}
}

// blameProxy explains a failure to read the binlog, if a proxy is there and still answers queries.
// The cause is not wrapped, since a proxy that hangs up on replication would pass for an outage.
func (r *run) blameProxy(ctx context.Context, err error) error {
	if !r.proxied || r.sourceDB.PingContext(ctx) != nil {
		return err
	}
	return fmt.Errorf("the proxy at %s passes queries on, but not the binlog (%s): %s", r.SourceDSN.Addr, err.Error(), connect.ProxyFix("source.dsn"))
}
