package connect

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
	"github.com/binlane/binlane/internal/platform/mysqlsession"
)

// ErrSession means that a connection does not behave as one session of one server. Its message names the key to fix.
var ErrSession = errors.New("binlane needs each connection to be one session of one server")

const (
	// probeIdle is the wait_timeout of the session that the probe leaves silent.
	probeIdle = 2 * time.Second
	// releaseSeconds is how long the probe waits for a lock that should be free. It is
	// under mysqlsession.IdleTimeout, which would free the lock of a session that a proxy has kept.
	releaseSeconds = 4
)

// ProxyFix says how to get a connection of the DSN under the configuration key past a pooling proxy.
func ProxyFix(key string) string {
	return "point " + key + " at the server itself, or have the proxy pass this account's connections through unchanged, as ProxySQL does with fast_forward"
}

func brokenSession(key string, dsn *mysql.Config, found string) error {
	return fmt.Errorf("at %s %s, as behind a pooling proxy, and %w: %s", dsn.Addr, found, ErrSession, ProxyFix(key))
}

// probe tries what a pooling proxy can break. It changes nothing, and its lock has a name of its own.
type probe struct {
	key       string
	dsn       *mysql.Config
	lock      string
	greetings greetings
	pools     []*sql.DB
}

// Probe returns an ErrSession unless the sessions behind a DSN do all that binlane relies on. It reports whether
// something other than the server greets its clients, which a proxy that only forwards bytes does not.
func Probe(ctx context.Context, key string, dsn *mysql.Config) (proxied bool, err error) {
	p := &probe{key: key, dsn: dsn, lock: "'binlane:probe:" + rand.Text() + "'"}
	defer p.close()
	holder, err := p.open(ctx, mysqlsession.IdleTimeout)
	if err != nil {
		return false, err
	}
	defer holder.Close()
	other, err := p.open(ctx, mysqlsession.IdleTimeout)
	if err != nil {
		return false, err
	}
	defer other.Close()

	id, err := p.exclude(ctx, holder, other)
	if err != nil {
		return false, err
	}
	proxied = !p.greetings.had(uint32(id))
	if err := p.sendPacket(ctx, holder, id); err != nil {
		return proxied, err
	}
	_ = holder.Close()
	if err := p.awaitLock(ctx, other, "a named lock outlives the connection that took it"); err != nil || !proxied {
		return proxied, err
	}
	return true, p.fallSilent(ctx, other)
}

// open returns a connection that ends when it is closed.
func (p *probe) open(ctx context.Context, idle time.Duration) (*sql.Conn, error) {
	config, settings := mysqlsession.DriverConfig(p.dsn), mysqlsession.Source
	config.MultiStatements, config.DialFunc = true, p.greetings.watch(config.DialFunc)
	settings.Idle = idle
	db, err := open(p.key, config, settings)
	if err != nil {
		return nil, err
	}
	db.SetMaxIdleConns(0)
	p.pools = append(p.pools, db)
	return db.Conn(ctx)
}

func (p *probe) close() {
	for _, db := range p.pools {
		_ = db.Close()
	}
}

func (p *probe) broken(found string) error { return brokenSession(p.key, p.dsn, found) }

// exclude has holder take the lock, and returns the id of its session.
func (p *probe) exclude(ctx context.Context, holder, other *sql.Conn) (id int64, err error) {
	var first, second sql.NullBool
	if err := holder.QueryRowContext(ctx, "SELECT GET_LOCK("+p.lock+", 0), CONNECTION_ID()").Scan(&first, &id); err != nil {
		return 0, p.refused("a named lock", err)
	}
	// A proxy may send a query that takes no lock elsewhere.
	var seen sql.NullInt64
	if err := other.QueryRowContext(ctx, "SELECT IS_USED_LOCK("+p.lock+")").Scan(&seen); err != nil {
		return 0, p.refused("a named lock", err)
	}
	if err := other.QueryRowContext(ctx, "SELECT GET_LOCK("+p.lock+", 0)").Scan(&second); err != nil {
		return 0, p.refused("a named lock", err)
	}
	switch {
	case !first.Bool:
		return 0, p.broken("a free named lock cannot be taken")
	case second.Bool:
		return 0, p.broken("two connections hold one named lock at once")
	case seen.Int64 != id:
		return 0, p.broken("one connection does not see another's named lock")
	}
	return id, nil
}

// sendPacket tries a transaction in one packet. Its statements must share a session, and it must stop at its first error.
func (p *probe) sendPacket(ctx context.Context, conn *sql.Conn, id int64) error {
	var inPacket, after int64
	var reached sql.NullInt64
	statements := []string{
		"START TRANSACTION", "SET @reached = 1", "SELECT CONNECTION_ID()", dbserver.Require("FALSE"), "SET @reached = 2", "COMMIT",
	}
	err := dbserver.Send(ctx, conn, statements, func(a *dbserver.Answers) error { return a.Scan(&inPacket) })
	if err != nil && !mysqlerr.Is(err, mysqlerr.Overflow) {
		return p.refused("a packet of several statements", err)
	}
	failed := err != nil
	if err := conn.QueryRowContext(ctx, "SELECT CONNECTION_ID(), @reached").Scan(&after, &reached); err != nil {
		return p.refused("a user variable", err)
	}
	switch {
	case inPacket != id || after != id:
		return p.broken("one connection's statements go to different sessions")
	case !failed || reached.Int64 != 1:
		return p.broken("a packet of several statements does not run up to its first error and stop")
	}
	_, err = conn.ExecContext(ctx, "ROLLBACK")
	return err
}

// fallSilent sees whether a frozen instance would lose its locks. A proxy's own pings would keep them.
func (p *probe) fallSilent(ctx context.Context, other *sql.Conn) error {
	if _, err := other.ExecContext(ctx, "DO RELEASE_LOCK("+p.lock+")"); err != nil {
		return p.refused("a named lock", err)
	}
	silent, err := p.open(ctx, probeIdle)
	if err != nil {
		return err
	}
	defer silent.Close()
	if err := p.awaitLock(ctx, silent, "a named lock stays taken after its release"); err != nil {
		return err
	}
	return p.awaitLock(ctx, other, "a silent connection keeps its named lock beyond wait_timeout")
}

func (p *probe) awaitLock(ctx context.Context, conn *sql.Conn, otherwise string) error {
	var granted sql.NullBool
	if err := conn.QueryRowContext(ctx, fmt.Sprintf("SELECT GET_LOCK(%s, %d)", p.lock, releaseSeconds)).Scan(&granted); err != nil {
		return p.refused("a named lock", err)
	}
	if !granted.Bool {
		return p.broken(otherwise)
	}
	return nil
}

// refused leaves an outage as it is.
func (p *probe) refused(what string, err error) error {
	if Outage(err) || errors.Is(err, context.Canceled) {
		return err
	}
	return p.broken(fmt.Sprintf("%s is refused (%v)", what, err))
}
