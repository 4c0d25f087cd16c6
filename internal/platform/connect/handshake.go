package connect

import (
	"cmp"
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

	"github.com/go-sql-driver/mysql"
)

// ErrSecurity is in a failure of TLS or SASL that will not pass by itself. Its message names the key to fix.
var ErrSecurity = errors.New("the connection cannot be secured")

// ErrClientRefused is how some servers refuse a client certificate, in place of an alert.
var ErrClientRefused = errors.New("it asked for a client certificate, and then hung up")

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
}

// Explain returns an ErrSecurity if err is a handshake's failure that will not pass by itself, and otherwise nil.
func (p Peer) Explain(err error) error {
	if err == nil {
		return nil
	}
	if explained, ok := errors.AsType[*securityError](err); ok {
		return explained
	}
	fix := p.fix(err)
	if fix == "" {
		return nil
	}
	return Insecure("TLS with %s failed (%v): %s", p.Name, err, fix)
}

// fix names the key that a lasting failure of TLS is about. It returns "" for any other error.
func (p Peer) fix(err error) string {
	switch alert := alertIn(err); {
	case errors.As(err, new(x509.HostnameError)):
		return fmt.Sprintf("set %s.server_name to a name that its certificate has, or if that has none, %[1]s.verify_name to false", p.Section)
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return fmt.Sprintf("give it a valid certificate, and put the authority of that in %s.ca_file", p.Section)
	case errors.As(err, new(tls.RecordHeaderError)), errors.Is(err, mysql.ErrNoTLS):
		return "turn TLS on there, use the port that has it, or " + cmp.Or(p.Plain, "remove "+p.Section)
	case errors.As(err, new(*expiredError)), errors.Is(err, ErrClientRefused),
		strings.Contains(alert, "certificate"), alert == "access denied", alert == "error decrypting message":
		return fmt.Sprintf("put a client certificate that it trusts in %s.cert_file, and its key in %[1]s.key_file", p.Section)
	case alert == "handshake failure", alert == "insufficient security level", alert == "protocol version not supported",
		strings.Contains(err.Error(), "tls: server selected unsupported protocol version"):
		return fmt.Sprintf("turn on TLS 1.2 or 1.3 there, with a cipher that has ECDHE, and set %s.cert_file if it wants a client certificate", p.Section)
	case alert == "unrecognized name":
		return fmt.Sprintf("correct the address, or set %s.server_name", p.Section)
	}
	return ""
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
