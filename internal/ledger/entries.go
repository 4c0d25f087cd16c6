package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/attempt"
)

// statementBytes keeps a statement, with its escapes, under any usual max_allowed_packet.
const statementBytes = 1 << 20

var (
	fixedColumns    = []string{"seq", "transfer_id", "user_id", "event_id", "part", "kafka_offset", "move"}
	changingColumns = []string{
		"spelling", "state", "reason", "chore", "due_at", "tries", "attempt", "last_call", "claim",
		"doubted", "marked", "marked_as", "approved", "lifted", "sent_at", "checked", "body", "fields",
		"destination", "queue", "suspect", "deadline",
	}
	entryColumns = strings.Join(slices.Concat(fixedColumns, changingColumns), ", ")
	onExisting   = func() string {
		assignments := []string{"changed_at = VALUES(changed_at)"}
		for _, name := range changingColumns {
			assignments = append(assignments, name+" = VALUES("+name+")")
		}
		// A new entry that meets another on a unique key must fail, not overwrite it.
		return " ON DUPLICATE KEY UPDATE seq = IF(seq = VALUES(seq), seq, NULL), " + strings.Join(assignments, ", ")
	}()
)

// Histories returns the entries of those of the transfers that have any.
func (l *Ledger) Histories(ctx context.Context, transfers ...string) (map[string]attempt.History, error) {
	return readHistories(ctx, l.db, l.pipeline, transfers)
}

func readHistories(ctx context.Context, q querier, pipeline int, transfers []string) (map[string]attempt.History, error) {
	histories := make(map[string]attempt.History, len(transfers))
	if len(transfers) == 0 {
		return histories, nil
	}
	rows, err := q.QueryContext(ctx, "SELECT "+entryColumns+" FROM entries FORCE INDEX (transfer_lock) WHERE pipeline = ? AND transfer_id IN ("+
		placeholders(len(transfers))+")", arguments(pipeline, transfers)...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		e, err := scanEntry(rows)
		if err != nil {
			return nil, err
		}
		histories[e.Transfer] = append(histories[e.Transfer], e)
	}
	for _, h := range histories {
		slices.SortFunc(h, func(x, y *attempt.Entry) int { return cmp.Compare(x.Seq, y.Seq) })
	}
	return histories, rows.Err()
}

func scanEntry(rows *sql.Rows) (*attempt.Entry, error) {
	var (
		e                attempt.Entry
		move, checked    []byte
		queue            string
		sentAt, deadline sql.NullTime
	)
	err := rows.Scan(&e.Seq, &e.Transfer, &e.User, &e.Event, &e.Partition, &e.Offset, &move,
		&e.Spelling, &e.State, &e.Reason, &e.Chore, &e.DueAt, &e.Tries, &e.Attempt, &e.Call, &e.Claim,
		&e.Doubted, &e.Marked, &e.MarkedAs, &e.Approved, &e.Lifted, &sentAt, &checked, &e.Body, &e.Fields,
		&e.Destination, &queue, &e.Suspect, &deadline)
	if err != nil {
		return nil, err
	}
	e.SentAt, e.Deadline, e.Parked = sentAt.Time, deadline.Time, queue != ""
	if err = json.Unmarshal(move, &e.Move); err == nil && checked != nil {
		err = json.Unmarshal(checked, &e.Checked)
	}
	if err != nil {
		return nil, fmt.Errorf("entry %d of the ledger is damaged: %w", e.Seq, err)
	}
	return &e, nil
}

// writeEntries inserts or updates many entries in few statements, in order.
func (b *batch) writeEntries(ctx context.Context, entries []*attempt.Entry) error {
	insert := inserter{
		to: b.tx, head: "INSERT INTO entries (pipeline, entered_at, changed_at, " + entryColumns + ")", tail: onExisting,
	}
	for _, e := range entries {
		move, err := json.Marshal(e.Move)
		var checked []byte
		if e.Checked.File != "" && err == nil {
			checked, err = json.Marshal(e.Checked)
		}
		if err == nil {
			err = insert.add(ctx, len(e.Transfer)+len(e.User)+len(e.Spelling)+len(move)+len(checked)+len(e.Body)+len(e.Fields),
				b.pipeline, b.now, b.now, e.Seq, []byte(e.Transfer), []byte(e.User), []byte(e.Event), e.Partition, e.Offset, move,
				[]byte(e.Spelling), string(e.State), storable(e.Reason), string(e.Chore), e.DueAt, e.Tries, e.Attempt, e.Call, e.Claim,
				e.Doubted, e.Marked, e.MarkedAs, e.Approved, e.Lifted, nullTime(e.SentAt), checked, e.Body, e.Fields,
				[]byte(e.Destination), []byte(queueOf(e)), e.Suspect, nullTime(e.Deadline))
		}
		if err != nil {
			return err
		}
	}
	return insert.finish(ctx)
}

func queueOf(e *attempt.Entry) string {
	if e.Parked && e.Chore == attempt.ChoreCall {
		return e.Destination
	}
	return ""
}

// inserter gathers rows into multi-row INSERT statements of bounded size.
type inserter struct {
	to interface {
		ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	}
	head, tail string
	rows       []string
	values     []any
	size       int
	affected   int64
}

func (i *inserter) add(ctx context.Context, size int, values ...any) error {
	i.rows, i.values = append(i.rows, "("+placeholders(len(values))+")"), append(i.values, values...)
	if i.size += size + 16*len(values); i.size < statementBytes {
		return nil
	}
	return i.finish(ctx)
}

func (i *inserter) finish(ctx context.Context) error {
	if len(i.rows) == 0 {
		return nil
	}
	result, err := i.to.ExecContext(ctx, i.head+" VALUES "+strings.Join(i.rows, ",")+i.tail, i.values...)
	i.rows, i.values, i.size = i.rows[:0], i.values[:0], 0
	if refused(err, errorDuplicate) {
		return errSecondAttempt // the server's text quotes the ids
	}
	if err != nil {
		return err
	}
	affected, err := result.RowsAffected()
	i.affected += affected
	return err
}

var errSecondAttempt = errors.New("the ledger refused a second open attempt for one user or transfer")

func placeholders(count int) string { return strings.TrimSuffix(strings.Repeat("?,", count), ",") }

func arguments[T int | uint64 | string](pipeline int, values []T) []any {
	all := append(make([]any, 0, 1+len(values)), pipeline)
	for _, value := range values {
		all = append(all, value)
	}
	return all
}

func nullTime(t time.Time) sql.NullTime { return sql.NullTime{Time: t, Valid: !t.IsZero()} }

// storable keeps an odd text from failing the commit that many lanes share.
func storable(text string) string { return strings.ToValidUTF8(text[:min(len(text), 1000)], "?") }
