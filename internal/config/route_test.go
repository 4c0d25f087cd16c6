package config

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/google/go-cmp/cmp"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/route/feed"
	"github.com/binlane/binlane/internal/route/outbox"
	"github.com/binlane/binlane/internal/route/target"
)

// contractRoutes is the example that users were promised.
const contractRoutes = `outboxes:
  - name: events
    table: shop.outbox
    columns: {id: id, message_id: message_id, type: message_type, key: message_key, payload: payload}
    topic: "shop.{type}"
feeds:
  - name: orders
    table: shop.orders
    topic: shop.orders            # the key is the primary key unless ` + "`key`" + ` names columns
    snapshot: true                # default false
    targets:
      - {name: copy, mysql: {dsn: "${REPORTS_DSN}", table: reports.orders}}
      - {name: crm, http: {url: "http://127.0.0.1:9000/orders"}}
`

const reportsDSN = "copier:s3cret@tcp(reports:3306)/reports"

// withoutTransfers has 3 lines, and needs a route.
const withoutTransfers = "name: payouts\nsource: {dsn: 'app:s3cret@tcp(db:3306)/'}\nkafka: {brokers: [kafka:9092]}\n"

const (
	// anOutbox and aFeed have 7 lines, and end inside the route.
	anOutbox = withoutTransfers + "outboxes:\n- name: events\n  table: shop.outbox\n  topic: shop.{type}\n"
	aFeed    = withoutTransfers + "feeds:\n- name: orders\n  table: shop.orders\n  topic: shop.orders\n"
	// aTarget has 9 lines, and ends inside the target. aService has 11, and ends inside http.
	aTarget  = aFeed + "  targets:\n  - name: to\n"
	aService = aTarget + "    http:\n      url: http://crm/?token=s3cret\n"
)

var (
	eventsSpec   = route.Spec{Name: "events", Table: cdc.Table{Schema: "shop", Name: "outbox"}, Topic: "shop.{type}"}
	ordersSpec   = route.Spec{Name: "orders", Table: cdc.Table{Schema: "shop", Name: "orders"}, Topic: "shop.orders"}
	usualColumns = outbox.Columns{ID: "id", MessageID: "message_id", Type: "message_type", Key: "message_key", Payload: "payload"}
)

