package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/transfer"
)

// tallied are the states, each of which has a count in the pipeline's row.
var tallied = [...]transfer.State{
	transfer.StateWaiting, transfer.StateSending, transfer.StateInDoubt, transfer.StateHeld,
	transfer.StateSucceeded, transfer.StateRejected, transfer.StateDeferred, transfer.StateSkipped, transfer.StateExcluded,
}

// tally is a change to the counts. A batch only adds to them and never reads them, so a wrong one decides nothing.
type tally [len(tallied)]int64

func (t *tally) add(state transfer.State, count int64) {
	if i := slices.Index(tallied[:], state); i >= 0 {
		t[i] += count
	}
}

// note counts an entry that was stored in place of was, which is nil for a new one.
func (t *tally) note(was, e *attempt.Entry) {
	t.add(e.State, 1)
	if was != nil {
		t.add(was.State, -1)
	}
}

// assignments continues the SET of an UPDATE.
func (t *tally) assignments() (text string) {
	for i, change := range t {
		if change != 0 {
			text += fmt.Sprintf(", count_%s = count_%[1]s + %d", tallied[i], change)
		}
	}
	return text
}

// Census is the pipeline's row at one moment, for a report.
type Census struct {
	// Now is the database's time.
	Now    time.Time
	Counts map[transfer.State]int64
	// Sound is false if the counts are certainly wrong, until Recount, since the ledger was changed by hand.
	Sound bool
	// Recounts tells counts from before a correction from those after it.
	Recounts int

	uncounted int64
}

// Ended counts the entries that have.
func (c Census) Ended() (count int64) {
	for state, n := range c.Counts {
		if state.Ended() {
			count += n
		}
	}
	return count
}

// Census reads two rows, however large the ledger is.
func (l *Ledger) Census(ctx context.Context) (Census, error) {
	return readCensus(ctx, l.db, l.pipeline)
}

func readCensus(ctx context.Context, q querier, pipeline int) (Census, error) {
	scan := func(rows *sql.Rows) (c Census, err error) {
		var (
			counts tally
			idle   bool
		)
		into := []any{&c.Now, &c.Recounts, &c.uncounted, &idle}
		for i := range counts {
			into = append(into, &counts[i])
		}
		err = rows.Scan(into...)
		c.Counts, c.Sound = map[transfer.State]int64{}, true
		for i, state := range tallied {
			c.Counts[state], c.uncounted = counts[i], c.uncounted-counts[i]
			c.Sound = c.Sound && (counts[i] == 0 || counts[i] > 0 && (state.Ended() || !idle))
		}
		c.Sound = c.Sound && c.uncounted == 0
		return c, err
	}
	var counts strings.Builder
	for _, state := range tallied {
		counts.WriteString(", count_" + string(state))
	}
	found, err := collect(ctx, q, scan, "SELECT UTC_TIMESTAMP(6), recounts, CAST(last_seq AS SIGNED) - count_gone, "+noHeads+counts.String()+
		" FROM pipelines WHERE id = ?", pipeline, pipeline)
	if err == nil && len(found) == 0 {
		err = sql.ErrNoRows
	}
	if err != nil {
		return Census{}, fmt.Errorf("read the ledger's counts: %w", err)
	}
	return found[0], nil
}

// Recount corrects the counts. It reads every entry, but in a snapshot, so the work goes on meanwhile:
// the counts are wrong by as much after any commit as they were before it.
func (l *Ledger) Recount(ctx context.Context) error {
	was, errs, err := l.miscounts(ctx)
	if err == nil {
		gone := was.uncounted
		for _, missing := range errs {
			gone -= missing
		}
		_, err = l.db.ExecContext(ctx, "UPDATE pipelines SET recounts = recounts + 1, count_gone = count_gone + ?"+errs.assignments()+
			" WHERE id = ? AND recounts = ?", gone, l.pipeline, was.Recounts)
	}
	if err != nil {
		return fmt.Errorf("count the ledger's entries: %w", err)
	}
	return nil
}

func (l *Ledger) miscounts(ctx context.Context) (was Census, errs tally, err error) {
	tx, err := l.db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return was, errs, err
	}
	defer func() { _ = tx.Rollback() }()
	if was, err = readCensus(ctx, tx, l.pipeline); err != nil {
		return was, errs, err
	}
	for state, count := range was.Counts {
		errs.add(state, -count)
	}
	scan := func(rows *sql.Rows) (state transfer.State, err error) {
		var count int64
		err = rows.Scan(&state, &count)
		errs.add(state, count)
		return state, err
	}
	_, err = collect(ctx, tx, scan, "SELECT state, COUNT(*) FROM entries FORCE INDEX (PRIMARY) WHERE pipeline = ? GROUP BY state", l.pipeline)
	return was, errs, err
}
