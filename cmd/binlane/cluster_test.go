package main

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/sidecar"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/connect"
)

const (
	plainShop = `outboxes: [{name: events, table: {name}.outbox, topic: "{name}.events"}]
feeds: [{name: orders, table: {name}.orders, topic: {name}.orders, targets: [{name: copy, mysql: {dsn: "${REPORTS_DSN}", table: {name}_reports.orders}}]}]
`
	// thousand is a table of so many numbers, in the column n.
	thousand = "(WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 1000) SELECT n FROM s) numbers"
)

func (s *scene) imitate(imitation stack.Imitation) *stack.KafkaProxy {
	proxy, err := stack.StartKafkaProxy(s.kafka.Addr(), imitation)
	must(s.t, err)
	s.t.Cleanup(func() { must(s.t, proxy.Close()) })
	return proxy
}

// withShop writes a configuration with an outbox, a feed and a target, and with each pair of changes replaced in it.
func (s *scene) withShop(changes ...string) {
	s.exec(shopTables)
	s.writeConfig(strings.NewReplacer(changes...).Replace(s.config().YAML()) + s.sql(plainShop))
}

func (s *scene) awaitOrders() { s.awaitCopy("{name}.orders", "{name}_reports.orders") }

func (s *scene) producer(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(s.kafka.Addr()), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
	must(s.t, err)
	s.t.Cleanup(client.Close)
	return client
}

func TestASlowClusterWithASilentBrokerAndNoLZ4ServesEverything(t *testing.T) {
	t.Parallel()
	s := newRouteScene(t, setting{})
	cluster := s.imitate(stack.Imitation{MetadataDelay: 1100 * time.Millisecond, CodecRefusal: int16(kafka.UnsupportedForMessageFormat)})
	silent := newProxy(t, s.kafka.Addr())
	silent.Stall()
	s.withShop(s.kafka.Addr(), silent.Addr()+","+cluster.Addr(), onePartition[0], onePartition[1])
	p := s.serve("run")

	s.drain(spread(150, 50)...)
	refused := cluster.Compressed.Load()
	s.exec("INSERT INTO {name}.orders (id, state) SELECT n, 1 FROM " + thousand)
	s.exec("INSERT INTO {name}.outbox (message_id, message_type, message_key, payload) SELECT n, 'paid', n, REPEAT('x', 100) FROM " + thousand)
	s.awaitOrders()
	s.awaitTopic("{name}.events", 1000)
	if all := cluster.Compressed.Load(); refused != 1 || all != 3 {
		t.Errorf("%d of the relay's batches and %d in all were compressed, want one of each publisher", refused, all)
	}
	s.command(0, "check")
	s.awaitStatusText(0)
	s.awaitReady(p)
	if all, creating := cluster.AllTopics.Load(), cluster.Creating.Load(); all+creating != 0 {
		t.Errorf("%d requests were for all topics, and %d let one be created", all, creating)
	}
}

func TestADeletedTopicIsNotMadeAgainByABrokerThatWould(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{})
	cluster := s.imitate(stack.Imitation{})
	s.configure(s.kafka.Addr(), cluster.Addr())
	p := s.serve("run")
	s.drain(7)
	s.deleteTopic(s.kafkaClient())
	s.book("PREPARATION", 7)
	s.awaitNotReady(p, "was deleted, which")
	s.awaitNotReady(p, "does not take records")
	s.awaitNotReady(s.launch("consume"), "was deleted, which")
	wantWords(t, s.command(exitFailed, "check").Output(), "was deleted, which")
	if creating := cluster.Creating.Load(); creating != 0 {
		t.Errorf("%d requests let the topic be created", creating)
	}
}

// A broker before Kafka 3.1 has topic ids, but takes a fetch only by name.
func TestAFetchByNameTakesNothingInFromAReplacedTopic(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{})
	cluster := s.imitate(stack.Imitation{Newest: map[kmsg.Key]int16{kmsg.Fetch: 11}})
	s.configure(s.kafka.Addr(), cluster.Addr(), onePartition[0], onePartition[1])
	p := s.serve("run")
	s.drain(7)
	s.stop(p)
	s.replaceTopic(1, 5)
	p = s.launch("consume")
	s.awaitNotReady(p, "read partition 0 of topic "+s.topic()+": topic "+s.topic()+" was deleted and made again")
	if strings.Contains(p.Log(), "not a record") {
		t.Error("the new topic's messages were read")
	}
}

