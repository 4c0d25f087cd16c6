package target

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/platform/health"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/position"
)

// The scenes mostly wait, so all run at once, whatever -parallel allows.
func TestATargetOnKafka(t *testing.T) {
	t.Parallel()
	shared := newState(t)
	var scenes sync.WaitGroup
	for name, play := range map[string]func(*testing.T, *scene){
		"order":       keysKeepTheirOrderThroughFailures,
		"retry":       aRetryHasTheSameKeyAndWaitsAsAsked,
		"repeats":     repeatsTombstonesAndForeignRecordsAreLeftOut,
		"thaw":        aDeposedFeedsLateRowsAreLeftOutAcrossARestart,
		"restart":     aStuckRecordHoldsOnlyItsKeyAcrossARestart,
		"skip":        skipGivesUpOneRecord,
		"fence":       aDeposedTurnSavesNothing,
		"handover":    aTurnWaitsForTheCallsOfOneThatItDeposed,
		"retention":   lostRecordsAreReportedUntilALaterSnapshot,
		"republished": whatTheRoutePublishesAgainIsReadAgain,
		"recreated":   aTopicMadeAgainIsReadFromItsStart,
		"partitions":  addedPartitionsAreRead,
		"rehashed":    aKeyKeepsItsOrderAcrossARepartition,
		"stale":       metadataThatIsBehindLosesNoProgress,
		"prune":       aCopyIsPrunedOnceTheSnapshotIsDelivered,
		"service":     progressBelongsToOneService,
		"copy":        progressBelongsToOneCopy,
		"outbox":      anOutboxsMessagesReachAServiceWithTheirNames,
		"channel":     aChannelKeepsRecordsUntilSomeoneListens,
		"forgone":     aSnapshotThatLostRecordsPrunesNothing,
	} {
		scenes.Go(func() { t.Run(name, func(t *testing.T) { play(t, newScene(t, shared)) }) })
	}
	scenes.Wait()
}

func keysKeepTheirOrderThroughFailures(_ *testing.T, s *scene) {
	var tried sync.Map
	s.answerWith(func(r request, _ http.Header) int {
		if _, again := tried.LoadOrStore(r.n, true); !again && r.n%37 == 0 {
			return http.StatusInternalServerError
		}
		return http.StatusOK
	})
	var records []*record
	var want []string
	for n := range 200 {
		key := string(rune('a' + n/25))
		records, want = append(records, changed(key, n)), append(want, key+strconv.Itoa(n))
	}
	s.produce(0, records...)
	s.start()
	s.settle(0, 200)
	s.took(strings.Join(want, " "))
}

func aRetryHasTheSameKeyAndWaitsAsAsked(t *testing.T, s *scene) {
	s.answerWith(func(_ request, header http.Header) int {
		s.answerWith(nil)
		header.Set("Retry-After", "2")
		return http.StatusTooManyRequests
	})
	s.produce(0, changed("a", 1), changed("a", 2))
	s.start()
	s.settle(0, 2)
	s.took("a1 a2")
	got := s.answered()
	prefix := pipeline + ":" + s.Feed.Name + ":"
	if !strings.HasPrefix(got[0].idempotencyKey, prefix) || got[1].idempotencyKey != got[0].idempotencyKey || got[2].idempotencyKey == got[0].idempotencyKey {
		t.Errorf("want one key for the two tries, and another for the next record: %+v", got)
	}
	if got[1].at.Before(got[0].at.Add(2 * time.Second)) { // no load can make a call early
		t.Errorf("the retry came before it was asked for: %+v", got)
	}
}

func repeatsTombstonesAndForeignRecordsAreLeftOut(_ *testing.T, s *scene) {
	batch := []*record{found("a", 1), found("b", 1), changed("a", 2), {key: []byte("c")}, changed("b", 3)}
	s.produce(0, append(batch, batch...)...)
	stop := s.start()
	s.settle(0, 10)
	equal(s.t, "the notice after tombstones", s.Tracker.Standing().Notice, "")
	stop()

	foreign := changed("a", 99)
	foreign.value = bytes.Replace(foreign.value, []byte(orders.Name), []byte("other"), 1)
	s.produce(0, changed("a", 2), foreign, &record{value: []byte("no JSON")}, changed("a", 4))
	s.start()
	s.settle(0, 14)
	s.took("a1 a2 a4 b1 b3")
	s.awaitNotice("did not make")
}

func aDeposedFeedsLateRowsAreLeftOutAcrossARestart(_ *testing.T, s *scene) {
	s.produce(0, found("a", 5).in(2), changed("a", 6).in(2))
	stop := s.start()
	s.settle(0, 2)
	stop()

	s.produce(0, found("a", 1).in(1), found("b", 1).in(1), found("b", 7).in(2))
	s.start()
	s.settle(0, 5)
	s.took("a5 a6 b7")
}

