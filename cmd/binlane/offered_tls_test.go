package main

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

// The server itself refuses the account any connection in plaintext.
func TestEveryMySQLConnectionTakesTheTLSThatIsOffered(t *testing.T) {
	t.Parallel()
	s := newRouteScene(t, setting{})
	s.exec(`ALTER USER {name} REQUIRE SSL;
		CREATE TABLE {name}.orders (id INT PRIMARY KEY); INSERT INTO {name}.orders VALUES (1);
		CREATE TABLE {name}_reports.orders LIKE {name}.orders`)
	must(t, os.Remove(s.program.Config))
	s.command(0, "init", "--table", s.table, "--brokers", s.kafka.Addr())

	s.withRoutes(`feeds: [{name: orders, table: {name}.orders, topic: {name}.orders, snapshot: true,
  targets: [{name: copy, mysql: {dsn: "${REPORTS_DSN}", table: {name}_reports.orders}}]}]`)
	p := s.serve("run")
	s.drain(1, 2)
	s.exec("INSERT INTO {name}.orders VALUES (2)")
	s.awaitQuery("SELECT COUNT(*) FROM {name}_reports.orders", "2")
	wantWords(t, s.command(0, "check").Output(), "over TLS 1.3 without verifying the certificate")
	s.stop(p)

	s.configure(`)/"`, `)/?tls=false"`)
	wantWords(t, s.command(exitFailed, "list").Log(), "REQUIRE SSL", "remove tls=false from source.dsn")
	s.exec("ALTER USER {name} REQUIRE NONE")
	wantWords(t, s.command(0, "check").Output(), "in plaintext since the DSN has tls=false")
}

func TestTheTLSOfAnOldServerIsTakenUnlessItCannotBe(t *testing.T) {
	t.Parallel()
	certificate := oldCertificateFlags(t)
	for name, c := range map[string]struct {
		cipher, require string
		words           []string
	}{
		"usable":       {"AES256-SHA", "SSL", []string{"over TLS 1.1 without verifying"}},
		"only has DHE": {"DHE-RSA-AES256-SHA", "NONE", []string{"in plaintext since the server's TLS cannot be used", "each handshake fails"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			flags := append([]string{"--ssl-cipher=" + c.cipher}, certificate...)
			s := newScene(t, setting{mysql: stacktest.OwnMySQL(t, stack.MySQLOptions{Version: "5.7", Flags: flags})})
			s.exec("ALTER USER {name} REQUIRE " + c.require)
			s.serve("run")
			s.drain(1, 2)
			wantWords(t, s.command(0, "check").Output(), c.words...)
		})
	}
}

// oldCertificateFlags gives a server an RSA key in PKCS #1, the only kind that yaSSL reads.
func oldCertificateFlags(t *testing.T) []string {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "old"}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour)}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	dir := t.TempDir()
	certFile, keyFile := filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	must(t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), 0o600))
	must(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}), 0o600))
	return []string{"--ssl-cert=" + certFile, "--ssl-key=" + keyFile}
}
