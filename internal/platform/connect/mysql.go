// Package connect makes binlane's MySQL and Kafka connections, and explains their failures.
//
// Invariants:
//   - A pool hands out no connection whose session lacks a setting that safety rests on.
//   - A pool follows its address: it keeps no connection to a read-only server, and none for long.
//   - A connection that is to have TLS never goes without it. Any other to MySQL has it if the server does.
//   - A failure of TLS or SASL is an outage only if nothing shows that it will last.
//   - No error holds a password.
package connect

import (
	"cmp"
	"database/sql"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/internal/platform/mysqlsession"
)

const (
	dialTimeout = 5 * time.Second
	// idleTime is under the sessions' wait_timeout, so the pool lets go before the server does.
	idleTime = 2 * time.Second
	// lifetime is how soon a busy pool looks its server's name up again.
	lifetime = 30 * time.Second
)

// Source returns a pool for the application's database. Of the DSN's session variables, it takes the time zone and the SQL mode.
func Source(dsn *mysql.Config) (*sql.DB, error) {
	config, settings := mysqlsession.DriverConfig(dsn), mysqlsession.Source
	config.MultiStatements = true // a row check is one packet
	settings.Zone, settings.Mode = dsn.Params["time_zone"], dsn.Params["sql_mode"]
	return open("source.dsn", config, settings)
}

// State returns a pool for binlane's own schema, or for no database if schema is empty.
func State(dsn *mysql.Config, schema string) (*sql.DB, error) {
	config := mysqlsession.DriverConfig(dsn)
	config.DBName, config.ParseTime = schema, true
	config.MultiStatements = true // a step is one packet
	return open("state.dsn", config, mysqlsession.State)
}

// Scan returns a pool for reading whole tables of the application's.
func Scan(dsn *mysql.Config) (*sql.DB, error) {
	return open("source.dsn", mysqlsession.DriverConfig(dsn), mysqlsession.Scan)
}

// Copy returns a pool for a table that copies another. key is where the configuration has the DSN.
func Copy(key string, dsn *mysql.Config) (*sql.DB, error) {
	return open(key, mysqlsession.DriverConfig(dsn), mysqlsession.Copy)
}

func open(key string, config *mysql.Config, settings mysqlsession.Settings) (*sql.DB, error) {
	config.Timeout = cmp.Or(config.Timeout, dialTimeout)
	plain, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(connector{plain, key, config, settings})
	db.SetMaxIdleConns(8)
	db.SetConnMaxIdleTime(idleTime)
	db.SetConnMaxLifetime(lifetime)
	return db, nil
}
