package export

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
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
		Name: "the receiver", URLKey: "--out", TLSKey: "export.http.tls",
	})
	return upload{h, u, client}, nil
}

// String leaves out the path and the query, which may be a signature.
func (u upload) String() string { return u.url.Scheme + "://" + u.url.Host }

func (u upload) put(ctx context.Context, b *Batch) error {
	digest, _ := hex.DecodeString(b.SHA256)
	_, key := b.encoded() // the file's own would be the same for each empty period
	header := http.Header{
		"Content-Type":       {mediaTypes[b.Format]},
		"Content-Digest":     {"sha-256=:" + base64.StdEncoding.EncodeToString(digest) + ":"},
		"Binlane-Count":      {strconv.Itoa(b.Count)},
		httpclient.KeyHeader: {key},
	}
	maps.Copy(header, u.Headers)
	answer, err := u.client.Send(ctx, httpclient.Request{Method: u.Method, URL: u.url, Header: header, Body: b.Reader(), Length: b.Bytes})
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
