package wire

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-sql-driver/mysql"
)

// session is a connection that has logged in.
type session struct {
	client *client.Conn
	socket *socket
}

// logIn closes the connection when life ends.
func logIn(life context.Context, config *mysql.Config, drained func()) (*session, error) {
	connect := config.DialFunc
	if connect == nil {
		connect = new(net.Dialer).DialContext
	}
	dialing, cancel := context.WithTimeout(life, StallAfter)
	defer cancel()
	conn, err := connect(dialing, cmp.Or(config.Net, "tcp"), config.Addr)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(life, func() { _ = conn.Close() })
	s := &session{socket: newSocket(conn, drained)}

	offered, err := s.socket.offersTLS()
	if err != nil {
		return nil, errors.New("the server sent no greeting: " + err.Error()) // not wrapped, or it would pass for a failed handshake
	}
	dialed := func(context.Context, string, string) (net.Conn, error) { return s.socket, nil }
	s.client, err = client.ConnectWithDialer(life, config.Net, config.Addr, config.User, config.Passwd, "", dialed, func(conn *client.Conn) error {
		if offered || !config.AllowFallbackToPlaintext {
			conn.SetTLSConfig(config.TLS)
		}
		return nil
	})
	return s, err
}

// stream returns what the server sends from now on, past the library.
func (s *session) stream() *bufio.Reader {
	if secured, ok := s.client.Conn.Conn.(*tls.Conn); ok {
		return bufio.NewReaderSize(secured, bufferSize)
	}
	return s.socket.buffered
}

// Close sends nothing, and so cannot wait for a stalled network.
func (s *session) Close() error { return s.socket.Close() }
