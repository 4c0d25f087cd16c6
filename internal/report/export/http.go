package export

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/cenkalti/backoff/v5"
)

// HTTP says how to upload.
type HTTP struct {
	Method  string
	Headers map[string]string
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
}

func newUpload(u *url.URL, h HTTP) (Destination, error) {
	switch {
	case u.User != nil:
		return nil, errors.New("take the user out of the URL, and give Authorization in export.http.headers")
	case h.TLS != nil && u.Scheme != "https":
		return nil, errors.New("export.http.tls is set, but the URL is not https")
	}
	return upload{h, u}, nil
}

// String leaves out the path and the query, which may be a signature.
func (u upload) String() string { return u.url.Scheme + "://" + u.url.Host }

func (u upload) put(ctx context.Context, b *Batch) error {
	request, err := http.NewRequestWithContext(ctx, u.Method, u.url.String(), b.Reader())
	if err != nil {
		return backoff.Permanent(errors.Unwrap(err))
	}
	if request.ContentLength = b.Bytes; b.Bytes == 0 {
		request.Body = http.NoBody
	}
	digest, _ := hex.DecodeString(b.SHA256)
	request.Header.Set("Content-Type", mediaTypes[b.Format])
	request.Header.Set("Content-Digest", "sha-256=:"+base64.StdEncoding.EncodeToString(digest)+":")
	_, key := b.encoded() // the file's own would be the same for each empty period
	request.Header.Set("Idempotency-Key", key)
	request.Header.Set("Binlane-Count", strconv.Itoa(b.Count))
	for name, value := range u.Headers {
		request.Header.Set(name, value)
	}
	// A transport follows no redirect, and its errors hold no URL.
	response, err := (&http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: u.TLS, DisableKeepAlives: true}).RoundTrip(request)
	if _, distrusted := errors.AsType[*tls.CertificateVerificationError](err); distrusted {
		return backoff.Permanent(fmt.Errorf("%w: correct the URL's host, or export.http.tls", err))
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status/100 == 2:
		return nil
	case status/100 != 5 && status != http.StatusRequestTimeout && status != http.StatusTooManyRequests:
		return backoff.Permanent(fmt.Errorf("the answer has status %d: correct the URL, export.http.method or export.http.headers", status))
	}
	err = fmt.Errorf("the answer has status %d", response.StatusCode)
	if seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")); seconds > 0 {
		return fmt.Errorf("%w, with %w", err, backoff.RetryAfter(min(seconds, 1<<20)))
	}
	return err
}
