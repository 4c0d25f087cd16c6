package cdc_test

import (
	"encoding/binary"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	protocol "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/position"
)

// shared is a Share whose followers go through a proxy, which counts their streams.
type shared struct {
	*cdc.Share
	f       *fixture
	counter *proxy
}

// share makes followers wait that long for a reader that is behind. With patience, no count depends on the machine's speed.
func (f *fixture) share(wait time.Duration) *shared {
	return &shared{cdc.NewShare(wait), f, startProxy(f.t, f.server, func(int, packet) bool { return true })}
}

// lead starts a leader, and waits until another reader could begin where it did.
func (s *shared) lead(reader cdc.Reader, from position.Checkpoint) *reading {
	s.f.t.Helper()
	reader.Share, reader.Leads = s.Share, true
	if reader.Server == nil {
		reader.Server = s.f.server
	}
	r := follow(s.f.t, reader, from)
	r.await("the leader's first events", func() bool { return s.Offers(from.Position) })
	return r
}

func (s *shared) join(reader cdc.Reader, from position.Checkpoint) *reading {
	reader.Share, reader.Server = s.Share, s.counter.server
	return follow(s.f.t, reader, from)
}

func (s *shared) wantStreams(want int32) {
	s.f.t.Helper()
	equal(s.f.t, "the followers' own streams", s.counter.streams.Load(), want)
}

func (s *shared) awaitOneConnection() {
	s.f.t.Helper()
	stacktest.Eventually(s.f.t, "the readers to share one connection", func() bool {
		count, _ := s.Connections()
		return count == 1
	})
}

// readAsAlone checks that each of the readings, which began at the fixture's start, comes to what a lone reader does.
func (f *fixture) readAsAlone(readings ...*reading) *reading {
	f.t.Helper()
	alone := f.read(f.start)
	must(f.t, alone.err)
	for _, r := range readings {
		r.awaitCommits(len(alone.commits))
	}
	for _, r := range readings {
		equal(f.t, "commits", r.stop().commits, alone.commits)
		equal(f.t, "calls of Connected", r.connected, 1)
	}
	return alone
}

// blocking returns a Commit that waits until free is called.
func blocking(t *testing.T) (commit func(*cdc.Transaction) error, free func()) {
	freed := make(chan struct{})
	return func(*cdc.Transaction) error {
		select {
		case <-freed:
		case <-t.Context().Done():
		}
		return nil
	}, func() { close(freed) }
}

// taking returns a Commit that takes that long.
func taking(t *testing.T, each time.Duration) func(*cdc.Transaction) error {
	return func(*cdc.Transaction) error {
		select {
		case <-time.After(each):
		case <-t.Context().Done():
		}
		return nil
	}
}

// fill writes one transaction of rows of 40 KB. No two of their events fit into one page of a Share.
func (f *fixture) fill(table string, first, count int) {
	f.t.Helper()
	f.exec(fmt.Sprintf(`INSERT INTO %s WITH RECURSIVE n (id) AS (SELECT %d UNION ALL SELECT id + 1 FROM n WHERE id < %d)
		SELECT id, REPEAT('x', 40 << 10) FROM n`, table, first, first+count-1))
}

func TestAFollowerReadsWhatALoneReaderDoes(t *testing.T) {
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := newFixture(t, server)
		s := f.share(patience)
		leader, subscriber := s.lead(cdc.Reader{}, f.start), s.join(cdc.Reader{}, f.start)
		holder := f.on(server) // MariaDB keeps a prepared transaction in its session
		f.exec("INSERT INTO ours VALUES (1, 'a')", "INSERT INTO other VALUES (1, 'x')",
			"ALTER TABLE ours COMMENT '' /*!50100 , ADD n INT FIRST */") // which counts only for who knows the file's version
		holder.prepare("'open'", "INSERT INTO ours VALUES (0, 2, 'b')")
		f.exec("BEGIN; UPDATE ours SET n = 7 WHERE id = 1; SAVEPOINT p; INSERT INTO ours VALUES (0, 9, 'undone'); ROLLBACK TO p; COMMIT",
			"FLUSH BINARY LOGS", "SET @unused = 0 /*!80020 , binlog_transaction_compression = ON */", "INSERT INTO ours VALUES (0, 3, 'c')")
		undecided := f.read(f.start).latest()
		holder.exec("XA COMMIT 'open'")
		f.exec("DELETE FROM ours WHERE id = 1")

		subscriber.awaitProgress(f.end())
		s.join(cdc.Reader{Until: f.end()}, undecided).wait().yields("+0,2,b", "-7,1,a")
		alone := f.readAsAlone(s.join(cdc.Reader{}, f.start), subscriber, leader).yields("+1,a", "NULL,1,a>7,1,a", "+0,3,c", "+0,2,b", "-7,1,a")
		last := subscriber.latest()
		last.Position.Offset = alone.latest().Position.Offset // MariaDB logs an event of its own some time after a rotation
		equal(t, "the last checkpoint", last, alone.latest())
		s.wantStreams(0)
	})
}

