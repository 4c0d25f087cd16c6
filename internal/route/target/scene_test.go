package target

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/segmentio/kafka-go"
	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/connect"
	"github.com/binlane/binlane/internal/platform/health"
	"github.com/binlane/binlane/internal/platform/state"
	"github.com/binlane/binlane/internal/platform/topic"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/route/feed"
	"github.com/binlane/binlane/position"
)

// request is one that the service has answered.
type request struct {
	key, idempotencyKey string
	// n is the number of the record's version.
	n, status int
	at        time.Time
}

// scene is a target with a topic and a service of its own. The test plays the feed.
type scene struct {
	*Target
	t     *testing.T
	topic *topic.Topic

	mu sync.Mutex
	// answer gives a request's status. It is nil for 200.
	answer   func(request, http.Header) int
	requests []request
}

// newState returns a target that has only its state and its cluster, for scenes to share.
func newState(t *testing.T) *Target {
	server := stacktest.MySQL(t)
	where := copyIn(t, server, stacktest.Open(t, server))
	db, err := connect.State(where.DSN, where.Table.Schema)
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	must(t, state.Migrate(t.Context(), db))
	cluster := connect.NewKafka([]string{stacktest.Kafka(t).Addr()})
	t.Cleanup(cluster.Close)
	return &Target{State: db, Kafka: cluster}
}

func newScene(t *testing.T, shared *Target) *scene {
	s, name := &scene{t: t}, stacktest.Name(t)
	service := httptest.NewServer(s)
	t.Cleanup(service.Close)
	s.Target = &Target{Pipeline: pipeline, State: shared.State, Kafka: shared.Kafka, Config: Config{
		Feed: route.Spec{Name: name, Table: orders, Topic: name}, Name: "crm",
		HTTP: &HTTP{Endpoint: endpoint(t, service.URL), Method: http.MethodPost, MaxInFlight: 4},
	}}
	s.Tracker.Attach(s.FullName(), health.NewBoard(zerolog.Nop()))
	s.topic = &topic.Topic{Kafka: s.Kafka, Name: name}
	s.createTopic()
	return s
}

// pointAt gives the target another kind.
func (s *scene) pointAt(kind Config) {
	kind.Feed, kind.Name = s.Feed, s.Name
	s.Config = kind
}

func (s *scene) createTopic() {
	stacktest.Eventually(s.t, "the topic", func() bool {
		_, err := s.topic.Ensure(s.t.Context(), topic.Spec{Name: s.topic.Name, Partitions: 1, ReplicationFactor: 1})
		return err == nil
	})
}

func (s *scene) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	got := request{key: gjson.GetBytes(body, "after.id").Str, idempotencyKey: r.Header.Get("Idempotency-Key"), status: http.StatusOK, at: time.Now()}
	_, _ = fmt.Sscanf(gjson.GetBytes(body, "version").Str, "%d.%d.%d.", new(int), new(int), &got.n)
	s.mu.Lock()
	answer := s.answer
	s.mu.Unlock()
	if answer != nil {
		got.status = answer(got, w.Header())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, got)
	w.WriteHeader(got.status)
}

func (s *scene) answerWith(answer func(request, http.Header) int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answer = answer
}

// refuse has the service refuse the record with the nth version, and no other.
func (s *scene) refuse(n int) {
	s.answerWith(func(r request, _ http.Header) int {
		if r.n == n {
			return http.StatusUnprocessableEntity
		}
		return http.StatusOK
	})
}

func (s *scene) answered() []request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// took checks what the service has taken, given as "a1 a3 b2": by key, and each key's in the order of arrival.
func (s *scene) took(want string) {
	s.t.Helper()
	requests := s.answered()
	slices.SortStableFunc(requests, func(x, y request) int { return strings.Compare(x.key, y.key) })
	var got []string
	for _, r := range requests {
		if r.status == http.StatusOK {
			got = append(got, r.key+strconv.Itoa(r.n))
		}
	}
	equal(s.t, "what the service took", strings.Join(got, " "), want)
}

