package feed_test

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"flag"
	"strings"
	"sync"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/rs/zerolog"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/health"
	"github.com/binlane/binlane/internal/platform/state"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/route/feed"
	"github.com/binlane/binlane/position"
)

// TestMain fixes the seed, and runs more tests at once than there are cores, since they mostly wait. Flags override both.
func TestMain(m *testing.M) {
	if err := cmp.Or(flag.Set("rapid.seed", "1"), flag.Set("test.parallel", "8")); err != nil {
		panic(err)
	}
	stacktest.Main(m)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// rig runs feeds of one schema's tables to one topic. Their state is on the shared server.
type rig struct {
	t testing.TB
	// name is the schema's, the pipeline's and the topic's.
	name string
	// db is the application's pool.
	db, state *sql.DB
	// address is where the feeds find the source.
	address string
	kafka   *connect.Kafka

	host *route.Host
	stop func()
}

const stateSchema = "feed_state"

var migration sync.Once

func dsnAt(address string) *mysql.Config {
	dsn := mysql.NewConfig()
	dsn.User, dsn.Net, dsn.Addr = "root", "tcp", address
	return dsn
}

func newRig(t testing.TB, server *stack.MySQL, statements string) *rig {
	r := &rig{t: t, db: stacktest.Open(t, server), address: server.Addr(), stop: func() {}}
	r.name = stacktest.Schema(t, r.db)
	r.exec("CREATE TABLE {db}.marks (n INT); " + statements)
	r.state = r.pool(connect.State(dsnAt(stacktest.MySQL(t).Addr()), stateSchema))
	migration.Do(func() {
		must(t, state.CreateSchema(t.Context(), stacktest.Open(t, stacktest.MySQL(t)), stateSchema))
		must(t, state.Migrate(t.Context(), r.state))
	})
	r.kafka = connect.NewKafka([]string{stacktest.Kafka(t).Addr()})
	t.Cleanup(r.kafka.Close)
	return r
}

func (r *rig) pool(db *sql.DB, err error) *sql.DB {
	must(r.t, err)
	r.t.Cleanup(func() { _ = db.Close() })
	return db
}

func (r *rig) sql(text string) string { return strings.ReplaceAll(text, "{db}", r.name) }

func (r *rig) exec(statements string) {
	r.t.Helper()
	stacktest.Exec(r.t, r.db, r.sql(statements))
}

// session runs statements on a connection of its own, and returns a way to run more there.
func (r *rig) session(statements string) func(string) {
	r.t.Helper()
	db := r.pool(sql.Open("mysql", dsnAt(r.address).FormatDSN()+"?multiStatements=true"))
	db.SetMaxOpenConns(1)
	run := func(statements string) { stacktest.Exec(r.t, db, r.sql(statements)) }
	run(statements)
	return run
}

// start runs the feeds in place of any that run. A feed is named after its table, which is t unless it has a name.
func (r *rig) start(configs ...feed.Config) {
	r.t.Helper()
	r.stop()
	dsn := dsnAt(r.address)
	source, scan := r.pool(connect.Source(dsn)), r.pool(connect.Scan(dsn))
	host := &route.Host{
		Pipeline: r.name, Server: dsn, Source: source, State: r.state, Share: &cdc.Share{}, Kafka: r.kafka,
		Partitions: 1, ReplicationFactor: 1, Health: health.NewBoard(zerolog.Nop()), Log: zerolog.Nop(),
	}
	for _, config := range configs {
		config.Name = cmp.Or(config.Name, "t")
		config.Table, config.Topic = cdc.Table{Schema: r.name, Name: config.Name}, r.name
		one := feed.New(config, feed.Origin{Pipeline: r.name, Release: "test"}, scan)
		one.Tracker.Attach(one.Name, host.Health)
		host.Routes = append(host.Routes, one)
	}
	must(r.t, host.Begin(r.t.Context()))
	r.host = host
	r.resume()
}

func (r *rig) resume() {
	ctx, cancel := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	running.Go(func() { r.host.Run(ctx) })
	r.stop = func() { cancel(); running.Wait() }
	r.t.Cleanup(r.stop)
}

// sweep stops the feed meanwhile, which is sooner than waiting for it to notice.
func (r *rig) sweep() {
	r.t.Helper()
	r.stop()
	_, err := r.host.Sweep(r.t.Context(), r.host.Routes[0], false)
	must(r.t, err)
	r.resume()
}

// remember returns a way to stop the feed, and leave its state as a crash would that lost all later saves.
// No crash loses a turn or an epoch that a record has.
func (r *rig) remember() (crash func()) {
	restore := r.backUpState()
	return func() {
		r.stop()
		saved := r.await("the note", func(route.Stored) bool { return true }).Note
		restore()
		r.note(func(n *route.Note) {
			n.Turn, n.TurnAt, n.Epoch, n.Basis = saved.Turn, saved.TurnAt, saved.Epoch, saved.Basis
		})
	}
}

// backUpState returns a way to stop the feed, and give it the state that it has now.
func (r *rig) backUpState() (restore func()) {
	store := position.NewStore(r.state, r.name+"/t")
	then, err := store.Load(r.t.Context())
	must(r.t, err)
	return func() {
		r.stop()
		now, err := store.Take(r.t.Context())
		must(r.t, err)
		must(r.t, store.Replace(r.t.Context(), now.Fence, then.Checkpoint, nil))
	}
}

// note changes what a feed that is stopped has stored.
func (r *rig) note(change func(*route.Note)) {
	r.t.Helper()
	store := position.NewStore(r.state, r.name+"/t")
	taken, err := store.Take(r.t.Context())
	must(r.t, err)
	var note route.Note
	must(r.t, json.Unmarshal(taken.Checkpoint.Note, &note))
	change(&note)
	taken.Checkpoint.Note, err = json.Marshal(note)
	must(r.t, errors.Join(err, store.Replace(r.t.Context(), taken.Fence, taken.Checkpoint, nil)))
}

// await waits until each feed's stored state is as wanted, and returns the last's.
func (r *rig) await(what string, wanted func(route.Stored) bool) (stored route.Stored) {
	r.t.Helper()
	for _, one := range r.host.Routes {
		defer func() {
			if why := one.Tracker.Standing().Obstacle; why != "" && r.t.Failed() {
				r.t.Logf("%s is held up: %s", one.Name, why)
			}
		}()
		stacktest.Eventually(r.t, what+" of "+one.Name, func() bool {
			var err error
			stored, err = route.Peek(r.t.Context(), r.state, r.name, one.Name)
			must(r.t, err)
			return wanted(stored)
		})
	}
	return stored
}

func (r *rig) awaitSnapshot() route.Sweep {
	r.t.Helper()
	return r.await("the snapshot", func(s route.Stored) bool { return s.Note.Sweep.Number > 0 && !s.Note.Sweep.Open }).Note.Sweep
}

// awaitCursor fails unless the snapshot comes to a stand just after a row.
func (r *rig) awaitCursor(id string) {
	r.t.Helper()
	s := r.await("row "+id, func(s route.Stored) bool {
		return s.Note.Sweep.Number > 0 && !s.Note.Sweep.Open || len(s.Note.Sweep.After) > 0 && s.Note.Sweep.After[0] == id
	})
	if !s.Note.Sweep.Open {
		r.t.Fatalf("the snapshot has ended, and did not wait after row %s", id)
	}
}

// settle returns the topic's records once all that is committed has been published.
func (r *rig) settle() []record {
	r.t.Helper()
	conn, err := r.db.Conn(r.t.Context())
	must(r.t, err)
	defer conn.Close()
	end, err := position.Current(r.t.Context(), conn)
	must(r.t, err)
	r.exec("INSERT INTO {db}.marks VALUES (1)") // the state's own writes move no checkpoint
	stored := r.await("the position", func(s route.Stored) bool {
		return s.Gap != nil || s.Checkpoint.Position.Server == end.Server && s.Checkpoint.Position.Reached(end)
	})
	if stored.Gap != nil {
		r.t.Fatalf("a gap: %s", stored.Gap.Detail)
	}
	return r.records()
}
