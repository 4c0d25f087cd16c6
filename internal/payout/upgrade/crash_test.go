package upgrade_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/step"
	"github.com/binlane/binlane/internal/payout/upgrade"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
	"github.com/binlane/binlane/internal/platform/state"
	"github.com/binlane/binlane/transfer"
)

// changes matches a packet that leaves something behind. Two of the new tables stand for all.
var changes = regexp.MustCompile(`INSERT INTO schema_versions|RENAME TABLE|CREATE TABLE IF NOT EXISTS (pipelines|entries)|DELETE FROM|COMMIT$|DROP TABLE`)

// mortal is a process that is killed as soon as it has sent so many changes. The server still carries the last one out.
type mortal struct {
	mu    sync.Mutex
	left  int
	conns []net.Conn
}

type mortalConn struct {
	net.Conn
	*mortal
}

func (m *mortal) dial(ctx context.Context, network, address string) (net.Conn, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.left == 0 {
		return nil, net.ErrClosed
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	m.conns = append(m.conns, conn)
	return mortalConn{conn, m}, nil
}

func (c mortalConn) Write(packet []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	written, err := c.Conn.Write(packet)
	if err == nil && changes.Match(packet) {
		c.left--
	}
	if c.left == 0 {
		for _, conn := range c.conns {
			_ = conn.Close()
		}
	}
	return written, err
}

func TestAnUpgradeGoesOnAfterAKillAtAnyPoint(t *testing.T) {
	stacktest.SkipIfShort(t)
	t.Parallel()
	const leastPoints = 10
	ended := false
	for point := 1; !ended && !t.Failed(); point++ {
		t.Run(fmt.Sprint("after change ", point), func(t *testing.T) {
			f := loadState(t, stacktest.MySQL(t), payouts)
			f.addPaid(5, "CONCAT('more', n)", "REPEAT('x', 1000000)")
			want := f.oldContents()
			dsn := f.dsn.Clone()
			dsn.TLS, dsn.TLSConfig = nil, "false"
			dsn.DialFunc = (&mortal{left: point}).dial
			ended = upgrade.Run(t.Context(), f.pool(dsn), func(upgrade.Progress) {}) == nil
			if ended && point <= leastPoints {
				t.Error("the upgrade has ended, so the test misses some of its changes")
			}
			f.upgrade()
			equal(t, "the ledger", f.newContents(), want)
			equal(t, "the old tables", f.lines(`SHOW TABLES LIKE 'v7\_%'`), nil)
		})
	}
}

func TestAnUpgradeThatHasLostItsLeaseUndoesNothing(t *testing.T) {
	t.Parallel()
	f := loadState(t, stacktest.MySQL(t), payouts)
	f.addPaid(600, "CONCAT('more', n)", "body")
	want := f.oldContents()
	var late *ledger.Importer
	must(t, upgrade.Run(t.Context(), f.db, func(at upgrade.Progress) {
		if at.Done == 0 {
			var err error
			late, err = ledger.Import(t.Context(), f.db, "payouts")
			if err != nil {
				t.Error(err)
			}
		}
	}))
	must(t, late.Add(t.Context(), &attempt.Entry{Seq: 1, Transfer: "late", State: transfer.StateWaiting, Chore: attempt.ChoreNone,
		DueAt: time.Now(), Stored: attempt.Stored{EnteredAt: time.Now(), ChangedAt: time.Now()}}, nil))
	if err := late.Flush(t.Context()); !errors.Is(err, step.ErrOutdated) {
		t.Errorf("the late commit: %v", err)
	}
	equal(t, "the ledger", f.newContents(), want)
}

func TestProcessesUpgradeSideBySide(t *testing.T) {
	t.Parallel()
	f := loadState(t, stacktest.MySQL(t), payouts)
	want := f.oldContents()
	var processes errgroup.Group
	for range 3 {
		db := f.pool(f.dsn)
		processes.Go(func() error { return upgrade.Run(t.Context(), db, func(upgrade.Progress) {}) })
	}
	must(t, processes.Wait())
	equal(t, "the ledger", f.newContents(), want)
}

func TestAnUpgradeIsRefusedWhileAnOldProcessLives(t *testing.T) {
	t.Parallel()
	server := stacktest.MySQL(t)
	f := loadState(t, server, payouts)
	f.exec(`INSERT INTO instance_heartbeats VALUES ('refunds', 'LIVING', '{"host":"pay-2","pid":4711}', '2020-01-01', NULL)`)
	old, err := stacktest.Open(t, server).Conn(t.Context())
	must(t, err)
	defer old.Close()
	stacktest.Exec(t, old, "DO GET_LOCK('binlane:instance:LIVING', 0)")
	before := f.definitions()

	wantError(t, upgrade.Run(t.Context(), f.db, func(upgrade.Progress) {}), "42b3e96 still runs", "pid 4711 on pay-2", "refunds", "SIGTERM")
	equal(t, "the tables", f.definitions(), before)
	equal(t, "the version", f.lines("SELECT MAX(version_id) FROM schema_versions"), []string{"7"})

	stacktest.Exec(t, old, "DO RELEASE_LOCK('binlane:instance:LIVING')")
	f.upgrade()
}

func TestAnOldProcessCanNeitherCommitNorStartFromTheFirstReadOn(t *testing.T) {
	t.Parallel()
	// Each transaction of that release begins so, and it starts only on version 7 or below.
	const begin = "SELECT last_seq, next_call_at, writes, stopped_at, recovered_at, COALESCE(gate, '') FROM pipelines WHERE id = 1 FOR UPDATE"
	f := loadState(t, stacktest.MySQL(t), payouts)
	f.exec(begin)
	wantShutOut := func(upgrade.Progress) {
		if _, err := f.db.ExecContext(t.Context(), begin); !mysqlerr.Is(err, mysqlerr.UnknownColumn) {
			t.Errorf("an old transaction: %v", err)
		}
		if version, err := state.ReadVersion(t.Context(), f.db); version <= 7 {
			t.Errorf("the version is %d (%v)", version, err)
		}
	}
	must(t, upgrade.Run(t.Context(), f.db, wantShutOut))
	wantShutOut(upgrade.Progress{})
}

func TestADamagedEntryStopsTheUpgradeUntilItIsMended(t *testing.T) {
	t.Parallel()
	f := loadState(t, stacktest.MySQL(t), payouts)
	want := f.oldContents()
	f.exec("UPDATE entries SET move = CONCAT('!', move) WHERE pipeline = 1 AND seq = 30")
	wantError(t, upgrade.Run(t.Context(), f.db, func(upgrade.Progress) {}), `"payouts"`, "entry 30", "v7_")
	wantError(t, state.Require(t.Context(), f.db), "its migration has not ended")
	f.exec("UPDATE v7_entries SET move = SUBSTRING(move, 2) WHERE pipeline = 1 AND seq = 30")
	f.upgrade()
	equal(t, "the ledger", f.newContents(), want)
}
