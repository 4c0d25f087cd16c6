package cdc_test

import (
	"strings"
	"testing"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/position"
)

// on returns the fixture as it is on another server.
func (f *fixture) on(server *stack.MySQL) *fixture {
	other := *f
	other.db, other.server = stacktest.Open(f.t, server), f.server.Clone()
	other.db.SetMaxIdleConns(0)
	other.server.Addr = server.Addr()
	other.session = other.connect()
	return &other
}

func TestFailover(t *testing.T) {
	for _, version := range []string{"8.4", stack.MariaDB} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			pair := stacktest.OwnPair(t, version)
			begin := func(t *testing.T) (old, promoted *fixture) {
				old = newFixture(t, pair.Primary)
				pair.Await()
				return old, old.on(pair.Replica)
			}
			for _, test := range []struct {
				name string
				run  func(t *testing.T, pair *stacktest.Pair, old, promoted *fixture)
			}{
				{"the rest is read once", testTheRestIsReadOnce},
				{"readers that share a connection", testSharedFailover},
				{"a table that was altered unlogged", testAlteredOnTheReplica},
				{"a transaction of the replica's own", testErrantTransaction},
				{"its own row before a known alteration", errantBeforeAlteration("INSERT INTO ours VALUES (1, 'a')")},
				{"its own alteration before a known one", errantBeforeAlteration("ALTER TABLE ours MODIFY note ENUM('a', 'b', 'c')")},
				{"a log that lacks a stretch", testStretchNotLogged},
				{"a purged log", testPurgedOnTheReplica},
				{"a replica that was behind", testReplicaBehind}, // which ends the replication
			} {
				t.Run(test.name, func(t *testing.T) {
					old, promoted := begin(t)
					test.run(t, pair, old, promoted)
				})
			}
		})
	}
}

func testTheRestIsReadOnce(t *testing.T, pair *stacktest.Pair, old, promoted *fixture) {
	old.exec("INSERT INTO ours VALUES (1, 'a')")
	holder := old.on(pair.Primary) // MariaDB keeps a prepared transaction in its session
	holder.prepare("'open'", "INSERT INTO ours VALUES (2, 'b')")
	old.exec("SET @unused = 0 /*!80300 , gtid_next = 'AUTOMATIC:tag' */", "INSERT INTO ours VALUES (3, 'c')")
	read := old.read(old.start).yields("+1,a", "+3,c")
	old.exec("BEGIN; INSERT INTO ours VALUES (4, 'd'); DO SLEEP(1); COMMIT", "ALTER TABLE other ADD n INT")
	holder.exec("XA COMMIT 'open'")
	until := old.end()
	old.exec("INSERT INTO ours VALUES (5, 'e')")
	pair.Await()

	there, here := promoted.read(read.latest()).yields("+4,d", "+2,b", "+5,e"), old.read(read.latest())
	for i, c := range there.commits {
		equal(t, "what names a transaction", [2]string{c.GTID, c.Stamp.String()}, [2]string{here.commits[i].GTID, here.commits[i].Stamp.String()})
	}
	equal(t, "the last checkpoint", there.latest().Position, *promoted.end())
	promoted.resumesAnywhere(there)
	old.read(there.latest()).yields()
	follow(t, cdc.Reader{Server: promoted.server, Until: until}, read.latest()).wait().yields("+4,d", "+2,b")
}

// The follower is still in its first Follow when the address comes to lead to the replica.
func testSharedFailover(t *testing.T, pair *stacktest.Pair, old, promoted *fixture) {
	address, err := stack.StartProxy(old.server.Addr)
	must(t, err)
	t.Cleanup(func() { _ = address.Close() })
	moving := *old
	moving.server = old.server.Clone()
	moving.server.Addr = address.Addr()
	s := moving.share(patience)
	leader, subscriber := s.lead(cdc.Reader{}, old.start), s.join(cdc.Reader{}, old.start)
	old.exec("INSERT INTO ours VALUES (1, 'a')")
	subscriber.awaitProgress(old.end())
	pair.Await()

	address.Lead(promoted.server.Addr)
	address.Cut()
	wantNoGap(t, leader.wait().err)
	old.exec("INSERT INTO ours VALUES (2, 'b')")
	pair.Await()
	follow(t, cdc.Reader{Server: moving.server, Share: s.Share, Leads: true}, leader.latest()).awaitCommits(1)
	s.awaitOneConnection()
	old.exec("INSERT INTO ours VALUES (3, 'c')")
	subscriber.awaitCommits(3)
	equal(t, "transactions", subscriber.stop().changes(), []string{"+1,a", "+2,b", "+3,c"})
	pair.Await()
}

