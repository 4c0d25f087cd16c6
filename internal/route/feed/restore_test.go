package feed_test

import (
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/listoffsets"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/route/feed"
)

const (
	// lostWrites come after a backup, and laterWrites after its restore.
	lostWrites  = "UPDATE {db}.t SET v = 7 WHERE id < 4; DELETE FROM {db}.t WHERE id = 4; INSERT INTO {db}.t (id) VALUES (8), (9)"
	laterWrites = "UPDATE {db}.t SET v = 5 WHERE id = 1; DELETE FROM {db}.t WHERE id = 2"
)

var loadDump = "DROP TABLE IF EXISTS {db}.t; " + counted(5)

// wantCopy compares the table with a copy that keeps each row's greatest version, and drops what a snapshot did not find.
// row is the SQL for a record's row.
func (r *rig) wantCopy(sweep route.Sweep, row string) {
	r.t.Helper()
	latest := map[string]record{}
	for _, one := range r.settle() {
		if one.version >= latest[one.key].version {
			latest[one.key] = one
		}
	}
	var got []string
	for one := range maps.Values(latest) {
		if one.op != "d" && one.version > sweep.Since {
			got = append(got, one.after)
		}
	}
	slices.Sort(got)
	if want := r.rows(row); !slices.Equal(got, want) {
		r.t.Errorf("a copy has\n%v\nand the table\n%v", got, want)
	}
}

// wantCompacted compares the table with each key's last record, which is all that a service or a compacted topic has.
func (r *rig) wantCompacted(row string) {
	r.t.Helper()
	rows := map[string]string{}
	for _, one := range r.settle() {
		rows[one.key] = one.after
	}
	got := without(slices.Sorted(maps.Values(rows)), []string{"", "null"})
	if want := r.rows(row); !slices.Equal(got, want) {
		r.t.Errorf("the topic has\n%v\nand the table\n%v", got, want)
	}
}

func (r *rig) awaitSweep(number int) route.Sweep {
	r.t.Helper()
	return r.await(fmt.Sprint("snapshot ", number), func(s route.Stored) bool {
		return s.Note.Sweep.Number >= number && !s.Note.Sweep.Open && s.Gap == nil
	}).Note.Sweep
}

// restore takes a backup, publishes writes, puts the backup back, and wants a new epoch in which a copy ends equal.
func (r *rig) restore(backup func() (putBack func())) {
	r.t.Helper()
	r.start(feed.Config{Snapshot: true, Tombstones: true})
	r.awaitSnapshot()
	r.settle()
	putBack := backup()
	r.exec(lostWrites + "; DELETE FROM {db}.t WHERE id = 5")
	lost := r.settle()
	putBack()
	r.exec(laterWrites)
	r.start(feed.Config{Snapshot: true})
	sweep := r.awaitSweep(2)
	r.exec(bump(3))
	r.wantCopy(sweep, countedRow)
	r.wantCompacted(countedRow)
	if last := lost[len(lost)-2]; last.epoch() >= sweep.Since[:len(last.epoch())] {
		r.t.Errorf("after the version %s, the snapshot began at %s", last.version, sweep.Since)
	}
}

func TestARestoreIsFollowedByAnEpochAndASnapshot(t *testing.T) {
	t.Parallel()
	for name, backup := range map[string]func(r *rig) func(){
		"a dump, under a running feed": func(r *rig) func() {
			return func() { r.exec(loadDump) }
		},
		"a dump, and the state": func(r *rig) func() {
			state := r.backUpState()
			return func() { state(); r.exec(loadDump) }
		},
		"a dump that is not logged, and the state of an earlier turn": func(r *rig) func() {
			state := r.backUpState()
			r.start(feed.Config{Tombstones: true})
			return func() { state(); r.session("SET sql_log_bin = 0; " + loadDump) }
		},
		"only the state, from before a repartition": func(r *rig) func() {
			state := r.backUpState()
			r.stop()
			r.note(func(n *route.Note) { n.Epoch, n.Basis = 2*n.Epoch, "" }) // as an instance whose clock is ahead would leave it
			r.resume()
			return state
		},
		"a dump, on another server": func(r *rig) func() {
			return func() {
				r.stop()
				other := stacktest.SharedMySQL(r.t, "8.0", false)
				r.db, r.address = stacktest.Open(r.t, other), other.Addr()
				r.exec("CREATE DATABASE {db}; CREATE TABLE {db}.marks (n INT); " + loadDump)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, stacktest.MySQL(t), counted(5))
			r.restore(func() func() { return backup(r) })
		})
	}
}

