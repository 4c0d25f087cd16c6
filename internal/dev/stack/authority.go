package stack

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"
)

// Certificate is one with its key, in memory and in PEM files. Any can sign others if it is an authority's.
type Certificate struct {
	tls.Certificate
	CertFile, KeyFile string
}

// Subject says what a certificate is for. It serves for both servers and clients.
type Subject struct {
	// Name is the common name, and that of the files.
	Name string
	// Hosts are names and addresses.
	Hosts []string
	// Left is the time until it expires, of a life of a year. With 0 it is half of that.
	Left      time.Duration
	Authority bool
}

// NewAuthority makes a certificate authority, which keeps its files and those that it issues in dir.
func NewAuthority(dir, name string) (Certificate, error) {
	return Certificate{CertFile: filepath.Join(dir, name)}.Issue(Subject{Name: name, Authority: true})
}

// Pool returns a pool with only this certificate.
func (c Certificate) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(c.Leaf)
	return pool
}

// Issue signs a new certificate. Its files replace any of the same name.
func (c Certificate) Issue(s Subject) (Certificate, error) {
	const life = 365 * 24 * time.Hour
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Certificate{}, err
	}
	if s.Left == 0 {
		s.Left = life / 2
	}
	end := time.Now().Add(s.Left)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: s.Name}, NotBefore: end.Add(-life), NotAfter: end,
		BasicConstraintsValid: true, IsCA: s.Authority, KeyUsage: x509.KeyUsageDigitalSignature,
	}
	if s.Authority {
		template.KeyUsage |= x509.KeyUsageCertSign
	}
	for _, host := range s.Hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	if c.Leaf == nil {
		c.Leaf, c.PrivateKey = template, key
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, c.Leaf, key.Public(), c.PrivateKey)
	if err != nil {
		return Certificate{}, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return Certificate{}, err
	}
	base := filepath.Join(filepath.Dir(c.CertFile), s.Name)
	issued := Certificate{CertFile: base + ".pem", KeyFile: base + ".key"}
	certPEM, keyPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})
	issued.Certificate, err = tls.X509KeyPair(certPEM, keyPEM)
	return issued, errors.Join(err, os.WriteFile(issued.CertFile, certPEM, 0o600), os.WriteFile(issued.KeyFile, keyPEM, 0o600))
}
