package check_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/state"
	"github.com/binlane/binlane/internal/report/check"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/route/feed"
	"github.com/binlane/binlane/internal/route/outbox"
	"github.com/binlane/binlane/position"
)

// routed is a pipeline without transfers, whose account may read none of the routes' tables yet.
// Its table has only the schema, which {name} stands for.
func routed(t *testing.T, server *stack.MySQL) *fixture {
	t.Helper()
	f := granted(t, server, "("+usualColumns+")")
	f.Table, f.Executes = source.Config{Schema: f.Table.Schema}, false
	return f
}

// spec creates the route's topic, since asking whether that can be done takes seconds.
func (f *fixture) spec(name string) route.Spec {
	f.t.Helper()
	spec := route.Spec{Name: name, Table: cdc.Table{Schema: f.Table.Schema, Name: name}, Topic: f.Name + "." + name}
	f.createNamedTopic(spec.Topic, 1)
	return spec
}

func (f *fixture) addFeed(definition string) *feed.Config {
	f.t.Helper()
	f.exec("CREATE TABLE {name}.orders " + definition + "; GRANT SELECT ON {name}.orders TO {name}")
	f.Feeds = []feed.Config{{Spec: f.spec("orders")}}
	return &f.Feeds[0]
}

func (f *fixture) addOutbox() *outbox.Config {
	f.t.Helper()
	f.exec("CREATE TABLE {name}.events (id BIGINT PRIMARY KEY, kind TEXT, who TEXT, payload TEXT, status VARCHAR(10), remark TEXT)")
	f.Outboxes = []outbox.Config{{
		Spec: f.spec("events"), Columns: outbox.Columns{ID: "id", MessageID: "id", Type: "kind", Key: "who", Payload: "payload", Status: "status", Remark: "remark"},
		Statuses: outbox.Statuses{Waiting: "WAITING", Done: "DONE", Failed: "FAILED", Excluded: "EXCLUDED"},
	}}
	return &f.Outboxes[0]
}

// beginRoutes takes the steps of binlane run in MySQL.
func (f *fixture) beginRoutes() error {
	f.t.Helper()
	ctx := f.t.Context()
	host := route.Host{Pipeline: f.Name, Server: f.SourceDSN, Source: f.pool(connect.Source(f.SourceDSN)), State: f.pool(connect.State(f.StateDSN, f.StateSchema))}
	if host.State.PingContext(ctx) != nil {
		must(f.t, state.CreateSchema(ctx, f.pool(connect.State(f.StateDSN, "")), f.StateSchema))
	}
	must(f.t, state.Migrate(ctx, host.State))
	for _, o := range f.Outboxes {
		host.Routes = append(host.Routes, outbox.New(o, host.Source))
	}
	for _, c := range f.Feeds {
		host.Routes = append(host.Routes, feed.New(c, feed.Origin{}, f.pool(connect.Scan(f.SourceDSN))))
	}
	return host.Begin(ctx)
}

func (f *fixture) wantRoutesRefused(words string) {
	f.t.Helper()
	if err := f.beginRoutes(); err == nil || !strings.Contains(err.Error(), words) {
		f.t.Fatalf("the start gave %v, want an error with %q", err, words)
	}
}

func TestWithoutTransfersNothingIsSaidOfThem(t *testing.T) {
	t.Parallel()
	f := routed(t, stacktest.MySQL(t))
	f.addFeed("(id INT PRIMARY KEY)")
	found := f.check().wantWrong()
	var general []string
	for _, finding := range found.all {
		if finding.Route == "" {
			general = append(general, finding.Check)
		}
		for _, word := range []string{"transfer", "executor", "ledger", "tail"} {
			if strings.Contains(strings.ReplaceAll(fmt.Sprint(finding), f.Name, ""), word) {
				t.Errorf("%v speaks of %s", finding, word)
			}
		}
	}
	if want := strings.Fields("connection session version log_bin binlog_format binlog_row_image sync_binlog gtid_mode binlog_retention " +
		"grant_replication_client grant_replication_slave primary state state_durability max_connections kafka"); !slices.Equal(general, want) {
		t.Errorf("got  %s\nwant %s", general, want)
	}

	f.SourceDSN.Passwd += "x"
	f.StateDSN.Passwd += "x"
	f.useKafka(stacktest.ClosedAddress(t))
	found = f.check().wantWrong("connection", "kafka")
	for _, name := range []string{"orders: table", "orders: position", "orders: topic"} {
		found.want(name, check.Unchecked)
	}
}

