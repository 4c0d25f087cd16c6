package feed_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/route/feed"
	"github.com/binlane/binlane/position"
)

// counted makes the table that wantTable needs, with the ids from 1 to rows.
func counted(rows int) string {
	return "CREATE TABLE {db}.t (id INT PRIMARY KEY, v INT NOT NULL DEFAULT 0, n INT NOT NULL DEFAULT 0); INSERT INTO {db}.t (id) VALUES " +
		values(rows, func(i int) string { return fmt.Sprint(i + 1) })
}

func values(rows int, row func(i int) string) string {
	list := make([]string, rows)
	for i := range list {
		list[i] = "(" + row(i) + ")"
	}
	return strings.Join(list, ",")
}

func bump(id int) string {
	return fmt.Sprintf("UPDATE {db}.t SET v = v + 1, n = n + 1 WHERE id = %d", id)
}

// hold keeps a snapshot from passing a row, until the session ends its transaction.
func (r *rig) hold(id int) func(string) { return r.session("BEGIN; " + bump(id)) }

// churn writes at random to the rows up to an id, but those that are spared, until it is stopped.
func (r *rig) churn(rows int, spared ...int) (stop func()) {
	var stopped atomic.Bool
	var writers sync.WaitGroup
	for seed := range uint64(3) {
		random := rand.New(rand.NewPCG(seed, 0))
		id := func() int {
			for {
				if id := 1 + random.IntN(rows); !slices.Contains(spared, id) {
					return id
				}
			}
		}
		write := func() string {
			return r.sql([]string{
				bump(id()),
				fmt.Sprintf("UPDATE {db}.t SET n = n + 1 WHERE id = %d", id()),
				fmt.Sprintf("INSERT IGNORE INTO {db}.t (id) VALUES (%d), (%d)", id(), id()),
				fmt.Sprintf("DELETE FROM {db}.t WHERE id = %d", id()),
				fmt.Sprintf("UPDATE IGNORE {db}.t SET id = %d, n = n + 1 WHERE id = %d", id(), id()),
			}[random.IntN(5)])
		}
		writers.Go(func() {
			const deadlock = 1213
			for !stopped.Load() {
				end := []string{"COMMIT", "COMMIT", "ROLLBACK"}[random.IntN(3)]
				_, err := r.db.Exec("SET TRANSACTION ISOLATION LEVEL READ COMMITTED; BEGIN;" + write() + ";" + write() + "; DO SLEEP(0.002);" + write() + ";" + end)
				if err != nil && !mysqlerr.Is(err, deadlock) {
					r.t.Errorf("a writer failed: %v", err)
					return
				}
				time.Sleep(time.Millisecond) // the other tests share its server
			}
		})
	}
	stop = func() { stopped.Store(true); writers.Wait() }
	r.t.Cleanup(stop)
	return stop
}

func TestASnapshotAmongWritesAndCrashes(t *testing.T) {
	t.Parallel()
	for name, watched := range map[string][]string{"every update": nil, "when_changed": {"v"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const rows = 400
			r := newRig(t, stacktest.MySQL(t), counted(rows))
			first, second := r.hold(100), r.hold(300)
			stop := r.churn(rows+20, 99, 100, 299, 300)
			r.start(feed.Config{Snapshot: true, WhenChanged: watched})
			r.awaitCursor("99")
			r.stop()
			crash := r.remember()
			r.resume()
			first("COMMIT")
			r.awaitCursor("299")
			crash()
			r.resume()
			second("ROLLBACK")
			r.awaitSnapshot()
			r.sweep()
			sweep := r.awaitSnapshot()
			stop()
			r.wantTable(sweep, watched == nil)
		})
	}
}

