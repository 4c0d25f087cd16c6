package httpclient

import (
	"crypto/tls"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/connect"
)

var loopback = stack.Subject{Name: "server", Hosts: []string{"127.0.0.1"}}

func secured(t *testing.T, url string, settings connect.TLS) *Client {
	t.Helper()
	config, err := settings.Load()
	must(t, err)
	return build(t, url, Config{TLS: config})
}

func wantNotSent(t *testing.T, err error, words string) {
	t.Helper()
	if !notSent(err) || !errors.Is(err, connect.ErrSecurity) || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want it not sent, with %q", err, words)
	}
}

func TestARefusedClientCertificateLeavesNothingInDoubt(t *testing.T) {
	authority, stranger := stacktest.Authority(t, "ca"), stacktest.Authority(t, "ca")
	server := stacktest.Issue(t, authority, loopback)
	welcome, unwelcome := stacktest.Issue(t, authority, stack.Subject{Name: "a"}), stacktest.Issue(t, stranger, stack.Subject{Name: "b"})
	for name, c := range map[string]struct {
		config *tls.Config
		admit  func(*tls.Conn) bool
	}{
		"TLS 1.2":            {config: &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, MaxVersion: tls.VersionTLS12}},
		"TLS 1.3":            {config: &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert}},
		"without any ticket": {config: &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, SessionTicketsDisabled: true}},
		"a ticket, and then a hang-up": {&tls.Config{ClientAuth: tls.RequestClientCert}, func(conn *tls.Conn) bool {
			shown := conn.ConnectionState().PeerCertificates
			return len(shown) > 0 && shown[0].Equal(welcome.Leaf)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.config.Certificates, c.config.ClientCAs = []tls.Certificate{server.Certificate}, authority.Pool()
			url, requests := stacktest.ServeTLS(t, c.config, c.admit)
			as := func(client stack.Certificate) *Client {
				return secured(t, url, connect.TLS{CAFile: authority.CertFile, CertFile: client.CertFile, KeyFile: client.KeyFile})
			}
			for _, caller := range []*Client{as(unwelcome), as(stack.Certificate{})} {
				caller.dialer.longVerdict = time.Minute // however slow the machine
				for range 5 {
					wantNotSent(t, post(t, caller, nil), "the.tls.cert_file")
				}
			}
			caller := as(welcome)
			for range 3 {
				if err := post(t, caller, nil); err != nil {
					t.Error(err)
				}
			}
			if requests.Load() != 3 {
				t.Errorf("the service had %d requests", requests.Load())
			}
		})
	}
}

func TestAServiceThatSendsTicketsMayTakeItsTimeToRefuse(t *testing.T) {
	t.Parallel()
	authority := stacktest.Authority(t, "ca")
	var revoked atomic.Bool
	url, requests := stacktest.ServeTLS(t, &tls.Config{
		Certificates: []tls.Certificate{stacktest.Issue(t, authority, loopback).Certificate}, ClientAuth: tls.RequestClientCert,
		VerifyConnection: func(tls.ConnectionState) error {
			if !revoked.Load() {
				return nil
			}
			time.Sleep(20 * shortVerdict) // as a service does that asks about revocation
			return errors.New("revoked")
		},
	}, nil)
	caller := secured(t, url, connect.TLS{CAFile: authority.CertFile})
	must(t, post(t, caller, nil))
	revoked.Store(true)
	wantNotSent(t, post(t, caller, nil), "the.tls.cert_file")
	if requests.Load() != 1 {
		t.Errorf("the service had %d requests", requests.Load())
	}
}

func TestAHangUpAfterTheRequestIsInDoubtWithTLSToo(t *testing.T) {
	t.Parallel()
	authority := stacktest.Authority(t, "ca")
	config := &tls.Config{Certificates: []tls.Certificate{stacktest.Issue(t, authority, loopback).Certificate}, ClientAuth: tls.RequestClientCert}
	url, _ := stacktest.ServeTLS(t, config, func(conn *tls.Conn) bool { stacktest.NewWire(conn).Receive(); return false })
	caller := secured(t, url, connect.TLS{CAFile: authority.CertFile})
	caller.dialer.answering.Store(true)
	if err := post(t, caller, nil); err == nil || notSent(err) || caller.dialer.answering.Load() {
		t.Errorf("got %v, and answering is %t", err, caller.dialer.answering.Load())
	}
	if g := caller.Greet(t.Context()); g.Err != nil || !g.Unmet {
		t.Errorf("got %+v", g)
	}
}
