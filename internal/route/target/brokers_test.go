package target

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/redis/go-redis/v9"
	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

// inbox is a place on a real broker, and what a consumer finds there.
type inbox struct {
	// at makes a target's kind that reaches it by a URL.
	at  func(Endpoint) Config
	url *url.URL
	// take returns the values that have come since it was last called.
	take func() []string
}

var inboxes = map[string]func(*testing.T) inbox{"rabbitmq": queueInbox, "stream": streamInbox, "channel": channelInbox}

func rabbitChannel(t *testing.T) *amqp.Channel {
	conn, err := amqp.Dial(stacktest.RabbitMQ(t).URL())
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	channel, err := conn.Channel()
	must(t, err)
	return channel
}

func declareQueue(t *testing.T, channel *amqp.Channel, settings amqp.Table) string {
	queue, err := channel.QueueDeclare(stacktest.Name(t), true, false, false, false, settings)
	must(t, err)
	return queue.Name
}

func drainQueue(t *testing.T, channel *amqp.Channel, queue string) (values []string) {
	for {
		m, some, err := channel.Get(queue, true)
		must(t, err)
		if !some {
			return values
		}
		values = append(values, string(m.Body))
	}
}

func queueInbox(t *testing.T) inbox {
	channel := rabbitChannel(t)
	queue := declareQueue(t, channel, nil)
	return inbox{
		at:   func(e Endpoint) Config { return Config{RabbitMQ: &RabbitMQ{Endpoint: e, RoutingKey: queue}} },
		url:  parseURL(t, stacktest.RabbitMQ(t).URL()),
		take: func() []string { return drainQueue(t, channel, queue) },
	}
}

