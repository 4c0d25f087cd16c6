package check

import (
	"context"
	"crypto/tls"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/internal/payout/executor"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/httpclient"
)

// renewalNotice is how long before a client certificate expires that becomes advice.
const renewalNotice = 14 * day

func over(config *tls.Config) string {
	if config == nil {
		return ""
	}
	return ", over TLS"
}

// checkSecurity judges the settings alone.
func (r *run) checkSecurity() {
	shared := r.StateDSN.TLSConfig == r.SourceDSN.TLSConfig && r.StateDSN.Addr == r.SourceDSN.Addr
	r.checkDSN("source", r.SourceDSN)
	if !shared {
		r.checkDSN("state", r.StateDSN)
	}
	if weaker(r.StateDSN, r.SourceDSN) {
		r.advise("tls", "the source requires TLS, but the state, which holds some of its values too, goes to "+r.StateDSN.Addr+unprotected(r.StateDSN), "add state.tls")
	}
	security := r.Kafka.Security
	r.checkRenewal("kafka", security.TLS)
	if security.SASL.Mechanism == connect.Plain && security.TLS == nil {
		r.advise("sasl", "PLAIN without TLS sends the password as it is", "add kafka.tls, or use scram-sha-512")
	}
	if security.SASL.Mechanism == connect.OAuthBearer && security.TLS == nil {
		r.advise("sasl", "OAUTHBEARER without TLS sends the token as it is", "add kafka.tls")
	}
	r.checkRenewal("executor", r.Call.TLS)
}

func (r *report) checkDSN(section string, dsn *mysql.Config) {
	if dsn.TLSConfig == "skip-verify" {
		r.advise("tls", section+".dsn has tls=skip-verify, so any server can pass for "+dsn.Addr+" and read the password",
			"remove that parameter, and set "+section+".tls.ca_file")
	}
	r.checkRenewal(section, dsn.TLS)
}

// weaker reports whether dsn may send over a network in plaintext what comes from the source only over TLS.
func weaker(dsn, source *mysql.Config) bool {
	return source.TLS != nil && dsn.TLS == nil && dsn.Net != "unix"
}

// unprotected completes "goes to ADDRESS" for a DSN that does not require TLS.
func unprotected(dsn *mysql.Config) string {
	if dsn.TLSConfig == "false" {
		return " in plaintext"
	}
	return " unverified, and in plaintext whenever that server offers no TLS"
}

// checkLink returns how db's connections turn out, to follow their address in a finding.
func (r *report) checkLink(ctx context.Context, db *sql.DB, dsn *mysql.Config) string {
	link, err := connect.LinkOf(ctx, db)
	switch {
	case err != nil:
		return ", with or without TLS, since a second connection failed"
	case link.Version != 0 && dsn.TLS != nil && dsn.TLSConfig != "skip-verify":
		return ", over " + tls.VersionName(link.Version) + " with a verified certificate"
	case link.Version != 0:
		return ", over " + tls.VersionName(link.Version) + " without verifying the certificate"
	case dsn.Net == "unix":
		return ", over a unix socket without TLS"
	case dsn.TLSConfig == "false":
		return ", in plaintext since the DSN has tls=false"
	case link.Unusable == nil:
		return ", in plaintext since the server offers no TLS"
	}
	r.advise("tls", fmt.Sprintf("%s offers TLS, but each handshake fails (%v)", dsn.Addr, link.Unusable),
		"turn on TLS 1.2 or 1.3 there, with a cipher that has ECDHE; or add tls=false to the DSN, which spares each connection two handshakes")
	return ", in plaintext since the server's TLS cannot be used"
}

// checkRenewal leaves alone a certificate that is made to be short-lived, until its last quarter.
func (r *report) checkRenewal(section string, config *tls.Config) {
	if c := connect.ClientCertificate(config); c != nil && time.Until(c.NotAfter) < min(renewalNotice, c.NotAfter.Sub(c.NotBefore)/4) {
		r.add(Finding{
			Check: "tls", Result: Advice, Found: section + ".tls.cert_file expires at " + c.NotAfter.UTC().Format(time.RFC3339),
			Fix: "replace it and its key; a running binlane takes them up by itself",
		})
	}
}

func (r *run) greetExecutor(ctx context.Context) []httpclient.Greeting {
	calls, err := executor.New(r.Call)
	if err != nil {
		return nil // there is none, since a configuration holds no other that New refuses
	}
	defer calls.Close()
	return calls.Greet(ctx)
}

func (r *report) checkGreeting(check string, g httpclient.Greeting) {
	address := httpclient.Address(g.Origin)
	switch {
	case errors.Is(g.Err, connect.ErrSecurity):
		r.add(Finding{Check: check, Result: Wrong, Found: g.Err.Error()})
	case g.Err != nil:
		r.add(Finding{Check: check, Result: Unchecked, Found: g.Err.Error(), Fix: "start " + g.Name + ", or correct " + g.URLKey})
	case g.Unmet:
		r.advise(check, address+" asks for a client certificate, and takes the connection without one; it may yet refuse each call",
			"if it needs one, set "+g.TLSKey+".cert_file and "+g.TLSKey+".key_file")
	case g.Origin.Scheme == "https":
		r.ok(check, address+" completes a handshake, with a certificate that is verified")
	}
}
