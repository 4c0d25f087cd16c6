package config

import (
	"net/url"
	"slices"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/redis/go-redis/v9"

	"github.com/binlane/binlane/internal/platform/httpclient"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/route/feed"
	"github.com/binlane/binlane/internal/route/target"
)

// longestAMQPName bounds an exchange's name and a routing key, in bytes.
const longestAMQPName = 255

// readFeedTargets turns the snapshot on for a copy, which would otherwise lack the rows that are there already.
func readFeedTargets(s section, f *feed.Config, c *Config) {
	readTargets(s, target.Config{Feed: f.Spec}, c, func(table value) *target.MySQL {
		switch snapshot := s.get("snapshot"); {
		case f.DebeziumValues:
			table.failf("a copy cannot be made from Debezium's values, which lose some dates; remove the feed's values, or give the copy a feed of its own")
		case !snapshot.absent() && !f.Snapshot:
			snapshot.failf("the feed has a copy, which would lack the rows that the table has already; write true, or remove the key")
		}
		f.Snapshot = true
		m := readCopy(table.section(targetMySQLKeys), f.Spec, c)
		m.Feed = *f
		return m
	})
}

func readOutboxTargets(s section, of route.Spec, c *Config) {
	before := len(c.Targets)
	readTargets(s, target.Config{Feed: of, Outbox: true}, c, func(table value) *target.MySQL {
		table.failf("an outbox has messages and no rows to copy; use http, rabbitmq or redis, or give the table a feed")
		return nil
	})
	if len(c.Targets) > before && strings.Contains(of.Topic, "{") {
		s.get("targets").failf("a target reads one topic; remove the placeholder from the outbox's topic, since each message has its type in a header too")
	}
}

// readTargets takes the route's section, and what its targets have in common.
func readTargets(owner section, t target.Config, c *Config, readTable func(value) *target.MySQL) {
	own := func(k keys) keys {
		if t.Outbox {
			k.prefix = strings.Replace(k.prefix, feedKeys.prefix, outboxKeys.prefix, 1)
		}
		return k
	}
	var taken names
	for _, s := range owner.get("targets").routeList(own(targetKeys), `{name: crm, http: {url: "http://127.0.0.1:9000/orders"}}`) {
		t := t
		t.Name = taken.read(s, "target")
		kinds := slices.DeleteFunc(slices.Clone(s.members), func(e entry) bool { return e.name == "name" })
		if len(kinds) != 1 {
			s.failf("a target goes to one place; give it one of http, rabbitmq, redis and mysql")
			return
		}
		switch kind := kinds[0]; kind.name {
		case "http":
			t.HTTP = readService(kind.section(own(targetHTTPKeys)))
		case "rabbitmq":
			t.RabbitMQ = readRabbitMQ(kind.section(own(targetRabbitMQKeys)))
		case "redis":
			t.Redis = readRedis(kind.section(own(targetRedisKeys)))
		default:
			t.MySQL = readTable(kind.value)
		}
		c.Targets = append(c.Targets, t)
	}
}

// urlForm is what a kind of target takes for a URL.
type urlForm struct {
	// scheme is the one without TLS. An "s" makes the other.
	article, scheme, example string
	// vet fails for what only this kind refuses.
	vet func(v value, u *url.URL)
}

func readEndpoint(s section, form urlForm) target.Endpoint {
	e := target.Endpoint{
		URL: form.read(s.required("url", form.want())), TLS: readTLS(s),
		Timeout: s.get("timeout").duration(20*time.Second, span{time.Millisecond, time.Hour, "1ms to 1h"}),
	}
	if moved := s.get("moved_from"); !moved.absent() {
		e.MovedFrom = form.read(moved)
	}
	if e.TLS != nil && e.URL != nil && e.URL.Scheme == form.scheme {
		s.get("tls").failf("the URL is not %ss; change it, or remove the key", form.scheme)
	}
	return e
}

func (f urlForm) want() string { return `a URL such as "` + f.example + `"` }

