// Package wire takes a binlog's events off a replication connection.
//
// The library's own reader holds each event in memory, and one event can be a
// whole compressed transaction or another table's row of a gigabyte. So only its
// client and its decoders are used.
//
// Invariants:
//   - An event is handed over only once its checksum, and its place right after
//     the one before, have been verified. MariaDB 11.4 and later give no place to the events
//     inside a transaction, so the place of its commit verifies theirs.
//   - Memory does not grow with the size of an event.
//   - A connection that is silent fails, and none is made again unasked, except to go on at the same event.
//   - No error holds an event's bytes.
package wire

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	protocol "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/internal/platform/gtid"
	"github.com/binlane/binlane/internal/platform/mysqlsession"
	"github.com/binlane/binlane/internal/platform/mysqltls"
)

const (
	heartbeatEvery = 200 * time.Millisecond
	// StallAfter is how long a connection may be silent, heartbeats included.
	StallAfter = 5 * time.Second
	bufferSize = 256 << 10
)

var (
	// ErrConnection opens the message of a connection that failed.
	ErrConnection = errors.New("read the binlog")
	// ErrNoGrant means that the account may not read the binlog.
	ErrNoGrant = errors.New("the account may not read the binlog")
)

// RefusalError is the server's answer that it cannot send its log from a position.
type RefusalError struct{ Message string }

func (e *RefusalError) Error() string { return "the server cannot send its binlog: " + e.Message }

// Conn is one replication connection. It is for one goroutine.
type Conn struct {
	// Server is the identity of the server that answered.
	Server string
	// Drained, if set before Next, is called when all that the server has sent so far seems to have been handed over.
	Drained func()

	ctx     context.Context
	config  *mysql.Config
	session *session
	hangUp  context.CancelFunc
	packets packets
	event   Event
	held    bool // event has been read, and not yet handed over
	continuity
}

// Dial connects. The connection lasts until ctx ends or Close.
func Dial(ctx context.Context, config *mysql.Config) (*Conn, error) {
	c := &Conn{ctx: ctx, config: config}
	if err := c.connect(); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Conn) connect() error {
	life, hangUp := context.WithCancel(c.ctx)
	c.hangUp = hangUp
	opened, _, err := mysqltls.Connect(c.config, func(config *mysql.Config) (*session, error) { return logIn(life, config, c.drained) })
	if err == nil {
		c.session = opened
		err = c.introduce()
	}
	if err != nil {
		hangUp()
		return c.explain(err)
	}
	return nil
}

func (c *Conn) drained() {
	if c.Drained != nil {
		c.Drained()
	}
}

func (c *Conn) introduce() error {
	// Each setting has the names of old and of new servers. MariaDB's says that we know its GTID events.
	result, err := c.session.client.Execute(mysqlsession.Binlog.Set() + fmt.Sprintf(`, @master_binlog_checksum = 'CRC32', @source_binlog_checksum = 'CRC32',
		@master_heartbeat_period = %[1]d, @source_heartbeat_period = %[1]d, @mariadb_slave_capability = 4`, heartbeatEvery))
	if err != nil {
		return err
	}
	result.Close()
	if result, err = c.session.client.Execute("SELECT " + gtid.ServerName + " LIMIT 1"); err != nil {
		return err
	}
	defer result.Close()
	server, err := result.GetString(0, 0)
	c.Server = strings.Clone(server)
	return err
}

// Dump asks for the events from a place on. A refusal comes from Next.
func (c *Conn) Dump(file string, offset uint32) error {
	var flags uint16
	mariaDB := strings.Contains(c.session.client.GetServerVersion(), "MariaDB")
	if mariaDB {
		flags = replication.BINLOG_SEND_ANNOTATE_ROWS_EVENT // or it would leave holes between events
	}
	c.continuity = continuity{file: file, offset: max(offset, FirstOffset), checksums: true, mariaDB: mariaDB}
	command := append(make([]byte, packetHeaderSize), protocol.COM_BINLOG_DUMP)
	command = binary.LittleEndian.AppendUint32(command, c.offset)
	command = binary.LittleEndian.AppendUint16(command, flags)
	command = binary.LittleEndian.AppendUint32(command, math.MaxInt32+rand.Uint32N(math.MaxInt32)) // an id clear of those that people give replicas
	c.session.client.ResetSequence()
	if err := c.session.client.WritePacket(append(command, file...)); err != nil {
		return c.explain(err)
	}
	c.packets = packets{from: c.session.stream(), sequence: c.session.client.Sequence}
	return nil
}

// Close ends the connection.
func (c *Conn) Close() {
	c.hangUp()
	_ = c.session.Close() // now, and not when the context's watcher comes to it
	c.event.Body.Close()
}

func (c *Conn) explain(err error) error {
	if c.ctx.Err() != nil {
		return c.ctx.Err()
	}
	if refusal, ok := errors.AsType[*protocol.MyError](err); ok {
		switch refusal.Code {
		case protocol.ER_MASTER_FATAL_ERROR_READING_BINLOG:
			return &RefusalError{Message: refusal.Message}
		case protocol.ER_ACCESS_DENIED_ERROR, protocol.ER_SPECIFIC_ACCESS_DENIED_ERROR:
			return fmt.Errorf("%w: if its password is right, run GRANT REPLICATION SLAVE ON *.* TO '%s'", ErrNoGrant, c.config.User)
		}
	}
	return fmt.Errorf("%w of %s: %w", ErrConnection, c.config.Addr, err)
}
