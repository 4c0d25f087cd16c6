package route

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/binlane/binlane/sink"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestProgressWaitsForTheBatchOfTheLastMessageBeforeIt(t *testing.T) {
	var waitsFor uint64
	q := queue{offer: func(_ progress, batch uint64) { waitsFor = batch }}
	want := func(when string, batch, acknowledged uint64) {
		t.Helper()
		q.advance(func(*progress) {})
		if waitsFor != batch || q.Acknowledged() != acknowledged {
			t.Errorf("%s progress waits for batch %d and %d have ended, want %d and %d", when, waitsFor, q.Acknowledged(), batch, acknowledged)
		}
	}
	want("with no message", 0, 0)
	must(t, q.add(t.Context(), &Message{}))
	want("while a message waits", 1, 0)
	_, err := q.take(t.Context())
	must(t, err)
	want("while it is published", 1, 0)
	must(t, q.add(t.Context(), &Message{}))
	want("while another gathers", 2, 0)
	q.finish()
	want("while the next waits", 2, 1)
	_, err = q.take(t.Context())
	must(t, err)
	q.finish()
	want("at the end", 2, 2)
}

func TestAFullQueueHoldsTheReaderBack(t *testing.T) {
	for size, room := range map[int]int{0: queueMessages, queueBytes / 2: 2, 2 * queueBytes: 1} {
		synctest.Test(t, func(t *testing.T) {
			var q queue
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			value := make([]byte, size)
			go func() {
				for i := 0; i < 3*room && ctx.Err() == nil; i++ {
					_ = q.add(ctx, &Message{Message: sink.Message{Value: value}}) // the test counts what arrives
				}
			}()
			for round := range 2 {
				synctest.Wait()
				batch, err := q.take(ctx)
				must(t, err)
				if len(batch) != room || batch[0].number != uint64(round*room+1) {
					t.Errorf("%d messages of %d bytes gathered from number %d on, want %d", len(batch), size, batch[0].number, room)
				}
			}
		})
	}
}

func TestFlushWaitsForTheBatchThatIsBeingPublished(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var q queue
		must(t, q.add(t.Context(), &Message{}))
		_, err := q.take(t.Context())
		must(t, err)
		drained := make(chan error, 1)
		go func() { drained <- q.Flush(t.Context()) }()
		synctest.Wait()
		if len(drained) > 0 {
			t.Fatal("it did not wait")
		}
		q.finish()
		must(t, <-drained)
	})
}

func TestFlushFailsOnceThePublisherHas(t *testing.T) {
	var q queue
	must(t, q.add(t.Context(), &Message{}))
	q.fail(errTopicGone)
	if err := q.Flush(t.Context()); !errors.Is(err, errTopicGone) {
		t.Fatalf("it returned %v", err)
	}
}

func TestASkipIsStoredJustWhileItsMessageMayComeAgain(t *testing.T) {
	runner := Runner{queue: queue{offer: func(progress, uint64) {}}}
	runner.skips.grant([]string{"swept", "logged", "unused"})
	want := func(when string, rows ...string) {
		t.Helper()
		tail := runner.queue.progress()
		if got := runner.skips.ahead(&tail); !slices.Equal(got, rows) {
			t.Errorf("%s the skips are %q, want %q", when, got, rows)
		}
	}
	for _, row := range []string{"swept", "logged"} {
		runner.committing.Store(row == "logged")
		first, second := &Message{Row: row}, &Message{Row: row}
		must(t, runner.Send(t.Context(), first))
		must(t, runner.Send(t.Context(), second))
		if !runner.skips.use(first) || runner.skips.use(second) {
			t.Errorf("the skip of row %s does not serve just once", row)
		}
	}
	runner.Update(func(n *Note) { n.Epoch++ })
	want("before anything moves", "swept", "logged", "unused")
	runner.Update(func(n *Note) { n.Sweep.After = []string{"swept"} })
	want("once the sweep has moved", "logged", "unused")
	runner.queue.advance(func(p *progress) { p.read = p.sent })
	want("once the position has too", "unused")
}
