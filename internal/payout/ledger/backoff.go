package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// backoffBatch is how many waits one commit ends. Claims wait for no more than that.
const backoffBatch = 256

// EndBackoffs makes the entries due that wait out a backoff or a Retry-After, at a destination or with gate.Whole at all, and counts them.
// It leaves those that were put off after it began, so an executor that still refuses gets each call once more, and no oftener.
func (l *Ledger) EndBackoffs(ctx context.Context, destination string, dryRun bool) (ended int, err error) {
	h, err := l.header(ctx)
	if err != nil {
		return 0, err
	}
	condition := " AND queue = '' AND step <= " + number(h.numbers.Step)
	if destination != gate.Whole {
		condition += " AND destination = " + dbserver.Literal(destination)
	}
	for _, chore := range attempt.BackoffChores {
		for partition := range h.partitions {
			in := fmt.Sprintf("%s AND chore = %s AND part = %d%s", l.from("by_chore"), word(chore), partition, condition)
			count, err := l.endBackoffsIn(ctx, in, h.now.Add(h.skew), dryRun)
			ended += count
			if err != nil {
				return ended, fmt.Errorf("end the backoffs in the ledger: %w", err)
			}
		}
	}
	return ended, nil
}

// waiting is an entry's place in the index of chores.
type waiting struct {
	attempt.Ref
	dueAt time.Time
}

// endBackoffsIn goes through one range of that index, from a time of the steady clock on.
func (l *Ledger) endBackoffsIn(ctx context.Context, in string, steady time.Time, dryRun bool) (ended int, err error) {
	scan := func(rows *sql.Rows) (w waiting, err error) {
		err = rows.Scan(&w.Seq, &w.Transfer, &w.dueAt)
		return w, err
	}
	for last := (waiting{dueAt: steady}); ; {
		query := fmt.Sprintf("SELECT seq, transfer_id, due_at FROM %s AND due_at < %s AND due_at >= %s AND (due_at > %[3]s OR transfer_id > %s) ORDER BY due_at, transfer_id LIMIT %d",
			in, timeLiteral(steady.Add(attempt.LongestBackoff)), timeLiteral(last.dueAt), dbserver.Literal(last.Transfer), backoffBatch)
		page, err := dbserver.Collect(ctx, l.db, scan, query)
		if err != nil || len(page) == 0 {
			return ended, err
		}
		refs := make([]attempt.Ref, len(page))
		for i, w := range page {
			refs[i] = w.Ref
		}
		var count int
		err = l.edit(ctx, editing{dryRun: dryRun}, func(e *edit) error {
			err := e.load(ctx, transfersOf(refs))
			count = e.book.EndBackoffs(refs, e.now)
			return err
		})
		if err != nil {
			return ended, err
		}
		ended, last = ended+count, page[len(page)-1]
	}
}