func redisClient(t *testing.T, server *stack.Redis) *redis.Client {
	client, err := (&Redis{Endpoint: endpoint(t, server.URL())}).client()
	must(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func streamInbox(t *testing.T) inbox {
	client, stream, after := redisClient(t, stacktest.Redis(t)), stacktest.Name(t), "0"
	return inbox{
		at:  func(e Endpoint) Config { return Config{Redis: &Redis{Endpoint: e, Stream: stream}} },
		url: parseURL(t, stacktest.Redis(t).URL()),
		take: func() (values []string) {
			entries, err := client.XRange(t.Context(), stream, "("+after, "+").Result()
			must(t, err)
			for _, entry := range entries {
				values, after = append(values, entry.Values["value"].(string)), entry.ID
			}
			return values
		},
	}
}

func channelInbox(t *testing.T) inbox { return subscribe(t, stacktest.Name(t)) }

func subscribe(t *testing.T, channel string) inbox {
	subscription := redisClient(t, stacktest.Redis(t)).Subscribe(t.Context(), channel)
	t.Cleanup(func() { _ = subscription.Close() })
	_, err := subscription.Receive(t.Context())
	must(t, err)
	return inbox{
		at:  func(e Endpoint) Config { return Config{Redis: &Redis{Endpoint: e, Channel: channel}} },
		url: parseURL(t, stacktest.Redis(t).URL()),
		take: func() (values []string) {
			must(t, subscription.Ping(t.Context()))
			for {
				received, err := subscription.Receive(t.Context())
				must(t, err)
				m, more := received.(*redis.Message)
				if !more {
					return values
				}
				values = append(values, m.Payload)
			}
		},
	}
}

// through returns the way to the inbox by another address.
func (i inbox) through(address string) Endpoint {
	u := *i.url
	u.Host = address
	return Endpoint{URL: &u, Timeout: time.Minute}
}

func (i inbox) proxy(t *testing.T) *stack.Proxy {
	proxy, err := stack.StartProxy(i.url.Host)
	must(t, err)
	t.Cleanup(func() { _ = proxy.Close() })
	return proxy
}

// opened is a destination without a runner.
type opened struct {
	destination
	t *testing.T
}

func openAlone(t *testing.T, config Config) opened {
	config.Feed.Name = "orders"
	to, err := config.kind().open(&Target{Config: config, Pipeline: pipeline})
	must(t, err)
	t.Cleanup(to.close)
	return opened{to, t}
}

// send makes one call, with a record of each value, and returns the outcomes.
func (o opened) send(values ...string) (outcomes []error) {
	var records []*record
	for _, value := range values {
		records = append(records, &record{value: []byte(value)})
	}
	o.deliver(o.t.Context(), records)
	for _, r := range records {
		outcomes = append(outcomes, r.err)
	}
	return outcomes
}

// saysOfBroker is says, for an error that must not hold the password either.
func saysOfBroker(t *testing.T, err error, words string) {
	t.Helper()
	says(t, err, words)
	if strings.Contains(err.Error(), stack.BrokerPassword) {
		t.Fatalf("the error has the password: %v", err)
	}
}

func eachInbox(t *testing.T, test func(*testing.T, inbox)) {
	var all sync.WaitGroup
	for name, create := range inboxes {
		all.Go(func() { t.Run(name, func(t *testing.T) { test(t, create(t)) }) })
	}
	all.Wait()
}

func TestABrokerGetsEachKeyInOrderThroughBrokenConnections(t *testing.T) {
	t.Parallel()
	const keys, count = 7, 420
	shared := newState(t)
	eachInbox(t, func(t *testing.T, box inbox) {
		s, proxy := newScene(t, shared), box.proxy(t)
		s.pointAt(box.at(box.through(proxy.Addr())))
		proxy.Delay(10 * time.Millisecond)
		s.start()
		for first := 0; first < count; first += count / 4 {
			var records []*record
			for n := first; n < first+count/4; n++ {
				records = append(records, changed(strconv.Itoa(n%keys), n))
			}
			trips := proxy.RoundTrips()
			s.produce(0, records...)
			stacktest.Eventually(t, "a call", func() bool { return proxy.RoundTrips() > trips })
			proxy.Cut()
			s.settle(0, int64(first+count/4))
		}
		equal(t, "the records that count as delivered", s.Tracker.Passed.Load(), count)
		next := make([]int, keys)
		for _, value := range box.take() {
			key := gjson.Get(value, "after.id").Int()
			switch got, want := gjson.Get(value, "version").Str, version(next[key]*keys+int(key)); {
			case got > want:
				t.Fatalf("key %d had %s before %s", key, got, want)
			case got == want:
				next[key]++
			}
		}
		equal(t, "the records of each key", next, slices.Repeat([]int{count / keys}, keys))
	})
}

func TestASilentBrokerTimesOutAndIsCalledAgain(t *testing.T) {
	t.Parallel()
	eachInbox(t, func(t *testing.T, box inbox) {
		proxy := box.proxy(t)
		to := openAlone(t, box.at(box.through(proxy.Addr())))
		must(t, errors.Join(to.send("a")[0], to.send("b")[0]))
		proxy.Stall()
		// The first is more than a socket takes, and the last finds no connection left.
		for _, value := range []string{strings.Repeat("x", 8<<20), secret, secret} {
			ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
			r := &record{value: []byte(value)}
			to.deliver(ctx, []*record{r})
			cancel()
			saysOfBroker(t, r.err, "gave no answer in time")
		}
		proxy.Cut()
		proxy.Flow()
		must(t, to.send("c")[0])
		values := box.take()
		equal(t, "the first and the last value", values[0]+values[len(values)-1], "ac")
	})
}

// secure returns an address that speaks TLS, wants a client certificate, and leads to a server.
func secure(t *testing.T, server string, authority stack.Certificate) string {
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{
		Certificates: []tls.Certificate{stacktest.Issue(t, authority, stack.Subject{Name: "server", Hosts: []string{"127.0.0.1"}}).Certificate},
		ClientAuth:   tls.RequireAndVerifyClientCert, ClientCAs: authority.Pool(),
	})
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if behind, err := net.Dial("tcp", server); err == nil {
				go pipe(behind, client)
				go pipe(client, behind)
			}
		}
	}()
	return listener.Addr().String()
}

// tested returns what binlane check would say of a broker.
func tested(t *testing.T, config Config) error {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if config.RabbitMQ != nil {
		return config.RabbitMQ.Test(ctx)
	}
	_, _, err := config.Redis.Test(ctx)
	return err
}

// refuses checks that a call and a test both fail with the words.
func refuses(t *testing.T, config Config, words string) {
	t.Helper()
	saysOfBroker(t, openAlone(t, config).send(secret)[0], words)
	saysOfBroker(t, tested(t, config), words)
}

