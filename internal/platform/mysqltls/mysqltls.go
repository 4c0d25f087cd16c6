// Package mysqltls gives a MySQL connection TLS whenever its server offers it, as MySQL's own client does.
//
// Invariants:
//   - A DSN that says anything of TLS is followed as it is. So is one for a unix socket.
//   - Any other goes without TLS only if the server offers none, or fails the handshake
//     both before and after it has taken a connection in plaintext.
//   - A server's refusal of the account is never tried again in plaintext.
package mysqltls

import (
	"cmp"
	"crypto/tls"
	"errors"
	"io"
	"slices"
	"strings"
	"syscall"

	"github.com/go-sql-driver/mysql"
)

// Link says how a connection turned out.
type Link struct {
	// Version is that of its TLS, or 0 if it has none.
	Version uint16
	// Unusable is why it has none although the server offers it, or nil.
	Unusable error
}

// Connect calls open once or more, and returns one connection. If the configuration
// that open is given has AllowFallbackToPlaintext, open must do without TLS where none is offered.
func Connect[C io.Closer](dsn *mysql.Config, open func(*mysql.Config) (C, error)) (C, Link, error) {
	if dsn.TLS != nil || dsn.TLSConfig == "false" || dsn.TLSConfig == "" && dsn.Net == "unix" {
		return observe(dsn, open)
	}
	if dsn.TLSConfig != "" {
		return connectByName(dsn, open)
	}
	preferring := dsn.Clone()
	preferring.TLS = unverified()
	preferring.AllowFallbackToPlaintext = true
	conn, link, err := observe(preferring, open)
	if !failedHandshake(err) {
		return conn, link, err
	}

	// A restart or a cut also ends a handshake, but would end this connection too, or let the next handshake pass.
	plain, plainErr := open(dsn)
	conn, link, err = observe(preferring, open)
	if failedHandshake(err) {
		return plain, Link{Unusable: err}, plainErr
	}
	if plainErr == nil {
		_ = plain.Close()
	}
	return conn, link, err
}

// connectByName is for a configuration that was built by hand. Only the driver knows what its TLSConfig stands for.
func connectByName[C io.Closer](dsn *mysql.Config, open func(*mysql.Config) (C, error)) (C, Link, error) {
	bare := mysql.NewConfig()
	bare.Net, bare.Addr, bare.TLSConfig = cmp.Or(dsn.Net, "tcp"), dsn.Addr, dsn.TLSConfig
	parsed, err := mysql.ParseDSN(bare.FormatDSN())
	if err != nil {
		var none C
		return none, Link{}, err
	}
	named := dsn.Clone()
	named.TLS = parsed.TLS
	named.AllowFallbackToPlaintext = dsn.AllowFallbackToPlaintext || parsed.AllowFallbackToPlaintext
	return observe(named, open)
}

// unverified takes old versions and ciphers too, since the other choice is plaintext. The
// community builds of MySQL before 5.7.28 have nothing better than TLS 1.1 with RSA and AES-CBC.
func unverified() *tls.Config {
	config := &tls.Config{InsecureSkipVerify: true, MinVersion: tls.VersionTLS10}
	for _, suite := range slices.Concat(tls.CipherSuites(), tls.InsecureCipherSuites()) {
		if !strings.Contains(suite.Name, "RC4") && !strings.Contains(suite.Name, "3DES") {
			config.CipherSuites = append(config.CipherSuites, suite.ID)
		}
	}
	return config
}

// observe learns the version from the handshake, since neither client library tells it.
func observe[C io.Closer](dsn *mysql.Config, open func(*mysql.Config) (C, error)) (C, Link, error) {
	var link Link
	observed := dsn.Clone()
	if dsn.TLS != nil {
		observed.TLS.VerifyConnection = func(state tls.ConnectionState) error {
			link.Version = state.Version
			if dsn.TLS.VerifyConnection == nil {
				return nil
			}
			return dsn.TLS.VerifyConnection(state)
		}
	}
	conn, err := open(observed)
	return conn, link, err
}

// failedHandshake relies on both client libraries passing a hang-up on as it is only from
// a handshake. Most errors of crypto/tls have no type, but all have its prefix.
func failedHandshake(err error) bool {
	if err == nil {
		return false
	}
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) || strings.Contains(err.Error(), "tls: ")
}
