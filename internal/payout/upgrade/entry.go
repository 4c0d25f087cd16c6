package upgrade

import (
	"database/sql"
	"encoding/json"
	"fmt"

	"github.com/binlane/binlane/internal/payout/attempt"
)

const mend = "correct it from a backup in the table whose name now begins with v7_, and start binlane again"

// selectEntries takes a pipeline, and the numbers that its entries are after and up to.
const selectEntries = `SELECT seq, transfer_id, user_id, spelling, event_id, part, kafka_offset, move, destination,
  state, reason, chore, due_at, tries, queue <> '',
  attempt, last_call, claim, doubted, sent_at, deadline, checked, body, fields,
  marked, marked_as, approved, lifted, suspect,
  entered_at, COALESCE(state_at, sent_at, entered_at), changed_at,
  (SELECT COUNT(*) FROM v7_entries earlier FORCE INDEX (transfer_lock)
    WHERE earlier.pipeline = e.pipeline AND earlier.transfer_id = e.transfer_id AND earlier.seq < e.seq)
FROM v7_entries e FORCE INDEX (PRIMARY) WHERE pipeline = ? AND seq > ? AND seq <= ? ORDER BY seq`

func scanEntry(rows *sql.Rows) (*attempt.Entry, error) {
	var (
		e                attempt.Entry
		move, checked    []byte
		event, reason    string
		sentAt, deadline sql.NullTime
	)
	err := rows.Scan(&e.Seq, &e.Transfer, &e.User, &e.Spelling, &event, &e.Partition, &e.Offset, &move, &e.Destination,
		&e.State, &reason, &e.Chore, &e.DueAt, &e.Tries, &e.Queued,
		&e.Attempt, &e.Call, &e.Claim, &e.Doubted, &sentAt, &deadline, &checked, &e.Body, &e.Fields,
		&e.Marked, &e.MarkedAs, &e.Approved, &e.Lifted, &e.Suspect,
		&e.EnteredAt, &e.StateAt, &e.ChangedAt,
		&e.Ordinal)
	if err != nil {
		return nil, err
	}
	e.Event = attempt.EventOf(event)
	e.Reason = reasonOf(reason)
	e.SentAt, e.Deadline = sentAt.Time, deadline.Time
	if json.Unmarshal(move, &e.Move) != nil || checked != nil && json.Unmarshal(checked, &e.Checked) != nil {
		return nil, fmt.Errorf("the move or the check of entry %d is not the JSON that binlane wrote: %s", e.Seq, mend)
	}
	return &e, nil
}
