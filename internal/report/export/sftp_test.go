package export

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func fileWith(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func knowing(t *testing.T, address, key string) string {
	return fileWith(t, "# from Windows\r\n"+knownhosts.Normalize(address)+" "+key+"\r\n")
}

func strangeKey(t *testing.T) (ssh.Signer, ed25519.PrivateKey) {
	_, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	signer, err := ssh.NewSignerFromKey(private)
	must(t, err)
	return signer, private
}

func publicOf(key ssh.Signer) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key.PublicKey())))
}

// listen serves each connection with its number, from 0.
func listen(t *testing.T, serve func(n int, conn net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	var serving sync.WaitGroup
	t.Cleanup(func() {
		_ = listener.Close()
		serving.Wait()
	})
	serving.Go(func() {
		for n := 0; ; n++ {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			serving.Go(func() {
				defer conn.Close()
				serve(n, conn)
			})
		}
	})
	return listener.Addr().String()
}

func TestOpenSSH(t *testing.T) {
	server := stacktest.OwnSSH(t)
	root := "sftp://" + server.User + "@" + server.Addr()
	good := SFTP{KnownHostsFile: knowing(t, server.Addr(), server.HostKeys[0]), KeyFile: server.KeyFile}
	folder := func(name string, mode os.FileMode) string {
		path := filepath.Join(server.Home, name)
		must(t, errors.Join(os.Mkdir(path, mode), os.Chmod(path, mode)))
		return path
	}
	b, text := batchOf(t, "rent")

	t.Run("files", func(t *testing.T) {
		path := folder("files", 0o777)
		testFolder(t, root+path, path, Settings{SFTP: good})
	})

	t.Run("any one of the host's keys will do, and a key with a passphrase", func(t *testing.T) {
		plain, err := os.ReadFile(server.KeyFile)
		must(t, err)
		key, err := ssh.ParseRawPrivateKey(plain)
		must(t, err)
		sealed, err := ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte("s3cret"))
		must(t, err)
		for i, hostKey := range server.HostKeys {
			s := SFTP{KnownHostsFile: knowing(t, server.Addr(), hostKey), KeyFile: server.KeyFile}
			if i == 0 {
				s.KeyFile, s.Passphrase = fileWith(t, string(pem.EncodeToMemory(sealed))), "s3cret"
			}
			name := strings.Fields(hostKey)[0]
			path := folder(name, 0o777)
			_, err := deliver(t, b, root+"/~/"+name+"/a.csv", Settings{SFTP: s}, false)
			must(t, err)
			wantDelivered(t, filepath.Join(path, "a.csv"), b, text)
		}
	})

	t.Run("what only a person can put right is not tried again", func(t *testing.T) {
		stranger, private := strangeKey(t)
		block, err := ssh.MarshalPrivateKey(private, "")
		must(t, err)
		path := folder("closed", 0o555)
		for want, s := range map[string]SFTP{
			"has no key for":      {KnownHostsFile: fileWith(t, ""), KeyFile: server.KeyFile},
			"is not the one in":   {KnownHostsFile: knowing(t, server.Addr(), publicOf(stranger)), KeyFile: server.KeyFile},
			"refuses the login":   {KnownHostsFile: good.KnownHostsFile, KeyFile: fileWith(t, string(pem.EncodeToMemory(block)))},
			"must be a private":   {KnownHostsFile: good.KnownHostsFile, KeyFile: server.KeyFile + ".pub"},
			"key_file: no such":   {KnownHostsFile: good.KnownHostsFile, KeyFile: "s3cret"},
			"key_file or export.": {KnownHostsFile: good.KnownHostsFile},
			"create and rename":   good,
		} {
			retries, err := deliver(t, b, root+path+"/a.csv", Settings{SFTP: s}, false)
			wantError(t, err, want)
			if retries > 0 {
				t.Errorf("%v was tried again", err)
			}
		}
	})

	t.Run("an upload that is cut off is not seen, and is made again", func(t *testing.T) {
		large, text := batchOf(t, strings.Repeat("x", 4<<20))
		path := filepath.Join(folder("cut", 0o777), "a.csv")
		address := listen(t, func(n int, client net.Conn) {
			if _, err := os.Stat(path); err == nil {
				t.Errorf("the file is there before try %d", n)
			}
			upstream, err := net.Dial("tcp", server.Addr())
			if err != nil {
				return
			}
			defer upstream.Close()
			go func() { _, _ = io.Copy(client, upstream) }()
			_, _ = io.CopyN(upstream, client, int64(3<<20)<<n)
		})
		s := SFTP{KnownHostsFile: knowing(t, address, server.HostKeys[0]), KeyFile: server.KeyFile}
		retries, err := deliver(t, large, "sftp://"+server.User+"@"+address+path, Settings{SFTP: s}, false)
		must(t, err)
		if retries != 1 {
			t.Errorf("it was tried again %d times", retries)
		}
		wantDelivered(t, path, large, text)
	})
}

// OpenSSH takes a password only as root, and for an account of the system's.
func TestAPasswordGoesOnlyToAKnownHost(t *testing.T) {
	hostKey, _ := strangeKey(t)
	heard := make(chan string, 2)
	config := &ssh.ServerConfig{PasswordCallback: func(_ ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
		heard <- string(password)
		return nil, errors.New("wrong")
	}}
	config.AddHostKey(hostKey)
	address := listen(t, func(_ int, conn net.Conn) { _, _, _, _ = ssh.NewServerConn(conn, config) })
	b, _ := batchOf(t, "rent")
	for want, known := range map[string]string{"has no key for": fileWith(t, ""), "refuses the login": knowing(t, address, publicOf(hostKey))} {
		_, err := deliver(t, b, "sftp://u@"+address+"/a.csv", Settings{SFTP: SFTP{KnownHostsFile: known, Password: "s3cret$#@:"}}, false)
		wantError(t, err, want)
		if strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%v holds the password", err)
		}
	}
	if len(heard) != 1 || <-heard != "s3cret$#@:" {
		t.Error("the password was not sent exactly once")
	}
}
