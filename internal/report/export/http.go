package export

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/cenkalti/backoff/v5"

	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/httpclient"
)

// HTTP says how to upload.
type HTTP struct {
	Method  string
	Headers http.Header
	// TLS is nil for the system's authorities.
	TLS *tls.Config
	// Idempotent means that the receiver drops a request whose Idempotency-Key it knows.
	Idempotent bool
}

var mediaTypes = map[Format]string{
	JSONLines: "application/x-ndjson", CSV: "text/csv; charset=utf-8", Delimited: "text/plain; charset=utf-8", Pairs: "text/plain; charset=utf-8",
}

// upload is a request with the batch as its body.
type upload struct {
	HTTP
	url *url.URL
	// client keeps no connection, and so needs no closing.
	client *httpclient.Client
}

func newUpload(u *url.URL, h HTTP) (Destination, error) {
	switch {
	case httpclient.Address(u) == "":
		return nil, errors.New("the URL's port is not valid: write one from 1 to 65535")
	case u.User != nil:
		return nil, errors.New("take the user out of the URL, and give Authorization in export.http.headers")
	case h.TLS != nil && u.Scheme != "https":
		return nil, errors.New("export.http.tls is set, but the URL is not https")
	}
	client := httpclient.New(httpclient.Config{
		Origin: u, TLS: h.TLS, Proxy: httpclient.EnvironmentProxy(u),
		Name: "the receiver", URLKey: "its URL", TLSKey: "export.http.tls",
	})
	return upload{h, u, client}, nil
}

// String leaves out the path and the query, which may be a signature.
func (u upload) String() string { return u.url.Scheme + "://" + u.url.Host }

func (u upload) put(ctx context.Context, d *delivery) error {
	repeat := d.Stage == Begun
	switch {
	case d.Stage == Arrived:
		return d.reach(ctx, Delivered)
	case repeat && !u.Idempotent:
		return doubtf("its upload was cut off before an answer was recorded")
	case repeat && d.Manifest.key() != d.batch.key():
		return doubtf("its upload was cut off, and the file has changed since, so a repeat would have another %s", httpclient.KeyHeader)
	}
	body := d.content(ctx)
	answer, err := u.client.Send(ctx, httpclient.Request{
		Method: u.Method, URL: u.url, Header: u.header(d.batch), Body: body, Length: d.batch.Bytes,
		Connected: func() error {
			if !repeat {
				if err := d.begin(ctx, ""); err != nil {
					return err
				}
			}
			return d.confirm(ctx)
		},
	})
	_, notSent := errors.AsType[*httpclient.NotSentError](err)
	whole := body.finish()
	untaken := notSent || err != nil && !whole || err == nil && declines(answer)
	err = failureOf(answer, err)
	switch {
	case err == nil:
		return d.reach(ctx, Delivered)
	case untaken && !repeat:
		return d.release(ctx, err)
	case !u.Idempotent:
		return doubtf("the whole file was sent (%s)", err)
	}
	return err
}

func (u upload) header(b *Batch) http.Header {
	digest, _ := hex.DecodeString(b.SHA256)
	header := http.Header{
		"Content-Type":       {mediaTypes[b.Format]},
		"Content-Digest":     {"sha-256=:" + base64.StdEncoding.EncodeToString(digest) + ":"},
		"Binlane-Count":      {strconv.Itoa(b.Count)},
		httpclient.KeyHeader: {b.key()},
	}
	maps.Copy(header, u.Headers)
	return header
}

// key is the manifest's sum, since the file's own would be the same for each empty period.
func (m *Manifest) key() string {
	_, sum := m.encoded()
	return sum
}

// declines reports whether an answer says that the file was not taken. A 500, a gateway's 502, 503 or 504,
// and the 302 or 303 that leads to a result, can each follow a file that was stored.
func declines(answer httpclient.Answer) bool {
	if answer.Status == http.StatusServiceUnavailable {
		return answer.RetryAfter > 0
	}
	return answer.Status/100 == 4 || slices.Contains([]int{
		http.StatusMovedPermanently, http.StatusTemporaryRedirect, http.StatusPermanentRedirect,
		http.StatusNotImplemented, http.StatusHTTPVersionNotSupported, http.StatusInsufficientStorage,
	}, answer.Status)
}

func failureOf(answer httpclient.Answer, err error) error {
	switch status := answer.Status; {
	case errors.Is(err, connect.ErrSecurity):
		return backoff.Permanent(err)
	case err != nil:
		return err
	case status/100 == 2:
		return nil
	case status/100 != 5 && status != http.StatusRequestTimeout && status != http.StatusTooManyRequests:
		return backoff.Permanent(fmt.Errorf("the answer has status %d: correct the URL, export.http.method or export.http.headers", status))
	case answer.RetryAfter > 0:
		return fmt.Errorf("the answer has status %d, with %w", status, &backoff.RetryAfterError{Duration: answer.RetryAfter})
	}
	return fmt.Errorf("the answer has status %d", answer.Status)
}

func (u upload) probe(ctx context.Context) (string, error) {
	if u.client.Proxy != nil {
		return "", errors.New("the environment has the upload go through a proxy, which takes a request")
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", httpclient.Address(u.url))
	if err != nil {
		return "", err
	}
	_ = conn.Close()
	if err := u.client.Greet(ctx).Err; err != nil {
		return "", failureOf(httpclient.Answer{}, err)
	}
	return "it takes a connection; check sends it no request", nil
}