func TestTheWayToABrokerIsExplained(t *testing.T) {
	t.Parallel()
	eachInbox(t, func(t *testing.T, box inbox) {
		refuses(t, box.at(box.through(stacktest.ClosedAddress(t))), "cannot be reached (connect: connection refused)")
		wrong := box.through(box.url.Host)
		wrong.URL.User = url.UserPassword(box.url.User.Username(), secret)
		refuses(t, box.at(wrong), "correct the user and the password")

		authority := stacktest.Authority(t, "ca")
		secured := box.through(secure(t, box.url.Host, authority))
		refuses(t, box.at(secured), "whose scheme says whether TLS is used")
		secured.URL.Scheme += "s"
		refuses(t, box.at(secured), "tls.ca_file")
		secured.TLS = &tls.Config{RootCAs: authority.Pool(), Certificates: []tls.Certificate{stacktest.Issue(t, authority, stack.Subject{Name: "client"}).Certificate}}
		must(t, errors.Join(tested(t, box.at(secured)), openAlone(t, box.at(secured)).send("a")[0]))
		equal(t, "what has come", box.take(), []string{"a"})
	})
}

func TestRabbitMQKeepsWhatAMessageSaysOfItself(t *testing.T) {
	t.Parallel()
	channel := rabbitChannel(t)
	queue := declareQueue(t, channel, nil)
	config := Config{RabbitMQ: &RabbitMQ{Endpoint: endpoint(t, stacktest.RabbitMQ(t).URL()), RoutingKey: queue}}
	receive := func(r *record) string {
		openAlone(t, config).deliver(t.Context(), []*record{r})
		m, _, err := channel.Get(queue, true)
		must(t, errors.Join(r.err, err))
		return fmt.Sprintf("%d %s %s %s %v %.20s", m.DeliveryMode, m.MessageId, m.Type, m.ContentType, m.Headers, m.Body)
	}
	equal(t, "a feed's", receive(&record{key: []byte("k"), value: []byte("{}")}), "2 shop:orders:44136fa355b3678a1146ad16f7e8649e  application/json map[key:k] {}")
	config.Outbox = true
	equal(t, "an outbox's", receive(message("k", "m1", "paid", "text")), "2 m1 paid application/octet-stream map[id:m1 key:k type:paid] text")
	long := strings.Repeat("x", 300)
	equal(t, "one with long names", receive(message("k", long, long, "1"))[:85], "2 0d4e2ca9e9cbced7a7a5380eb29e1a3783b9b6d0db72de36a1051038e1c1fbc7  application/json ")
}

func TestRabbitMQCountsOnlyWhatAQueueHasTaken(t *testing.T) {
	t.Parallel()
	channel, name := rabbitChannel(t), stacktest.Name(t)
	config := Config{RabbitMQ: &RabbitMQ{Endpoint: endpoint(t, stacktest.RabbitMQ(t).URL()), RoutingKey: name}}
	refuses(t, config, "has no queue")
	config.RabbitMQ.Exchange = name
	refuses(t, config, "has no exchange")
	elsewhere := *config.RabbitMQ
	elsewhere.URL = elsewhere.URL.JoinPath("nowhere")
	refuses(t, Config{RabbitMQ: &elsewhere}, "refuses the virtual host")

	must(t, channel.ExchangeDeclare(name, amqp.ExchangeDirect, false, false, false, false, nil))
	to := openAlone(t, config)
	for _, err := range to.send(slices.Repeat([]string{secret}, rabbitRecords)...) {
		says(t, err, "to no queue: bind one")
	}
	queue := declareQueue(t, channel, amqp.Table{amqp.QueueMaxLenArg: 2, amqp.QueueOverflowArg: amqp.QueueOverflowRejectPublish})
	must(t, channel.QueueBind(queue, name, name, false, nil))
	outcomes := to.send("a", "b", secret)
	must(t, errors.Join(outcomes[0], outcomes[1]))
	says(t, outcomes[2], "make room in the queue that is full")
	equal(t, "the queue", drainQueue(t, channel, queue), []string{"a", "b"})

	outcomes = to.send(strings.Repeat("x", 16<<20+1), "c")
	says(t, outcomes[0], "max_message_size")
	equal(t, "a refusal, and the outcome beside it", []any{isRefusal(outcomes[0]), outcomes[1]}, []any{true, nil})
	equal(t, "the queue", drainQueue(t, channel, queue), []string{"c"})
}