// In each of these the server keeps its identity, and its log gets other transactions at places that were read.
func TestARestoreThatTakesTheBinlogBackIsFollowedToo(t *testing.T) {
	t.Parallel()
	server := stacktest.OwnMySQL(t, stack.MySQLOptions{GTID: true, Flags: []string{"--innodb-flush-log-at-trx-commit=2"}})
	folder := func(r *rig) func() {
		rewind, err := server.Backup()
		must(r.t, err)
		return func() { must(r.t, rewind(r.t.Context())) }
	}
	for name, backup := range map[string]func(r *rig) func(){
		"the data folder, under a running feed": folder,
		"the data folder, and the state": func(r *rig) func() {
			state, source := r.backUpState(), folder(r)
			return func() { state(); source() }
		},
		"a dump with GTIDs": func(r *rig) func() {
			r.exec("FLUSH BINARY LOGS")
			return func() {
				r.stop()
				r.session("RESET BINARY LOGS AND GTIDS; SET sql_log_bin = 0; " + loadDump)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, server, counted(5))
			r.restore(func() func() { return backup(r) })
		})
	}

	t.Run("a purged log is no restore", func(t *testing.T) {
		r := newRig(t, server, counted(1))
		r.start(feed.Config{})
		r.exec(bump(1))
		r.settle()
		r.stop()
		r.exec("FLUSH BINARY LOGS")
		r.resume()
		r.settle()
		crash := r.remember()
		r.exec(bump(1))
		r.settle()
		crash()
		stacktest.Eventually(t, "the purge", func() bool {
			r.exec("FLUSH BINARY LOGS; PURGE BINARY LOGS BEFORE NOW() + INTERVAL 1 DAY")
			var file string
			must(t, r.db.QueryRow("SHOW BINARY LOGS").Scan(&file, new(int), new(string)))
			return file > r.await("the note", func(route.Stored) bool { return true }).Checkpoint.Position.File
		})
		r.resume()
		r.awaitObstacle("parked until you run binlane route sweep t")
	})
}

func TestARestoreIsFollowedByADeleteOfEachRowThatItTookAway(t *testing.T) {
	t.Parallel()
	r := newRig(t, stacktest.MySQL(t), "CREATE TABLE {db}.t (id BIGINT PRIMARY KEY, v JSON)")
	config := feed.Config{Tombstones: true}
	r.start(config)
	r.settle()
	r.exec(`INSERT INTO {db}.t (id) VALUES (1), (2), (3), (4), (5); DELETE FROM {db}.t WHERE id = 2; UPDATE {db}.t SET v = JSON_ARRAY(DATE '2026-01-02') WHERE id = 3`)
	before := len(r.settle())
	r.stop()
	r.exec("DROP TABLE {db}.t; CREATE TABLE {db}.t (id INT PRIMARY KEY, v JSON); INSERT INTO {db}.t (id) VALUES (1)")

	// The id 4 is used again after the search has read the table.
	var searches atomic.Int32
	r.kafka.Client.Transport = beforeStarts{r.kafka.Client.Transport, func(ctx context.Context) {
		s, err := route.Peek(ctx, r.state, r.name, "t")
		if err == nil && s.Note.Undone && s.Gap == nil && searches.Add(1) == 2 { // the first is for the last records
			if _, err := r.db.Exec(r.sql("INSERT INTO {db}.t (id) VALUES (4)")); err != nil {
				t.Error(err)
			}
		}
	}}
	r.start(config)
	r.awaitSweep(2)
	records := r.settle()[before:]
	r.want(records, `{"id":4} c null {"id":4,"v":null}`,
		`{"id":"5"} d {"id":"5","v":null} null`, `{"id":"5"}`, `{"id":"3"} d {"id":"3","v":["2026-01-02"]} null`, `{"id":"3"}`,
		`{"id":1} r null {"id":1,"v":null}`, `{"id":4} r null {"id":4,"v":null}`)
	if !strings.Contains(records[3].value, `"exact":{"before":{"v":{"types":"D"}}`) {
		t.Errorf("the delete is %s", records[3].value)
	}
}