func testAlteredOnTheReplica(t *testing.T, pair *stacktest.Pair, old, promoted *fixture) {
	promoted.exec("SET sql_log_bin = 0; ALTER TABLE ours ADD extra INT DEFAULT 7; SET sql_log_bin = 1")
	old.exec("INSERT INTO ours VALUES (1, 'a')")
	pair.Await()
	r := promoted.read(old.start)
	must(t, r.err)
	equal(t, "the row has the replica's columns", strings.Count(r.changes()[0], ","), 2)
}

// The replica's own transaction comes before ones that were read, so no single place in its log is the checkpoint's.
func testErrantTransaction(t *testing.T, pair *stacktest.Pair, old, promoted *fixture) {
	promoted.exec("SET @unused = 0 /*M! , gtid_domain_id = 1 */", "INSERT INTO other VALUES (9, 'own')")
	old.prepare("'past'", "INSERT INTO ours VALUES (1, 'a')")
	old.exec("XA COMMIT 'past'", "ALTER TABLE ours ADD n INT FIRST", "INSERT INTO ours VALUES (0, 2, 'b')")
	read := old.read(old.start).yields("+1,a", "+0,2,b")
	old.exec("INSERT INTO ours VALUES (0, 3, 'c')")
	pair.Await()

	r := promoted.read(read.latest()).yields("+0,3,c")
	equal(t, "Handled, at first and at last", [2]bool{r.progress[0].Handled != "", r.latest().Handled != ""}, [2]bool{true, false})
	promoted.resumesAnywhere(r)
	old.read(r.progress[0].Checkpoint).yields("+0,3,c") // and back again at once
}

// The checkpoint has the labels of after the alteration, and the table map is the same.
func errantBeforeAlteration(own string) func(*testing.T, *stacktest.Pair, *fixture, *fixture) {
	return func(t *testing.T, pair *stacktest.Pair, old, promoted *fixture) {
		old.exec("ALTER TABLE ours MODIFY note ENUM('a', 'b')")
		pair.Await()
		promoted.exec("SET @unused = 0 /*M! , gtid_domain_id = 1 */", own)
		old.exec("ALTER TABLE ours MODIFY note ENUM('b', 'a')")
		pair.Await()

		r := promoted.read(old.read(old.start).yields().latest())
		equal(t, "transactions", r.changes(), nil)
		wantGap(t, r.err, cdc.CauseLayout)
	}
}

// The replica is told that it has a transaction, as when it is made from a backup.
func testStretchNotLogged(t *testing.T, pair *stacktest.Pair, old, promoted *fixture) {
	pair.OnReplica("STOP REPLICA")
	old.exec("INSERT INTO ours VALUES (1, 'a')")
	id := old.read(old.start).commits[0].GTID
	promoted.exec("SET GLOBAL /*!50700 gtid_purged = '+" + id + "' */ /*M! gtid_slave_pos = '" + id + "' */")
	pair.OnReplica("START REPLICA")
	wantServerGap(t, promoted.read(old.start), old.start, "yet to be read")

	old.exec("INSERT INTO ours VALUES (2, 'b')")
	pair.Await()
	wantServerGap(t, promoted.read(old.start), old.start, "yet to be read")
}

func testPurgedOnTheReplica(t *testing.T, pair *stacktest.Pair, old, promoted *fixture) {
	old.exec("INSERT INTO ours VALUES (1, 'a')")
	pair.Await()
	promoted.exec("FLUSH LOCAL BINARY LOGS")
	promoted.purge(promoted.end().File)
	wantServerGap(t, promoted.read(old.start), old.start, "yet to be read")
}

func testReplicaBehind(t *testing.T, pair *stacktest.Pair, old, promoted *fixture) {
	pair.Promote()
	old.exec("INSERT INTO ours VALUES (1, 'a')")
	read := old.read(old.start).yields("+1,a").latest()
	// MariaDB gives these the numbers that were lost, and more.
	promoted.exec("INSERT INTO ours VALUES (2, 'b')", "INSERT INTO ours VALUES (3, 'c')")
	wantServerGap(t, promoted.read(read), read, "already read")

	reader := cdc.Reader{Server: promoted.server, Until: promoted.end(), Furthest: &read.Position}
	wantServerGap(t, follow(t, reader, old.start).wait(), old.start, "already read")
}

func TestAnotherServerWithoutGTIDsIsAGap(t *testing.T) {
	without, with := newFixture(t, stacktest.MySQL(t)), newFixture(t, stacktest.MySQLWithGTIDs(t))
	wantServerGap(t, with.read(without.start), without.start, "without GTIDs")
	wantServerGap(t, without.read(with.start), with.start, "without GTIDs")
}

func wantServerGap(t *testing.T, r *reading, at position.Checkpoint, words string) {
	t.Helper()
	if gap := wantGap(t, r.err, cdc.CauseServer); gap.At != at.Position || !strings.Contains(gap.Detail, words) {
		t.Errorf("got %v, want one at %s with %q", r.err, at.Position, words)
	}
	equal(t, "callbacks", r.connected+len(r.commits)+len(r.progress), 0)
}
