package connect

import (
	"bytes"
	"context"
	"encoding/binary"
	"net"
	"slices"
	"sync"
)

// greetings are the connection ids with which connections were greeted. The driver does not tell them.
type greetings struct {
	mu  sync.Mutex
	ids []uint32
}

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

func (g *greetings) watch(dial dialFunc) dialFunc {
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &greeted{Conn: conn, by: g}, nil
	}
}

func (g *greetings) had(id uint32) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Contains(g.ids, id)
}

// greeted notes the id in a connection's first packet. That has a header, the protocol's version, the server's with a zero after it, and then the id.
type greeted struct {
	net.Conn
	by   *greetings // nil once it has the id
	seen []byte
}

func (c *greeted) Read(buffer []byte) (int, error) {
	const beforeVersion, idSize = 5, 4
	count, err := c.Conn.Read(buffer)
	if c.by == nil {
		return count, err
	}
	c.seen = append(c.seen, buffer[:count]...)
	if _, id, _ := bytes.Cut(c.seen[min(beforeVersion, len(c.seen)):], []byte{0}); len(id) >= idSize {
		c.by.mu.Lock()
		c.by.ids = append(c.by.ids, binary.LittleEndian.Uint32(id))
		c.by.mu.Unlock()
		c.by = nil
	}
	return count, err
}