// beforeStarts calls a function before each question for where a topic's first partition begins.
type beforeStarts struct {
	kafka.RoundTripper
	call func(context.Context)
}

func (b beforeStarts) RoundTrip(ctx context.Context, address net.Addr, request kafka.Request) (kafka.Response, error) {
	if asked, is := request.(*listoffsets.Request); is && asked.Topics[0].Partitions[0].Timestamp == kafka.FirstOffset {
		b.call(ctx)
	}
	return b.RoundTripper.RoundTrip(ctx, address, request)
}

// A new name is also how such a feed leaves a gap.
func TestATableThatCannotBeSweptOwesNoSnapshotAfterARestore(t *testing.T) {
	t.Parallel()
	r := newRig(t, stacktest.MySQL(t), "CREATE TABLE {db}.t (id INT NOT NULL)")
	config := feed.Config{Key: []string{"id"}}
	r.start(config)
	r.settle()
	restore := r.backUpState()
	r.start(config)
	r.exec("INSERT INTO {db}.t VALUES (1)")
	r.settle()
	restore()
	r.resume()
	r.exec("INSERT INTO {db}.t VALUES (2)")
	if records := r.settle(); records[0].epoch() >= records[len(records)-1].epoch() {
		t.Errorf("no epoch has begun in %v", records)
	}
	if r.await("the note", func(route.Stored) bool { return true }).Note.Sweep.Open {
		t.Error("a snapshot is open, and can never end")
	}
}

func TestAFeedThatMayNotReadItsTopicSaysSoAndGoesOn(t *testing.T) {
	t.Parallel()
	r := newRig(t, stacktest.MySQL(t), counted(1))
	write := kfake.ACL{Resource: kmsg.ACLResourceTypeTopic, Name: r.name, Pattern: kmsg.ACLResourcePatternTypeLiteral, Operation: kmsg.ACLOperationWrite, Allow: true}
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, r.name), kfake.EnableSASL(), kfake.EnableACLs(),
		kfake.Superuser("PLAIN", "reader", "secret"), kfake.User("PLAIN", "writer", "secret", write))
	must(t, err)
	t.Cleanup(cluster.Close)
	as := func(user string) *connect.Kafka {
		k := connect.NewSecuredKafka(cluster.ListenAddrs(), connect.Security{SASL: connect.SASL{Mechanism: connect.Plain, Username: user, Password: "secret"}})
		t.Cleanup(k.Close)
		return k
	}
	reader, writer := as("reader"), as("writer")
	for start := 1; start <= 2; start++ {
		r.kafka = writer
		r.start(feed.Config{})
		r.kafka = reader
		r.exec(bump(1))
		if records := r.settle(); len(records) != start {
			t.Fatalf("after start %d, the records are %v", start, records)
		}
	}
	if standing := r.host.Routes[0].Tracker.Standing(); standing.Obstacle != "" || !strings.Contains(standing.Notice, "a restore may go unnoticed") {
		t.Errorf("the feed is %+v", standing)
	}
}

func (r *rig) awaitObstacle(words string) {
	r.t.Helper()
	r.await("the obstacle "+words, func(route.Stored) bool { return strings.Contains(r.host.Routes[0].Tracker.Standing().Obstacle, words) })
}