func TestAnotherProducersTransactionsAreNeitherLossNorTransfers(t *testing.T) {
	t.Parallel()
	s := newRouteScene(t, setting{sections: []string{"audit: {every: 0}"}})
	s.withShop(onePartition...)
	p := s.serve("run")
	s.drain(7)
	s.exec("INSERT INTO {name}.orders (id, state) VALUES (1, 1)")
	s.awaitOrders()

	// Each message would be acted on outside a transaction: the row is at the trigger status, and the order is new.
	s.exec("SET sql_log_bin = 0; INSERT INTO {table} (id, user_id, amount, account_no, status) VALUES (900, 7, 1, '1', 'PREPARATION'); SET sql_log_bin = 1")
	paid, order := s.messages(1)[0], s.onTopic("{name}.orders")[0]
	producer := s.producer(kgo.TransactionalID(s.name))
	begin := func() {
		must(t, producer.BeginTransaction())
		must(t, producer.ProduceSync(t.Context(),
			&kgo.Record{Topic: s.topic(), Key: []byte(paid.key), Value: []byte(strings.Replace(paid.value, `"transfer_id":"1"`, `"transfer_id":"900"`, 1))},
			&kgo.Record{Topic: s.sql("{name}.orders"), Key: order.key, Value: []byte(strings.ReplaceAll(string(order.value), `"id":1`, `"id":900`))},
		).FirstErr())
	}
	goOn := func() {
		s.drain(7)
		s.exec("UPDATE {name}.orders SET state = state + 1")
		s.awaitOrders()
	}
	for _, end := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit} {
		begin()
		goOn() // while it is open
		must(t, producer.EndTransaction(t.Context(), end))
		goOn()
	}
	begin()
	must(t, producer.EndTransaction(t.Context(), kgo.TryAbort))
	stacktest.Eventually(t, "the last marker to be passed", func() bool {
		r := s.reportOf(p)
		return r.Healthy && r.Backlog != nil && r.Backlog.Total == 0
	})
	s.awaitLog(p, "another producer's transaction")
	s.wantCalls("900", 0)
	s.awaitStatusText(0)
}

// watchReadiness returns a function that fails the test if /readyz has blamed Kafka meanwhile.
func (s *scene) watchReadiness(p *sidecar.Process) (judge func()) {
	stop, failures := make(chan struct{}), make(chan []string)
	go func() {
		var failed []string
		for ; !isClosed(stop); time.Sleep(20 * time.Millisecond) {
			// A busy machine can keep a broker from answering in time.
			if code, body := p.Get("/readyz"); code != http.StatusOK && !strings.Contains(body, "takes offsets again (kafka.(*Client).OffsetCommit: broker") {
				failed = append(failed, body)
			}
		}
		failures <- failed
	}()
	return func() {
		close(stop)
		if failed := <-failures; len(failed) > 0 {
			s.t.Errorf("%d probes failed, the first with %s", len(failed), failed[0])
		}
	}
}

// issuer gives tokens that it says last two seconds.
type issuer struct {
	url    string
	issued atomic.Int32
	down   atomic.Bool
}

func startIssuer(t *testing.T) *issuer {
	i := &issuer{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch id, secret, _ := r.BasicAuth(); {
		case i.down.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		case secret != password || r.PostFormValue("scope") != "kafka" || r.PostFormValue("audience") != "brokers":
			w.WriteHeader(http.StatusUnauthorized)
			_, _ = fmt.Fprintf(w, `{"error":"invalid_client","error_description":%q}`, secret)
		default:
			i.issued.Add(1)
			_, _ = fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer","expires_in":2}`, stack.UnsignedToken(id, time.Now().Add(time.Hour)))
		}
	}))
	t.Cleanup(server.Close)
	i.url = server.URL
	return i
}

