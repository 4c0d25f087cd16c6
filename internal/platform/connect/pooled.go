package connect

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/internal/platform/mysqlsession"
	"github.com/binlane/binlane/internal/platform/mysqltls"
)

// writableLife is how long a connection is reused without asking whether its server is still writable.
const writableLife = 500 * time.Millisecond

// driverConn is all that database/sql uses of the driver's connection.
type driverConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.NamedValueChecker
	driver.Pinger
	driver.SessionResetter
	driver.Validator
}

type connector struct {
	driver.Connector
	// key is where the configuration has the DSN.
	key      string
	config   *mysql.Config
	settings mysqlsession.Settings
}

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	opened, link, err := logIn(ctx, c.key, c.config)
	if err != nil {
		return nil, err
	}
	conn, complete := opened.(driverConn)
	if !complete {
		return nil, errors.Join(errors.New("the MySQL driver lacks a method that binlane needs"), opened.Close())
	}
	if err := c.prepare(ctx, conn); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return &pooled{driverConn: conn, link: link, askedAt: time.Now()}, nil
}

// prepare gives a session its settings, and then asks for them, since a proxy may answer a SET itself.
func (c connector) prepare(ctx context.Context, conn driverConn) error {
	for _, statement := range []string{c.settings.Set(), mysqlsession.Transactions} {
		if _, err := conn.ExecContext(ctx, statement, nil); err != nil {
			return err
		}
	}
	answer, err := conn.QueryContext(ctx, c.settings.Missing(), nil)
	if err != nil {
		return err
	}
	row := make([]driver.Value, 1)
	err = answer.Next(row)
	text, _ := row[0].([]byte)
	missing := string(text)
	if err := errors.Join(err, answer.Close()); err != nil || missing == "" {
		return err
	}
	return brokenSession(c.key, c.config, "a session does not keep what binlane sets ("+missing+")")
}

// pooled is a connection that leaves its pool once its server is read-only. After a
// failover that is the demoted server, and only a new connection finds the promoted
// one. A new connection is never refused, so a replica can still be read.
type pooled struct {
	driverConn
	link    mysqltls.Link
	askedAt time.Time
}

// LinkOf says how a connection of one of this package's pools has turned out.
func LinkOf(ctx context.Context, db *sql.DB) (link mysqltls.Link, err error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		return link, err
	}
	defer conn.Close()
	err = conn.Raw(func(raw any) error {
		link = raw.(*pooled).link
		return nil
	})
	return link, err
}

func (p *pooled) ResetSession(ctx context.Context) error {
	if err := p.driverConn.ResetSession(ctx); err != nil || time.Since(p.askedAt) < writableLife {
		return err
	}
	p.askedAt = time.Now()
	// Aurora's readers set only the second.
	writable, err := p.QueryContext(ctx, "SELECT 1 FROM DUAL WHERE NOT (@@GLOBAL.read_only OR @@GLOBAL.innodb_read_only)", nil)
	if err != nil || errors.Join(writable.Next(make([]driver.Value, 1)), writable.Close()) != nil {
		return driver.ErrBadConn
	}
	return nil
}
