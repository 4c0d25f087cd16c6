package connect

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"slices"

	"github.com/go-sql-driver/mysql"
	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/platform/broker"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
)

// Outage reports whether err may pass by itself, unlike a wrong password or name.
func Outage(err error) bool {
	if refusal, ok := errors.AsType[kafka.Error](err); ok {
		return refusal.Temporary() || refusal == kafka.BrokerNotAvailable
	}
	return unreachable(err) ||
		mysqlerr.Is(err, mysqlerr.TooManyConnections, mysqlerr.ShuttingDown, mysqlerr.LockWait, mysqlerr.Deadlock, mysqlerr.Interrupted, mysqlerr.IdleTooLong)
}

func unreachable(err error) bool {
	if _, answered := errors.AsType[kafka.Error](err); answered {
		return false // it has the methods of a net.Error
	}
	if _, file := errors.AsType[*fs.PathError](err); file {
		return false // so has the errno inside it
	}
	if _, ok := errors.AsType[net.Error](err); ok {
		return true
	}
	return slices.ContainsFunc([]error{driver.ErrBadConn, mysql.ErrInvalidConn, io.EOF, io.ErrUnexpectedEOF, context.DeadlineExceeded, ErrNoToken, broker.ErrNotKafka},
		func(target error) bool { return errors.Is(err, target) })
}

// ExplainMySQL adds the fix to a failure to connect with the DSN under the configuration key.
func ExplainMySQL(key string, dsn *mysql.Config, err error) error {
	switch explained := explainTLS(key, dsn, err); {
	case explained != nil:
		return explained
	case mysqlerr.Is(err, mysqlerr.AccessDenied):
		return fmt.Errorf("MySQL at %s refused user %q or its password: correct them in %s; %s", dsn.Addr, dsn.User, key, requirement(key, dsn))
	case mysqlerr.Is(err, mysqlerr.NoPlugin): // MySQL also pretends this of some users that do not exist
		return fmt.Errorf("MySQL at %s has no user %q, or has turned off its kind of password: correct the user in %s, "+
			"or run ALTER USER ... IDENTIFIED WITH caching_sha2_password for it", dsn.Addr, dsn.User, key)
	case dsn.TLS != nil && HungUp(err): // as MySQL does in the handshake if it has no TLS 1.2
		return fmt.Errorf("cannot reach MySQL at %s: start it, or turn on TLS 1.2 there, which %s needs (%w)", dsn.Addr, mysqlPeer(key, dsn).Section, err)
	case unreachable(err):
		return fmt.Errorf("cannot reach MySQL at %s: start it, or correct the address in %s (%w)", dsn.Addr, key, err)
	}
	return err
}
