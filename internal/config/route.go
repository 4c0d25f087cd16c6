package config

import (
	"regexp"
	"slices"
	"strings"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/route/outbox"
)

// mostRoutes bounds each list, since each route reads the whole binlog for itself.
const mostRoutes = 64

var routeNamePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)

// routeList returns the sections of a list of outboxes, feeds or targets. One with nothing under it is empty.
func (v value) routeList(k keys, example string) (sections []section) {
	if v.blank() {
		return nil
	}
	items := v.items("a list, with a dash before each item, such as [" + example + "]")
	if len(items) > mostRoutes {
		v.failf("the list has over %d items; move some to a pipeline of their own", mostRoutes)
		return nil
	}
	for _, item := range items {
		sections = append(sections, item.section(k))
	}
	return sections
}

// names are those that are taken in one scope.
type names []string

func (n *names) read(s section, what string) string {
	v := s.required("name", "a name for the "+what)
	name := v.matching("", routeNamePattern, `use at most 64 letters, digits, "_", "-" and ".", starting with a letter or a digit`)
	if slices.ContainsFunc(*n, func(taken string) bool { return strings.EqualFold(taken, name) }) {
		v.failf("%s is taken; give each a name of its own", v.shown())
	}
	*n = append(*n, name)
	return name
}

// readSpec is told whether the topic may hold placeholders.
func readSpec(s section, c *Config, taken *names, what string, byRow bool) route.Spec {
	spec := route.Spec{Name: taken.read(s, what), SweepOnGap: s.get("on_gap").choice("halt", "halt", "sweep") == "sweep"}
	spec.Table = readRouteTable(s.required("table", "the table, such as shop.orders"), c.Source.database(), "source.dsn")
	spec.Topic = readRouteTopic(s.required("topic", "the topic to publish to"), c, what, byRow)
	return spec
}

func readRouteTopic(v value, c *Config, what string, byRow bool) string {
	name := v.text("", "a topic's name")
	sample, rule := name, `use at most 249 letters, digits, "_", "-" and "."`
	if byRow {
		sample = outbox.FillTopic(sample, "x")
		rule += ", and " + outbox.TypePlaceholder + " for a message's type or " + outbox.TopicPlaceholder + " for its value of columns.topic"
	}
	all := c.ownTopics()
	for _, o := range c.Outboxes {
		all = append(all, o.Topic)
	}
	collides := func(other string) bool {
		return other != name && strings.ReplaceAll(other, ".", "_") == strings.ReplaceAll(name, ".", "_")
	}
	switch {
	case !topic.IsName(sample):
		v.failf("%s is not a valid name; %s", v.shown(), rule)
	case strings.HasPrefix(name, "__"):
		v.failf(`%s starts with "__", as Kafka's own topics do; choose another name`, v.shown())
	case slices.Contains(c.ownTopics(), name):
		v.failf("%s is the topic of the transfers or of a feed; give the %s one of its own", v.shown(), what)
	case slices.ContainsFunc(all, collides):
		v.failf(`%s differs from another of the pipeline's topics only in "." and "_", which Kafka refuses; choose another name`, v.shown())
	}
	return name
}

// sameTable allows for a server that ignores case.
func sameTable(a, b cdc.Table) bool {
	return strings.EqualFold(a.Schema, b.Schema) && strings.EqualFold(a.Name, b.Name)
}

func readRouteTable(v value, database, dsnKey string) (t cdc.Table) {
	t.Schema, t.Name = readTable(v, database, dsnKey)
	return t
}

func (c *Config) transfersTable() cdc.Table {
	return cdc.Table{Schema: c.Source.Schema, Name: c.Source.Table}
}

// ownTopics are those that binlane itself reads, so far as they are known.
func (c *Config) ownTopics() []string {
	var topics []string
	if c.HasTransfers() {
		topics = append(topics, c.Kafka.Topic)
	}
	for _, f := range c.Feeds {
		topics = append(topics, f.Topic)
	}
	return topics
}

// readRoutes comes after source and kafka.
func readRoutes(root section, c *Config) {
	var taken names
	for _, s := range root.get("feeds").routeList(feedKeys, "{name: orders, table: shop.orders, topic: shop.orders}") {
		f := readFeed(s, readSpec(s, c, &taken, "feed", false))
		readFeedTargets(s, &f, c)
		c.Feeds = append(c.Feeds, f)
	}
	for _, s := range root.get("outboxes").routeList(outboxKeys, `{name: events, table: shop.outbox, topic: "shop.{type}"}`) {
		o := readOutbox(s, c, &taken)
		readOutboxTargets(s, o.Spec, c)
		c.Outboxes = append(c.Outboxes, o)
	}
}

// hasRoutes is asked before the lists are read.
func hasRoutes(root section) bool {
	return slices.ContainsFunc([]string{"outboxes", "feeds"}, func(key string) bool {
		v := root.get(key)
		return !v.blank() && (len(v.node.Content) > 0 || v.node.Value != "")
	})
}

// refuseWithoutTransfers keeps a forgotten source.table from passing for a pipeline that has none.
func refuseWithoutTransfers(s section, keys ...string) {
	for _, key := range keys {
		if v := s.get(key); !v.blank() {
			v.failf("this belongs to a table of transfers; add source.table, or remove the key")
		}
	}
}
