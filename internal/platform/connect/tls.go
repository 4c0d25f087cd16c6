package connect

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// largestPEM is several times a system's whole bundle of authorities.
const largestPEM = 4 << 20

// TLS is a tls section of the configuration. Any of it may be empty.
type TLS struct {
	CAFile, CertFile, KeyFile string
	// ServerName is the name that the server's certificate must have, in place of the address's.
	ServerName string
	// AnyName accepts every server that CAFile's authorities vouch for.
	AnyName bool
}

// FileError is a file of a tls section that cannot be used. It holds nothing of the file, nor its path.
type FileError struct {
	// Key is ca_file, cert_file or key_file.
	Key string
	// Problem completes "the file ...", and gives the fix.
	Problem string
}

func (e *FileError) Error() string { return e.Key + " " + e.Problem }

// Load reads the files. The result reads the client certificate again at each handshake that
// asks for it. An error is a *FileError.
func (t TLS) Load() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: t.ServerName}
	if t.CAFile != "" {
		text, err := readPEM("ca_file", t.CAFile)
		if err != nil {
			return nil, err
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, noCertificate("ca_file")
		}
	}
	if t.AnyName {
		// The library verifies both the chain and the name, or neither.
		config.InsecureSkipVerify, config.VerifyConnection = true, verifyChain(config.RootCAs)
	}
	if t.CertFile != "" {
		client := &identity{certFile: t.CertFile, keyFile: t.KeyFile}
		if err := client.renew(); err != nil {
			return nil, err
		}
		config.GetClientCertificate = client.offer
	}
	return config, nil
}

func verifyChain(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		for _, sent := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(sent)
		}
		if _, err := state.PeerCertificates[0].Verify(options); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		}
		return nil
	}
}

func readPEM(key, path string) (text []byte, err error) {
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		// Behind a byte-order mark, the first block would be passed over without a word.
		text, err = io.ReadAll(transform.NewReader(io.LimitReader(file, largestPEM), unicode.BOMOverride(encoding.Nop.NewDecoder())))
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err // a key that was pasted in place of its path must not be shown
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, &FileError{key, "does not exist; correct the path, which starts at the configuration's folder unless it is absolute"}
	case err != nil:
		return nil, &FileError{key, fmt.Sprintf("cannot be read (%v); make it a file that uid %d may read", err, os.Getuid())}
	}
	return text, nil
}

func noCertificate(key string) error {
	return &FileError{key, `holds no certificate in PEM form ("-----BEGIN CERTIFICATE-----"); convert DER with openssl x509, PKCS #12 with openssl pkcs12, or JKS with keytool`}
}

// identity is a client certificate that may be renewed on disk.
type identity struct {
	certFile, keyFile string

	mu        sync.Mutex
	cert, key []byte // what pair was made of
	pair      *tls.Certificate
}

func (i *identity) renew() error {
	cert, err := readPEM("cert_file", i.certFile)
	if err != nil {
		return err
	}
	key, err := readPEM("key_file", i.keyFile)
	if err != nil || i.pair != nil && bytes.Equal(cert, i.cert) && bytes.Equal(key, i.key) {
		return err
	}
	pair, err := tls.X509KeyPair(cert, key)
	switch {
	case err == nil:
		i.cert, i.key, i.pair = cert, key, &pair
		return nil
	case !x509.NewCertPool().AppendCertsFromPEM(cert):
		return noCertificate("cert_file")
	case bytes.Contains(key, []byte("ENCRYPTED")):
		return &FileError{"key_file", "is encrypted, and binlane takes no passphrase; write a plain copy with openssl pkey -in OLD -out NEW, which only binlane may read"}
	case !bytes.Contains(key, []byte("PRIVATE KEY-----")):
		return &FileError{"key_file", `holds no private key in PEM form ("-----BEGIN PRIVATE KEY-----"); name the key of cert_file, converted with openssl pkey if need be`}
	}
	return &FileError{"key_file", fmt.Sprintf("does not go with cert_file (%v); name the key that the first certificate there was made for", err)}
}

// offer keeps to the pair that it has while the files make none, as between the renewal of one and of the other.
func (i *identity) offer(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	unusable := i.renew()
	if time.Now().After(i.pair.Leaf.NotAfter) {
		return nil, &expiredError{i.pair.Leaf.NotAfter, unusable}
	}
	return i.pair, nil
}

// expiredError is a client certificate that is not offered. Servers say less of why they refuse one.
type expiredError struct {
	at time.Time
	// unusable is why the files could not take its place, or nil.
	unusable error
}

func (e *expiredError) Error() string {
	text := "the client certificate expired at " + e.at.UTC().Format(time.RFC3339)
	if e.unusable != nil {
		text += ", and " + e.unusable.Error()
	}
	return text
}

// ClientCertificate returns what config would offer now, or nil.
func ClientCertificate(config *tls.Config) *x509.Certificate {
	if !offers(config) {
		return nil
	}
	pair, err := config.GetClientCertificate(&tls.CertificateRequestInfo{})
	if err != nil {
		return nil
	}
	return pair.Leaf
}

func offers(config *tls.Config) bool { return config != nil && config.GetClientCertificate != nil }
