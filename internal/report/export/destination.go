package export

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Settings are the configuration's.
type Settings struct {
	SFTP SFTP
	HTTP HTTP
	// Timeout bounds one try at an upload, and RetryFor the time after the first failure in which another begins.
	Timeout, RetryFor time.Duration
}

// Destination is where a batch goes. Its String is fit for a log.
type Destination interface {
	fmt.Stringer
	// put makes one try, from the stage that the delivery has reached. Its error is backoff.Permanent if another would fare no better.
	put(ctx context.Context, d *delivery) error
	// probe leaves nothing there, and says what it has seen. Its error is like put's.
	probe(ctx context.Context) (string, error)
}

var hasScheme = regexp.MustCompile(`^\w+://`)

// IsURL reports whether out names something else than a file on this machine.
func IsURL(out string) bool { return hasScheme.MatchString(out) }

// ParseDestination reads --out, and the files that its settings name. It connects to nothing.
// With replace, a file of that name may hold other bytes.
func ParseDestination(out string, s Settings, replace bool) (Destination, error) {
	to, err := parseOut(out, s, replace)
	if r, isRemote := to.(*remote); isRemote && err == nil {
		r.login, err = newLogin(r.user, r.address, s.SFTP)
	}
	return to, err
}

// parseOut opens no file, so an SFTP server's result has no login.
func parseOut(out string, s Settings, replace bool) (Destination, error) {
	if !IsURL(out) {
		return newLocal(out, replace)
	}
	u, err := url.Parse(out)
	if err != nil || u.Hostname() == "" {
		return nil, errors.New("this is no URL: write sftp://user@host/folder/file or https://host/path, with any odd character percent-encoded")
	}
	if _, has := u.User.Password(); has {
		return nil, errors.New("other users of the machine can see a password in a URL: use export.sftp.password or export.http.headers")
	}
	switch u.Scheme {
	case "sftp":
		return newRemote(u, s.SFTP, replace)
	case "http", "https":
		return newUpload(u, s.HTTP)
	}
	return nil, fmt.Errorf("%s:// is not supported: give a file's path, or an sftp, https or http URL", u.Scheme)
}

// Deliver tries until the batch has arrived, and tells failed of each try that is followed by another.
func (b *Batch) Deliver(ctx context.Context, to Destination, s Settings, failed func(err error, pause time.Duration)) error {
	d := &delivery{Progress: Progress{Stage: Owed}, batch: b, record: unrecorded{}}
	err := s.retry(ctx, failed, func() error { return d.try(ctx, to, s.Timeout) })
	if inDoubt(err) {
		err = fmt.Errorf("%w; ask the receiver before you run this again", err)
	}
	if err != nil {
		return fmt.Errorf("export to %s: %w", to, err)
	}
	return nil
}

// retry goes on for RetryFor after the first failure.
func (s Settings) retry(ctx context.Context, failed func(err error, pause time.Duration), try func() error) error {
	// The first try is made before Retry, so that its time is not taken from RetryFor.
	err, fresh := try(), true
	_, err = backoff.Retry(ctx, func() (struct{}, error) {
		if !fresh {
			err = try()
		}
		fresh = false
		return struct{}{}, err
	}, backoff.WithMaxElapsedTime(max(s.RetryFor, 1)), backoff.WithNotify(failed))
	return err
}

// Lasting reports whether a destination's failure is one that only a person can put right.
func Lasting(err error) bool {
	_, permanent := errors.AsType[*backoff.PermanentError](err)
	return permanent
}
