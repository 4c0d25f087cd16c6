package stack

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"regexp"
	"sync"
	"time"

	protocol "github.com/go-mysql-org/go-mysql/mysql"
)

// UsualPins matches the statements after which, as their manuals say, ProxySQL and RDS Proxy keep a client on its session.
var UsualPins = regexp.MustCompile(`@|GET_LOCK|CREATE TEMPORARY|LOCK TABLES`)

// PoolerOptions says how a [Pooler] treats sessions.
type PoolerOptions struct {
	// Pins matches the statements after which a client keeps its session. Otherwise it has one only for a statement or a transaction.
	Pins *regexp.Regexp
	// Rewrite, unless nil, changes each query on its way.
	Rewrite func(query string) string
	// KeepsSessions means that a pinned session goes back to the pool as it is when its client leaves.
	KeepsSessions bool
	// PingEvery, unless 0, is how often an idle pinned session is pinged.
	PingEvery time.Duration
	// NoPackets means that a query may hold only one statement, and NoBinlog that replication is an unknown command.
	NoPackets, NoBinlog bool
}

// Pooler imitates a proxy that speaks MySQL's protocol and shares the server's sessions among its clients.
// The server itself checks each login, whose session then joins the pool. There is no TLS, and no packet of 16 MB.
type Pooler struct {
	PoolerOptions
	target   string
	listener net.Listener
	life     context.Context
	end      context.CancelFunc
	workers  sync.WaitGroup

	mu sync.Mutex
	// idle has the sessions by what their logins asked for. The latest is used first.
	idle map[string][]net.Conn
}

// StartPooler listens on a free port of 127.0.0.1, and leads to the MySQL server at target.
func StartPooler(target string, options PoolerOptions) (*Pooler, error) {
	p := &Pooler{PoolerOptions: options, target: target, idle: map[string][]net.Conn{}}
	p.life, p.end = context.WithCancel(context.Background())
	var err error
	if p.listener, err = new(net.ListenConfig).Listen(p.life, "tcp", address(0)); err != nil {
		p.end()
		return nil, fmt.Errorf("start a pooler: %w", err)
	}
	p.workers.Go(func() {
		for conn, err := p.listener.Accept(); err == nil; conn, err = p.listener.Accept() {
			p.workers.Go(func() { (&poolerClient{pooler: p, conn: p.own(conn)}).serve() })
		}
	})
	return p, nil
}

// Addr returns the pooler's address, as "127.0.0.1:port".
func (p *Pooler) Addr() string { return p.listener.Addr().String() }

// Close ends the pooler and its connections.
func (p *Pooler) Close() error {
	err := p.listener.Close()
	p.end()
	p.workers.Wait()
	return err
}

func (p *Pooler) own(conn net.Conn) net.Conn {
	context.AfterFunc(p.life, func() { _ = conn.Close() })
	return conn
}

func (p *Pooler) give(login string, session net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle[login] = append(p.idle[login], session)
}

// take returns nil if the pool has no session.
func (p *Pooler) take(login string) (session net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if idle := p.idle[login]; len(idle) > 0 {
		session, p.idle[login] = idle[len(idle)-1], idle[:len(idle)-1]
	}
	return session
}

// poolerClient is one client's connection.
type poolerClient struct {
	pooler *Pooler
	conn   net.Conn
	login  string
	// session is nil between statements, unless the client is pinned or in a transaction.
	session               net.Conn
	pinned, inTransaction bool
}

func (c *poolerClient) serve() {
	defer c.conn.Close()
	defer c.leave()
	err := c.logIn()
	for err == nil {
		var command wirePacket
		if command, err = c.await(); err == nil {
			err = c.pass(command)
		}
	}
}

func (c *poolerClient) leave() {
	switch {
	case c.session == nil:
	case c.pooler.KeepsSessions && c.login != "":
		c.pooler.give(c.login, c.session)
	default:
		_ = c.session.Close()
	}
}

func (c *poolerClient) logIn() error {
	session, err := new(net.Dialer).DialContext(c.pooler.life, "tcp", c.pooler.target)
	if err != nil {
		return err
	}
	c.session = c.pooler.own(session)
	greeting, err := readWirePacket(session)
	if err != nil {
		return err
	}
	_, afterVersion, _ := bytes.Cut(greeting.body(), []byte{0})
	const lowFlagsAt, highFlagsAt = 13, 18
	if len(afterVersion) < highFlagsAt+2 {
		return greeting.sendTo(c.conn) // it is a refusal
	}
	afterVersion[3] ^= 0x40 // a connection id of the pooler's own
	clearFlags(afterVersion[lowFlagsAt:], protocol.CLIENT_SSL)
	refused := protocol.CLIENT_DEPRECATE_EOF | protocol.CLIENT_QUERY_ATTRIBUTES
	if c.pooler.NoPackets {
		refused |= protocol.CLIENT_MULTI_STATEMENTS
	}
	clearFlags(afterVersion[highFlagsAt:], refused>>16)
	const userAt = 32
	var login string
	for answer := greeting; ; {
		if err := answer.sendTo(c.conn); err != nil {
			return err
		}
		if body := answer.body(); body[0] == protocol.OK_HEADER {
			c.login = login
			return nil
		} else if !bytes.Equal(body, []byte{protocol.MORE_DATE_HEADER, protocol.CACHE_SHA2_FAST_AUTH}) {
			request, err := readWirePacket(c.conn)
			if err != nil {
				return err
			}
			if login == "" {
				clearFlags(request.body()[2:], refused>>16) // some clients ask for what was not offered
				user, _, _ := bytes.Cut(request.body()[userAt:], []byte{0})
				login = string(request.body()[:4]) + string(user)
			}
			if err := request.sendTo(session); err != nil {
				return err
			}
		}
		if answer, err = readWirePacket(session); err != nil {
			return err
		}
	}
}

