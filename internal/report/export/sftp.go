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
	"path"
	"strings"

	"github.com/pkg/sftp"
)

// SFTP says how to log in, whom to trust, and what the receiver takes.
type SFTP struct {
	KnownHostsFile, KeyFile string
	// Password is the account's, and Passphrase the key's.
	Password, Passphrase string
	// Direct means that a file is written under its own name, and not renamed.
	Direct, NoManifest bool
}

const orUseDirect = "; if it may only create them, " + useDirect

// remote is a file on an SFTP server.
type remote struct {
	*place
	user, address string
	login         *login
}

func newRemote(u *url.URL, s SFTP, replace bool) (Destination, error) {
	switch {
	case u.User.Username() == "":
		return nil, errors.New("the URL has no account: write sftp://user@host/folder/file")
	case u.RawQuery != "" || u.ForceQuery || u.Fragment != "":
		return nil, errors.New(`in a URL, write a name's "?" as %3F and its "#" as %23`)
	case s.KnownHostsFile == "":
		return nil, errors.New("set export.sftp.known_hosts_file to a file with the server's key, as ssh-keyscan prints it")
	case s.KeyFile == "" && s.Password == "":
		return nil, errors.New("set export.sftp.key_file or export.sftp.password")
	}
	p, err := newPlace(strings.TrimPrefix(u.Path, "/~/"), replace)
	if err != nil {
		return nil, err
	}
	p.direct, p.noManifest = s.Direct, s.NoManifest
	return &remote{place: p, user: u.User.Username(), address: net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "22"))}, nil
}

func (r *remote) String() string { return r.user + "@" + r.address + ":" + r.name }

func (r *remote) put(ctx context.Context, d *delivery) error {
	return r.connect(ctx, func(on session) error { return r.store(ctx, on, d) })
}

func (r *remote) probe(ctx context.Context) (found string, err error) {
	err = r.connect(ctx, func(on session) error {
		found = "the account logs in, and its folder exists; check writes nothing there"
		if _, err := on.stat(path.Dir(r.name)); refused(err) {
			found = "the account logs in, and may not look for its folder; check writes nothing there"
		} else if err != nil {
			return err
		}
		if r.direct {
			return nil
		}
		// Only a server that would rename gets as far as missing the file.
		if err := on.rename(r.newDraft(), r.newDraft()); errors.Is(err, fs.ErrPermission) {
			return err
		}
		return nil
	})
	return found, err
}

func (r *remote) connect(ctx context.Context, work func(session) error) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", r.address)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	server, err := r.login.over(conn)
	if err != nil {
		return err
	}
	defer server.Close()
	client, err := sftp.NewClient(server, sftp.UseConcurrentWrites(true))
	if err != nil {
		return fmt.Errorf("start SFTP: %w", err)
	}
	return r.explain(work(session{client}), orUseDirect)
}

// session is a server's files.
type session struct{ client *sftp.Client }

func (s session) stat(name string) (fs.FileInfo, error)   { return s.client.Stat(name) }
func (s session) open(name string) (io.ReadCloser, error) { return s.client.Open(name) }
func (s session) remove(name string) error                { return s.client.Remove(name) }

func (s session) rename(from, to string) error { return perhapsTaken(s.client.Rename(from, to)) }

// create does not close a file that is cut short, since a receiver may take that for its end.
func (s session) create(name string, replace bool, opened func() error, c content) error {
	file, err := s.client.OpenFile(name, createFlags(replace))
	if err != nil {
		return perhapsTaken(err)
	}
	if err := opened(); err != nil {
		return err
	}
	if _, err := file.ReadFrom(c); err != nil {
		return err
	}
	if _, syncs := s.client.HasExtension("fsync@openssh.com"); syncs {
		err = file.Sync()
	}
	return cmp.Or(err, file.Close())
}

// perhapsTaken explains SFTP's plain failure, which is all that the protocol has for a name that is in use.
func perhapsTaken(err error) error {
	status, answered := errors.AsType[*sftp.StatusError](err)
	switch {
	case answered && status.FxCode() == sftp.ErrSSHFxOpUnsupported:
		return fmt.Errorf("%w: %w", fs.ErrPermission, err)
	case answered:
		return fmt.Errorf("%w; the server may be full, or have a file of that name, which --force replaces", err)
	}
	return err
}
