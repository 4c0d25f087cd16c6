package connect

import (
	"cmp"
	"context"
	"crypto/tls"
	"database/sql/driver"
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
	name := "MySQL at " + dsn.Addr
	if strings.HasSuffix(dsn.TLSConfig, ".tls") {
		return Peer{Name: name, Section: dsn.TLSConfig}
	}
	return Peer{Name: name, Section: strings.TrimSuffix(key, "dsn") + "tls", Plain: "remove the parameter tls from " + key}
}

// explainTLS is Peer.Explain with MySQL's own refusal of plaintext.
func explainTLS(key string, dsn *mysql.Config, err error) error {
	peer := mysqlPeer(key, dsn)
	switch {
	case !mysqlerr.Is(err, mysqlerr.NeedsTLS):
		return peer.Explain(err)
	case dsn.TLSConfig == "false":
		return Insecure("%s takes only connections with TLS (require_secure_transport): remove tls=false from %s", peer.Name, key)
	}
	return Insecure("%s takes only connections with TLS (require_secure_transport), and offers none that binlane can use: "+
		"turn on TLS 1.2 or 1.3 there, with a cipher that has ECDHE", peer.Name)
}

// requirement is what else MySQL may mean when it denies access, since it does not say.
func requirement(key string, dsn *mysql.Config) string {
	section := mysqlPeer(key, dsn).Section
	switch {
	case dsn.TLSConfig == "false":
		return "if the account has REQUIRE SSL or X509, remove tls=false from " + key
	case dsn.TLS == nil:
		return "if the account has REQUIRE X509, add " + section + ", with a client certificate"
	case !offers(dsn.TLS):
		return "if the account has REQUIRE X509, set " + section + ".cert_file and key_file"
	}
	return "if the account has REQUIRE SUBJECT or ISSUER, look at " + section + ".cert_file"
}

// login is one attempt to connect. In TLS 1.3 a server refuses a client certificate only after the
// handshake. The driver then reports a failed write or "invalid connection", as for a server that
// went down, and at best logs the server's alert.
type login struct {
	over  atomic.Bool
	alert error
}

func logIn(ctx context.Context, key string, dsn *mysql.Config) (driver.Conn, mysqltls.Link, error) {
	l := &login{}
	config := dsn.Clone()
	config.Logger = l
	if offers(config.TLS) && config.DialFunc == nil {
		config.DialFunc = l.dial
	}
	conn, link, err := mysqltls.LogIn(ctx, config)
	l.over.Store(true)
	if err != nil {
		return nil, link, cmp.Or(explainTLS(key, dsn, err), explainTLS(key, dsn, l.alert), err)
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
