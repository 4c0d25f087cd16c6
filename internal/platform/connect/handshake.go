package connect

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-sql-driver/mysql"
)

// ErrSecurity is in a failure of TLS or SASL that will not pass by itself. Its message names the key to fix.
var ErrSecurity = errors.New("the connection cannot be secured")

// securityError hides its cause, which would be taken for an outage.
type securityError struct {
	text string
	also error
}

func (e *securityError) Error() string { return e.text }

func (e *securityError) Is(target error) bool { return target == ErrSecurity || target == e.also }

// Insecure returns an ErrSecurity with this message.
func Insecure(format string, arguments ...any) error {
	return &securityError{text: fmt.Sprintf(format, arguments...)}
}

// Peer is a server, as the messages about its TLS name it.
type Peer struct {
	// Name is as in "MySQL at db:3306", and Section as in "source.tls".
	Name, Section string
	// Plain is how to do without TLS, if not by removing the section.
	Plain string
	TLS   *tls.Config

	// turnedOffIn is the key of a DSN that has tls=false, or "".
	turnedOffIn string
}

// Explain returns an ErrSecurity if err is a handshake's failure that will not pass by itself, and otherwise nil.
func (p Peer) Explain(err error) error {
	if err == nil {
		return nil
	}
	if explained, ok := errors.AsType[*securityError](err); ok {
		return explained
	}
	if unverified, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return p.distrusted(unverified.UnverifiedCertificates, unverified.Err)
	}
	if expired, ok := errors.AsType[*expiredError](err); ok {
		return Insecure("the client certificate for %s %v: renew %s.cert_file", p.Name, expired, p.Section)
	}
	if errors.As(err, new(tls.RecordHeaderError)) || errors.Is(err, mysql.ErrNoTLS) {
		return p.plaintext()
	}
	switch alert := alertIn(err); {
	case strings.Contains(alert, "certificate"), alert == "access denied", alert == "error decrypting message":
		return p.RefusesClient(alert)
	case alert == "protocol version not supported", strings.Contains(err.Error(), "tls: server selected unsupported protocol version"):
		return Insecure("%s offers no TLS 1.2 or 1.3, which %s needs: turn one of them on there", p.Name, p.Section)
	case alert == "handshake failure", alert == "insufficient security level":
		return Insecure("%s ended the TLS handshake (%s): if it wants a client certificate, put one that it trusts in %s.cert_file; "+
			"if not, turn on a cipher with ECDHE there", p.Name, alert, p.Section)
	case alert == "unrecognized name":
		return Insecure("%s does not serve that name: correct the address, or set %s.server_name", p.Name, p.Section)
	}
	return nil
}

func (p Peer) plaintext() error {
	plain := p.Plain
	if plain == "" {
		plain = "remove " + p.Section
	}
	return Insecure("%s does not speak TLS, and binlane never falls back to plaintext: turn TLS on there, use the port that has it, or %s", p.Name, plain)
}

// RefusesClient is for a server that has asked for a client certificate, and then given this sign.
func (p Peer) RefusesClient(sign string) error {
	if !offers(p.TLS) {
		return Insecure("%s wants a client certificate (%s): set %s.cert_file and %[3]s.key_file", p.Name, sign, p.Section)
	}
	return Insecure("%s refused the client certificate (%s): put one that it trusts in %s.cert_file, followed by any intermediate ones", p.Name, sign, p.Section)
}

func (p Peer) distrusted(chain []*x509.Certificate, why error) error {
	if wrong, ok := errors.AsType[x509.HostnameError](why); ok {
		names := slices.Clone(wrong.Certificate.DNSNames)
		for _, address := range wrong.Certificate.IPAddresses {
			names = append(names, address.String())
		}
		if len(names) == 0 {
			return Insecure("the certificate of %s names no host: give it one with a subject alternative name, "+
				"or set %s.ca_file to its own authority and %[2]s.verify_name to false", p.Name, p.Section)
		}
		return Insecure("the certificate of %s is for %q, not for %q: connect by such a name, or set %s.server_name to it",
			p.Name, strings.Join(names[:min(len(names), 5)], ", "), wrong.Host, p.Section)
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](why); ok && invalid.Reason == x509.Expired {
		c, when := invalid.Cert, "expired at "+invalid.Cert.NotAfter.UTC().Format(time.RFC3339)
		if time.Now().Before(c.NotBefore) {
			when = "is not valid before " + c.NotBefore.UTC().Format(time.RFC3339)
		}
		if slices.ContainsFunc(chain, c.Equal) {
			return Insecure("the certificate of %s %s: renew it there, or correct this machine's clock; no key of %s accepts it", p.Name, when, p.Section)
		}
		return Insecure("the authority %q of %s %s: put its new certificate in %s.ca_file", c.Subject, p.Name, when, p.Section)
	}
	if errors.As(why, new(x509.UnknownAuthorityError)) {
		return Insecure("the certificate of %s is signed by an unknown authority, %q: if you trust it, put its certificate in %s.ca_file",
			p.Name, chain[len(chain)-1].Issuer, p.Section)
	}
	return Insecure("the certificate of %s cannot be verified (%v): replace it there, or correct %s.ca_file", p.Name, why, p.Section)
}

// alertIn returns the words for an alert that the server sent, or "". The library exports no type for one.
func alertIn(err error) string {
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "remote error" {
		return strings.TrimPrefix(failure.Err.Error(), "tls: ")
	}
	return ""
}

// HungUp reports whether a server took the connection and then closed it.
func HungUp(err error) bool {
	return slices.ContainsFunc([]error{io.EOF, io.ErrUnexpectedEOF, syscall.ECONNRESET, syscall.EPIPE}, func(target error) bool { return errors.Is(err, target) })
}

// SpeaksTLS reports whether the server answers the start of a handshake in kind. It sends nothing else.
func SpeaksTLS(ctx context.Context, address string) bool {
	// With no authority, the handshake ends at the server's certificate.
	conn, err := (&tls.Dialer{Config: &tls.Config{RootCAs: x509.NewCertPool()}}).DialContext(ctx, "tcp", address)
	if err == nil {
		_ = conn.Close()
	}
	return err == nil || errors.As(err, new(*tls.CertificateVerificationError)) || alertIn(err) != ""
}