func aStuckRecordHoldsOnlyItsKeyAcrossARestart(t *testing.T, s *scene) {
	s.refuse(2)
	s.produce(0, changed("a", 1), changed(secret, 2), changed("a", 3), changed(secret, 4), changed("b", 5))
	stop := s.start()
	equal(t, "the stuck record", *s.settle(2, 5).Stuck, Place{0, 1})
	s.took("a1 a3 b5")
	standing := s.Tracker.Standing()
	says(t, errors.New(standing.Obstacle), "status 422; the record is tried again until it is taken, or until binlane route skip "+s.FullName())
	equal(t, "the subject", standing.Subject, "key s3cret, at offset 1 of partition 0")
	stop()

	s.answerWith(nil)
	s.produce(0, changed(secret, 6))
	s.start()
	s.settle(0, 6)
	s.took("a1 a3 b5 s3cret2 s3cret4 s3cret6")
	equal(t, "the obstacle", s.Tracker.Standing().Obstacle, "")
}

func skipGivesUpOneRecord(t *testing.T, s *scene) {
	s.refuse(1)
	s.produce(0, changed("a", 1), changed("a", 2), changed("b", 3))
	s.start()
	s.settle(2, 3)
	for _, dryRun := range []bool{true, false} {
		place, err := s.Skip(t.Context(), dryRun)
		must(t, err)
		equal(t, "the record given up", place, &Place{0, 0})
	}
	s.settle(0, 3)
	s.took("a2 b3")
	_, err := s.Skip(t.Context(), false)
	equal(t, "a second skip", err, route.ErrNothingRefused)
}

func aDeposedTurnSavesNothing(t *testing.T, s *scene) {
	s.answerWith(func(request, http.Header) int {
		if _, _, err := s.take(t.Context()); err != nil {
			t.Error(err)
		}
		return http.StatusOK
	})
	s.produce(0, changed("a", 1))
	equal(t, "the runner's end", s.runOnce(t.Context()), position.ErrFenced)
	s.took("a1")
	progress, err := s.Peek(t.Context())
	must(t, err)
	equal(t, "the backlog", progress.Backlog([]int64{1}), 1)
}

func aTurnWaitsForTheCallsOfOneThatItDeposed(t *testing.T, s *scene) {
	called := make(chan struct{})
	var calls atomic.Int32
	service := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if calls.Add(1) == 1 {
			close(called)
			<-r.Context().Done() // until the deposed runner hangs up
		}
	}))
	t.Cleanup(service.Close)
	s.HTTP.URL = parseURL(t, service.URL)
	s.produce(0, changed("a", 1))
	deposed := &Target{Config: s.Config, Pipeline: s.Pipeline, State: s.State, Kafka: s.Kafka}
	deposed.Tracker.Attach(s.FullName(), health.NewBoard(zerolog.Nop()))
	ended := make(chan error)
	go func() { ended <- deposed.runOnce(t.Context()) }()
	<-called

	began := time.Now()
	s.start()
	s.settle(0, 1)
	// A busy machine only makes this longer.
	if waited := time.Since(began); waited < handover {
		t.Errorf("the record was sent again after %s", waited)
	}
	equal(t, "the deposed runner's end", <-ended, position.ErrFenced)
}

func lostRecordsAreReportedUntilALaterSnapshot(t *testing.T, s *scene) {
	s.produce(0, changed("a", 1))
	stop := s.start()
	s.settle(0, 1)
	stop()
	s.produce(0, found("a", 3), found("b", 3))
	s.swept(1, 2)
	s.trim(2)

	s.start()
	s.awaitNotice("no longer has records")
	progress := s.await("the first snapshot to be passed", func(p Progress) bool { return p.Swept == 1 })
	equal(t, "the loss, after the snapshot that it was in", progress.Lost, new(1))
	s.produce(0, found("a", 5), found("b", 5))
	s.swept(2, 4)
	s.awaitNotice("")
	s.took("a1 a5 b3 b5")
}

func aTopicMadeAgainIsReadFromItsStart(t *testing.T, s *scene) {
	s.produce(0, changed("a", 5))
	stop := s.start()
	s.settle(0, 1)
	stop()
	stacktest.DeleteTopic(t, stacktest.Kafka(t).Addr(), s.topic.Name)
	s.createTopic()
	s.produce(0, changed("b", 1), changed("b", 2))
	s.start()
	equal(t, "the loss", s.settle(0, 2).Lost, new(0))
	s.took("a5 b1 b2")
	s.awaitNotice("no longer has records")

	place, err := s.Skip(t.Context(), false)
	must(t, err)
	equal(t, "the record given up", place, nil)
	s.awaitNotice("")
}