func TestRouteValues(t *testing.T) {
	t.Setenv("REPORTS_DSN", reportsDSN)
	t.Setenv("TOKEN", "{a}")
	at := func(address string) target.Endpoint {
		return target.Endpoint{URL: must(url.Parse(address)), Timeout: 20 * time.Second}
	}
	service := func(address string) *target.HTTP {
		return &target.HTTP{Endpoint: at(address), Method: "POST", MaxInFlight: 8}
	}
	contract := func(c *Config, reserved ...string) {
		c.Outboxes = []outbox.Config{{Spec: eventsSpec, Columns: usualColumns, Reserved: reserved}}
		c.Feeds = []feed.Config{{Spec: ordersSpec, Snapshot: true}}
		c.Targets = []target.Config{
			{Feed: ordersSpec, Name: "copy", MySQL: &target.MySQL{DSN: must(mysql.ParseDSN(reportsDSN)), Table: cdc.Table{Schema: "reports", Name: "orders"}, Feed: c.Feeds[0]}},
			{Feed: ordersSpec, Name: "crm", HTTP: service("http://127.0.0.1:9000/orders")},
		}
	}
	for _, test := range []struct {
		name, text string
		transfers  bool
		change     func(*Config)
	}{
		{"the example beside transfers", minimal + contractRoutes, true, func(c *Config) { contract(c, "binlane.payouts", "shop.orders") }},
		{"the example alone", withoutTransfers + contractRoutes, false, func(c *Config) { contract(c, "shop.orders") }},
		{"empty lists", minimal + "outboxes: []\nfeeds:\n", true, func(*Config) {}},
		{"an outbox's defaults", anOutbox, false, func(c *Config) { c.Outboxes = []outbox.Config{{Spec: eventsSpec, Columns: usualColumns}} }},
		{"a feed's defaults", aFeed + "  targets:\n", false, func(c *Config) { c.Feeds = []feed.Config{{Spec: ordersSpec}} }},
		{"all of an outbox", anOutbox + `  columns: {id: a, message_id: a, type: b, key: c, payload: d, time: e, status: f, failures: g, sent_at: h, failed_at: i, remark: j}
  statuses: {waiting: 0, done: 010}
  time_zone: Asia/Seoul
  on_gap: sweep
`, false, func(c *Config) {
			c.Outboxes = []outbox.Config{{
				Spec: eventsSpec, TimeZone: must(time.LoadLocation("Asia/Seoul")),
				Columns: outbox.Columns{
					ID: "a", MessageID: "a", Type: "b", Key: "c", Payload: "d", Time: "e", Status: "f", Failures: "g", SentAt: "h", FailedAt: "i", Remark: "j",
				},
				Statuses: outbox.Statuses{Waiting: "0", Done: "010", Failed: "FAILED", Excluded: "EXCLUDED"},
			}}
			c.Outboxes[0].SweepOnGap = true
		}},
		{"all of a feed", aFeed + "  columns: [id, '`a,b`']\n  rename: {'`a,b`': id, id: ab}\n  key: id\n  when_changed: [c]\n  tombstones: true\n  values: Debezium\n", false, func(c *Config) {
			c.Feeds = []feed.Config{{
				Spec: ordersSpec, Columns: []string{"id", "a,b"}, Rename: map[string]string{"a,b": "id", "id": "ab"},
				Key: []string{"id"}, WhenChanged: []string{"c"}, Tombstones: true, DebeziumValues: true,
			}}
		}},
		{"an outbox's brokers", strings.Replace(anOutbox, "{type}", "events", 1) + `  targets:
  - {name: a, rabbitmq: {url: "amqps://u:p%2F@mq/shop?heartbeat=5", exchange: shop, routing_key: events, moved_from: "amqp://old"}}
  - {name: b, rabbitmq: {url: "amqp://mq", exchange: "", routing_key: events}}
  - {name: c, redis: {url: "redis://:p@ss@cache/2", stream: "{shop}.events"}}
  - {name: d, redis: {url: "REDISS://cache", channel: events}}
`, false, func(c *Config) {
			spec, moved := eventsSpec, at("amqps://u:p%2F@mq/shop?heartbeat=5")
			spec.Topic, moved.MovedFrom = "shop.events", at("amqp://old").URL
			c.Outboxes = []outbox.Config{{Spec: spec, Columns: usualColumns}}
			c.Targets = []target.Config{
				{Feed: spec, Outbox: true, Name: "a", RabbitMQ: &target.RabbitMQ{Endpoint: moved, Exchange: "shop", RoutingKey: "events"}},
				{Feed: spec, Outbox: true, Name: "b", RabbitMQ: &target.RabbitMQ{Endpoint: at("amqp://mq"), RoutingKey: "events"}},
				{Feed: spec, Outbox: true, Name: "c", Redis: &target.Redis{Endpoint: at("redis://:p@ss@cache/2"), Stream: "{shop}.events"}},
				{Feed: spec, Outbox: true, Name: "d", Redis: &target.Redis{Endpoint: at("rediss://cache"), Channel: "events"}},
			}
		}},
		{"all of the targets", aService + `      method: put
      headers: {Authorization: "Bearer ${TOKEN}", host: crm.internal}
      timeout: 1s
      max_in_flight: 1
  - {name: copy, mysql: {dsn: "${REPORTS_DSN}", table: orders}}
  - {name: twin, mysql: {dsn: "${REPORTS_DSN}", table: shop.orders}}
`, false, func(c *Config) {
			dsn := must(mysql.ParseDSN(reportsDSN))
			c.Feeds = []feed.Config{{Spec: ordersSpec, Snapshot: true}} // for the copies
			c.Targets = []target.Config{
				{Feed: ordersSpec, Name: "to", HTTP: &target.HTTP{
					Endpoint: target.Endpoint{URL: must(url.Parse("http://crm/?token=s3cret")), Timeout: time.Second},
					Method:   "PUT", Headers: http.Header{"Authorization": {"Bearer {a}"}, "Host": {"crm.internal"}}, MaxInFlight: 1,
				}},
				{Feed: ordersSpec, Name: "copy", MySQL: &target.MySQL{DSN: dsn, Table: cdc.Table{Schema: "reports", Name: "orders"}, Feed: c.Feeds[0]}},
				{Feed: ordersSpec, Name: "twin", MySQL: &target.MySQL{DSN: dsn, Table: ordersSpec.Table, Feed: c.Feeds[0], Namesake: true}},
			}
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			got, err := load(t, test.text)
			if err != nil {
				t.Fatal(err)
			}
			want := defaults()
			if !test.transfers {
				want.Source, want.Executor = Source{DSN: want.Source.DSN}, nil
			}
			test.change(want)
			if diff := cmp.Diff(want, got, byText); diff != "" || got.HasTransfers() != test.transfers {
				t.Errorf("HasTransfers is %t\n%s", got.HasTransfers(), diff)
			}
		})
	}
}