func TestQuotasAndEndingSessionsWithOAuth(t *testing.T) {
	t.Parallel()
	stacktest.SkipIfShort(t)
	authority := stacktest.Authority(t, "ca")
	broker, err := stack.StartSecuredKafka(t.Context(), stack.KafkaSecurity{
		Authority: authority, Server: stacktest.Issue(t, authority, stack.Subject{Name: "server"}), User: "binlane", Password: "unused", SessionLife: 3 * time.Second,
	})
	must(t, err)
	t.Cleanup(func() { must(t, broker.Close()) })
	f := &fortress{scene: newScene(t, setting{kafka: broker.Kafka, executor: "rate: 20"}), admin: connect.NewKafka([]string{broker.Addr()})}
	t.Cleanup(f.admin.Close)
	f.allow(kafka.ResourceTypeTopic, kafka.ACLOperationTypeCreate, kafka.ACLOperationTypeWrite, kafka.ACLOperationTypeRead)
	f.allow(kafka.ResourceTypeGroup, kafka.ACLOperationTypeRead)
	must(t, stack.SetQuota(t.Context(), broker.Addr(), "consumer_byte_rate", 30<<10))
	must(t, stack.SetQuota(t.Context(), broker.Addr(), "producer_byte_rate", 1<<10))
	s, tokens := f.scene, startIssuer(t)
	bearer := func(keys string) {
		s.configure(broker.Addr(), broker.SASLPlaintext, "session_timeout: 2s", "session_timeout: 30s, sasl: {mechanism: oauthbearer, "+keys+"}")
	}
	grant := func(secret string) {
		bearer(fmt.Sprintf("oauth2: {token_url: %q, client_id: binlane, client_secret: %q, scopes: kafka, params: {audience: brokers}}, extensions: {logicalCluster: one}", tokens.url, secret))
	}

	grant(password + "-wrong")
	wantWords(t, s.command(exitFailed, "run", "--listen", "127.0.0.1:0").Log(), "invalid_client", "correct kafka.sasl.oauth2")
	grant(password)
	tokens.down.Store(true)
	p := s.launch("run")
	s.awaitNotReady(p, "start the issuer of its tokens")
	tokens.down.Store(false)
	s.awaitReady(p)
	s.drain(1)

	// Each quota allows about eleven seconds' worth at once, which these exceed.
	judge, began, filler := s.watchReadiness(p), time.Now(), s.producer(kgo.ProducerBatchCompression(kgo.NoCompression()))
	for i := range 6 {
		noise := make([]byte, 80<<10)
		_, _ = rand.Read(noise) // never fails
		must(t, filler.ProduceSync(t.Context(), &kgo.Record{Topic: s.topic(), Partition: int32(i % 3), Value: noise}).FirstErr())
	}
	s.drain(spread(45, 15)...)
	s.drain(spread(3, 3)...)
	took := time.Since(began)
	must(t, stack.SetQuota(t.Context(), broker.Addr(), "consumer_byte_rate", 0))
	must(t, stack.SetQuota(t.Context(), broker.Addr(), "producer_byte_rate", 0))
	// This quota throttles every kind of request. It holds fetches back altogether, but not the calls of a lane that is taken in.
	s.book("PREPARATION", spread(40, 1)...)
	s.awaitPayments(50)
	must(t, stack.SetQuota(t.Context(), broker.Addr(), "request_percentage", 0.001))
	s.awaitPayments(min(s.bank.Paid()+6, 89))
	must(t, stack.SetQuota(t.Context(), broker.Addr(), "request_percentage", 0))
	s.awaitPaid()
	judge()
	if joined := strings.Count(p.Log(), `"consuming"`); took < 6*time.Second || joined != 1 || tokens.issued.Load() < 2 {
		t.Errorf("it took %s, joined the group %d times, and got %d tokens; want a quota's wait, one generation, and a renewal", took, joined, tokens.issued.Load())
	}
	s.stop(p)

	bearer("token_file: token")
	write := func(text string) {
		path := filepath.Join(filepath.Dir(s.program.Config), "token")
		must(t, os.WriteFile(path+".new", []byte(text), 0o600))
		must(t, os.Rename(path+".new", path))
	}
	wantWords(t, s.command(exitFailed, "check").Output(), "correct kafka.sasl.token_file")
	write(`{"access_token": "` + password + `"}`)
	wantWords(t, s.command(exitFailed, "check").Output(), "the access token alone")
	write("\uFEFF" + stack.UnsignedToken("binlane", time.Now().Add(time.Hour)) + "\r\n")
	p = s.serve("run")
	s.drain(1)
	write(stack.UnsignedToken("binlane", time.Now().Add(-time.Hour)))
	s.awaitNotReady(p, "a token that has not expired")
	write(stack.UnsignedToken("binlane", time.Now().Add(time.Hour)))
	s.drain(1)
}
