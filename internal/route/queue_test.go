package route

import (
	"context"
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

func TestAMarkHoldsOnlyOnceAllBeforeItHasEnded(t *testing.T) {
	var q queue
	advance := func() { q.advance(func(m *mark) { m.edition++ }) }
	want := func(when string, edition uint64) {
		t.Helper()
		if _, done := q.marks(); done.edition != edition {
			t.Errorf("%s edition %d holds, want %d", when, done.edition, edition)
		}
	}
	advance()
	want("with no message", 1)
	must(t, q.add(t.Context(), &Message{}))
	advance()
	want("while a message waits", 1)
	_, first, err := q.take(t.Context())
	must(t, err)
	advance()
	want("while it is published", 1)
	must(t, q.add(t.Context(), &Message{}))
	advance()
	q.finish(first)
	want("while the next waits", 2)
	_, second, err := q.take(t.Context())
	must(t, err)
	advance()
	q.finish(second)
	want("at the end", 5)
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
				batch, _, err := q.take(ctx)
				must(t, err)
				if len(batch) != room || batch[0].number != uint64(round*room+1) {
					t.Errorf("%d messages of %d bytes gathered from number %d on, want %d", len(batch), size, batch[0].number, room)
				}
			}
		})
	}
}

func TestDrainWaitsForTheBatchThatIsBeingPublished(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var q queue
		must(t, q.add(t.Context(), &Message{}))
		_, after, err := q.take(t.Context())
		must(t, err)
		drained := make(chan error, 1)
		go func() { drained <- q.drain(t.Context()) }()
		if synctest.Wait(); len(drained) > 0 {
			t.Fatal("it did not wait")
		}
		q.finish(after)
		must(t, <-drained)
	})
}

func TestASkipIsStoredJustWhileItsMessageMayComeAgain(t *testing.T) {
	var turn Turn
	turn.skips.grant([]string{"swept", "logged", "unused"})
	want := func(when string, rows ...string) {
		t.Helper()
		tail, _ := turn.queue.marks()
		if got := turn.skips.ahead(&tail); !slices.Equal(got, rows) {
			t.Errorf("%s the skips are %q, want %q", when, got, rows)
		}
	}
	for _, row := range []string{"swept", "logged"} {
		turn.committing.Store(row == "logged")
		first, second := &Message{Row: row}, &Message{Row: row}
		must(t, turn.Send(t.Context(), first))
		must(t, turn.Send(t.Context(), second))
		if !turn.skips.use(first) || turn.skips.use(second) {
			t.Errorf("the skip of row %s does not serve just once", row)
		}
	}
	turn.Update(func(n *Note) { n.Epoch++ })
	want("before anything moves", "swept", "logged", "unused")
	turn.Update(func(n *Note) { n.Sweep.After = []string{"swept"} })
	want("once the sweep has moved", "logged", "unused")
	turn.queue.advance(func(m *mark) { m.read = m.sent })
	want("once the position has too", "unused")
}
