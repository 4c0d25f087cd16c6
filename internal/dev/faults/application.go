package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/binlane/binlane/internal/dev/rig"
)

const (
	// Large batches cost the brokers far less for each transfer, which a long run needs.
	smallestBatch, largestBatch = 40, 250
	// cancelOneIn transfers is cancelled, unless it is too late for that.
	cancelOneIn = 40
	batchEvery  = 70 * time.Millisecond
	// bookedAhead is how long a scheduled transfer waits for its due time.
	bookedAhead = 200 * time.Millisecond
)

// application books transfers with the ids 1, 2 and so on, and cancels a few.
// Users with odd ids book through the scheduler, and the others directly. So each
// user's order is that of the ids, which it would not be for one who did both.
type application struct {
	*pipeline
	random       *rand.Rand
	users, batch int
	// cancellable lists the statuses from which a cancellation cannot race a call.
	cancellable string
	// allowed is how many transfers it may have booked by now.
	allowed, booked atomic.Int64
}

func newApplication(p *pipeline, o options) *application {
	a := &application{pipeline: p, random: rand.New(rand.NewPCG(o.Seed, 1)), users: o.Users, cancellable: "'DELAY'"}
	a.batch = min(max(o.Transfers/max(o.Faults, 1)/4, smallestBatch), largestBatch)
	if o.Marks {
		a.cancellable += ", 'PREPARATION'"
	}
	return a
}

func (a *application) run(ctx context.Context, transfers int) error {
	var due time.Time
	for first := 1; first <= transfers; first += a.batch {
		last := min(first+a.batch-1, transfers)
		if err := rig.Await(ctx, "the next fault", 5*time.Millisecond, func() bool { return a.allowed.Load() >= int64(first) }); err != nil {
			return err
		}
		// Round leaves the wall clock, which may be set back.
		if next := time.Now().Add(bookedAhead).Round(0); next.After(due) {
			due = next
		}
		if err := a.execute(ctx, a.booking(first, last, due)); err != nil {
			return err
		}
		a.booked.Store(int64(last))
		if err := a.execute(ctx, a.cancellation(last)); err != nil {
			return err
		}
		pause(ctx, batchEvery)
	}
	return nil
}

// booking returns a statement that is safe to repeat when its answer was lost.
func (a *application) booking(first, last int, due time.Time) string {
	var rows []string
	for id := first; id <= last; id++ {
		// Low ids are much busier, so that some lanes always have several transfers waiting.
		user, status := 1+a.random.IntN(1+a.random.IntN(a.users)), "PREPARATION"
		if user%2 == 1 {
			status = "DELAY"
		}
		rows = append(rows, fmt.Sprintf("(%d, %d, '%s', FROM_UNIXTIME(%d.%06d))", id, user, status, due.Unix(), due.Nanosecond()/1000))
	}
	return "INSERT INTO " + a.table + " (id, user_id, status, execute_at) VALUES " + strings.Join(rows, ",") + " ON DUPLICATE KEY UPDATE id = id"
}

// cancellation picks among the latest transfers, which may be anywhere on their way.
func (a *application) cancellation(last int) string {
	ids := make([]string, a.batch/cancelOneIn)
	for i := range ids {
		ids[i] = strconv.Itoa(last - a.random.IntN(min(last, 2*a.batch)))
	}
	return "UPDATE " + a.table + " SET status = 'CANCELLED', cancelled = TRUE WHERE id IN (" + strings.Join(ids, ",") + ") AND status IN (" + a.cancellable + ")"
}

func (a *application) execute(ctx context.Context, statement string) error {
	return rig.Persist(ctx, "the application's statement", func() error {
		_, err := a.db.ExecContext(ctx, statement)
		return err
	})
}
