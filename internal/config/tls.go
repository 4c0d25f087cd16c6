package config

import (
	"crypto/tls"
	"errors"
	"net"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/go-sql-driver/mysql"
	"go.yaml.in/yaml/v3"

	"github.com/binlane/binlane/internal/platform/connect"
)

var (
	serverNamePattern = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,253}$`)
	indexPattern      = regexp.MustCompile(`\[\d+\]`)
)

// tlsKeys leaves out a list's index, as every other prefix does.
func tlsKeys(owner string) keys {
	return keys{prefix: indexPattern.ReplaceAllString(owner, "[]") + ".tls.", valid: []string{"ca_file", "cert_file", "key_file", "server_name", "verify_name"}}
}

// readTLS returns nil if the key is absent. One with nothing under it is refused, since it might mean either.
func readTLS(owner section) *tls.Config {
	v := owner.get("tls")
	if !v.is(yaml.MappingNode, "{} for the system's authorities, or keys such as {ca_file: ca.pem}") {
		return nil
	}
	s := v.section(tlsKeys(owner.key))
	name, verify := s.get("server_name"), s.get("verify_name")
	settings := connect.TLS{
		CAFile: s.get("ca_file").path(), CertFile: s.get("cert_file").path(), KeyFile: s.get("key_file").path(),
		ServerName: name.text("", "a host's name"), AnyName: verify.choice("true", "true", "false") == "false",
	}
	switch {
	case settings.CertFile != "" && settings.KeyFile == "":
		s.required("key_file", "the private key of cert_file, or the same file if it holds both")
	case settings.KeyFile != "" && settings.CertFile == "":
		s.required("cert_file", "the certificate of key_file, or the same file if it holds both")
	case settings.ServerName != "" && !serverNamePattern.MatchString(settings.ServerName) && net.ParseIP(settings.ServerName) == nil:
		name.failf("%s is not a host's name; write one that the server's certificate has, without a scheme or a port", name.shown())
	case settings.AnyName && settings.CAFile == "":
		verify.failf("anyone with a public certificate could then pass for the server; set ca_file to an authority of the server's own")
	}
	if v.file.err != nil {
		return nil
	}
	config, err := settings.Load()
	if unusable, ok := errors.AsType[*connect.FileError](err); ok {
		file := s.get(unusable.Key)
		file.failf("%s %s", file.shownFile(), unusable.Problem)
	}
	return config
}

// path starts at the configuration's folder, so that the file means the same from every working directory.
func (v value) path() string {
	path := v.text("", "a file's path")
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(v.file.path), path)
}

func (v value) shownFile() string {
	if shown := v.shown(); strings.HasPrefix(shown, `"`) {
		return shown
	}
	return "the file"
}

// secure applies the section's tls, if it has one, to dsn.
func secure(s section, dsn *mysql.Config) *mysql.Config {
	config, v := readTLS(s), s.get("tls")
	switch {
	case config == nil || dsn == nil:
		return dsn
	case dsn.TLSConfig == "false" || dsn.TLSConfig == "skip-verify":
		v.failf("the DSN says otherwise, with tls=%s; remove that parameter", dsn.TLSConfig)
	case dsn.Net == "unix" && config.ServerName == "" && !config.InsecureSkipVerify:
		v.failf("a socket has no name for the certificate to match; set server_name, or remove the section")
	}
	return connect.Secure(dsn, v.key, config)
}

// secureState lets the state share source.tls if it is on the same server, and says nothing of TLS itself.
func secureState(s section, dsn, source *mysql.Config) *mysql.Config {
	if source == nil {
		return dsn
	}
	inherited := source.TLSConfig == "source.tls"
	if dsn == nil {
		dsn = source.Clone()
		if inherited {
			dsn.TLS, dsn.TLSConfig = nil, ""
		}
	}
	sameServer := strings.EqualFold(dsn.Addr, source.Addr)
	if inherited && sameServer && s.get("tls").absent() && (dsn.TLSConfig == "" || dsn.TLSConfig == "true") {
		return connect.Secure(dsn, source.TLSConfig, source.TLS)
	}
	return secure(s, dsn)
}
