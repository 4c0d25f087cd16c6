package stack

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-sql-driver/mysql"
	"github.com/ory/dockertest/v3"
)

const defaultMySQLVersion = "8.4"

// Versions are the servers that binlane supports.
var Versions = []string{"5.7", "8.0", "8.4", "9", MariaDB, MariaDB11}

// MySQLOptions says how a server differs from one with its default settings and
// a row binlog.
type MySQLOptions struct {
	// Version is a release series, such as "8.4" or [MariaDB]. Empty means 8.4, or else,
	// where that cannot be installed, whichever MySQL is on the PATH.
	Version string
	// GTID turns GTIDs on. MariaDB always has them.
	GTID bool
	// Light makes the server cheap to start and to run: it syncs nothing to disk, and has no
	// performance_schema. It is for tests, not for measurements.
	Light bool
	// Clock, unless nil, is the server's. One in Docker keeps the true time.
	Clock *Clock
	// Flags are more arguments for mysqld, such as "--binlog-row-image=MINIMAL".
	// They come last, so they override this package's.
	Flags []string
}

func (o MySQLOptions) version() string { return cmp.Or(o.Version, defaultMySQLVersion) }

func (o MySQLOptions) mariaDB() bool { return strings.HasPrefix(o.Version, mariaDBPrefix) }

// serverFlags returns the arguments that do not depend on where the server runs.
func (o MySQLOptions) serverFlags(port int) []string {
	// The port is an id that no other running server has.
	flags := []string{"--loose-mysqlx=OFF", "--log-bin=binlog", "--server-id=" + strconv.Itoa(port)}
	if o.mariaDB() {
		flags = append(flags, "--binlog-format=ROW")
	} else if o.GTID {
		flags = append(flags, "--gtid-mode=ON", "--enforce-gtid-consistency=ON")
	} else {
		flags = append(flags, "--gtid-mode=OFF", "--enforce-gtid-consistency=OFF") // MySQL 9 has them on
	}
	if o.Light {
		flags = append(flags, lightMySQLFlags...)
	}
	return append(flags, o.Flags...)
}

// MySQL is a MySQL server with its own data and its own server UUID. Its root
// account has no password. Its methods are safe for concurrent use.
type MySQL struct {
	server  server
	version string
}

// StartMySQL starts an empty server and returns once it answers queries. ctx
// bounds the start, which may include an install, but not the server's life.
func StartMySQL(ctx context.Context, options MySQLOptions) (*MySQL, error) {
	m := &MySQL{version: options.version()}
	m.server.name, m.server.probe = "MySQL", m.ping
	err := m.server.open(ctx, 1, func() (host, error) { return mysqlHost(ctx, options, m.server.ports[0]) })
	if err != nil {
		return nil, err
	}
	return m, nil
}

// Version returns the series that was asked for, as in [Versions].
func (m *MySQL) Version() string { return m.version }

// IsMariaDB reports whether the server is of any series of MariaDB.
func (m *MySQL) IsMariaDB() bool { return MySQLOptions{Version: m.version}.mariaDB() }

// Addr returns the server's address, as "127.0.0.1:port".
func (m *MySQL) Addr() string { return m.server.addr() }

// DSN returns root's data source name for go-sql-driver/mysql. It ends in "/",
// so a database and parameters can be appended.
func (m *MySQL) DSN() string { return "root@tcp(" + m.Addr() + ")/" }

// PID returns the server's process id, or 0 if it is stopped or in Docker.
func (m *MySQL) PID() int { return m.server.pid() }

// Stop shuts the server down cleanly, and keeps its port and data for Start.
func (m *MySQL) Stop() error { return m.server.stop() }

// Kill ends the server as kill -9 does, and keeps its port and data for Start.
func (m *MySQL) Kill() error { return m.server.crash() }

// Start starts a stopped server again and returns once it answers queries.
func (m *MySQL) Start(ctx context.Context) error { return m.server.start(ctx) }

// Restart stops a server that is not in Docker, and starts it with more flags, which override the earlier ones.
func (m *MySQL) Restart(ctx context.Context, flags ...string) error {
	local, ok := m.server.host.(*localHost)
	if !ok {
		return errors.New("a server in Docker cannot be given other flags")
	}
	if err := m.Stop(); err != nil {
		return err
	}
	local.args = append(local.args, flags...)
	return m.Start(ctx)
}

// Close kills the server and deletes its data. Further calls do nothing.
func (m *MySQL) Close() error { return m.server.close() }

func (m *MySQL) ping(ctx context.Context) error {
	config, err := mysql.ParseDSN(m.DSN())
	if err != nil {
		return err
	}
	config.Logger = &mysql.NopLogger{} // Docker accepts and drops connections until the server listens
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return err
	}
	db := sql.OpenDB(connector)
	return errors.Join(db.PingContext(ctx), db.Close())
}

func mysqlHost(ctx context.Context, options MySQLOptions, port int) (host, error) {
	program, localErr := findMysqld(ctx, options)
	if localErr == nil {
		return newLocalHost("mysql", "env", func(folder *scratch) ([]string, error) {
			if err := program.copyEmptyData(ctx, folder.path("data")); err != nil {
				return nil, err
			}
			args := append(program.flags(folder),
				"--bind-address="+loopback,
				"--port="+strconv.Itoa(port),
				// Relative to the data folder, whose full path may be too long for a socket.
				"--socket=mysql.sock",
			)
			return slices.Concat(options.Clock.environment(), []string{program.path}, args, options.serverFlags(port)), nil
		})
	}
	if ctx.Err() != nil {
		return nil, fmt.Errorf("start MySQL: %w", context.Cause(ctx))
	}
	engine, dockerErr := findDocker(ctx)
	image, tag := "mysql", options.version()
	if options.mariaDB() {
		image, tag = "mariadb", strings.TrimPrefix(tag, mariaDBPrefix)
	}
	if dockerErr != nil && options.mariaDB() {
		return nil, unavailable("MariaDB "+tag, "Install one of: MariaDB "+tag+", with mariadbd on the PATH; or Docker.", localErr, dockerErr)
	}
	if dockerErr != nil {
		fix := "Install one of: micromamba, which then fetches MySQL; MySQL " + options.version() + ", with mysqld on the PATH; or Docker."
		return nil, unavailable("MySQL "+options.version(), fix, localErr, dockerErr)
	}
	return engine.newHost(ctx, "mysql", dockertest.RunOptions{
		Repository: image,
		Tag:        tag,
		// A local server has no time zone tables either.
		Env: []string{"MYSQL_ALLOW_EMPTY_PASSWORD=yes", "MYSQL_ROOT_HOST=%", "MYSQL_INITDB_SKIP_TZINFO=yes"},
		Cmd: append([]string{"mysqld"}, options.serverFlags(port)...),
	}, 3306, port)
}
