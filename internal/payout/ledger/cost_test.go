package ledger_test

import (
	"strconv"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/transfer"
)

// rowsRead returns how many rows the server has read for the instance's only connection.
func (in *instance) rowsRead() (sum int) {
	rows, err := in.db.QueryContext(in.t.Context(), "SHOW SESSION STATUS WHERE Variable_name IN ('Handler_read_key', 'Handler_read_next', 'Handler_read_prev')")
	must(in.t, err)
	defer rows.Close()
	for rows.Next() {
		var count int
		must(in.t, rows.Scan(new(string), &count))
		sum += count
	}
	must(in.t, rows.Err())
	return sum
}

func TestWhatIsPolledDoesNotReadTheBacklog(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		const each = 200 // heads, queued heads, and entries in one lane
		in, ctx := startOn(t, server), t.Context()
		in.db.SetMaxOpenConns(1)
		var arrivals []ledger.Arrival
		for i := range each {
			n := strconv.Itoa(i)
			arrivals = append(arrivals, arrival("a"+n, "a", "event"), arrival("b"+n, "b"+n, "event"), arrival("c"+n, "c"+n, "event"))
		}
		for i := range 10 * each {
			arrivals = append(arrivals, arrival("ended"+strconv.Itoa(i), "", "event"))
		}
		in.intake(arrivals...)
		stacktest.Exec(t, in.db, "UPDATE entries SET queue = 'A', destination = 'A' WHERE transfer_id LIKE 'c%' AND"+ofPipeline, in.rules.Name)
		stacktest.Exec(t, in.db, "ANALYZE TABLE entries")
		first := in.chores(attempt.ChoreCall)[:1]

		check := func(name string, poll func() error) {
			stacktest.Exec(t, in.db, "SET eq_range_index_dive_limit = 1") // the planner goes by statistics, as it does for long lists
			before := in.rowsRead()
			must(t, poll())
			if read := in.rowsRead() - before; read >= each/2 {
				t.Errorf("%s read %d rows", name, read)
			}
		}
		for _, partitions := range [][]int{{0}, {0, 1}} {
			check("Chores", func() error { _, err := in.Chores(ctx, attempt.ChoreCall, partitions, 10); return err })
			check("Due", func() error { _, err := in.Due(ctx, attempt.ChoreCall, partitions, 10); return err })
			check("Queued", func() error { _, err := in.Queued(ctx, "A", partitions, 10); return err })
			check("Doubts", func() error { _, _, err := in.Doubts(ctx, true, partitions, nil, 10); return err })
		}
		check("Queues", func() error { _, err := in.Queues(ctx, "", 10); return err })
		check("Standing", func() error { _, err := in.Standing(ctx); return err })
		check("a call in the long lane", func() error {
			in.answer(in.advance(nil, in.turns(first)).Claims[0], transfer.OutcomeSucceeded)
			return nil
		})
	})
}
