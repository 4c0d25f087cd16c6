package cdc_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"

	protocol "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

// watchedConn calls before ahead of each query that it sends.
type watchedConn struct {
	net.Conn
	before func()
}

func (c watchedConn) Write(data []byte) (int, error) {
	if len(data) > 4 && data[3] == 0 && data[4] == protocol.COM_QUERY {
		c.before()
	}
	return c.Conn.Write(data)
}

func (f *fixture) watchedPool(before func()) *sql.DB {
	config := f.server.Clone()
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return watchedConn{conn, before}, err
	}
	connector, err := mysql.NewConnector(config)
	must(f.t, err)
	db := sql.OpenDB(connector)
	f.t.Cleanup(func() { _ = db.Close() })
	return db
}

// An ALTER arrives ahead of each of Now's queries in turn. It renames a column,
// which no table map shows, so only the right checkpoint tells the right name.
func TestNowWithAnAlterAtAnyMoment(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	var queriesLeft int
	var alter string
	altered := make(chan error, 1)
	db := f.watchedPool(func() {
		queriesLeft--
		if queriesLeft != 0 {
			return
		}
		go func() {
			_, err := f.session.ExecContext(within(t), alter)
			altered <- err
		}()
		stacktest.Eventually(t, "the ALTER to end or wait", func() bool {
			return len(altered) > 0 || f.holds("COUNT(*) > 0 FROM information_schema.processlist WHERE INFO = ? AND STATE LIKE 'Waiting for%lock'", alter)
		})
	})

	name := "note"
	for moment := 1; ; moment++ {
		renamed := fmt.Sprint("note", moment)
		queriesLeft, alter = moment, "ALTER TABLE ours RENAME COLUMN "+name+" TO "+renamed
		before := f.end()
		checkpoint, err := cdc.Now(within(t), db, f.server, f.ours)
		must(t, err)
		if queriesLeft > 0 {
			equal(t, "Now made several queries", moment > 3, true)
			return
		}
		must(t, <-altered)
		if checkpoint.Position != *before {
			name = renamed
		}
		if !strings.Contains(string(checkpoint.Layouts), `"`+name+`"`) {
			t.Fatalf("ALTER ahead of query %d: the column at %s is %s, but the layouts are %s", moment, checkpoint.Position, name, checkpoint.Layouts)
		}
		name = renamed
	}
}

func TestNowNeedsOneConnection(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	db := stacktest.Open(t, stacktest.MySQL(t))
	db.SetMaxOpenConns(1)
	checkpoint, err := cdc.Now(within(t), db, f.server, f.ours)
	must(t, err)
	equal(t, "checkpoint", checkpoint, f.start)
}

func TestNowRefuses(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	if _, err := cdc.Now(t.Context(), f.db, f.server, cdc.Table{Schema: f.ours.Schema, Name: "missing"}); !errors.Is(err, column.ErrNoTable) {
		t.Errorf("a missing table gave %v, want column.ErrNoTable", err)
	}
	elsewhere := stacktest.Open(t, stacktest.MySQLWithGTIDs(t))
	if _, err := cdc.Now(t.Context(), elsewhere, f.server); err == nil || !strings.Contains(err.Error(), "two servers") {
		t.Errorf("two servers gave %v", err)
	}
}

// A commit is in the log before the server counts its GTID. A set with a hole would have
// that transaction read again after a failover, under whatever layout the table has by then.
func TestNowHasEveryGTIDBeforeIt(t *testing.T) {
	f := newFixture(t, stacktest.OwnMySQL(t, stack.MySQLOptions{GTID: true}))
	f.exec("INSTALL PLUGIN rpl_semi_sync_source SONAME 'semisync_source.so'",
		"SET GLOBAL rpl_semi_sync_source_timeout = 600000, GLOBAL rpl_semi_sync_source_enabled = ON")
	var inserting sync.WaitGroup
	inserting.Go(func() { _, _ = f.db.ExecContext(within(t), "INSERT INTO "+f.ours.Schema+".other VALUES (1, 'a')") })
	stacktest.Eventually(t, "the commit to be logged", func() bool { return f.end().Offset > f.start.Position.Offset })
	equal(t, "the server's own set", f.end().GTIDs, f.start.Position.GTIDs)

	during := f.now().Position
	f.exec("SET GLOBAL rpl_semi_sync_source_enabled = OFF")
	inserting.Wait()
	equal(t, "position", during, *f.end())
}