func (s *scene) start() (stop func()) {
	ctx, cancel := context.WithCancel(s.t.Context())
	var running sync.WaitGroup
	running.Go(func() { s.Run(ctx) })
	stop = func() { cancel(); running.Wait() }
	s.t.Cleanup(stop)
	return stop
}

func (s *scene) produce(partition int, records ...*record) {
	s.t.Helper()
	stacktest.Eventually(s.t, "the partition to take records", func() bool {
		batch := make([]kafka.Record, len(records))
		for i, r := range records {
			runner := kafka.Header{Key: feed.TurnHeader, Value: strconv.AppendInt(nil, r.Turn, 10)}
			batch[i] = kafka.Record{Key: kafka.NewBytes(r.key), Value: kafka.NewBytes(r.value), Headers: append(r.headers, runner)}
		}
		result, err := s.Kafka.Client.Produce(s.t.Context(), &kafka.ProduceRequest{
			Topic: s.topic.Name, Partition: partition, RequiredAcks: kafka.RequireAll, Records: kafka.NewRecordReader(batch...),
		})
		return err == nil && result.Error == nil
	})
}

func (s *scene) administer(request kmsg.Request) {
	s.t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(s.Kafka.Brokers...))
	must(s.t, err)
	defer client.Close()
	_, err = client.Request(s.t.Context(), request)
	must(s.t, err)
}

// trim deletes the first partition's records before an offset, as retention does.
func (s *scene) trim(offset int64) {
	s.administer(&kmsg.DeleteRecordsRequest{TimeoutMillis: 30_000, Topics: []kmsg.DeleteRecordsRequestTopic{
		{Topic: s.topic.Name, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: offset}}},
	}})
}

// swept notes, as the feed would, that a snapshot has ended.
func (s *scene) swept(number, since int) {
	s.t.Helper()
	s.noted(route.Note{Sweep: route.Sweep{Number: number, Since: version(since)}})
}

// seed stores progress, as an earlier run would have.
func (s *scene) seed(progress Progress) {
	s.t.Helper()
	_, fence, err := s.take(s.t.Context())
	must(s.t, errors.Join(err, s.save(s.t.Context(), progress.encode(), fence, fence)))
}

// noted stores the feed's note.
func (s *scene) noted(stored route.Note) {
	s.t.Helper()
	note, err := json.Marshal(stored)
	must(s.t, err)
	store := position.NewStore(s.State, pipeline+"/"+s.Feed.Name)
	checkpoint := position.Checkpoint{Position: position.Position{Server: "s", File: "binlog.000001", Offset: 4}, Note: note}
	live, err := store.Peek(s.t.Context())
	if errors.Is(err, position.ErrNotFound) {
		must(s.t, store.Create(s.t.Context(), checkpoint, nil))
		return
	}
	must(s.t, errors.Join(err, store.Save(s.t.Context(), live.Fence, checkpoint)))
}

// await returns the saved progress once it meets a condition.
func (s *scene) await(what string, met func(Progress) bool) (p Progress) {
	s.t.Helper()
	stacktest.Eventually(s.t, what, func() bool {
		var err error
		p, err = s.Peek(s.t.Context())
		must(s.t, err)
		return met(p)
	})
	return p
}

// settle waits until all before the partitions' ends is saved as delivered, but for so many records.
func (s *scene) settle(left int64, ends ...int64) Progress {
	s.t.Helper()
	return s.await(fmt.Sprintf("%d records to be left before %d", left, ends), func(p Progress) bool {
		return slices.EqualFunc(p.Partitions, ends, func(part Part, end int64) bool { return part.Next == end }) &&
			p.Backlog(ends) == left && (p.Stuck != nil) == (left > 0)
	})
}

func (s *scene) awaitNotice(words string) {
	s.t.Helper()
	stacktest.Eventually(s.t, "the notice "+strconv.Quote(words), func() bool {
		notice := s.Tracker.Standing().Notice
		return strings.Contains(notice, words) && (words != "" || notice == "")
	})
}
