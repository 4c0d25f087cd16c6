package cdc_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"
	"go.uber.org/goleak"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

// A damaged connection is no gap, since the log itself is whole.
func TestFlippedBitIsNeverData(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	f.exec("INSERT INTO ours VALUES (1, '"+secret+"')", "FLUSH BINARY LOGS", "INSERT INTO ours VALUES (2, '"+secret+"')")
	end := f.end()

	var packets []packet
	recorder := startProxy(t, f.server, func(_ int, p packet) bool {
		if len(packets) < 16 { // two transactions of five events, and what opens and closes their files
			packets = append(packets, p)
		}
		return true
	})
	whole := follow(t, cdc.Reader{Server: recorder.server, Until: end}, f.start).wait().yields("+1,"+secret, "+2,"+secret)
	equal(t, "the last event", packets[15].kind(), replication.XID_EVENT)

	for number, p := range packets {
		// The status byte and the last byte are outside of what the library checks, as are
		// a description's server version and its choice of checksum.
		flips := map[int]byte{0: 1, len(p) - 1: 1}
		switch p.kind() {
		case replication.FORMAT_DESCRIPTION_EVENT:
			flips[1+replication.EventHeaderSize+2], flips[len(p)-5] = 8, 1
		case replication.WRITE_ROWS_EVENTv2:
			flips[len(p)-5] = 1
		}
		for offset, bit := range flips {
			t.Run(fmt.Sprintf("%d %s byte %d", number, p.kind(), offset), func(t *testing.T) {
				damaged := startProxy(t, f.server, func(n int, p packet) bool {
					if n == number {
						p[offset] ^= bit
					}
					return true
				})
				r := follow(t, cdc.Reader{Server: damaged.server, Until: end}, f.start).wait()
				if r.err == nil {
					equal(t, "commits", r.commits, whole.commits)
					return
				}
				wantNoGap(t, r.err)
				if !strings.Contains(r.err.Error(), "read the binlog") || strings.Contains(r.err.Error(), secret) {
					t.Errorf("got %v, want the connection's error, without a value", r.err)
				}
				from := f.start
				if len(r.progress) > 0 {
					from = r.latest()
				}
				rest := follow(t, cdc.Reader{Server: f.server, Until: end}, from).wait()
				equal(t, "commits", slices.Concat(r.commits, rest.commits), whole.commits)
			})
		}
	}
}

func TestCutConnectionRepeatsNothing(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	f.exec("INSERT INTO ours VALUES (1, 'a')", "INSERT INTO ours VALUES (2, 'b')", "INSERT INTO ours VALUES (3, 'c')")
	var ends int
	cutter := startProxy(t, f.server, func(_ int, p packet) bool {
		if p.kind() == replication.XID_EVENT {
			ends++
		}
		return ends < 3
	})
	r := follow(t, cdc.Reader{Server: cutter.server}, f.start).wait()
	wantNoGap(t, r.err)
	equal(t, "transactions", r.changes(), []string{"+1,a", "+2,b"})
	f.read(r.latest()).yields("+3,c")
}

func TestRenewingAnIdleConnectionChangesNothing(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	f.exec("INSERT INTO ours VALUES (1, 'a')")
	f.prepare("'open'", "INSERT INTO ours VALUES (2, 'b')")
	counter := startProxy(t, f.server, func(int, packet) bool { return true })
	reader := cdc.Reader{Server: counter.server}
	reader.RenewAfter(time.Nanosecond)

	live := follow(t, reader, f.start)
	live.await("a third stream", func() bool { return counter.streams.Load() >= 3 })
	f.exec("XA COMMIT 'open'")
	live.awaitProgress(f.end())
	equal(t, "commits", live.stop().commits, f.read(f.start).yields("+1,a", "+2,b").commits)
	equal(t, "calls of Connected", live.connected, 1)
}

func TestRowsOfOtherTablesAreNeverDecoded(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	f.exec("BEGIN; INSERT INTO other VALUES (1, 'x'); INSERT INTO ours VALUES (1, 'a'); DELETE FROM other; COMMIT")

	const tableID = 6
	var ruining bool
	ruined := make(chan int, 4)
	ruiner := startProxy(t, f.server, func(number int, p packet) bool {
		var rest []byte
		switch p.kind() {
		case replication.TABLE_MAP_EVENT:
			_, rest, ruining = bytes.Cut(p.body(), []byte("\x05other\x00"))
		case replication.WRITE_ROWS_EVENTv2, replication.DELETE_ROWS_EVENTv2:
			rest = p.body()[tableID:]
		}
		if ruining && rest != nil {
			copy(rest, bytes.Repeat([]byte{0xfe}, len(rest)))
			p.seal()
			ruined <- number
		}
		return true
	})
	follow(t, cdc.Reader{Server: ruiner.server, Until: f.end()}, f.start).wait().yields("+1,a")
	equal(t, "events ruined", len(ruined), 4)
}