func TestEachTargetHasItsOwnTLS(t *testing.T) {
	_, load := certified(t)
	c, err := load(inSource("tls: {}") + `feeds:
- name: orders
  table: shop.orders
  topic: shop.orders
  targets:
  - {name: a, http: {url: "https://crm/", tls: {cert_file: client.pem, key_file: client.key}}}
  - {name: b, mysql: {dsn: "u@tcp(reports)/r", table: t, tls: {ca_file: ca.pem}}}
  - {name: c, mysql: {dsn: "u@tcp(reports)/r", table: u}}
`)
	if err != nil {
		t.Fatal(err)
	}
	got := describeTLS(c.Targets[0].HTTP.TLS) + ", " + describeTLS(c.Targets[1].MySQL.DSN.TLS) + ", " + describeTLS(c.Targets[2].MySQL.DSN.TLS)
	if got != "name= as client, name=reports own CA, plaintext" {
		t.Errorf("got %s", got)
	}
}

func TestRouteMistakes(t *testing.T) {
	t.Setenv("SECRET", "s3cret/")
	const http, copied = "feeds[0].targets[0].http", "10: feeds[0].targets[0].mysql"
	swap := func(text, old, replacement string) string { return strings.Replace(text, old, replacement, 1) }
	url := func(url string) string { return swap(aService, "http://crm/?token=s3cret", url) }
	many := withoutTransfers + "feeds:\n"
	for i := range mostRoutes + 1 {
		many += fmt.Sprintf("- {name: f%d, table: a.b, topic: f%[1]d}\n", i)
	}
	wantMistakes(t, []mistake{
		{"nothing to do", withoutTransfers, "2: source.table: required, but not set"},
		{"only empty lists", withoutTransfers + "feeds: []\noutboxes:", "2: source.table: required, but not set"},
		{"fields without a table", swap(aFeed, "/'}", "/', fields: []}"), "2: source.fields: this belongs to a table of transfers; add source.table"},
		{"on_gap without a table", swap(aFeed, "/'}", "/', on_gap: sweep}"), "2: source.on_gap: this is only for a table of transfers; move it to each"},
		{"executor without a table", aFeed + "executor: {url: 'http://s3cret/'}", "8: executor: this belongs to a table of transfers"},
		{"writeback without a table", aFeed + "writeback: {succeeded: A}", "8: writeback: this belongs to a table of transfers"},

		{"no dash", swap(aFeed, "- name", "  name"), "4: feeds: found a mapping; write a list, with a dash before each item"},
		{"a name for a route", withoutTransfers + "feeds: [orders]", "4: feeds[0]: found a single value"},
		{"too many", many, "4: feeds: the list has over 64 items"},
		{"no name", swap(aFeed, "name: orders\n  ", ""), "5: feeds[0].name: required, but not set; add a name for the feed"},
		{"a slash in a name", swap(aFeed, "orders", "a/b"), `5: feeds[0].name: "a/b" is not a valid name`},
		{"one name twice", aFeed + "outboxes: [{name: Orders, table: a.b, topic: c}]", `8: outboxes[0].name: "Orders" is taken`},
		{"no table", swap(anOutbox, "  table: shop.outbox\n", ""), "5: outboxes[0].table: required, but not set"},
		{"no schema", swap(aFeed, "shop.orders", "orders"), `6: feeds[0].table: "orders" has no schema, and source.dsn names no database`},
		{"on_gap", aFeed + "  on_gap: skip", `8: feeds[0].on_gap: "skip" is not allowed; write halt or sweep`},

		{"no topic", swap(aFeed, "  topic: shop.orders\n", ""), "5: feeds[0].topic: required, but not set"},
		{"a type in a feed's topic", swap(aFeed, "topic: shop.orders", "topic: shop.{type}"), `7: feeds[0].topic: "shop.{type}" is not a valid name`},
		{"another placeholder", swap(anOutbox, "{type}", "{key}"), `7: outboxes[0].topic: "shop.{key}" is not a valid name; use at most 249 letters, digits, "_", "-" and ".", and {type}`},
		{"a topic's placeholder without its column", swap(anOutbox, "{type}", "{topic}"), "7: outboxes[0].topic: {topic} stands for the value of columns.topic"},
		{"a topic's column without its placeholder", anOutbox + "  columns: {topic: a}\n", "8: outboxes[0].columns.topic: the outbox's topic has no place"},
		{"another choice for what exists", anOutbox + "  existing: execute\n", `8: outboxes[0].existing: "execute" is not allowed; write publish or skip`},
		{"a bare placeholder", swap(anOutbox, "shop.{type}", "{type}"), "7: outboxes[0].topic: YAML reads unquoted braces as a mapping"},
		{"a topic from a variable", swap(anOutbox, "shop.{type}", "${SECRET}"), "7: outboxes[0].topic: the value from the environment is not a valid name"},
		{"Kafka's own topics", swap(anOutbox, "shop.{type}", "__{type}"), `7: outboxes[0].topic: "__{type}" starts with "__"`},
		{"the transfers' topic", minimal + "feeds: [{name: a, table: b.c, topic: binlane.payouts}]", `12: feeds[0].topic: "binlane.payouts" is the topic of the transfers or of a feed`},
		{"a later feed's topic", anOutbox + "- {name: a, table: b.c, topic: d}\nfeeds: [{name: e, table: b.c, topic: d}]", `8: outboxes[1].topic: "d" is the topic of the transfers or of a feed`},
		{"topics that collide", aFeed + "- {name: a, table: b.c, topic: shop_orders}", `8: feeds[1].topic: "shop_orders" differs from another of the pipeline's topics only in`},

		{"a remark without a status", anOutbox + "  columns: {remark: why}", "8: outboxes[0].columns.remark: binlane writes this column only together with a status"},
		{"a status over the payload", anOutbox + "  columns: {status: Payload}", `8: outboxes[0].columns.status: binlane would write over "Payload"`},
		{"two times in one column", anOutbox + "  columns:\n    status: s\n    sent_at: at\n    failed_at: at", `11: outboxes[0].columns.failed_at: binlane would write over "at"`},
		{"statuses without a status", anOutbox + "  statuses: {done: SENT}", "8: outboxes[0].statuses: the outbox has no status; add columns.status"},
		{"one status twice", anOutbox + "  columns: {status: s}\n  statuses: {failed: done}", `9: outboxes[0].statuses.failed: "done" is also statuses.done`},
		{"the transfers' table", minimal + "outboxes: [{name: a, table: bank.Transfers, topic: b, columns: {status: told, sent_at: execute_at}}]", "12: outboxes[0].columns.status: an outbox may not write to the table of the transfers"},
		{"another outbox's status", anOutbox + "  columns: {status: s}\n- {name: a, table: shop.outbox, topic: b, columns: {status: s}}", "9: outboxes[1].columns.status: another outbox keeps"},
		{"a zone of nothing", anOutbox + "  time_zone: UTC", "8: outboxes[0].time_zone: this is the zone of columns.time alone"},
		{"a list for an outbox's columns", anOutbox + "  columns: [id]", `8: outboxes[0].columns: found a list; write "key: value" pairs`},

		{"no columns", aFeed + "  columns: []", "8: feeds[0].columns: the list is empty"},
		{"columns without brackets", aFeed + "  columns: id, total", `8: feeds[0].columns: "id, total" is not a valid name`},
		{"a column twice", aFeed + "  key: [id, ID]", `8: feeds[0].key[1]: "ID" is listed twice`},
		{"no new name", aFeed + "  rename:\n    total:", "9: feeds[0].rename.total: has no value"},
		{"renamed twice", aFeed + "  rename: {total: a, Total: b}", "8: feeds[0].rename.Total: the column is renamed twice"},
		{"one new name twice", aFeed + "  rename: {a: c, b: c}", `8: feeds[0].rename.b: "c" is another column's new name too`},
		{"Debezium's snapshot mode", aFeed + "  snapshot: initial", `8: feeds[0].snapshot: "initial" is not allowed; write true or false`},

		{"a target without a place", aTarget, "9: feeds[0].targets[0]: a target goes to one place; give it one of http, rabbitmq, redis and mysql"},
		{"a target with two", aService + "    mysql: {dsn: 'u:s3cret@/', table: a.b}", "9: feeds[0].targets[0]: a target goes to one place"},
		{"one target's name twice", aService + "  - {name: TO, http: {url: 'http://a/'}}", `12: feeds[0].targets[1].name: "TO" is taken`},
		{"a URL for the section", aTarget + "    http: http://crm/s3cret", "10: " + http + ": found a single value"},
		{"no URL", aTarget + "    http:", "10: " + http + ".url: required, but not set"},
		{"no scheme", url("crm/s3cret"), "11: " + http + ".url: this is not an http or https URL"},
		{"port", url("http://crm:90000/s3cret"), "11: " + http + ".url: the URL's port is not valid"},
		{"a placeholder in a URL", url("http://crm/s3cret/{id}"), "11: " + http + ".url: a target's URL has no placeholders"},
		{"a user in a URL", url("http://u:s3cret@crm/"), "11: " + http + ".url: the URL holds a user"},
		{"a URL cut at a comma", aTarget + "    http: {url: http://crm/a,s3cret}", "10: " + http + ".url: what follows the comma is not a valid key"},
		{"TLS without https", aService + "      tls: {}", "12: " + http + ".tls: the URL is not https"},
		{"method", aService + "      method: GET", "12: " + http + `.method: "GET" is not allowed; write POST, PUT or PATCH`},
		{"max_in_flight", aService + "      max_in_flight: 0", "12: " + http + `.max_in_flight: "0" is not allowed`},
		{"binlane's header", aService + "      headers: {idempotency-key: s3cret}", "12: " + http + ".headers.idempotency-key: binlane sets this header"},
		{"a header twice", aService + "      headers: {Token: a, token: s3cret}", "12: " + http + ".headers.token: the header is already set"},
		{"a header cut at a comma", aService + "      headers: {A: b,s3cret}", "12: " + http + ".headers: a header has no value"},
		{"a slash in a password", aTarget + "    rabbitmq: {url: 'amqp://u:1/s3cret@mq/', exchange: a}", "10: feeds[0].targets[0].rabbitmq.url: this is not a valid URL; in a password, write %2F"},
		{"a hash in a password", aTarget + "    redis: {url: 'redis://:s3cret#@cache', stream: a}", "10: feeds[0].targets[0].redis.url: this is not a valid URL; in a password"},
		{"another broker's URL", aTarget + "    redis: {url: 'amqp://u:s3cret@mq/', stream: a}", "10: feeds[0].targets[0].redis.url: this is not a redis or rediss URL"},
		{"a name for a database", aTarget + "    redis: {url: 'redis://cache/s3cret', stream: a}", "10: feeds[0].targets[0].redis.url: only a database's number"},
		{"TLS in a URL", aTarget + "    rabbitmq: {url: 'amqps://mq/?keyfile=s3cret', exchange: a}", "10: feeds[0].targets[0].rabbitmq.url: the URL may have only"},
		{"TLS without its scheme", aTarget + "    redis: {url: 'redis://cache', stream: a, tls: {}}", "10: feeds[0].targets[0].redis.tls: the URL is not rediss"},
		{"no exchange or queue", aTarget + "    rabbitmq: {url: 'amqp://mq'}", "10: feeds[0].targets[0].rabbitmq: the messages have nowhere to go"},
		{"a type in a routing key", aTarget + "    rabbitmq: {url: 'amqp://mq', routing_key: 'a.{type}'}", "10: feeds[0].targets[0].rabbitmq.routing_key: a target has no placeholders"},
		{"a stream and a channel", aTarget + "    redis: {url: 'redis://cache', stream: a, channel: b}", "10: feeds[0].targets[0].redis: the records go to one place"},
		{"a target of many topics", anOutbox + "  targets: [{name: a, http: {url: 'http://a/'}}]", "8: outboxes[0].targets: a target reads one topic"},
		{"a copy of an outbox", anOutbox + "  targets: [{name: a, mysql: {}}]", "8: outboxes[0].targets[0].mysql: an outbox has messages and no rows"},
		{"a copy without a snapshot", aTarget + "    mysql: {dsn: 'u:s3cret@/', table: a.b}\n  snapshot: false", "11: feeds[0].snapshot: the feed has a copy, which would lack"},
		{"no DSN", aTarget + "    mysql: {table: a.b}", copied + ".dsn: required, but not set"},
		{"a URL as a DSN", aTarget + "    mysql: {dsn: 'mysql://u:s3cret@db/', table: a.b}", copied + ".dsn: this is a URL, not a DSN"},
		{"a DSN cut at a comma", aTarget + "    mysql: {dsn: u:a,s3cret@/, table: a.b}", copied + ".dsn: what follows the comma is not a valid key"},
		{"no copy", aTarget + "    mysql: {dsn: 'u:s3cret@/'}", copied + ".table: required, but not set"},
		{"a copy without a schema", aTarget + "    mysql: {dsn: 'u:s3cret@/', table: b}", copied + `.table: "b" has no schema, and the target's dsn names no database`},
		{"a copy of Debezium's values", aTarget + "    mysql: {dsn: 'u:s3cret@/', table: a.b}\n  values: debezium", copied + ": a copy cannot be made from Debezium's values"},
		{"a copy of itself in capitals", aTarget + "    mysql: {dsn: 'u:s3cret@tcp(DB)/shop', table: ORDERS}", copied + ".table: this is the feed's own table"},
		{"a copy of itself", aTarget + "    mysql: {dsn: 'u:s3cret@tcp(DB)/shop', table: orders}", copied + ".table: this is the feed's own table"},
	})
}

