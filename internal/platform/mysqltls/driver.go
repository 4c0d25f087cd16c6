package mysqltls

import (
	"context"
	"database/sql/driver"

	"github.com/go-sql-driver/mysql"
)

// LogIn is Connect for go-sql-driver/mysql.
func LogIn(ctx context.Context, dsn *mysql.Config) (driver.Conn, Link, error) {
	return Connect(dsn, func(config *mysql.Config) (driver.Conn, error) {
		connector, err := mysql.NewConnector(config)
		if err != nil {
			return nil, err
		}
		return connector.Connect(ctx)
	})
}

// Connector makes a pool's connections with LogIn.
type Connector struct{ DSN *mysql.Config }

// Connect implements driver.Connector.
func (c Connector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, _, err := LogIn(ctx, c.DSN)
	return conn, err
}

// Driver implements driver.Connector.
func (Connector) Driver() driver.Driver { return mysql.MySQLDriver{} }
