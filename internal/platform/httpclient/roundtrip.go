package httpclient

import (
	"bytes"
	"errors"
	"io"
	"net/http"
)

// RoundTrip is Send, for a library that wants an http.Client. The request must be to the client's origin.
func (c *Client) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body != nil {
		defer func() { _ = r.Body.Close() }()
	}
	answer, err := c.Send(r.Context(), Request{Method: r.Method, URL: r.URL, Header: r.Header.Clone(), Body: r.Body, Length: r.ContentLength})
	if err != nil {
		return nil, err
	}
	if answer.Flaw != "" {
		return nil, errors.New(answer.Flaw)
	}
	// Without a Location, an http.Client follows no redirect.
	header := http.Header{"Content-Type": {answer.ContentType}}
	return &http.Response{StatusCode: answer.Status, Header: header, Body: io.NopCloser(bytes.NewReader(answer.Body)), Request: r}, nil
}
