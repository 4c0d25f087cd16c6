package connect

import (
	"context"
	"crypto/tls"
	"database/sql/driver"
	"errors"
	"net"
	"strings"
	"sync/atomic"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/internal/platform/mysqlerr"
	"github.com/binlane/binlane/internal/platform/mysqltls"
)

// Secure returns a copy of dsn that connects only with config, the tls section of that name.
func Secure(dsn *mysql.Config, section string, config *tls.Config) *mysql.Config {
	secured := dsn.Clone()
	secured.TLS, secured.TLSConfig, secured.AllowFallbackToPlaintext = config.Clone(), section, false
	// MySQL 5.7 with an older OpenSSL has no ECDHE, and its users' other choice would be plaintext.
	secured.TLS.CipherSuites = []uint16{tls.TLS_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_RSA_WITH_AES_256_GCM_SHA384}
	for _, suite := range tls.CipherSuites() {
		secured.TLS.CipherSuites = append(secured.TLS.CipherSuites, suite.ID)
	}
	// The replication client, unlike the driver, does not take the name from the address.
	if host, _, err := net.SplitHostPort(dsn.Addr); err == nil && config.ServerName == "" {
		secured.TLS.ServerName = host
	}
	return secured
}

// mysqlPeer takes the key that holds dsn. Its TLS may be from another section.
func mysqlPeer(key string, dsn *mysql.Config) Peer {
	peer := Peer{Name: "MySQL at " + dsn.Addr, Section: strings.TrimSuffix(key, "dsn") + "tls", TLS: dsn.TLS}
	if strings.HasSuffix(dsn.TLSConfig, ".tls") {
		peer.Section = dsn.TLSConfig
		return peer
	}
	peer.Plain = "remove the parameter tls from " + key
	if dsn.TLSConfig == "false" {
		peer.turnedOffIn = key
	}
	return peer
}

func (p Peer) explainMySQL(err error) error {
	switch {
	case !mysqlerr.Is(err, mysqlerr.NeedsTLS):
		return p.Explain(err)
	case p.turnedOffIn != "":
		return Insecure("%s takes only connections with TLS (require_secure_transport): remove tls=false from %s", p.Name, p.turnedOffIn)
	}
	return Insecure("%s takes only connections with TLS (require_secure_transport), and offers none that binlane can use: "+
		"turn on TLS 1.2 or 1.3 there, with a cipher that has ECDHE", p.Name)
}

// requirement is what else MySQL may mean when it denies access, since it does not say.
func (p Peer) requirement() string {
	switch {
	case p.turnedOffIn != "":
		return "if the account has REQUIRE SSL or X509, remove tls=false from " + p.turnedOffIn
	case p.TLS == nil:
		return "if the account has REQUIRE X509, add " + p.Section + ", with a client certificate"
	case !offers(p.TLS):
		return "if the account has REQUIRE X509, set " + p.Section + ".cert_file and key_file"
	}
	return "if the account has REQUIRE SUBJECT or ISSUER, look at " + p.Section + ".cert_file"
}

// login is one attempt to connect. In TLS 1.3 a server refuses a client certificate only after the
// handshake. The driver then reports a failed write or "invalid connection", as for a server that
// went down, and at best logs the server's alert.
type login struct {
	over  atomic.Bool
	alert error
}

// logIn tells a server that cannot do the handshake from one that went down during it by trying
// twice. The driver passes a hang-up on as it is only once the server has greeted it.
func logIn(ctx context.Context, key string, dsn *mysql.Config) (driver.Conn, mysqltls.Link, error) {
	conn, link, err := tryLogin(ctx, key, dsn)
	if dsn.TLS == nil || !HungUp(err) {
		return conn, link, err
	}
	conn, link, err = tryLogin(ctx, key, dsn)
	if !HungUp(err) {
		return conn, link, err
	}
	peer := mysqlPeer(key, dsn)
	return nil, link, Insecure("%s hangs up during the TLS handshake, as one does that has no TLS 1.2, which %s needs: "+
		"look at its tls_version and its log, and upgrade a MySQL that is older than 5.7.28", peer.Name, peer.Section)
}

func tryLogin(ctx context.Context, key string, dsn *mysql.Config) (driver.Conn, mysqltls.Link, error) {
	l, config := &login{}, dsn.Clone()
	config.Logger = l
	if offers(config.TLS) && config.DialFunc == nil {
		config.DialFunc = l.dial
	}
	conn, link, err := mysqltls.LogIn(ctx, config)
	l.over.Store(true)
	if err != nil {
		if explained := mysqlPeer(key, dsn).explainMySQL(errors.Join(l.alert, err)); explained != nil {
			return nil, link, explained
		}
	}
	return conn, link, err
}

// Print drops the driver's other complaints, which come back as errors too.
func (l *login) Print(parts ...any) {
	for _, part := range parts {
		if err, ok := part.(error); ok && !l.over.Load() && alertIn(err) != "" {
			l.alert = err
		}
	}
}

func (l *login) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if tcp, ok := conn.(*net.TCPConn); ok {
		return listening{tcp, l}, nil
	}
	return conn, err
}

// listening lets a login go on to read why the server has hung up.
type listening struct {
	*net.TCPConn
	login *login
}

func (c listening) Write(data []byte) (int, error) {
	count, err := c.TCPConn.Write(data)
	if err != nil && HungUp(err) && !c.login.over.Load() {
		return len(data), nil
	}
	return count, err
}