// It is not parallel, since an alarm blocks every publisher.
func TestARabbitMQThatIsShortOfMemorySaysSo(t *testing.T) {
	server, box, user := stacktest.RabbitMQ(t), queueInbox(t), stacktest.Name(t)
	must(t, server.Eval(t.Context(), fmt.Sprintf(`rabbit_auth_backend_internal:add_user(<<%q>>, <<"p">>, <<>>),
		rabbit_auth_backend_internal:set_permissions(<<%[1]q>>, <<"/">>, <<>>, <<>>, <<".*">>, <<>>),
		vm_memory_monitor:set_vm_memory_high_watermark(0.0).`, user)))
	relieve := sync.OnceFunc(func() {
		must(t, server.Eval(context.Background(), "vm_memory_monitor:set_vm_memory_high_watermark(0.6)."))
	})
	defer relieve()
	hasty := box.through(box.url.Host)
	hasty.Timeout = 500 * time.Millisecond
	to := openAlone(t, box.at(hasty))
	stacktest.Eventually(t, "a call that is blocked", func() bool {
		return strings.Contains(fmt.Sprint(to.send("a")[0]), "blocks its publishers, being low on memory")
	})
	relieve()
	stacktest.Eventually(t, "a call that succeeds", func() bool { return to.send("b")[0] == nil })

	reader := box.through(box.url.Host)
	reader.URL.User = url.UserPassword(user, "p")
	refuses(t, box.at(reader), "give it the write permission")
}

func TestARedisThatTakesNoEntrySaysWhy(t *testing.T) {
	t.Parallel()
	server := stacktest.OwnRedis(t, stack.RedisOptions{})
	client := redisClient(t, server)
	do := func(command string) {
		t.Helper()
		var args []any
		for word := range strings.FieldsSeq(command) {
			args = append(args, word)
		}
		must(t, client.Do(t.Context(), args...).Err())
	}
	config := Config{Outbox: true, Redis: &Redis{Endpoint: endpoint(t, server.URL()), Stream: "s"}}
	for _, c := range []struct{ harm, words, cure string }{
		{"SET s 1", "holds something else", "DEL s"},
		{"CONFIG SET maxmemory 1", "OOM: it is out of memory", "CONFIG SET maxmemory 0"},
		{"CONFIG SET min-replicas-to-write 1", "too few of its replicas", "CONFIG SET min-replicas-to-write 0"},
		{"ACL SETUSER default -xadd", "NOPERM: let the user run", "ACL SETUSER default +xadd"},
		{"ACL SETUSER default -multi", "NOPERM: let the user run", "ACL SETUSER default +multi"},
		{"ACL SETUSER default -discard", "NOPERM: let the user run", "ACL SETUSER default +discard"},
		{"ACL SETUSER default -exec", "NOPERM: let the user run", "ACL SETUSER default +exec"},
	} {
		do(c.harm)
		refuses(t, config, c.words)
		to := openAlone(t, config)
		says(t, to.send(secret)[0], c.words)
		do(c.cure)
		equal(t, "the outcome after "+c.cure, to.send("a")[0], nil)
		equal(t, "the entries after "+c.cure, client.XLen(t.Context(), "s").Val(), 1)
		do("DEL s")
	}
	advice, _, err := config.Redis.Test(t.Context())
	must(t, err)
	says(t, errors.New(advice), "a crash there loses entries")

	r := message("k", "m1", "paid", "text")
	openAlone(t, config).deliver(t.Context(), []*record{r})
	entries, err := client.XRange(t.Context(), "s", "-", "+").Result()
	must(t, errors.Join(r.err, err))
	equal(t, "the entries", len(entries), 1)
	equal(t, "the entry", entries[0].Values, map[string]any{"id": "m1", "key": "k", "type": "paid", "value": "text"})
}

func aChannelKeepsRecordsUntilSomeoneListens(t *testing.T, s *scene) {
	s.pointAt(Config{Outbox: true, Redis: &Redis{Endpoint: endpoint(t, stacktest.Redis(t).URL()), Channel: s.Feed.Name}})
	advice, _, err := s.Redis.Test(t.Context())
	must(t, err)
	says(t, errors.New(advice), "no subscriber listens")
	s.produce(0, message("a", "1", "t", "first"), message("a", "2", "t", "second"), message("a", "3", "t", "third"))
	s.start()
	s.settle(3, 3)
	says(t, errors.New(s.Tracker.Standing().Obstacle), "no subscriber listens")
	_, err = s.Skip(t.Context(), false)
	must(t, err)
	s.settle(2, 3)
	box := subscribe(t, s.Feed.Name)
	s.settle(0, 3)
	equal(t, "what has come", box.take(), []string{"second", "third"})
}
