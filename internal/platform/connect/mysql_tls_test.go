package connect_test

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/connect"
)

func wantInsecure(t *testing.T, dsn *mysql.Config, words string) {
	t.Helper()
	for pool, db := range pools(t, dsn) {
		// Not every caller has it explained.
		if err := db.PingContext(t.Context()); !errors.Is(err, connect.ErrSecurity) || connect.Outage(err) || !strings.Contains(err.Error(), words) {
			t.Errorf("%s: got %v, want %s", pool, err, words)
		}
	}
}

func TestAServerWithoutTLSIsNotUsed(t *testing.T) {
	t.Parallel()
	server := stacktest.OwnMySQL(t, stack.MySQLOptions{Version: "5.7", Flags: []string{"--skip-ssl"}})
	wantInsecure(t, connect.Secure(parse(t, server.DSN()), "state.tls", &tls.Config{}), "or remove state.tls")
	wantInsecure(t, parse(t, server.DSN()+"?tls=true"), "remove the parameter tls")
}

func TestTheCertificateThatMySQLMakesForItselfIsExplained(t *testing.T) {
	wantInsecure(t, connect.Secure(parse(t, stacktest.MySQL(t).DSN()), "source.tls", &tls.Config{}), "source.tls.verify_name to false")
}

// cut ends where the server's greeting does, as with a server that has only TLS 1.1.
type cut struct {
	net.Conn
	greeted bool
}

func (c *cut) Read(into []byte) (int, error) {
	if c.greeted {
		return 0, io.EOF
	}
	c.greeted = true
	return c.Conn.Read(into)
}

func TestAHangUpInTheHandshakeIsAnOutageThatNamesTLS(t *testing.T) {
	dsn := parse(t, stacktest.MySQL(t).DSN()+"?tls=skip-verify")
	dsn.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return &cut{Conn: conn}, err
	}
	err := connect.ExplainMySQL("source.dsn", dsn, pools(t, dsn)["source"].PingContext(t.Context()))
	if !connect.Outage(err) || !strings.Contains(err.Error(), "TLS 1.2 there, which source.tls needs") {
		t.Errorf("got %v", err)
	}
}

func TestHangUpsThatPassDoNotLeadToPlaintext(t *testing.T) {
	t.Parallel()
	server := stacktest.MySQL(t)
	for _, c := range []struct {
		network string
		// dials has an x for each connection that is cut after the greeting.
		dials         string
		tls, unusable bool
	}{
		{network: "tcp", dials: "x..", tls: true},
		{network: "tcp", dials: "xx.", tls: true},
		{network: "tcp", dials: "x.x", unusable: true},
		{network: "unix", dials: "."},
	} {
		dsn, left := parse(t, server.DSN()), c.dials
		dsn.Net = c.network
		dsn.DialFunc = func(ctx context.Context, _, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
			if err == nil && strings.HasPrefix(left, "x") {
				conn = &cut{Conn: conn}
			}
			left = left[1:]
			return conn, err
		}
		link, err := connect.LinkOf(t.Context(), pools(t, dsn)["source"])
		if err != nil || (link.Version != 0) != c.tls || (link.Unusable != nil) != c.unusable {
			t.Errorf("%+v: got %+v, %v", c, link, err)
		}
	}
}
