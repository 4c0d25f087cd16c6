package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/cenkalti/backoff/v5"
	"github.com/pkg/sftp"
	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
)

// SFTP says how to log in, and whom to trust.
type SFTP struct {
	KnownHostsFile, KeyFile string
	// Password is the account's, and Passphrase the key's.
	Password, Passphrase string
}

// remote is a file on an SFTP server.
type remote struct {
	*place
	address string
	login   ssh.ClientConfig
}

func newRemote(u *url.URL, s SFTP, replace bool) (Destination, error) {
	switch {
	case u.User.Username() == "":
		return nil, errors.New("the URL has no account: write sftp://user@host/folder/file")
	case u.RawQuery != "" || u.ForceQuery || u.Fragment != "":
		return nil, errors.New(`in a URL, write a name's "?" as %3F and its "#" as %23`)
	case s.KnownHostsFile == "":
		return nil, errors.New("set export.sftp.known_hosts_file to a file with the server's key, as ssh-keyscan prints it")
	}
	p, err := newPlace(strings.TrimPrefix(u.Path, "/~/"), replace)
	if err != nil {
		return nil, err
	}
	known, err := knownhosts.NewDB(s.KnownHostsFile)
	if err != nil {
		return nil, fmt.Errorf("export.sftp.known_hosts_file: %w; it needs lines as ssh-keyscan prints them, in UTF-8 without a byte-order mark", err)
	}
	r := &remote{place: p, address: net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "22"))}
	r.login = ssh.ClientConfig{User: u.User.Username(), HostKeyCallback: known.HostKeyCallback(), HostKeyAlgorithms: known.HostKeyAlgorithms(r.address)}
	r.login.Auth, err = s.proofs()
	return r, err
}

func (s SFTP) proofs() (proofs []ssh.AuthMethod, err error) {
	if s.KeyFile != "" {
		key, err := s.key()
		if err != nil {
			return nil, fmt.Errorf("export.sftp.key_file: %w; it must be a private key as ssh-keygen writes it, with export.sftp.passphrase if it has one", err)
		}
		proofs = append(proofs, ssh.PublicKeys(key))
	}
	if s.Password != "" {
		proofs = append(proofs, ssh.Password(s.Password))
	}
	if proofs == nil {
		return nil, errors.New("set export.sftp.key_file or export.sftp.password")
	}
	return proofs, nil
}

func (s SFTP) key() (ssh.Signer, error) {
	text, err := os.ReadFile(s.KeyFile)
	if err != nil {
		return nil, errors.Unwrap(err) // without the path, which may be a key that was given in its place
	}
	if s.Passphrase != "" {
		return ssh.ParsePrivateKeyWithPassphrase(text, []byte(s.Passphrase))
	}
	return ssh.ParsePrivateKey(text)
}

func (r *remote) String() string { return r.login.User + "@" + r.address + ":" + r.name }

func (r *remote) put(ctx context.Context, b *Batch) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", r.address)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	server, err := r.logIn(conn)
	if err != nil {
		return err
	}
	defer server.Close()
	client, err := sftp.NewClient(server, sftp.UseConcurrentWrites(true))
	if err != nil {
		return fmt.Errorf("start SFTP: %w", err)
	}
	return r.explain(r.store(session{client}, b))
}

func (r *remote) logIn(conn net.Conn) (*ssh.Client, error) {
	login, distrust := r.login, error(nil)
	login.HostKeyCallback = func(host string, at net.Addr, key ssh.PublicKey) error {
		err := r.login.HostKeyCallback(host, at, key)
		switch fingerprint := ssh.FingerprintSHA256(key); {
		case knownhosts.IsHostUnknown(err):
			distrust = fmt.Errorf("export.sftp.known_hosts_file has no key for %s: if its owner confirms %s, add the line %q", r.address, fingerprint, knownhosts.Line([]string{host}, key))
		case err != nil:
			distrust = fmt.Errorf("the server's key %s is not the one in export.sftp.known_hosts_file: ask its owner before you change that file", fingerprint)
		}
		return err
	}
	secured, channels, requests, err := ssh.NewClientConn(conn, r.address, &login)
	_, disagreed := errors.AsType[*ssh.AlgorithmNegotiationError](err)
	switch {
	case err == nil:
		return ssh.NewClient(secured, channels, requests), nil
	case distrust != nil:
		return nil, backoff.Permanent(distrust)
	case disagreed:
		return nil, backoff.Permanent(fmt.Errorf("%w; a host key must be of a type that export.sftp.known_hosts_file has for it", err))
	case strings.Contains(err.Error(), "unable to authenticate"): // which has no type. More tries could lock the account.
		return nil, backoff.Permanent(errors.New("the server refuses the login: correct the URL's user, and export.sftp.key_file or password"))
	}
	return nil, err
}

// session is a server's files.
type session struct{ client *sftp.Client }

func (s session) stat(name string) (fs.FileInfo, error)   { return s.client.Stat(name) }
func (s session) open(name string) (io.ReadCloser, error) { return s.client.Open(name) }
func (s session) rename(from, to string) error            { return s.client.Rename(from, to) }
func (s session) remove(name string) error                { return s.client.Remove(name) }

func (s session) create(name string, content *io.SectionReader) error {
	file, err := s.client.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	_, err = file.ReadFrom(content)
	if _, syncs := s.client.HasExtension("fsync@openssh.com"); err == nil && syncs {
		err = file.Sync()
	}
	return cmp.Or(err, file.Close())
}
