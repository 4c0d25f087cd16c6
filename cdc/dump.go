package cdc

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	protocol "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/position"
)

const (
	heartbeatEvery = 200 * time.Millisecond
	// stallAfter is how long a connection may be silent, heartbeats included.
	stallAfter = 8 * time.Second
)

// errConnection opens the message of a connection that failed.
var errConnection = errors.New("read the binlog")

// refusalError is the server's answer that it cannot send its log from a position.
type refusalError struct{ message string }

func (e *refusalError) Error() string { return "the server cannot send its binlog: " + e.message }

// receiver passes events on and keeps the first error, which the library would
// wrap beyond recognition.
type receiver struct {
	continuity
	receive func(*replication.BinlogEvent) error
	err     error
}

func (r *receiver) HandleEvent(event *replication.BinlogEvent) error {
	if err := r.check(event); err != nil {
		return err
	}
	r.err = r.receive(event)
	return r.err
}

// dump streams events from a position until something fails. Events come
// complete and checksummed but undecoded, except rotations and format
// descriptions. identify is given the server_uuid as read on this same connection.
func dump(ctx context.Context, server *mysql.Config, from position.Position,
	identify func(server string) error, receive func(*replication.BinlogEvent) error,
) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	var identityErr error
	handler := &receiver{receive: receive, continuity: continuity{file: from.File, offset: max(uint32(from.Offset), firstOffset)}}
	syncer := replication.NewBinlogSyncer(replication.BinlogSyncerConfig{
		ServerID:                math.MaxInt32 + rand.Uint32N(math.MaxInt32), // clear of the small ids that people give replicas
		Host:                    server.Addr,
		User:                    server.User,
		Password:                server.Passwd,
		TLSConfig:               server.TLS,
		Dialer:                  dialOnce(ctx, server),
		Logger:                  slog.New(slog.DiscardHandler),
		RawModeEnabled:          true,
		VerifyChecksum:          true,
		DisableRetrySync:        true, // its reconnect resumes inside a transaction
		HeartbeatPeriod:         heartbeatEvery,
		ReadTimeout:             stallAfter,
		EventCacheCount:         1,
		SynchronousEventHandler: handler,
		Option: func(conn *client.Conn) error {
			result, err := conn.Execute("SELECT @@server_uuid")
			if err != nil {
				return err
			}
			defer result.Close()
			uuid, err := result.GetString(0, 0)
			if err != nil {
				return err
			}
			identityErr = identify(strings.Clone(uuid))
			return identityErr
		},
	})
	stream, err := syncer.StartSync(protocol.Position{Name: from.File, Pos: uint32(from.Offset)})
	if err == nil {
		_, err = stream.GetEvent(ctx) // events go to the handler, so this returns only an error
	}
	stopped := ctx.Err()
	cancel()
	syncer.Close() // waits for the handler

	switch {
	case identityErr != nil:
		return identityErr
	case handler.err != nil:
		return handler.err
	case stopped != nil:
		return stopped
	}
	return explain(server, err)
}

// dialOnce refuses a second connection: on Close the library dials again to kill
// its old connection id, which after a server restart is somebody else's.
func dialOnce(life context.Context, server *mysql.Config) client.Dialer {
	var dialed atomic.Bool
	return func(ctx context.Context, _, _ string) (net.Conn, error) {
		if dialed.Swap(true) {
			return nil, net.ErrClosed
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(life, cancel)()
		conn, err := new(net.Dialer).DialContext(ctx, server.Net, server.Addr)
		if err == nil {
			context.AfterFunc(life, func() { _ = conn.Close() })
		}
		return conn, err
	}
}

// ErrNoReplicationGrant means that the account may not read the binlog.
var ErrNoReplicationGrant = errors.New("the account may not read the binlog")

func explain(server *mysql.Config, err error) error {
	if refusal, ok := errors.AsType[*protocol.MyError](err); ok {
		switch refusal.Code {
		case protocol.ER_MASTER_FATAL_ERROR_READING_BINLOG:
			return &refusalError{message: refusal.Message}
		case protocol.ER_ACCESS_DENIED_ERROR, protocol.ER_SPECIFIC_ACCESS_DENIED_ERROR:
			// MySQL reports a missing grant as a wrong password.
			return fmt.Errorf("%w: if its password is right, run GRANT REPLICATION SLAVE ON *.* TO '%s'", ErrNoReplicationGrant, server.User)
		}
	}
	if undecodable, ok := errors.AsType[*replication.EventError](err); ok {
		err = fmt.Errorf("undecodable %s", undecodable.Header.EventType) // its own text holds the event's bytes
	}
	return fmt.Errorf("%w of %s: %w", errConnection, server.Addr, err)
}