func TestAnOutboxBesideTransfers(t *testing.T) {
	t.Parallel()
	f := granted(t, stacktest.MySQL(t), "("+usualColumns+")")
	o := f.addOutbox()
	found := f.check().wantWrong("events: table")
	found.want("key", check.OK)
	f.cure(found.want("events: table", check.Wrong, "GRANT SELECT, UPDATE")).wantWrong()

	o.Columns.Payload = "body"
	f.check().wantWrong("events: columns").want("events: columns", check.Wrong, "no column body", "columns.payload")
	f.wantRoutesRefused("no column body")
	o.Columns.Payload = "payload"

	f.exec("REVOKE UPDATE ON {name}.events FROM {name}; GRANT UPDATE (status) ON {name}.events TO {name}; ALTER TABLE {name}.events ENGINE=MyISAM")
	f.wantRoutesRefused("GRANT UPDATE")
	found = f.check().wantWrong("events: engine", "events: grant_update")
	f.cure(found.want("events: engine", check.Wrong, "rolled back"))
	f.cure(found.want("events: grant_update", check.Wrong)).wantWrong()

	o.Columns.ID = "who"
	f.check().wantWrong("events: columns").want("events: columns", check.Wrong, "no unique index")
	o.Columns.Status, o.Columns.Remark = "", ""
	f.check().wantWrong().want("events: sweep", check.Advice, "no unique index", "nothing can clear a gap")

	f.exec("INSERT IGNORE INTO {name}.events (id) VALUES (1)")
	f.check().wantWrong("events: existing").want("events: existing", check.Wrong, "has rows", "publish", "skip")
	f.wantRoutesRefused("set the outbox's existing")
	o.Existing = outbox.Publish
	f.check().wantWrong("events: existing").want("events: existing", check.Wrong, "no unique index")
	o.Existing = outbox.Skip
	f.check().wantWrong().want("events: existing", check.OK, "leaves out")
	must(t, f.beginRoutes())
}

func TestAFeedsTableAndItsStoredRoute(t *testing.T) {
	t.Parallel()
	f := routed(t, stacktest.MySQL(t))
	c := f.addFeed("(id INT NOT NULL, total INT)")
	f.check().wantWrong("orders: columns").want("orders: columns", check.Wrong, "no primary key")
	c.Key, c.Snapshot = []string{"id"}, true
	f.check().wantWrong("orders: columns").want("orders: columns", check.Wrong, "a snapshot needs")
	f.wantRoutesRefused("a snapshot needs")
	c.Snapshot, c.Rename = false, map[string]string{"total": "amount"}
	f.check().wantWrong().want("orders: columns", check.OK, "[id, amount]")
	must(t, f.beginRoutes())

	positions := position.NewStore(f.pool(connect.State(f.StateDSN, f.StateSchema)), f.Name+"/orders")
	must(t, positions.ReportGap(t.Context(), position.Gap{Cause: "statement", Detail: "a write was logged as a statement"}))
	c.SweepOnGap = true
	f.check().wantWrong("orders: position").want("orders: position", check.Wrong, "as a statement", "can be swept")
	f.exec("ALTER TABLE {name}.orders ADD PRIMARY KEY (id)")
	f.check().wantWrong().want("orders: position", check.Advice, "by itself")
	c.SweepOnGap = false
	f.check().wantWrong("orders: position").want("orders: position", check.Wrong, "binlane route sweep orders")

	c.Table.Name, c.Rename = "transfers", nil
	f.check().wantWrong("orders: name").want("orders: name", check.Wrong, "has followed table "+f.Name+".orders")
	f.wantRoutesRefused("has followed")
}