func TestASnapshotDoesNotOvertakeABacklog(t *testing.T) {
	t.Parallel()
	r := newRig(t, stacktest.MySQL(t), counted(200))
	holder := r.hold(2)
	r.start(feed.Config{Snapshot: true, WhenChanged: []string{"v"}})
	r.awaitCursor("1")
	r.stop()
	holder("ROLLBACK; " + strings.Repeat("UPDATE {db}.t SET n = n + 1 WHERE id > 2; ", 100) + bump(2))
	r.resume()
	r.wantTable(r.awaitSnapshot(), false)
}

func TestASnapshotResumes(t *testing.T) {
	t.Parallel()
	r := newRig(t, stacktest.MySQL(t), counted(100))
	holder := r.hold(50)
	r.start(feed.Config{Snapshot: true})
	r.awaitCursor("49")
	r.stop()
	holder("ROLLBACK")
	r.start(feed.Config{Snapshot: true})
	sweep := r.awaitSnapshot()
	r.start(feed.Config{Snapshot: true})
	if records := r.settle(); len(records) != 100 || sweep.Rows != 100 {
		t.Errorf("100 rows made %d records, counted as %d", len(records), sweep.Rows)
	}
	r.wantTable(sweep, true)
}

// The list has the order of the keys' text, in which 50 follows 4.
func TestASnapshotByAListOfKeysWaitsAndResumesAmongWrites(t *testing.T) {
	t.Parallel()
	r := newRig(t, stacktest.MySQL(t), counted(100)+"; ALTER TABLE {db}.t ADD word CHAR(9) NOT NULL DEFAULT 'long', DROP PRIMARY KEY, ADD PRIMARY KEY (id, word(2))")
	holder := r.session("BEGIN; DELETE FROM {db}.t WHERE id = 50 AND word = 'long'")
	r.start(feed.Config{Snapshot: true, Columns: []string{"id", "v", "n"}})
	r.awaitCursor("4")
	r.stop()
	holder("ROLLBACK")
	stop := r.churn(120)
	r.resume()
	sweep := r.awaitSnapshot()
	stop()
	r.wantTable(sweep, true)
}

// The transactions are older than the feed, so the rows of the prepared one are before its first position.
func TestASnapshotWaitsForTransactionsAndBlocksNone(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		r := newRig(t, server, counted(8))
		open := r.hold(2)
		prepared := r.session("XA START '{db}'; DELETE FROM {db}.t WHERE id = 5; " + bump(6) + "; XA END '{db}'; XA PREPARE '{db}'")
		decide := sync.OnceFunc(func() { prepared("XA COMMIT '{db}'") })
		t.Cleanup(decide) // it would outlive its session, and keep the schema
		r.start(feed.Config{Snapshot: true})
		r.awaitCursor("1")

		// A read that waited for row 2 would hold the locks of the rows before it, and a place in its queue.
		r.session("SET innodb_lock_wait_timeout = 1; " + bump(1) + ";" + bump(3) + "; DELETE FROM {db}.t WHERE id = 8")
		open(bump(1) + ";" + bump(7))
		r.awaitRecords(4)
		open("COMMIT")
		r.awaitCursor("4")
		decide()
		r.wantTable(r.awaitSnapshot(), true)
	})
}

func TestASnapshotPassesARowThatIsAlwaysHeld(t *testing.T) {
	t.Parallel()
	r := newRig(t, stacktest.MySQL(t), counted(4))
	first, second := r.hold(2), r.hold(3)
	r.start(feed.Config{Snapshot: true})
	r.awaitCursor("1")
	first("COMMIT AND CHAIN; " + bump(2))
	r.awaitCursor("2")
	second("COMMIT AND CHAIN; " + bump(3))
	r.wantTable(r.awaitSnapshot(), true)
}

func TestASnapshotLeavesLaterRowsToTheLog(t *testing.T) {
	t.Parallel()
	r := newRig(t, stacktest.MySQL(t), counted(5))
	holder := r.session("BEGIN; DELETE FROM {db}.t WHERE id IN (2, 5)")
	r.start(feed.Config{Snapshot: true})
	r.awaitCursor("1")
	holder("ROLLBACK AND CHAIN; INSERT INTO {db}.t (id) VALUES (9)")
	sweep := r.awaitSnapshot()
	holder("COMMIT")
	r.wantTable(sweep, true)
}

