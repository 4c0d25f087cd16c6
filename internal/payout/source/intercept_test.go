package source_test

import (
	"bytes"
	"context"
	"net"
	"sync"
	"sync/atomic"
)

// beforeSending has act run once, just before binlane first sends SQL that holds part.
func (f *fixture) beforeSending(part string, act func()) {
	f.onSending(part, sync.OnceFunc(act))
}

func (f *fixture) countSending(part string) *atomic.Int32 {
	count := new(atomic.Int32)
	f.onSending(part, func() { count.Add(1) })
	return count
}

func (f *fixture) onSending(part string, act func()) {
	f.dsn.TLSConfig = "false"
	f.dsn.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &intercepted{Conn: conn, part: []byte(part), act: act}, nil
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