// routes is a step of TestEachServer.
func routes(t *testing.T, server *stack.MySQL) {
	f := routed(t, server)
	c := f.addFeed(`(id BIGINT PRIMARY KEY, user_id BIGINT, unread BIGINT, detail JSON,
		FOREIGN KEY (user_id) REFERENCES {name}.users (id) ON DELETE CASCADE, FOREIGN KEY (unread) REFERENCES {name}.users (id) ON UPDATE CASCADE)`)
	c.Columns = []string{"id", "detail"}
	f.addOutbox()
	f.exec("GRANT SELECT, UPDATE ON {name}.events TO {name}; INSERT INTO {name}.users VALUES (7); INSERT INTO {name}.orders (id, user_id) VALUES (1, 7)")
	f.addCopy("(id BIGINT PRIMARY KEY, serial INT NOT NULL AUTO_INCREMENT, kind ENUM('a') NOT NULL, twice BIGINT AS (id * 2), KEY (serial), own INT NOT NULL)")
	f.exec("GRANT SELECT ON {name}.users TO {name}")
	c.SweepOnGap = true
	must(t, f.beginRoutes())

	before := f.end()
	f.exec("DELETE FROM {name}.users")
	logged, end := f.rowEventsSince(before) > 1, f.end()
	found := f.check().wantWrong("orders/copy: columns", "orders/copy: columns", "orders/copy: grant_copy", "orders/copy: grant_versions")
	if after := f.end(); after != end {
		t.Errorf("the binlog went from %s to %s", end, after)
	}
	found.want("orders: position", check.OK, "can go on")
	f.exec(strings.Join([]string{
		found.want("orders/copy: columns", check.Wrong, "lacks detail").SQL,
		found.want("orders/copy: columns", check.Wrong, "own has no default").SQL,
		found.want("orders/copy: grant_copy", check.Wrong, "lacks INSERT, UPDATE, DELETE").SQL,
		found.want("orders/copy: grant_versions", check.Wrong, "lacks SELECT, INSERT, UPDATE, CREATE").SQL,
	}, "; "))
	// The finding must match what this server really logs.
	c.SweepOnGap = false
	if !logged {
		f.exec(f.check().want("orders: foreign_keys", check.Wrong, "on_gap: sweep").SQL)
	}
	f.check().wantWrong().want("orders: foreign_keys", check.OK)

	if server.Version() == "8.4" {
		f.routesOnAServerThatIsSetAmiss()
	}
}

func (f *fixture) routesOnAServerThatIsSetAmiss() {
	saved := f.end()
	f.exec("FLUSH BINARY LOGS; SET GLOBAL binlog_row_value_options = 'PARTIAL_JSON'; CREATE SCHEMA IF NOT EXISTS unlogged")
	f.purge(saved)
	found := f.check().wantWrong("events: position", "orders: binlog_row_value_options", "orders: position")
	found.want("events: position", check.Wrong, "purged", "binlane route sweep events")
	f.exec(found.want("orders: binlog_row_value_options", check.Wrong, "detail").SQL)

	f.exec("SET GLOBAL read_only = ON")
	found = f.check()
	found.want("primary", check.Wrong, "outbox")
	found.want("events: columns", check.OK)
	found.want("events: grant_update", check.Unchecked)
	found.want("orders/copy: primary", check.Wrong, "the target's dsn")
	f.Outboxes, f.Feeds[0].Table.Schema = nil, "unlogged"
	found = f.check()
	found.want("primary", check.OK, "a replica will do")
	found.want("log_replica_updates", check.Wrong)
	found.want("orders: binlog_filters", check.Wrong, "remove binlog-ignore-db=unlogged")
	f.exec("SET GLOBAL read_only = OFF")
}

func TestTheRoutesTopicsOnApacheKafka(t *testing.T) {
	t.Parallel()
	f := routed(t, stacktest.MySQL(t))
	f.useKafka(stacktest.Kafka(t).Addr())
	c, o := f.addFeed("(id INT PRIMARY KEY)"), f.addOutbox()
	f.exec("GRANT SELECT, UPDATE ON {name}.events TO {name}")
	f.addService("http://"+stacktest.ClosedAddress(t), nil)
	c.Topic, o.Topic, f.Topic.ReplicationFactor = f.Name+".new", f.Name+".{type}", 3
	found := f.check().wantWrong("events: replication_factor", "orders: topic")
	found.want("orders: topic", check.Wrong, "set kafka.replication_factor to 1")
	found.want("events: topic", check.Unchecked, "{type}", "ACLs")

	o.Topic, f.Topic.ReplicationFactor = f.Name+"_events", 1
	found = f.check().wantWrong("events: topic")
	found.want("events: topic", check.Wrong, `only in "." and "_"`)
	found.want("orders: topic", check.OK, "the route creates it, with 2 partitions")

	f.Outboxes = nil
	f.createNamedTopic(c.Topic, 1, kafka.ConfigEntry{ConfigName: "cleanup.policy", ConfigValue: "compact"}, kafka.ConfigEntry{ConfigName: "retention.ms", ConfigValue: "1000"})
	found = f.await("orders: cleanup.policy", check.Advice, "compact").wantWrong()
	found.want("orders: retention.ms", check.Advice, "a target")
	c.Tombstones = true
	f.check().want("orders: cleanup.policy", check.Advice, "a target that is behind")
	f.Targets = nil
	found = f.check()
	if strings.Contains(found.String(), "cleanup.policy") {
		t.Errorf("a feed with tombstones may be compacted, but got:\n%s", found)
	}
}
