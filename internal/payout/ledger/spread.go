package ledger

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/transfer"
)

// These bound what a Spread reads: the index of the destinations' queues, the oldest waiting entries, and the latest calls.
const (
	mostQueued  = 50_000
	mostSpread  = 5000
	latestCalls = 500
)

// Spread is how the entries that have not ended are spread over the destinations. Of a large backlog it has only a part.
type Spread struct {
	// Entries counts those whose destination the ledger knows. It also has the destinations of the latest calls.
	Entries map[string]int64
	// Unchecked are waiting transfers whose rows have not been read yet, so that only the table knows their destinations.
	Unchecked []string
	// InFlight counts the calls that may be running.
	InFlight map[string]int
}

// Spread takes no lock, and its cost does not grow with the ledger.
func (l *Ledger) Spread(ctx context.Context) (Spread, error) {
	s := Spread{Entries: map[string]int64{}, InFlight: map[string]int{}}
	h, err := l.header(ctx)
	if err != nil {
		return s, err
	}
	add := eachRow(func(rows *sql.Rows) error {
		var (
			destination string
			entries     int64
			running     int
		)
		err := rows.Scan(&destination, &entries, &running)
		s.Entries[destination] += entries
		if running > 0 {
			s.InFlight[destination] += running
		}
		return err
	})
	waiting := eachRow(func(rows *sql.Rows) error {
		var id, destination string
		err := rows.Scan(&id, &destination)
		s.Entries[destination]++
		if destination == gate.Whole {
			s.Unchecked = append(s.Unchecked, id)
		}
		return err
	})
	err = ask(ctx, l.db,
		question{"SELECT queue, COUNT(*), 0 FROM (SELECT queue FROM " + l.from("by_chore") + " AND chore = 'call' AND queue > '' LIMIT " + number(mostQueued) + ") queued GROUP BY queue", add},
		question{"SELECT transfer_id, destination FROM (SELECT transfer_id, destination, queue FROM " + l.shelf(shelfOf(transfer.StateWaiting)) +
			" ORDER BY seq LIMIT " + number(mostSpread) + ") waiting WHERE queue = ''", waiting},
		question{"SELECT destination, COUNT(*), SUM(chore = 'await' AND due_at > " + timeLiteral(h.now.Add(h.skew)) + ") FROM (SELECT destination, chore, due_at FROM " + l.from("by_chore") +
			" AND chore IN ('await', 'decide', 'repeat', 'look_up', 'follow') AND queue >= '' AND state <> 'waiting' LIMIT " + number(MostStalled) + ") heads GROUP BY destination", add},
		question{"SELECT DISTINCT destination, 0, 0 FROM (SELECT destination FROM " + l.shelf(usualShelf) + " ORDER BY seq DESC LIMIT " + number(latestCalls) + ") latest", add},
	)
	if err != nil {
		return s, fmt.Errorf("read the ledger's destinations: %w", err)
	}
	delete(s.Entries, gate.Whole)
	return s, nil
}