// read never shows the URL, or the parser's error, which quotes it.
func (f urlForm) read(v value) *url.URL {
	text := v.secret(f.want())
	u, err := url.Parse(text)
	switch {
	case f.scheme != "http" && strings.Contains(text, "@") && (err != nil || strings.Contains(u.EscapedPath()+u.RawQuery+u.EscapedFragment(), "@")):
		v.failf(`this is not a valid URL; in a password, write %%2F for "/", %%3F for "?", %%23 for "#", %%25 for "%%" and %%20 for a space`)
	case err != nil || u.Scheme != f.scheme && u.Scheme != f.scheme+"s" || u.Hostname() == "":
		v.failf("this is not %s %s or %[2]ss URL; write %s", f.article, f.scheme, f.want())
	case httpclient.Address(&url.URL{Scheme: "http", Host: u.Host}) == "":
		v.failf("the URL's port is not valid; write one from 1 to 65535")
	case f.scheme == "http" && strings.ContainsAny(text, "{} "):
		v.failf("a target's URL has no placeholders or spaces, since the body tells the row; write %s", f.want())
	default:
		f.vet(v, u)
	}
	return u
}

func readService(s section) *target.HTTP {
	form := urlForm{"an", "http", "http://127.0.0.1:9000/orders", func(v value, u *url.URL) {
		if u.User != nil {
			v.failf("the URL holds a user; remove that, and give Authorization in headers")
		}
	}}
	return &target.HTTP{
		Endpoint: readEndpoint(s, form), Method: s.get("method").choice("POST", "POST", "PUT", "PATCH"),
		Headers: readFixedHeaders(s.get("headers")), MaxInFlight: s.get("max_in_flight").integer(8, 1, 1000),
	}
}

func readRabbitMQ(s section) *target.RabbitMQ {
	form := urlForm{"an", "amqp", "amqp://user:password@127.0.0.1:5672/", func(v value, u *url.URL) {
		query := u.Query()
		query.Del("heartbeat")
		query.Del("auth_mechanism")
		if _, err := amqp.ParseURI(u.String()); err != nil || len(query) > 0 {
			v.failf("the URL may have only the parameters heartbeat, in seconds, and auth_mechanism; set the others with the keys tls and timeout")
		}
	}}
	name := func(key string) string {
		text := s.get(key).fixedName()
		if len(text) > longestAMQPName {
			s.get(key).failf("RabbitMQ allows at most %d bytes; write a shorter one", longestAMQPName)
		}
		return text
	}
	q := &target.RabbitMQ{Endpoint: readEndpoint(s, form), Exchange: name("exchange"), RoutingKey: name("routing_key")}
	if q.Exchange == "" && q.RoutingKey == "" {
		s.failf("the messages have nowhere to go; add exchange, or a queue's name as routing_key")
	}
	return q
}

func readRedis(s section) *target.Redis {
	form := urlForm{"a", "redis", "redis://:password@127.0.0.1:6379/0", func(v value, u *url.URL) {
		if _, err := redis.ParseURL(u.String()); err != nil || u.RawQuery != "" {
			v.failf("only a database's number may follow the host, as in /0; set the rest with the keys tls and timeout")
		}
	}}
	r := &target.Redis{Endpoint: readEndpoint(s, form), Stream: s.get("stream").fixedName(), Channel: s.get("channel").fixedName()}
	if (r.Stream == "") == (r.Channel == "") {
		s.failf("the records go to one place; give either stream, which keeps them, or channel")
	}
	return r
}

// fixedName returns "" if the key is absent, or has an empty text.
func (v value) fixedName() string {
	if !v.absent() && v.node.Value == "" && v.node.Tag == "!!str" {
		return ""
	}
	name := v.text("", "a name")
	if strings.Contains(name, "{type}") || strings.Contains(name, "{topic}") {
		v.failf("a target has no placeholders; write one name, since each message has its type in a header")
	}
	return name
}
