package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/redis/go-redis/v9"
	"github.com/segmentio/kafka-go"
	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/report/status"
)

// block returns the page's first with some words.
func (e example) block(words string) string {
	e.t.Helper()
	i := slices.IndexFunc(e.blocks, func(block string) bool { return strings.Contains(block, words) })
	if i < 0 {
		e.t.Fatalf("the page has no block with %q", words)
	}
	return e.blocks[i]
}

func TestTheTargetsPagesBrokers(t *testing.T) {
	e := newExample(t, "targets.md")
	rabbitMQ, cache := stacktest.RabbitMQ(t), stacktest.Redis(t)
	e.program.Env = append(e.program.Env, "RABBITMQ_URL="+rabbitMQ.URL(), "REDIS_URL="+cache.URL())
	e.exec(e.block("message_id"))
	configuration := e.block("outboxes:")
	e.write(configuration)
	e.watchRaces()
	checked := e.command(1, "check").Output()
	wantWords(t, checked, "notices/queue: rabbitmq", "has no exchange", "notices/stream: redis", "appendonly")

	conn, err := amqp.Dial(rabbitMQ.URL())
	must(t, err)
	defer conn.Close()
	channel, err := conn.Channel()
	must(t, err)
	must(t, channel.ExchangeDeclare(e.name, amqp.ExchangeTopic, true, false, false, false, nil))
	p := e.serve("run")
	e.exec("INSERT INTO {name}.notices (message_id, message_type, message_key, payload) VALUES ('m1', 'paid', '42', 'one'), ('m2', 'sent', '42', 'two')")

	streamHasTwo := e.sql(`binlane_route_records_total{pipeline="{name}",route="notices/stream"} 2`)
	// No queue is bound, which holds up only that target.
	e.awaitMetrics(p, streamHasTwo)
	e.awaitRoute(p, "notices/queue", status.RouteParked, "to no queue")
	e.awaitStatusText(1, "target notices/queue", "bind one")
	stacktest.Eventually(t, "the record to be saved as failed", func() bool {
		_, err := e.program.Run(t.Context(), "route", "skip", "notices/queue")
		return err == nil
	})
	_, err = channel.QueueDeclare(e.name, true, false, false, false, nil)
	must(t, err)
	// The runner that was deposed must not find the queue bound.
	e.awaitQuery("SELECT fence >= 3 FROM {name}_state.targets WHERE target LIKE '%queue'", "1")
	must(t, channel.QueueBind(e.name, "#", e.name, false, nil))
	var m amqp.Delivery
	stacktest.Eventually(t, "a message", func() (some bool) {
		m, some, err = channel.Get(e.name, true)
		must(t, err)
		return some
	})
	if fmt.Sprint(m.MessageId, " ", m.Type, " ", m.RoutingKey, " ", string(m.Body)) != "m2 sent notices two" {
		t.Errorf("the queue got %+v", m)
	}
	e.awaitRoute(p, "notices/queue", status.RouteRunning, "")
	e.stop(p)

	// Another stream gets all that the first has.
	e.write(strings.Replace(configuration, "stream: "+e.name, "stream: other"+e.name, 1))
	wantWords(t, e.command(0, "check").Output(), "notices/stream: progress", "redis.moved_from")
	moved := e.serve("run")
	e.awaitMetrics(moved, streamHasTwo)
	client := redis.NewClient(&redis.Options{Addr: cache.Addr(), Password: stack.BrokerPassword})
	defer client.Close()
	entries, err := client.XRange(t.Context(), "other"+e.name+".notices", "-", "+").Result()
	must(t, err)
	if got := fmt.Sprint(entries[0].Values, entries[1].Values); got != "map[id:m1 key:42 type:paid value:one] map[id:m2 key:42 type:sent value:two]" {
		t.Errorf("the stream has %s", got)
	}
	if all := checked + p.Log() + moved.Log(); strings.Contains(all, stack.BrokerPassword) || !strings.Contains(all, "another destination") {
		t.Errorf("the output has the password, or does not tell of the other stream:\n%s", all)
	}
}

func TestACopyHasTheOldRowsAndADeleteThatWasCompacted(t *testing.T) {
	t.Parallel()
	s := newRouteScene(t, setting{})
	name := s.topic()
	created, err := s.kafkaClient().CreateTopics(t.Context(), &kafka.CreateTopicsRequest{Topics: []kafka.TopicConfig{{
		Topic: name, NumPartitions: 1, ReplicationFactor: 1, ConfigEntries: []kafka.ConfigEntry{
			{ConfigName: "cleanup.policy", ConfigValue: "compact"}, {ConfigName: "segment.ms", ConfigValue: "1"}, {ConfigName: "min.cleanable.dirty.ratio", ConfigValue: "0"},
		},
	}}})
	must(t, err)
	must(t, created.Errors[name])
	s.exec("CREATE TABLE {name}.orders (id INT PRIMARY KEY, v INT); CREATE TABLE {name}_reports.orders LIKE {name}.orders; INSERT INTO {name}.orders VALUES (1, 0), (2, 0)")
	// The feed has run without a snapshot before it gets a copy.
	feed := `name: orders, table: "{name}.orders", topic: ` + name + `, tombstones: true`
	s.onlyRoutes("feeds: [{" + feed + "}]")
	s.stop(s.serve("relay"))
	s.onlyRoutes("feeds: [{" + feed + `, targets: [{name: copy, mysql: {dsn: "${REPORTS_DSN}", table: "{name}_reports.orders"}}]}]`)
	s.serve("relay")
	targets := s.serve("consume")
	s.awaitOrders()
	s.stop(targets)

	s.exec("DELETE FROM {name}.orders WHERE id = 1")
	stacktest.Eventually(t, "only the tombstone to be left", func() bool {
		s.exec("UPDATE {name}.orders SET v = v + 1") // the last segment is never compacted
		records := s.onTopic(name)
		return slices.ContainsFunc(records, func(r routed) bool { return len(r.value) == 0 }) &&
			!slices.ContainsFunc(records, func(r routed) bool { return gjson.GetBytes(r.value, "op").Str == "d" })
	})
	targets = s.serve("consume")
	s.awaitOrders()
	s.awaitRoute(targets, "orders/copy", status.RouteRunning, "compaction: run binlane route sweep orders")
}
