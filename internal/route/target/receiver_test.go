package target

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/segmentio/kafka-go"
)

// message returns one of an outbox.
func message(key, id, kind, payload string) *record {
	r := &record{key: []byte(key), headers: []kafka.Header{{Key: "id", Value: []byte(id)}, {Key: "type", Value: []byte(kind)}}}
	if payload != "" {
		r.value = []byte(payload)
	}
	return r
}

func TestAReceiverIsKnownByWhatItsAddressMeans(t *testing.T) {
	t.Parallel()
	// A receiver is written as its URL, and then its other names.
	identify := func(text string) identities {
		words := append(strings.Split(text, " "), "", "")
		switch at := endpoint(t, words[0]); at.URL.Scheme[:4] {
		case "http":
			return (&HTTP{Endpoint: at, Headers: http.Header{"Host": words[1:2], "Authorization": words[2:3]}}).identify()
		case "amqp":
			return (&RabbitMQ{Endpoint: at, Exchange: words[1], RoutingKey: words[2]}).identify()
		default:
			return (&Redis{Endpoint: at, Stream: words[1], Channel: words[2]}).identify()
		}
	}
	seen := map[string]string{}
	for _, spellings := range [][]string{
		{"http://crm/a", "https://CRM.:443/a/", "http://crm:80/%61?token=1&api_key=2", "http://crm/a  Bearer"},
		{"http://crm/a other"}, {"http://crm/b"}, {"http://crm:81/a"}, {"http://erp/a"},
		{"http://crm/a?table=x&y=1", "http://crm/a?y=1&table=x&sig=3"}, {"http://crm/a?table=z&y=1"},
		{"amqp://u:p@localhost e k", "amqp://v:q@127.0.0.1:5672/?heartbeat=1 e k", "amqps://[::1]/%2F e k"},
		{"amqp://localhost/v e k"}, {"amqp://localhost f k"}, {"amqp://localhost e l"},
		{"redis://cache s", "rediss://:p@cache:6379/0 s"}, {"redis://cache/10 s"}, {"redis://cache/1 s"}, {"redis://cache t"},
		{"redis://cache  s", "redis://cache/1  s"},
	} {
		identity := identify(spellings[0]).now
		equal(t, "the other receiver with the identity of "+spellings[0], seen[identity], "")
		seen[identity] = spellings[0]
		for _, other := range spellings {
			equal(t, "the identity of "+other, identify(other).now, identity)
		}
	}
}

// asTheFirstRelease stores the progress without its destination.
func (s *scene) asTheFirstRelease() {
	progress, err := s.Peek(s.t.Context())
	must(s.t, err)
	progress.Destination = ""
	s.seed(progress)
}

func progressBelongsToOneService(t *testing.T, s *scene) {
	base, count := s.HTTP.URL, int64(0)
	visit := func(want string) {
		t.Helper()
		count++
		s.produce(0, changed("a", int(count)))
		stop := s.start()
		s.settle(0, count)
		stop()
		s.took(want)
	}
	visit("a1")
	s.asTheFirstRelease()
	visit("a1 a2")
	s.HTTP.URL, s.HTTP.MovedFrom = parseURL(t, base.String()+"/moved"), base
	visit("a1 a2 a3")
	s.HTTP.MovedFrom = nil
	visit("a1 a2 a3 a4")
	s.HTTP.URL.Path = "/other"
	visit("a1 a2 a3 a4 a1 a2 a3 a4 a5")
}

func progressBelongsToOneCopy(t *testing.T, s *scene) {
	first, second := s.toCopy(), s.toCopy()
	var rows []string
	visit := func(m *mirror, delivered uint64) {
		t.Helper()
		id := string(rune('a' + len(rows)))
		rows = append(rows, `{"id":"`+id+`","v":null}`)
		s.MySQL = &m.MySQL
		s.produce(0, changed(id, len(rows)))
		s.Tracker.Passed.Store(0)
		stop := s.start()
		s.settle(0, int64(len(rows)))
		stop()
		m.has(rows...)
		equal(t, "the records that were delivered", s.Tracker.Passed.Load(), delivered)
	}
	visit(first, 1)
	visit(second, 2)
	visit(first, 3)
	first.DSN.Addr = strings.Replace(first.DSN.Addr, "127.0.0.1", "localhost", 1)
	visit(first, 1)
	s.asTheFirstRelease()
	visit(first, 1)
}

func anOutboxsMessagesReachAServiceWithTheirNames(t *testing.T, s *scene) {
	got := make(chan string, 3)
	service := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var values []string
		for _, name := range []string{"Idempotency-Key", "Message-Id", "Message-Key", "Message-Type", "Content-Type", "Content-Length"} {
			values = append(values, r.Header.Get(name))
		}
		got <- strings.Join(values, " ")
	}))
	t.Cleanup(service.Close)
	s.Outbox, s.HTTP.URL = true, parseURL(t, service.URL)
	s.produce(0, message("k\r\n", "m 1", "é", "{}"), message("k\r\n", "m2", "paid", ""))
	s.start()
	s.settle(0, 2)
	prefix := pipeline + ":" + s.Feed.Name + ":"
	equal(t, "the first request", <-got, prefix+"m%201 m%201 k%0D%0A %C3%A9 application/json 2")
	equal(t, "that of a message without a payload", <-got, prefix+"m2 m2 k%0D%0A paid application/octet-stream 0")
}
