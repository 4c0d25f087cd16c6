package cdc

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/cdc/internal/statement"
	"github.com/binlane/binlane/cdc/internal/wire"
	"github.com/binlane/binlane/internal/platform/gtid"
	"github.com/binlane/binlane/internal/platform/mysqlsession"
	"github.com/binlane/binlane/internal/platform/mysqltls"
	"github.com/binlane/binlane/position"
)

// errOtherServer means that the address has come to lead to another server.
var errOtherServer = errors.New("two servers answer at the address")

// source is the server that answered at an address.
type source struct {
	config   *mysql.Config
	db       *sql.DB
	identity string
	server   *statement.Server
}

// connectionLife lets one connection serve a run of queries. Any later query goes where the address leads then.
const connectionLife = 500 * time.Millisecond

func openPool(server *mysql.Config) *sql.DB {
	config := mysqlsession.DriverConfig(server)
	config.Logger, config.MultiStatements = &mysql.NopLogger{}, true
	config.Timeout, config.ReadTimeout = wire.StallAfter, 3*wire.StallAfter
	db := sql.OpenDB(mysqlsession.Connector{Connector: mysqltls.Connector{DSN: config}, Settings: mysqlsession.Binlog})
	db.SetMaxIdleConns(1)
	db.SetConnMaxLifetime(connectionLife)
	return db
}

// forgetConnections has the pool's next query go where the address leads now.
func forgetConnections(db *sql.DB) {
	db.SetMaxIdleConns(0)
	db.SetMaxIdleConns(1)
}

func openSource(ctx context.Context, db *sql.DB, config *mysql.Config) (s *source, err error) {
	s = &source{config: config, db: db}
	if s.identity, err = position.Identity(ctx, db); err == nil {
		s.server, err = statement.LoadServer(ctx, db)
	}
	return s, s.failed(err)
}

// failed makes a query's error one that trying again may cure.
func (s *source) failed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w of %s: %w", wire.ErrConnection, s.config.Addr, err)
}

func (s *source) otherServer() error {
	return fmt.Errorf("%w %s: use the address of the primary alone", errOtherServer, s.config.Addr)
}

// dump opens the log at a place.
func (s *source) dump(ctx context.Context, file string, offset uint32) (*wire.Conn, error) {
	conn, err := wire.Dial(ctx, s.config)
	if err != nil {
		return nil, err
	}
	if conn.Server != s.identity {
		err = s.otherServer()
	} else {
		err = conn.Dump(file, offset)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// current returns the end of the log, undated, and with GTIDs that may lag.
func (s *source) current(ctx context.Context) (position.Position, error) {
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return position.Position{}, s.failed(err)
	}
	defer conn.Close()
	at, err := position.Current(ctx, conn)
	if err == nil && at.Server != s.identity {
		return at, s.otherServer()
	}
	return at, s.failed(err)
}

// created reads the time in the format description that opens a file.
func (s *source) created(ctx context.Context, file string) (int64, error) {
	conn, err := s.dump(ctx, file, wire.FirstOffset)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	for {
		event, err := conn.Next()
		if err != nil {
			return 0, err
		}
		if event.EventType == replication.FORMAT_DESCRIPTION_EVENT {
			return int64(event.Timestamp), nil
		}
	}
}

// logFile is a file of the binlog.
type logFile struct {
	name string
	size uint64
}

// listFiles returns the files that the server has, oldest first. There is at least one.
func listFiles(ctx context.Context, db *sql.DB) (files []logFile, err error) {
	rows, err := db.QueryContext(ctx, "SHOW BINARY LOGS")
	if err != nil {
		return nil, fmt.Errorf("list the binlog's files: %w", err)
	}
	defer rows.Close()
	columns, err := rows.Columns()
	for err == nil && rows.Next() {
		var file logFile
		if len(columns) == 2 {
			err = rows.Scan(&file.name, &file.size)
		} else {
			err = rows.Scan(&file.name, &file.size, new(string)) // whether it is encrypted
		}
		files = append(files, file)
	}
	if err = cmp.Or(err, rows.Err()); err == nil && len(files) == 0 {
		err = errors.New("the server keeps no binlog: start it with log_bin on")
	}
	return files, err
}

// gtids reads a set from one of MySQL's global variables. MariaDB has none of them.
func (s *source) gtids(ctx context.Context, variable string) (gtid.Set, error) {
	if s.server.MariaDB {
		return gtid.Set{}, nil
	}
	return s.readSet(ctx, variable)
}

func (s *source) readSet(ctx context.Context, variable string) (gtid.Set, error) {
	var text string
	if err := s.db.QueryRowContext(ctx, "SELECT @@GLOBAL."+variable+" LIMIT 1").Scan(&text); err != nil {
		return gtid.Set{}, s.failed(err)
	}
	set, err := gtid.Parse(owners.ReplaceAllString(text, ""))
	return set, s.failed(err)
}

// owners matches the thread that gtid_owned puts after each GTID.
var owners = regexp.MustCompile(`#\d+`)
