package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/machine"
)

// mostFronts bounds the destinations' queues that a report looks into.
const mostFronts = 256

// Fronts returns the few heads that are due soonest in each queue, so that one destination's backlog hides no other's. It leaves out accepted calls.
func (l *Ledger) Fronts(ctx context.Context, few int) ([]*attempt.Entry, error) {
	h, err := l.header(ctx)
	if err != nil || len(h.partitions) == 0 {
		return nil, err
	}
	destinations, err := l.queues(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the ledger's queues: %w", err)
	}
	var queues []machine.Queue
	for _, chore := range []attempt.Chore{attempt.ChoreCall, attempt.ChoreRepeat, attempt.ChoreLookUp, attempt.ChoreAwait, attempt.ChoreDecide} {
		queues = append(queues, machine.Queue{Chore: chore})
	}
	for _, destination := range destinations[:min(len(destinations), mostFronts)] {
		queues = append(queues, machine.Queue{Chore: attempt.ChoreCall, Destination: destination})
	}
	partitions := h.allPartitions()
	var refs []attempt.Ref
	note := eachRow(func(rows *sql.Rows) error {
		head, _, err := scanHead(rows, h.skew)
		refs = append(refs, head.Ref)
		return err
	})
	for some := range slices.Chunk(queues, 16) {
		var questions []question
		for _, q := range some {
			questions = append(questions, question{"SELECT * FROM (" + l.selectFronts(q, "", partitions, few) + ") fronts ORDER BY due_at LIMIT " + number(few), note})
		}
		if err := ask(ctx, l.db, questions...); err != nil {
			return nil, fmt.Errorf("read the ledger's queues: %w", err)
		}
	}
	return l.entries(ctx, refs)
}