func TestASnapshotStartsOverIfTheKeyGetsAnotherOrder(t *testing.T) {
	t.Parallel()
	r := newRig(t, stacktest.MySQL(t), `CREATE TABLE {db}.t (id VARCHAR(9) COLLATE utf8mb4_general_ci PRIMARY KEY);
		INSERT INTO {db}.t VALUES ('a'), ('B')`)
	holder := r.session("BEGIN; DELETE FROM {db}.t WHERE id = 'B'")
	r.start(feed.Config{Snapshot: true})
	r.awaitCursor("a")
	r.stop()
	holder("ROLLBACK; ALTER TABLE {db}.t MODIFY id VARCHAR(9) COLLATE utf8mb4_bin")
	r.resume()
	r.awaitSnapshot()
	r.want(r.records(), `{"id":"a"} r null {"id":"a"}`, `{"id":"B"} r null {"id":"B"}`, `{"id":"a"} r null {"id":"a"}`)
}

func TestASnapshotHasNoRowFromBeforeAnAlter(t *testing.T) {
	t.Parallel()
	r := newRig(t, stacktest.MySQL(t), counted(3))
	holder := r.hold(2)
	r.start(feed.Config{Snapshot: true})
	r.awaitCursor("1")
	// The lock keeps any page from coming between the update and the ALTER.
	holder("LOCK TABLES {db}.t WRITE; " + bump(3) + "; ALTER TABLE {db}.t ADD added INT; INSERT INTO {db}.t (id) VALUES (9); UNLOCK TABLES")
	r.awaitSnapshot()
	records := r.settle()
	for _, one := range records[slices.IndexFunc(records, func(one record) bool { return one.op == "c" }):] {
		if !strings.Contains(one.after, "added") {
			t.Errorf("after the ALTER comes %s", one)
		}
	}
}

// These need a server whose log nobody else writes to.
func TestASnapshotOnAStillServer(t *testing.T) {
	t.Parallel()
	server := stacktest.OwnMySQL(t, stack.MySQLOptions{Flags: []string{"--plugin-load-add=semisync_source.so"}})

	t.Run("a later one has later versions", func(t *testing.T) {
		r := newRig(t, server, counted(2)+"; CREATE TABLE {db}."+position.LiveTable+" (n INT)")
		holder := r.hold(2)
		r.start(feed.Config{Snapshot: true})
		r.awaitCursor("1")
		// Like the state's own writes, these move the reader on and not the saved position.
		r.exec(strings.Repeat("INSERT INTO {db}."+position.LiveTable+" VALUES (1);", 3))
		holder("ROLLBACK")
		r.awaitSnapshot()
		r.session("SET sql_log_bin = 0; DELETE FROM {db}.t WHERE id = 2")
		r.sweep()
		since, records := r.awaitSnapshot().Since, r.records()
		if len(records) != 3 || records[1].version >= since || since >= records[2].version {
			t.Errorf("the second began at %s, among %#v", since, records)
		}
	})

	t.Run("a commit is logged and not yet visible", func(t *testing.T) {
		r := newRig(t, server, counted(4))
		r.start(feed.Config{})
		release := r.commitUnseen("BEGIN;" + bump(2) + "; DELETE FROM {db}.t WHERE id = 3; INSERT INTO {db}.t (id) VALUES (9); COMMIT")
		defer release()
		r.awaitRecords(3)
		r.sweep()
		r.awaitCursor("1")
		release()
		r.wantTable(r.awaitSnapshot(), true)
	})

	t.Run("such a commit's row is not one that a restore took away", func(t *testing.T) {
		r := newRig(t, server, counted(1))
		r.start(feed.Config{})
		r.exec("INSERT INTO {db}.t (id) VALUES (7), (8)")
		r.settle()
		r.session("SET sql_log_bin = 0; DELETE FROM {db}.t WHERE id > 1")
		release := r.commitUnseen("INSERT INTO {db}.t (id) VALUES (9)")
		defer release()
		r.awaitRecords(3)
		holder := r.session("BEGIN; INSERT INTO {db}.t (id) VALUES (8)")
		r.stop()
		r.note(func(n *route.Note) { n.Sweep, n.Undone = route.Sweep{Number: 1, Open: true}, true })
		r.resume()
		deleted := func() (keys []string) {
			for _, one := range r.records() {
				if one.op == "d" {
					keys = append(keys, one.key)
				}
			}
			return keys
		}
		stacktest.Eventually(t, "a delete", func() bool { return deleted() != nil })
		release()
		holder("ROLLBACK")
		r.awaitSnapshot()
		if got, want := slices.Compact(deleted()), []string{`{"id":7}`, `{"id":8}`}; !slices.Equal(got, want) {
			t.Errorf("the deletes are of %v, want %v", got, want)
		}
	})
}

