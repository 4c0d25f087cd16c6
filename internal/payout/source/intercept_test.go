package source_test

import (
	"bytes"
	"context"
	"net"
	"sync"
)

// beforeSending has act run once, just before binlane first sends SQL that holds part.
func (f *fixture) beforeSending(part string, act func()) {
	once := sync.OnceFunc(act)
	f.dsn.TLSConfig = "false"
	f.dsn.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &intercepted{Conn: conn, part: []byte(part), act: once}, nil
	}
}

type intercepted struct {
	net.Conn
	part []byte
	act  func()
}

func (c *intercepted) Write(packet []byte) (int, error) {
	if bytes.Contains(packet, c.part) {
		c.act()
	}
	return c.Conn.Write(packet)
}
