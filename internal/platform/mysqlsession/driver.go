package mysqlsession

import (
	"context"
	"database/sql/driver"
	"errors"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
)

// shortestSilence outlasts the waits for locks and for a semi-synchronous commit.
const shortestSilence = time.Minute

// DriverConfig returns a copy of a DSN that keeps only how to reach the server and log in. People copy
// a DSN from their application, and its other parameters could hide a write from the binlog, or change how results are read.
func DriverConfig(dsn *mysql.Config) *mysql.Config {
	given, config := dsn.Clone(), mysql.NewConfig()
	config.Net, config.Addr, config.DialFunc, config.Timeout = given.Net, given.Addr, given.DialFunc, given.Timeout
	config.TLS, config.TLSConfig, config.AllowFallbackToPlaintext = given.TLS, given.TLSConfig, given.AllowFallbackToPlaintext
	config.User, config.Passwd, config.ServerPubKey = given.User, given.Passwd, given.ServerPubKey
	config.AllowNativePasswords, config.AllowCleartextPasswords = given.AllowNativePasswords, given.AllowCleartextPasswords
	config.AllowOldPasswords, config.ConnectionAttributes = given.AllowOldPasswords, given.ConnectionAttributes
	config.MaxAllowedPacket = max(config.MaxAllowedPacket, given.MaxAllowedPacket)
	config.ReadTimeout, config.WriteTimeout = patient(given.ReadTimeout), patient(given.WriteTimeout)
	config.ClientFoundRows = true
	config.InterpolateParams = true                                    // a prepared statement costs a round trip more, and a server may allow none
	compresses := strings.Contains(given.FormatDSN(), "compress=true") // the driver has no other way to tell
	_ = config.Apply(mysql.EnableCompression(compresses))              // which cannot fail
	return config
}

// patient leaves 0, which means no limit.
func patient(timeout time.Duration) time.Duration {
	if timeout == 0 {
		return 0
	}
	return max(timeout, shortestSilence)
}

// Connector gives each of another's connections the settings, in one round trip. It must allow several statements in one packet.
type Connector struct {
	driver.Connector
	Settings Settings
}

// Connect implements driver.Connector.
func (c Connector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := conn.(driver.ExecerContext).ExecContext(ctx, c.Settings.Set()+";"+Transactions, nil); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}
