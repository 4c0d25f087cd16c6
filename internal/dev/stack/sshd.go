package stack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
)

// SSH is an OpenSSH server that serves only SFTP, to one account with one key.
type SSH struct {
	server server
	User   string
	// Home is the account's folder, and KeyFile its private key.
	Home, KeyFile string
	// HostKeys are the server's public keys, as in a known_hosts line: of Ed25519, ECDSA and RSA.
	HostKeys []string
}

// StartSSH starts one. Root's runs as daemon, since sshd would otherwise need an account and a folder of the system's.
// The account may not make the denied requests, which are named as by sftp-server -Q requests.
func StartSSH(ctx context.Context, denied ...string) (*SSH, error) {
	account, err := user.Current()
	if os.Geteuid() == 0 {
		account, err = user.Lookup("daemon") // not nobody, whom systemd reports as locked
	}
	if err != nil {
		return nil, err
	}
	s := &SSH{User: account.Username}
	s.server.name, s.server.probe = "OpenSSH", s.greet
	err = s.server.open(ctx, 1, func() (host, error) {
		return newLocalHost("sshd", "env", func(folder *scratch) ([]string, error) {
			command, err := sshdCommand(ctx, folder)
			if err == nil {
				err = s.furnish(ctx, folder, denied)
			}
			if err == nil && os.Geteuid() == 0 {
				command = append([]string{"setpriv", "--reuid", account.Uid, "--regid", account.Gid, "--clear-groups", "env"}, command...)
				err = folder.run(ctx, "chown", "-R", account.Uid, folder.dir)
			}
			return append(command, "-D", "-e", "-f", folder.path("sshd_config")), err
		})
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// sshdCommand returns arguments for env. Without an sshd on the PATH, it copies the distribution's into the folder.
func sshdCommand(ctx context.Context, folder *scratch) ([]string, error) {
	if path, err := exec.LookPath("sshd"); err == nil {
		return []string{path}, nil
	}
	dir, err := debianPackage{title: "OpenSSH", name: "openssh-server"}.unpack(ctx)
	if err != nil {
		return nil, fmt.Errorf("put sshd on the PATH: %w", err)
	}
	if err := folder.run(ctx, "cp", "-R", filepath.Join(dir, "usr"), folder.dir); err != nil {
		return nil, err
	}
	libraries, err := filepath.Glob(folder.path("usr/lib/*-linux-gnu"))
	return []string{"LD_LIBRARY_PATH=" + strings.Join(libraries, ":"), folder.path("usr/sbin/sshd")}, err
}

func (s *SSH) furnish(ctx context.Context, folder *scratch, denied []string) error {
	s.Home, s.KeyFile = folder.path("home"), folder.path("client")
	generate := func(kind, path string) error {
		return folder.run(ctx, "ssh-keygen", "-q", "-t", kind, "-N", "", "-C", "", "-f", path)
	}
	limits := ""
	if len(denied) > 0 {
		limits = " -P " + strings.Join(denied, ",")
	}
	config := fmt.Sprintf("ListenAddress %s\nAuthorizedKeysFile \"%s.pub\"\nStrictModes no\nPidFile none\nPasswordAuthentication no\n"+
		"DisableForwarding yes\nSubsystem sftp internal-sftp\nForceCommand internal-sftp -d %s%s\n", s.Addr(), s.KeyFile, s.Home, limits)
	for _, kind := range []string{"ed25519", "ecdsa", "rsa"} {
		if err := generate(kind, folder.path(kind)); err != nil {
			return err
		}
		public, err := os.ReadFile(folder.path(kind + ".pub"))
		if err != nil {
			return err
		}
		s.HostKeys, config = append(s.HostKeys, strings.TrimSpace(string(public))), config+`HostKey "`+folder.path(kind)+"\"\n"
	}
	return errors.Join(generate("ed25519", s.KeyFile), os.Mkdir(s.Home, 0o700), os.WriteFile(folder.path("sshd_config"), []byte(config), 0o600))
}

// Addr returns the server's address, as "127.0.0.1:port".
func (s *SSH) Addr() string { return s.server.addr() }

// Close kills the server and deletes its files.
func (s *SSH) Close() error { return s.server.close() }

func (s *SSH) greet(ctx context.Context) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", s.Addr())
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_, err = io.ReadFull(conn, make([]byte, len("SSH-2.0")))
	return err
}
