package export

import (
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/cenkalti/backoff/v5"
	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
)

// The protocol's names for the ways to log in.
const (
	byKey      = "publickey"
	byPassword = "password"
	byQuestion = "keyboard-interactive"
)

// errLogin is not tried again soon, since that could lock the account.
var errLogin = errors.New("the server refuses the login")

var (
	// loginRefusal matches errors that have no type. Message 51 is a refusal that comes in place of a question.
	loginRefusal       = regexp.MustCompile(`unable to authenticate|authentication failures|unexpected message type 51`)
	asksForNewPassword = regexp.MustCompile(`(?i)\b(new|current|old)\b.*password|expired`)
	asksForCode        = regexp.MustCompile(`(?i)\b(otp|token|verification|one-time|authenticator|code)\b`)
	asksForUser        = regexp.MustCompile(`(?i)^\s*(user ?(name|id)?|login)\s*:?\s*$`)
)

// login is an account at an SSH server.
type login struct {
	user, address string
	known         *knownhosts.HostKeyDB
	// key is nil, and password "", if there is none.
	key      ssh.Signer
	password string
}

func newLogin(user, address string, s SFTP) (_ *login, err error) {
	l := &login{user: user, address: address, password: s.Password}
	if l.known, err = knownhosts.NewDB(s.KnownHostsFile); err != nil {
		return nil, fmt.Errorf("export.sftp.known_hosts_file: %w; it needs lines as ssh-keyscan prints them, in UTF-8 without a byte-order mark", err)
	}
	if s.KeyFile == "" {
		return l, nil
	}
	if l.key, err = s.key(); err != nil {
		return nil, fmt.Errorf("export.sftp.key_file: %w; it must be a private key as ssh-keygen writes it, with export.sftp.passphrase if it has one", err)
	}
	return l, nil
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

// handshake is what one try at a login has learnt.
type handshake struct {
	*login
	// distrust is why the server is not the known one, and unanswerable what it asked for that binlane lacks.
	distrust, unanswerable error
	// offered, passed and failed are ways to log in, as of the server's latest answer.
	offered, passed, failed []string
	// told means that the password has been the answer to a question.
	told bool
}

func (l *login) over(conn net.Conn) (*ssh.Client, error) {
	h := &handshake{login: l}
	config := &ssh.ClientConfig{User: l.user, HostKeyCallback: h.trust, HostKeyAlgorithms: l.known.HostKeyAlgorithms(l.address), AuthCallback: h.next}
	secured, channels, requests, err := ssh.NewClientConn(conn, l.address, config)
	_, disagreed := errors.AsType[*ssh.AlgorithmNegotiationError](err)
	switch {
	case err == nil:
		return ssh.NewClient(secured, channels, requests), nil
	case h.distrust != nil:
		return nil, backoff.Permanent(h.distrust)
	case disagreed:
		return nil, backoff.Permanent(fmt.Errorf("%w; a host key must be of a type that export.sftp.known_hosts_file has for it", err))
	case h.unanswerable != nil:
		return nil, backoff.Permanent(fmt.Errorf("%w: %w", errLogin, h.unanswerable))
	case loginRefusal.MatchString(err.Error()):
		return nil, backoff.Permanent(fmt.Errorf("%w: %s", errLogin, h.whyRefused()))
	}
	return nil, err
}

func (h *handshake) trust(host string, at net.Addr, key ssh.PublicKey) error {
	err := h.known.HostKeyCallback()(host, at, key)
	switch fingerprint := ssh.FingerprintSHA256(key); {
	case knownhosts.IsHostUnknown(err):
		h.distrust = fmt.Errorf("export.sftp.known_hosts_file has no key for %s: if its owner confirms %s, add the line %q", h.address, fingerprint, knownhosts.Line([]string{host}, key))
	case err != nil:
		h.distrust = fmt.Errorf("the server's key %s is not the one in export.sftp.known_hosts_file: ask its owner before you change that file", fingerprint)
	}
	return err
}

// next chooses a way that the server offers, and takes each once.
func (h *handshake) next(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	h.offered, h.passed, h.failed = state.AllowedMethods, state.PartialSuccessMethods, state.TriedMethods
	open := func(way string) bool {
		return slices.Contains(h.offered, way) && !slices.Contains(h.passed, way) && !slices.Contains(h.failed, way)
	}
	switch {
	case h.key != nil && open(byKey):
		return ssh.PublicKeys(h.key), nil
	case h.password != "" && open(byPassword):
		return ssh.Password(h.password), nil
	case h.password != "" && open(byQuestion):
		return ssh.KeyboardInteractive(h.answer), nil
	}
	return nil, nil
}

// answer gives the password once, to the first question whose answer is not shown, whatever the server's language.
func (h *handshake) answer(_, _ string, questions []string, shown []bool) ([]string, error) {
	answers := make([]string, len(questions))
	for i, question := range questions {
		quoted := fmt.Sprintf("%.80q", strings.ReplaceAll(question, h.password, "..."))
		switch {
		case shown[i] && asksForUser.MatchString(question):
			answers[i] = h.user
		case asksForNewPassword.MatchString(question):
			h.unanswerable = fmt.Errorf("it asks %s, so the password has expired: change it with sftp or ssh, and then in export.sftp.password", quoted)
		case h.told && strings.Contains(strings.ToLower(question), "password") && !asksForCode.MatchString(question):
			h.unanswerable = errors.New("it asks for the password again: correct the URL's user, or export.sftp.password")
		case shown[i], h.told, asksForCode.MatchString(question), slices.Contains(h.passed, byPassword):
			h.unanswerable = fmt.Errorf("it asks %s, and binlane has only a password: ask its owner for an account that needs no more, or for a key", quoted)
		default:
			answers[i], h.told = h.password, true
		}
		if h.unanswerable != nil {
			return nil, h.unanswerable
		}
	}
	return answers, nil
}

func (h *handshake) whyRefused() string {
	var causes []string
	if len(h.passed) > 0 {
		causes = append(causes, "it takes "+strings.Join(h.passed, " and ")+" as a first step")
	}
	keyFailed := slices.Contains(h.failed, byKey)
	passwordFailed := slices.Contains(h.failed, byPassword) || h.told && slices.Contains(h.failed, byQuestion)
	if keyFailed {
		causes = append(causes, "it does not know the key "+ssh.FingerprintSHA256(h.key.PublicKey())+" for that user: correct the URL's user, or export.sftp.key_file")
	}
	if passwordFailed {
		causes = append(causes, "it does not take the password: correct the URL's user, or export.sftp.password")
	}
	offers := "it offers " + strings.Join(h.offered, " and ")
	switch {
	case h.password == "" && (slices.Contains(h.offered, byPassword) || slices.Contains(h.offered, byQuestion)):
		causes = append(causes, offers+", and export.sftp.password is not set")
	case h.key == nil && slices.Contains(h.offered, byKey) && !passwordFailed:
		causes = append(causes, offers+", and export.sftp.key_file is not set")
	case !keyFailed && !passwordFailed:
		causes = append(causes, offers+", and asks for neither the key nor the password: ask its owner how the account logs in")
	}
	return strings.Join(causes, "; ")
}