func TestABlockedFollowerFallsOffAndComesBack(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	s := f.share(patience)
	leader := s.lead(cdc.Reader{}, f.start)
	f.exec("INSERT INTO ours VALUES (1, 'a')")
	f.fill("ours", 2, 3) // so the page that the follower is left with ends inside a transaction
	leader.awaitCommits(2)
	commit, free := blocking(t)
	subscriber := s.join(cdc.Reader{Commit: commit}, f.start)
	subscriber.awaitCommits(1)

	f.fill("other", 1, 150)
	f.exec("INSERT INTO ours VALUES (5, 'b')")
	leader.awaitCommits(3)
	if _, bytes := s.Connections(); bytes > cdc.RingBytes {
		t.Errorf("the leader keeps %d bytes for a follower that is blocked", bytes)
	}
	s.wantStreams(0)

	free()
	subscriber.awaitCommits(3)
	s.awaitOneConnection()
	f.exec("INSERT INTO ours VALUES (6, 'c')")
	f.readAsAlone(subscriber, leader)
	s.wantStreams(1)
}

func TestFollowersReadALargeEventThemselves(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	s := f.share(patience)
	leader, one, other := s.lead(cdc.Reader{}, f.start), s.join(cdc.Reader{}, f.start), s.join(cdc.Reader{}, f.start)
	f.exec("BEGIN; INSERT INTO ours VALUES (1, 'a'); INSERT INTO ours VALUES (2, REPEAT('b', 1100 << 10)); INSERT INTO ours VALUES (3, 'c'); COMMIT")
	one.awaitCommits(1)
	other.awaitCommits(1)
	s.awaitOneConnection()
	f.exec("INSERT INTO ours VALUES (4, 'd')")
	f.readAsAlone(one, other, leader)
}

func TestAGapEndsOnlyTheReaderOfItsTable(t *testing.T) {
	for _, whose := range []string{"leader", "follower"} {
		t.Run(whose, func(t *testing.T) {
			f := newFixture(t, stacktest.MySQL(t))
			other, err := cdc.Now(t.Context(), f.db, f.server, cdc.Table{Schema: f.ours.Schema, Name: "other"})
			must(t, err)
			s := f.share(patience)
			var ending, lasting *reading
			if whose == "leader" {
				ending, lasting = s.lead(cdc.Reader{}, other), s.join(cdc.Reader{}, f.start)
			} else {
				lasting, ending = s.lead(cdc.Reader{}, f.start), s.join(cdc.Reader{}, other)
			}
			f.exec("INSERT INTO ours VALUES (1, 'a')")
			lasting.awaitCommits(1)
			f.exec("SET binlog_format = STATEMENT; INSERT INTO other VALUES (1, 'x'); SET binlog_format = ROW", "INSERT INTO ours VALUES (2, 'b')")
			wantGap(t, ending.wait().err, cdc.CauseStatement)
			f.readAsAlone(lasting).yields("+1,a", "+2,b")
		})
	}
}

func TestAStalledLeaderHoldsNobodyUp(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	s := f.share(300 * time.Millisecond)
	commit, free := blocking(t)
	leader, subscriber := s.lead(cdc.Reader{Commit: commit}, f.start), s.join(cdc.Reader{}, f.start)
	subscriber.await("the follower's start", func() bool { return subscriber.connected > 0 })
	f.exec("INSERT INTO ours VALUES (1, 'a')", "INSERT INTO ours VALUES (2, 'b')")
	subscriber.awaitCommits(2)
	free()
	s.awaitOneConnection()
	f.exec("INSERT INTO ours VALUES (3, 'c')")
	f.readAsAlone(subscriber, leader)
}