// The log had a1 b2 c4. It lost the last two, and has grown past them again.
func whatTheRoutePublishesAgainIsReadAgain(t *testing.T, s *scene) {
	s.produce(0, changed("a", 1), changed("b", 2), changed("c", 3), changed("c", 4))
	s.seed(Progress{Partitions: []Part{{Next: 3, Front: Front{Newest: version(4)}}}})
	s.noted(route.Note{Loss: route.Loss{Number: 1, From: []int64{1}}})
	s.start()
	equal(t, "the loss", s.settle(0, 4).Lost, nil)
	s.took("b2 c3 c4")

	s.noted(route.Note{Loss: route.Loss{Number: 2, From: []int64{3}}})
	s.await("the second loss", func(p Progress) bool { return p.Losses == 2 && p.Partitions[0].Next == 4 })
	s.took("b2 c3 c4 c4")
}

func addedPartitionsAreRead(t *testing.T, s *scene) {
	s.produce(0, changed("a", 2))
	s.start()
	s.settle(0, 1)
	s.administer(&kmsg.CreatePartitionsRequest{TimeoutMillis: 30_000, Topics: []kmsg.CreatePartitionsRequestTopic{{Topic: s.topic.Name, Count: 2}}})
	s.produce(1, changed("b", 1))
	equal(t, "the loss", s.settle(0, 1, 1).Lost, nil)
	s.took("a2 b1")
}

// Key a moves to the second partition and back, and b the other way.
func aKeyKeepsItsOrderAcrossARepartition(_ *testing.T, s *scene) {
	s.administer(&kmsg.CreatePartitionsRequest{TimeoutMillis: 30_000, Topics: []kmsg.CreatePartitionsRequestTopic{{Topic: s.topic.Name, Count: 3}}})
	s.produce(0, changed("a", 1), changed("b", 4), changed("a", 5))
	s.produce(1, changed("b", 2), changed("a", 3), changed("b", 6))
	s.produce(2, changed("c", 7))
	s.noted(route.Note{Topics: map[string]route.Written{s.topic.Name: {Rehashes: [][]int64{{1, 1}, {2, 2, 0}, {9, 9, 9}}}}})
	s.start()
	s.settle(0, 3, 3, 1)
	s.took("a1 a3 a5 b2 b4 b6 c7")
}

func metadataThatIsBehindLosesNoProgress(t *testing.T, s *scene) {
	id, err := s.Kafka.TopicID(t.Context(), s.topic.Name, 0)
	must(t, err)
	_, fence, err := s.take(t.Context())
	must(t, errors.Join(err, s.save(t.Context(), (&Progress{TopicID: id, Partitions: make([]Part, 2)}).encode(), fence, fence)))
	equal(t, "the runner's start", (&runner{Target: s.Target, topic: s.topic}).begin(t.Context()), errTopicChanged)
}

func (s *scene) toCopy() *mirror {
	m := newMirror(s.t, stacktest.MySQL(s.t), "id CHAR(1) PRIMARY KEY, v TINYINT")
	s.HTTP, s.MySQL, s.Source = nil, &m.MySQL, m.source
	return m
}

func aCopyIsPrunedOnceTheSnapshotIsDelivered(_ *testing.T, s *scene) {
	m := s.toCopy()
	s.produce(0, changed("a", 1), changed("b", 2), changed("c", 3))
	s.start()
	s.settle(0, 3)
	m.exec("UPDATE copy SET v = 1") // which shows that a row was not deleted in between
	s.produce(0, found("a", 5), read(5, `{"id":"b","v":999}`))
	s.swept(1, 4)
	s.await("the pruning", func(p Progress) bool { return p.Swept == 1 })
	m.has(`{"id":"a","v":1}`, `{"id":"b","v":1}`)
}

func TestPruningWaitsUntilEachRecordOfTheSnapshotIsTakenOrRefused(t *testing.T) {
	t.Parallel()
	b := newBench(1)
	u, ends := &runner{backlog: b.backlog, intake: intake{from: []int64{0}}}, []int64{1}
	equal(t, "before it is read", u.tried(ends), false)
	b.give("a", 1)
	u.intake.from[0] = 1
	equal(t, "before its first call", u.tried(ends), false)
	b.waits(t, errDown)
	equal(t, "while the table is down", u.tried(ends), false)
	b.waits(t, errRefused)
	b.give("later", 1)
	equal(t, "once it is refused", u.tried(ends), true)
}

func aSnapshotThatLostRecordsPrunesNothing(t *testing.T, s *scene) {
	m := s.toCopy()
	s.produce(0, changed("a", 1))
	stop := s.start()
	s.settle(0, 1)
	stop()
	s.produce(0, found("a", 3), found("b", 3))
	s.swept(1, 2)
	s.trim(2)
	s.start()
	s.settle(0, 3)
	_, err := s.Skip(t.Context(), false)
	must(t, err)
	s.await("the snapshot to be passed", func(p Progress) bool { return p.Swept == 1 })
	m.has(`{"id":"a","v":null}`, `{"id":"b","v":null}`)
}
