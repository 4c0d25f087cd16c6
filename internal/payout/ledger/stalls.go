package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/transfer"
)

// Stall is why a lane's head does not simply take its turn.
type Stall int

// The stalls.
const (
	// StallDecision is a wait for an operator.
	StallDecision Stall = iota
	// StallAnswer is a call that is accepted, in doubt, or being made again.
	StallAnswer
	// StallBackoff is a turn that was put off.
	StallBackoff
	// StallQueue is a wait in the queue of a destination that lets no call through.
	StallQueue
)

const (
	// MostStalled is how many entries are counted for each stall.
	MostStalled = 20_000
	// markTime is more than a first call is usually put off for its mark.
	markTime = 3 * time.Second
)

// Stalled counts the entries in the lanes whose heads have one stall and one destination.
type Stalled struct {
	Stall       Stall
	Destination string
	Entries     int64
}

// Stalls reads only the lanes that have one. shut are the destinations that let no call through.
// If whole is false, there are more entries than were counted.
func (l *Ledger) Stalls(ctx context.Context, shut []string) (stalled []Stalled, whole bool, err error) {
	h, err := l.header(ctx)
	if err != nil || len(h.partitions) == 0 {
		return nil, true, err
	}
	whole = true
	count := func(stall Stall, heads string) question {
		query := "SELECT destination, COUNT(*) FROM (SELECT STRAIGHT_JOIN head.destination FROM entries head FORCE INDEX (by_chore) " +
			"JOIN entries behind FORCE INDEX (by_lane) ON behind.pipeline = head.pipeline AND behind.user_id = head.user_id AND behind.in_lane = TRUE " +
			"WHERE head.pipeline = " + number(l.pipeline) + " AND " + heads + " LIMIT " + number(MostStalled) + ") lanes GROUP BY destination"
		counted := int64(0)
		return question{query, eachRow(func(rows *sql.Rows) error {
			s := Stalled{Stall: stall}
			err := rows.Scan(&s.Destination, &s.Entries)
			stalled = append(stalled, s)
			counted += s.Entries
			whole = whole && counted < MostStalled
			return err
		})}
	}
	steady := h.now.Add(h.skew)
	questions := []question{
		count(StallDecision, "head.chore = 'decide' AND head.queue >= ''"),
		count(StallAnswer, "head.chore IN ('repeat', 'look_up', 'follow', 'await') AND head.queue >= '' AND (head.state <> 'sending' OR head.last_call > 1)"),
		count(StallBackoff, "head.chore = 'call' AND head.queue = '' AND head.part IN "+dbserver.List(h.allPartitions(), number)+
			" AND head.due_at > "+timeLiteral(steady)+" AND (head.last_call > 0 OR head.due_at > "+timeLiteral(steady.Add(markTime))+")"),
	}
	if len(shut) > 0 {
		questions = append(questions, count(StallQueue, "head.chore = 'call' AND head.queue IN "+dbserver.List(shut, dbserver.Literal)))
	}
	if err := ask(ctx, l.db, questions...); err != nil {
		return nil, false, fmt.Errorf("read the ledger's lanes: %w", err)
	}
	return stalled, whole, nil
}

// allPartitions returns their numbers.
func (h *header) allPartitions() []int {
	partitions := make([]int, len(h.partitions))
	for i := range partitions {
		partitions[i] = i
	}
	return partitions
}

// mostRecalled is how many entries are read to tell a repeat from a call that follows a refusal. Any further one counts as a doubt.
const mostRecalled = 100

// Doubts counts the calls in doubt that need no operator yet, up to MostHeads, and returns the oldest few.
// One is among them also while it is being repeated, when its state is sending.
func (l *Ledger) Doubts(ctx context.Context, few int) (count int, first []*attempt.Entry, err error) {
	// One query has both states, since a doubt goes back and forth between them.
	refs, err := dbserver.Collect(ctx, l.db, scanRef, "SELECT * FROM (SELECT seq, transfer_id FROM "+l.from("by_chore")+
		" AND chore IN ('repeat', 'look_up', 'await') AND queue >= '' AND (state = 'in_doubt' OR state = 'sending' AND last_call > 1) LIMIT ?) heads ORDER BY seq", MostHeads)
	if err != nil {
		return 0, nil, fmt.Errorf("read the ledger's doubts: %w", err)
	}
	read := min(len(refs), mostRecalled)
	first, err = l.entries(ctx, refs[:read])
	if err != nil {
		return 0, nil, fmt.Errorf("read the ledger's doubts: %w", err)
	}
	first = slices.DeleteFunc(first, func(e *attempt.Entry) bool {
		repeated := e.State == transfer.StateSending && e.Doubted
		return e.Chore == attempt.ChoreDecide || e.State != transfer.StateInDoubt && !repeated
	})
	return len(refs) - read + len(first), first[:min(len(first), few)], nil
}