// The leader would take ten seconds, and never be silent for long.
func TestASlowLeaderHoldsNobodyUp(t *testing.T) {
	const count = 100
	f := newFixture(t, stacktest.MySQL(t))
	for id := range count {
		f.fill("ours", id, 1)
	}
	s := f.share(400 * time.Millisecond)
	leader := follow(t, cdc.Reader{Server: f.server, Share: s.Share, Leads: true, Commit: taking(t, 100*time.Millisecond)}, f.start)
	leader.awaitCommits(1)
	subscriber := s.join(cdc.Reader{Until: f.end()}, f.start).wait()
	must(t, subscriber.err)
	leader.locked(func() {
		if len(subscriber.commits) != count || len(leader.commits) == count {
			t.Errorf("the follower ended with %d of %d transactions, when the leader had %d", len(subscriber.commits), count, len(leader.commits))
		}
	})
}

func TestALeaderKeepsItsOwnConnection(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	s := f.share(patience)
	commit, free := blocking(t)
	first := s.join(cdc.Reader{Commit: commit}, f.start)
	first.await("the follower's first events", func() bool { return s.Offers(f.start.Position) })
	f.exec("INSERT INTO ours VALUES (1, 'a')", "INSERT INTO ours VALUES (2, 'b')")
	leader := s.lead(cdc.Reader{}, f.start)
	leader.awaitCommits(2)
	free()
	s.awaitOneConnection()
	f.readAsAlone(first, leader)
}

func TestAFollowerStaysThroughRenewals(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	var ends atomic.Int32
	faulty := startProxy(t, f.server, func(_ int, p packet) bool {
		if p.kind() == replication.XID_EVENT && ends.Add(1) == 2 {
			// A refusal on a connection that has moved has the reader ask again, here with a transaction open.
			copy(p, append(binary.LittleEndian.AppendUint16([]byte{protocol.ERR_HEADER}, protocol.ER_MASTER_FATAL_ERROR_READING_BINLOG), "#HY000"...))
		}
		return true
	})
	f.exec("INSERT INTO ours VALUES (1, 'a')", "INSERT INTO ours VALUES (2, 'b')")
	f.prepare("'open'", "INSERT INTO ours VALUES (3, 'c')")
	reader := cdc.Reader{Server: faulty.server}
	reader.RenewAfter(time.Nanosecond)
	s := f.share(patience)
	leader, subscriber := s.lead(reader, f.start), s.join(reader, f.start)
	leader.await("a third stream", func() bool { return faulty.streams.Load() >= 3 })
	f.exec("XA COMMIT 'open'")
	f.readAsAlone(subscriber, leader).yields("+1,a", "+2,b", "+3,c")
	s.wantStreams(0)
}

func TestFollowersShareWithoutALeader(t *testing.T) {
	f := newFixture(t, stacktest.MySQL(t))
	s := f.share(patience)
	written, writer := make(chan struct{}), f.connect()
	var writing sync.WaitGroup
	writing.Go(func() {
		for id := 0; ; id++ {
			select {
			case <-written:
				return
			case <-t.Context().Done():
				return
			case <-time.After(20 * time.Millisecond):
			}
			if _, err := writer.ExecContext(t.Context(), "INSERT INTO ours VALUES (?, 'a')", id); err != nil && t.Context().Err() == nil {
				t.Error(err)
			}
		}
	})
	t.Cleanup(writing.Wait)

	readings := []*reading{s.join(cdc.Reader{}, f.start), s.join(cdc.Reader{}, f.start), s.join(cdc.Reader{}, f.start)}
	settle := func() {
		end := f.end()
		for _, r := range readings {
			r.awaitProgress(end)
		}
		s.awaitOneConnection()
	}
	settle()
	// A leader comes and goes. It takes them on, though it is the last to finish each transaction and the log never rests.
	leader := s.lead(cdc.Reader{Commit: taking(t, 10*time.Millisecond)}, f.now())
	settle()
	leader.stop()
	settle()
	close(written)
	writing.Wait()
	f.readAsAlone(readings...)
}
