package connect_test

import (
	"context"
	"database/sql"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestBusyPoolsLeaveADemotedServer(t *testing.T) {
	t.Parallel()
	demoted, promoted := stacktest.OwnMySQL(t, stack.MySQLOptions{Version: "5.7"}), stacktest.MySQL(t)
	var address atomic.Pointer[stack.MySQL]
	address.Store(demoted)
	dsn := parse(t, demoted.DSN())
	dsn.DialFunc = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, address.Load().Addr())
	}
	both := pools(t, dsn)
	ask := func(db *sql.DB, expression string) (answer string) {
		if err := db.QueryRowContext(t.Context(), "SELECT "+expression).Scan(&answer); err != nil {
			t.Fatal(err)
		}
		return answer
	}
	stacktest.Exec(t, stacktest.Open(t, demoted), "SET GLOBAL read_only = ON")
	for name, db := range both {
		address.Store(demoted)
		// Only the server's being read-only may end a connection here.
		db.SetConnMaxLifetime(time.Hour)
		db.SetConnMaxIdleTime(time.Hour)
		first := ask(db, "CONNECTION_ID()")
		stacktest.Eventually(t, name+" to go on reading the replica", func() bool { return ask(db, "CONNECTION_ID()") != first })
		address.Store(promoted)
		stacktest.Eventually(t, name+" to reach the promoted server", func() bool { return strings.HasPrefix(ask(db, "VERSION()"), promoted.Version()) })
	}
}