// commitUnseen holds a commit between the binlog and the table, as semi-synchronous replication does without a replica.
func (r *rig) commitUnseen(statements string) (release func()) {
	r.exec("SET GLOBAL rpl_semi_sync_source_timeout = 600000, GLOBAL rpl_semi_sync_source_enabled = ON")
	var committing sync.WaitGroup
	committing.Go(func() {
		if _, err := r.db.Exec(r.sql(statements)); err != nil {
			r.t.Error(err)
		}
	})
	return func() { r.exec("SET GLOBAL rpl_semi_sync_source_enabled = OFF"); committing.Wait() }
}

func TestAFailoverInASnapshot(t *testing.T) {
	t.Parallel()
	pair := stacktest.OwnPair(t, "8.4")
	// The old server's files have the greater numbers.
	r := newRig(t, pair.Primary, counted(100)+"; FLUSH BINARY LOGS; FLUSH BINARY LOGS; FLUSH BINARY LOGS")
	r.hold(50)
	proxy, err := stack.StartProxy(pair.Primary.Addr())
	must(t, err)
	t.Cleanup(func() { _ = proxy.Close() })
	r.address = proxy.Addr()
	r.start(feed.Config{Snapshot: true})
	r.awaitCursor("49")
	r.exec(bump(1) + ";" + bump(60))
	if change := r.awaitRecords(51)[50].value; gjson.Get(change, "source.gtid").Str == "" {
		t.Errorf("no GTID is in %s", change)
	}

	proxy.Stall()
	r.exec(bump(1) + "; DELETE FROM {db}.t WHERE id IN (2, 61)")
	pair.Promote()
	must(t, pair.Primary.Kill())
	r.db = stacktest.Open(t, pair.Replica)
	r.exec(bump(1) + ";" + bump(60))
	proxy.Lead(pair.Replica.Addr())
	proxy.Cut()
	proxy.Flow()
	sweep := r.awaitSnapshot()
	r.wantTable(sweep, true)
	if sweep.Rows != 99 {
		t.Errorf("the snapshot published %d rows of 99", sweep.Rows)
	}
}

func BenchmarkSnapshot(b *testing.B) {
	const rows = 1 << 18
	r := newRig(b, stacktest.MySQL(b), `CREATE TABLE {db}.t (id BIGINT AUTO_INCREMENT PRIMARY KEY, status VARCHAR(10) DEFAULT 'NEW',
		total DECIMAL(10,2) DEFAULT 19.90, at TIMESTAMP(6) DEFAULT NOW(6), note TEXT); INSERT INTO {db}.t (note) VALUES (REPEAT('x', 50))`+
		strings.Repeat("; INSERT INTO {db}.t (note) SELECT note FROM {db}.t", 18))
	r.start(feed.Config{})
	r.settle()
	for b.Loop() {
		r.sweep()
		r.awaitSnapshot()
	}
	b.ReportMetric(float64(b.N*rows)/b.Elapsed().Seconds(), "rows/s")
}
