package export

import (
	"bytes"
	"crypto/ed25519"
	"encoding/binary"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pkg/sftp"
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
			"has no key for":    {KnownHostsFile: fileWith(t, ""), KeyFile: server.KeyFile},
			"is not the one in": {KnownHostsFile: knowing(t, server.Addr(), publicOf(stranger)), KeyFile: server.KeyFile},
			"it offers publickey and keyboard-interactive, and export.sftp.key_file is not set": {KnownHostsFile: good.KnownHostsFile, Password: "s3cret"},
			"does not know the key": {KnownHostsFile: good.KnownHostsFile, KeyFile: fileWith(t, string(pem.EncodeToMemory(block)))},
			"must be a private":     {KnownHostsFile: good.KnownHostsFile, KeyFile: server.KeyFile + ".pub"},
			"key_file: no such":     {KnownHostsFile: good.KnownHostsFile, KeyFile: "s3cret"},
			"key_file or export.":   {KnownHostsFile: good.KnownHostsFile},
			"create and rename":     good,
		} {
			retries, err := deliver(t, b, root+path+"/a.csv", Settings{SFTP: s}, false)
			wantError(t, err, want)
			if retries > 0 {
				t.Errorf("%v was tried again", err)
			}
		}
	})

	t.Run("a probe leaves nothing", func(t *testing.T) {
		path := folder("probed", 0o777)
		must(t, probe(t, root+path+"/a.csv", good))
		wantError(t, probe(t, root+path+"/nowhere/a.csv", good), "there is no folder")
		wantNames(t, path)
	})

	t.Run("whichever answer is lost, a receiver that moves files away gets one or the delivery is in doubt", func(t *testing.T) {
		path := filepath.Join(folder("moved", 0o777), "a.csv")
		to, err := ParseDestination(root+path, Settings{SFTP: good}, false)
		must(t, err)
		r := to.(*remote)
		conn, err := net.Dial("tcp", r.address)
		must(t, err)
		defer conn.Close()
		loggedIn, err := r.login.over(conn)
		must(t, err)
		must(t, r.connect(t.Context(), func(whole session) error {
			doubts := 0
			for answers, lost := 0, true; lost; answers++ {
				d, taken := owed(b), 0
				cut := deafSession(t, loggedIn, answers)
				err := r.store(t.Context(), cut, d)
				if lost = err != nil; os.Remove(path) == nil {
					taken++
				}
				if lost {
					err = r.store(t.Context(), whole, d)
				}
				if os.Remove(path) == nil {
					taken++
				}
				if inDoubt(err) {
					doubts++
				} else {
					must(t, err)
				}
				if taken != 1 {
					t.Errorf("after %d answers, the receiver has %d files (%v)", answers, taken, err)
				}
			}
			if doubts != 1 {
				t.Errorf("%d lost answers left it in doubt, and only the rename's should", doubts)
			}
			return nil
		}))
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

// deaf passes on so many of a server's answers, and ends the connection at the next.
type deaf struct {
	from   io.Reader
	left   int
	packet bytes.Buffer
}

func (d *deaf) Read(into []byte) (int, error) {
	if d.packet.Len() == 0 {
		if _, err := io.CopyN(&d.packet, d.from, 4); err != nil {
			return 0, err
		}
		if _, err := io.CopyN(&d.packet, d.from, int64(binary.BigEndian.Uint32(d.packet.Bytes()))); err != nil {
			return 0, err
		}
		if d.left--; d.left < 0 {
			return 0, io.ErrUnexpectedEOF
		}
	}
	return d.packet.Read(into)
}

// deafSession gets that many answers after the server's greeting.
func deafSession(t *testing.T, server *ssh.Client, answers int) session {
	channel, err := server.NewSession()
	must(t, err)
	in, err := channel.StdinPipe()
	must(t, err)
	out, err := channel.StdoutPipe()
	must(t, errors.Join(err, channel.RequestSubsystem("sftp")))
	client, err := sftp.NewClientPipe(&deaf{from: out, left: answers + 1}, in)
	must(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return session{client}
}

func probe(t *testing.T, out string, s SFTP) error {
	t.Helper()
	_, err := (&Job{Schedule: Schedule{Unit: Day, Zone: time.UTC}, Out: out, Settings: Settings{SFTP: s}}).Probe(t.Context())
	if err != nil && !Lasting(err) {
		t.Errorf("%v would pass for an outage", err)
	}
	return err
}

func wantNames(t *testing.T, folder string, want ...string) {
	t.Helper()
	all, err := os.ReadDir(folder)
	must(t, err)
	var got []string
	for _, entry := range all {
		got = append(got, entry.Name())
	}
	if !slices.Equal(got, want) {
		t.Errorf("the folder holds %v, want %v", got, want)
	}
}

func TestAnAccountWithFewRights(t *testing.T) {
	b, text := batchOf(t, "rent")
	other, otherText := batchOf(t, "other")
	account := func(t *testing.T, denied ...string) (out, path string, s SFTP) {
		t.Parallel()
		server := stacktest.OwnSSH(t, denied...)
		s = SFTP{KnownHostsFile: knowing(t, server.Addr(), server.HostKeys[0]), KeyFile: server.KeyFile}
		return "sftp://" + server.User + "@" + server.Addr() + "/~/a.csv", filepath.Join(server.Home, "a.csv"), s
	}
	wantServed := func(t *testing.T, out, path string, s SFTP) {
		must(t, probe(t, out, s))
		_, err := deliver(t, b, out, Settings{SFTP: s}, false)
		must(t, err)
		_, err = deliver(t, other, out, Settings{SFTP: s, Timeout: time.Minute}, false)
		wantError(t, err, "--force")
		wantDelivered(t, path, b, text)
		_, err = deliver(t, other, out, Settings{SFTP: s}, true)
		must(t, err)
		wantDelivered(t, path, other, otherText)
	}

	t.Run("one that may not stat needs no setting", func(t *testing.T) {
		out, path, s := account(t, "stat", "lstat", "fstat")
		wantServed(t, out, path, s)
	})

	t.Run("one that may only write needs direct", func(t *testing.T) {
		out, path, s := account(t, "stat", "lstat", "fstat", "rename", "posix-rename", "remove", "read", "opendir", "fsync")
		wantError(t, probe(t, out, s), "export.sftp.direct")
		s.Direct = true
		wantServed(t, out, path, s)

		s.Direct = false
		retries, err := deliver(t, b, out+".2", Settings{SFTP: s}, false)
		wantError(t, err, "export.sftp.direct")
		if retries > 0 {
			t.Error("it left one draft after another")
		}
	})
}

// OpenSSH asks questions only through PAM, and so as root and for an account of the system's.
func TestKeyboardInteractiveLogin(t *testing.T) {
	const password = "s3cret"
	hostKey, _ := strangeKey(t)
	for name, c := range map[string]struct {
		// rounds are the server's questions.
		rounds   [][]string
		password string
		want     string
	}{
		"a password":               {[][]string{{"Password: "}, {}}, password, ""},
		"in another language":      {[][]string{{}, {"암호:"}}, password, ""},
		"with the user's name":     {[][]string{{"Username:", "Password:"}}, password, ""},
		"a wrong password":         {[][]string{{"Password: "}}, "wrong", "does not take the password"},
		"asked again":              {[][]string{{"Password: "}, {"Password: "}}, password, "asks for the password again"},
		"no password":              {[][]string{{"Password: "}}, "", "offers keyboard-interactive, and export.sftp.password is not set"},
		"a second factor":          {[][]string{{"Password: "}, {"PIN: "}}, password, `it asks "PIN: ", and binlane has only a password`},
		"a code before a password": {[][]string{{"Verification code: "}}, password, `it asks "Verification code: "`},
		"an expired password":      {[][]string{{"Password: "}, {"New password: "}}, password, "has expired"},
		"no question":              {nil, password, "asks for neither the key nor the password"},
	} {
		t.Run(name, func(t *testing.T) {
			var told atomic.Int32
			config := &ssh.ServerConfig{KeyboardInteractiveCallback: func(_ ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
				for _, questions := range c.rounds {
					shown := make([]bool, len(questions))
					for i := range questions {
						shown[i] = questions[i] == "Username:"
					}
					answers, err := ask("", "", questions, shown)
					if slices.Contains(answers, password) {
						told.Add(1)
					}
					if err != nil || len(answers) > 1 && answers[0] != "u" {
						return nil, errors.New("wrong")
					}
				}
				if told.Load() == 0 {
					return nil, errors.New("wrong")
				}
				return nil, nil
			}}
			config.AddHostKey(hostKey)
			address := listen(t, func(_ int, conn net.Conn) { _, _, _, _ = ssh.NewServerConn(conn, config) })
			l, err := newLogin("u", address, SFTP{KnownHostsFile: knowing(t, address, publicOf(hostKey)), Password: c.password})
			must(t, err)
			conn, err := net.Dial("tcp", address)
			must(t, err)
			defer conn.Close()
			_, err = l.over(conn)
			if c.want == "" {
				must(t, err)
				return
			}
			wantError(t, err, c.want)
			if !errors.Is(err, errLogin) || strings.Contains(err.Error(), password) || told.Load() > 1 {
				t.Errorf("%v would be tried again or holds the password, which was told %d times", err, told.Load())
			}
		})
	}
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
	for want, known := range map[string]string{"has no key for": fileWith(t, ""), "does not take the password": knowing(t, address, publicOf(hostKey))} {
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