func clearFlags(field []byte, flags uint32) {
	binary.LittleEndian.PutUint16(field, binary.LittleEndian.Uint16(field)&^uint16(flags))
}

// await returns the client's next command.
func (c *poolerClient) await() (wirePacket, error) {
	if c.session != nil && !c.pinned && !c.inTransaction {
		c.pooler.give(c.login, c.session)
		c.session = nil
	}
	if c.session == nil || c.pooler.PingEvery == 0 {
		return readWirePacket(c.conn)
	}
	var pinging sync.WaitGroup
	defer pinging.Wait()
	idle, wake := context.WithCancel(c.pooler.life)
	defer wake()
	pinging.Go(func() {
		for {
			select {
			case <-idle.Done():
				return
			case <-time.After(c.pooler.PingEvery):
				_ = newWirePacket(0, []byte{protocol.COM_PING}).sendTo(c.session) // the client's next command finds a lost session
				_, _ = readWirePacket(c.session)
			}
		}
	})
	return readWirePacket(c.conn)
}

func (c *poolerClient) pass(command wirePacket) error {
	kind := command.body()[0]
	switch {
	case kind == protocol.COM_QUIT:
		return io.EOF
	case kind == protocol.COM_BINLOG_DUMP && c.pooler.NoBinlog:
		refusal := binary.LittleEndian.AppendUint16([]byte{protocol.ERR_HEADER}, protocol.ER_UNKNOWN_COM_ERROR)
		return newWirePacket(1, append(refusal, "#08S01Unknown command"...)).sendTo(c.conn)
	case kind == protocol.COM_QUERY && c.pooler.Rewrite != nil:
		command = newWirePacket(0, append([]byte{kind}, c.pooler.Rewrite(string(command.body()[1:]))...))
	}
	if c.session == nil {
		if c.session = c.pooler.take(c.login); c.session == nil {
			return io.EOF
		}
	}
	c.pinned = c.pinned || c.pooler.Pins != nil && c.pooler.Pins.Match(command.body())
	if err := command.sendTo(c.session); err != nil {
		return err
	}
	if kind != protocol.COM_QUERY && kind != protocol.COM_PING {
		return c.forwardAll()
	}
	for more := true; more; {
		status, err := c.forwardResult()
		if err != nil {
			return err
		}
		more = status&protocol.SERVER_MORE_RESULTS_EXISTS != 0
		c.inTransaction = status&protocol.SERVER_STATUS_IN_TRANS != 0
	}
	return nil
}

// forwardAll leaves the session to its client for good.
func (c *poolerClient) forwardAll() error {
	session := c.session
	c.session = nil
	c.pooler.workers.Go(func() {
		_, _ = io.Copy(session, c.conn)
		_ = session.Close()
	})
	_, _ = io.Copy(c.conn, session)
	return io.EOF
}

// forwardResult returns the status flags after one result. An error leaves a transaction as it was.
func (c *poolerClient) forwardResult() (status uint16, err error) {
	const endsOfResultSet, longestEnd = 2, 8
	for ends, first := 0, true; ; first = false {
		answer, err := readWirePacket(c.session)
		if err == nil {
			err = answer.sendTo(c.conn)
		}
		if err != nil {
			return 0, err
		}
		switch body := answer.body(); {
		case body[0] == protocol.ERR_HEADER && c.inTransaction:
			return protocol.SERVER_STATUS_IN_TRANS, nil
		case body[0] == protocol.ERR_HEADER:
			return 0, nil
		case body[0] == protocol.OK_HEADER && first:
			_, _, rows := protocol.LengthEncodedInt(body[1:])
			_, _, id := protocol.LengthEncodedInt(body[1+rows:])
			return binary.LittleEndian.Uint16(body[1+rows+id:]), nil
		case body[0] == protocol.EOF_HEADER && len(body) <= longestEnd:
			if ends++; ends == endsOfResultSet {
				return binary.LittleEndian.Uint16(body[3:]), nil
			}
		}
	}
}

// wirePacket is a packet of MySQL's protocol: three bytes of length, its number, and its body.
type wirePacket []byte

const wireHeaderSize = 4

func newWirePacket(number byte, body []byte) wirePacket {
	header := binary.LittleEndian.AppendUint32(nil, uint32(len(body))|uint32(number)<<24)
	return append(header, body...)
}

func readWirePacket(from io.Reader) (wirePacket, error) {
	header := make([]byte, wireHeaderSize)
	if _, err := io.ReadFull(from, header); err != nil {
		return nil, err
	}
	whole := append(header, make([]byte, int(binary.LittleEndian.Uint32(header))&protocol.MaxPayloadLen)...)
	_, err := io.ReadFull(from, whole[wireHeaderSize:])
	return whole, err
}

func (p wirePacket) body() []byte { return p[wireHeaderSize:] }

func (p wirePacket) sendTo(conn net.Conn) error {
	_, err := conn.Write(p)
	return err
}
