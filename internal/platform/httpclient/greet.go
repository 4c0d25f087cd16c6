package httpclient

import (
	"context"
	"time"

	"github.com/binlane/binlane/internal/platform/connect"
)

// plainGreeting is how long a service with an http URL has to show that it speaks TLS.
const plainGreeting = time.Second

// Greeting is what a service made of a handshake.
type Greeting struct {
	Config
	// Unmet means that it asked for a client certificate and went on without one.
	Unmet bool
	// Err is a connect.ErrSecurity if no request could get through.
	Err error
}

// Greet tries TLS at the service, through an http proxy if there is one, and sends it no request. With an http URL, the mistake is
// a service that speaks TLS: its 400 could pass for an answer to a request.
func (c *Client) Greet(ctx context.Context) Greeting {
	g := Greeting{Config: c.Config}
	if c.Forwards() && c.Proxy.Scheme == "http" {
		g.Err = c.greetProxy(ctx)
		return g
	}
	if c.Origin.Scheme != "https" {
		ctx, cancel := context.WithTimeout(ctx, plainGreeting)
		defer cancel()
		if connect.SpeaksTLS(ctx, c.dialer.address) {
			g.Err = connect.Insecure("%s speaks TLS: write https:// in %s", c.dialer.peer.Name, c.URLKey)
		}
		return g
	}
	h, err := c.dialer.shakeHands(ctx)
	if err != nil {
		g.Err = err
		return g
	}
	_ = h.conn.Close()
	g.Unmet = h.asked && connect.ClientCertificate(c.TLS) == nil
	return g
}