func TestAdviceAmongNamesakes(t *testing.T) {
	const elsewhere, here = ", so check its place", " (valid here: "
	for _, test := range []struct{ text, want string }{
		{aTarget + "    url: x", "feeds[].targets[].http.url" + elsewhere},
		{aTarget + "    dsn: x", "feeds[].targets[].mysql.dsn" + elsewhere},
		{aTarget + "    table: x", "feeds[].targets[].mysql.table" + elsewhere},
		{aTarget + "    timeout: x", "feeds[].targets[].http.timeout" + elsewhere},
		{aService + "      name: x", "feeds[].targets[].name" + elsewhere},
		{aService + "      ca_file: x", "feeds[].targets[].http.tls.ca_file" + elsewhere},
		{aService + "      tls: {timeout: x}", "feeds[].targets[].http.timeout" + elsewhere},
		{aService + "      tls: {cafile: x}", "feeds[].targets[].http.tls.ca_file" + here},
		{aFeed + "  partitions: 6", "kafka.partitions" + elsewhere},
		{aFeed + "  target: x", "feeds[].targets" + here},
		{aFeed + "  fields: x", here + "name, table, topic, columns,"},
		{aFeed + "  outboxes: x", "outboxes" + elsewhere},
		{aFeed + "targets: x", "feeds[].targets" + elsewhere},
		{anOutbox + "  status: x", "outboxes[].columns.status" + elsewhere},
		{anOutbox + "  key: x", "outboxes[].columns.key" + elsewhere},
		{anOutbox + "  dsn: x", "source.dsn" + elsewhere},
		{withoutTransfers + "outbox: x", "outboxes" + here},

		{minimal + "writeback: {failed: x}", here + "claimed, without_claim, succeeded, rejected, set)"},
		{minimal + "schedule: {time: x}", here + "from, due,"},
		{inSource("columns: {key: x}"), here + "id, user,"},
		{minimal + "mysql: x", here + "name, source,"},
		{minimal + "topic: x", "kafka.topic" + elsewhere},
		{minimal + "table: x", "source.table" + elsewhere},
		{minimal + "export: {method: x}", "export.http.method" + elsewhere},
	} {
		if _, err := load(t, test.text); err == nil || !strings.Contains(err.Error(), " "+strings.TrimSpace(test.want)) {
			t.Errorf("got %v, want %s", err, test.want)
		}
	}
}
