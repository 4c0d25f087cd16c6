// Package connect makes binlane's MySQL and Kafka connections, and explains their failures.
//
// Invariants:
//   - The session settings that safety rests on are set here, whatever the DSN says.
//   - A pool follows its address: it keeps no connection to a read-only server, and none for long.
//   - A connection that is to have TLS never goes without it. Any other to MySQL has it if the server does.
//   - A failure of TLS or SASL is an outage only if nothing shows that it will last.
//   - No error holds a password.
package connect

import (
	"cmp"
	"database/sql"
	"maps"
	"time"

	"github.com/go-sql-driver/mysql"
)

const (
	dialTimeout = 5 * time.Second
	// idleTime is under the sessions' wait_timeout, so the pool lets go before the server does.
	idleTime = 2 * time.Second
	// lifetime is how soon a busy pool looks its server's name up again.
	lifetime = 30 * time.Second
)

// Source returns a pool for the application's database. It leaves the time zone
// and the SQL mode alone, so that a row's defaults and triggers behave as they do
// for the application.
func Source(dsn *mysql.Config) (*sql.DB, error) {
	config := session(dsn, map[string]string{"innodb_lock_wait_timeout": "1", "lock_wait_timeout": "1"})
	config.ParseTime = false
	config.MultiStatements = true // a row check is one packet
	return open("source.dsn", config)
}

// State returns a pool for binlane's own schema, or for no database if schema is empty.
func State(dsn *mysql.Config, schema string) (*sql.DB, error) {
	config := session(dsn, map[string]string{
		"innodb_lock_wait_timeout": "8", // outlasts a frozen instance's transaction
		"lock_wait_timeout":        "8",
		"sql_mode":                 "'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'",
		"time_zone":                "'+00:00'",
	})
	config.DBName, config.ParseTime, config.Loc, config.InterpolateParams = schema, true, time.UTC, true
	config.MultiStatements = true // a step is one packet
	return open("state.dsn", config)
}

// Scan returns a pool for reading whole tables of the application's, whose times it compares in UTC.
func Scan(dsn *mysql.Config) (*sql.DB, error) {
	return open("source.dsn", session(dsn, map[string]string{"lock_wait_timeout": "1", "sql_mode": "'ALLOW_INVALID_DATES'", "time_zone": "'+00:00'"}))
}

// Copy returns a pool for a table that takes whatever another holds, and nothing that it would have to cut.
// Rows come in no order across tables, so foreign keys are off. key is where the configuration has the DSN.
func Copy(key string, dsn *mysql.Config) (*sql.DB, error) {
	return open(key, session(dsn, map[string]string{
		"innodb_lock_wait_timeout": "8", "lock_wait_timeout": "8", "foreign_key_checks": "0",
		"sql_mode": "'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES'", "time_zone": "'+00:00'",
	}))
}

func session(dsn *mysql.Config, settings map[string]string) *mysql.Config {
	config := dsn.Clone()
	config.Params = map[string]string{}
	// Any other session variable could hide a write from the binlog, or change how SQL is read.
	for _, name := range []string{"time_zone", "sql_mode"} {
		if value, given := dsn.Params[name]; given {
			config.Params[name] = value
		}
	}
	maps.Copy(config.Params, settings)
	config.Params["autocommit"] = "1"
	config.Params["sql_select_limit"] = "18446744073709551615"
	// The server ends a transaction or a lease that a frozen instance left open.
	config.Params["wait_timeout"] = "5"
	config.DBName = ""
	config.Timeout = cmp.Or(config.Timeout, dialTimeout)
	config.ClientFoundRows, config.CheckConnLiveness, config.MultiStatements = true, true, false
	return config
}

func open(key string, config *mysql.Config) (*sql.DB, error) {
	if err := config.Apply(mysql.Charset("utf8mb4", ""), mysql.TimeTruncate(0)); err != nil {
		return nil, err
	}
	plain, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(connector{plain, key, config})
	db.SetMaxIdleConns(8)
	db.SetConnMaxIdleTime(idleTime)
	db.SetConnMaxLifetime(lifetime)
	return db, nil
}