func TestEventsThatAreNotUnderstoodAreAGap(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	f.exec("INSERT INTO ours VALUES (1, '" + secret + "')")
	for name, edit := range map[string]func(packet){
		"unknown type":    func(p packet) { p[1+4] = 99 },
		"incident":        func(p packet) { p[1+4] = byte(replication.INCIDENT_EVENT) },
		"unknown table":   func(p packet) { p.body()[5] ^= 1 },
		"other width":     func(p packet) { p.body()[10]++ },
		"value too large": func(p packet) { p.body()[len(p.body())-len(secret)-4]++ },
	} {
		t.Run(name, func(t *testing.T) {
			editor := startProxy(t, f.server, func(_ int, p packet) bool {
				if p.kind() == replication.WRITE_ROWS_EVENTv2 {
					edit(p)
					p.seal()
				}
				return true
			})
			r := follow(t, cdc.Reader{Server: editor.server, Until: f.end()}, f.start).wait()
			equal(t, "At", wantGap(t, r.err, cdc.CauseUnreadable).At, f.start.Position)
			equal(t, "commits and checkpoints", len(r.commits)+len(r.progress), 0)
		})
	}
}

// A KILL of the old connection's id could hit another after a restart of the server.
func TestClosingSendsNoKillAndLeavesNothing(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	f.exec("SET binlog_transaction_compression = ON", "INSERT INTO ours VALUES (1, REPEAT('a', 1000))")
	counter := startProxy(t, f.server, func(int, packet) bool { return true })
	before := goleak.IgnoreCurrent()

	live := follow(t, cdc.Reader{Server: counter.server}, f.start)
	live.awaitProgress(f.end())
	connections := counter.connections.Load()
	live.stop()
	equal(t, "connections", counter.connections.Load(), connections)
	goleak.VerifyNone(t, before)
}

func TestMissingGrantIsNamed(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	account := f.server.Clone()
	account.User, account.Passwd = stacktest.Name(t), secret
	f.exec("CREATE USER "+account.User+" IDENTIFIED BY '"+secret+"'", "INSERT INTO ours VALUES (1, 'a')")
	reader := cdc.Reader{Server: account, Until: f.end()}

	_, nowErr := cdc.Now(t.Context(), f.db, account, f.ours)
	for _, err := range []error{nowErr, follow(t, reader, f.start).wait().err} {
		if !errors.Is(err, cdc.ErrNoReplicationGrant) || !strings.Contains(err.Error(), "GRANT REPLICATION SLAVE") || strings.Contains(err.Error(), secret) {
			t.Errorf("got %v, want the missing grant", err)
		}
	}
	f.exec("GRANT REPLICATION SLAVE ON *.* TO " + account.User)
	follow(t, reader, f.start).wait().yields("+1,a")
}

func TestASilentConnectionFails(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	f.exec("INSERT INTO ours VALUES (1, 'a')", "INSERT INTO ours VALUES (2, 'b')")
	var ends int
	staller := startProxy(t, f.server, func(_ int, p packet) bool {
		if p.kind() == replication.XID_EVENT {
			ends++
			if ends == 2 {
				<-t.Context().Done()
			}
		}
		return true
	})
	r := follow(t, cdc.Reader{Server: staller.server}, f.start).wait()
	if !errors.Is(r.err, cdc.ErrConnection) || !errors.Is(r.err, os.ErrDeadlineExceeded) {
		t.Fatalf("got %v, want the connection's timeout", r.err)
	}
	f.read(r.latest()).yields("+2,b")
}

// Amazon Aurora pads its log with events of type 100, which it flags as ignorable.
func TestAnIgnorableEventOfAnUnknownTypeIsPassed(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	f.exec("CREATE TABLE padding (n INT)", "SET binlog_rows_query_log_events = ON", "INSERT INTO ours VALUES (1, 'a')", "DROP TABLE padding")
	editor := startProxy(t, f.server, func(_ int, p packet) bool {
		standalone := p.kind() == replication.QUERY_EVENT && bytes.Contains(p, []byte("padding"))
		if standalone || p.kind() == replication.ROWS_QUERY_EVENT || p.kind() == replication.ANONYMOUS_GTID_EVENT && p.body()[0] != 0 {
			p[1+4], p[1+17] = 100, byte(replication.LOG_EVENT_IGNORABLE_F)
			p.seal()
		}
		return true
	})
	follow(t, cdc.Reader{Server: editor.server, Until: f.end()}, f.start).wait().yields("+1,a")
}

// The servers of the tests lack the plugin for keys, so a heartbeat is made into what one with encrypt_binlog sends.
func TestAnEncryptedLogIsReadFromTheMiddleOfAFile(t *testing.T) {
	f := newFixture(t, stacktest.SharedMySQL(t, stack.MariaDB, true))
	var sent atomic.Bool
	encrypted := startProxy(t, f.server, func(_ int, p packet) bool {
		if p.kind() == replication.HEARTBEAT_EVENT && !sent.Swap(true) {
			const kindAt, endAt, flagsAt = 1 + 4, 1 + 13, 1 + 17
			p[kindAt], p[flagsAt] = byte(replication.MARIADB_START_ENCRYPTION_EVENT), byte(replication.LOG_EVENT_IGNORABLE_F)
			clear(p[endAt:flagsAt])
			p.seal()
		}
		return true
	})
	r := follow(t, cdc.Reader{Server: encrypted.server}, f.start)
	r.await("the event", sent.Load)
	f.exec("INSERT INTO ours VALUES (1, 'a')")
	r.awaitProgress(f.end())
	equal(t, "transactions", r.stop().changes(), []string{"+1,a"})
	equal(t, "position", r.latest().Position, *f.end())
}
