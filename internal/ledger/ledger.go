// Package ledger keeps a pipeline's entries in MySQL. It is the consumer's only
// queue, and the memory of what has been paid. What may happen to an entry is
// decided in package attempt.
//
// Invariants:
//   - Every change first locks the pipeline's row, so changes are serial across all
//     instances, and the limits that they check are true for the whole group.
//   - Nothing is taken in, claimed or decided on a read-only server, which after a
//     failover is the demoted one. A privileged account could, and it would be forgotten.
//   - The spellings of one user have one lane, named by the first that was seen.
//   - No transaction here waits for a call, or for the application's table longer than Work.Rows does.
//   - Every lane that has work has one head: its oldest entry that has not ended.
//     Only the head has a chore that leads to a call.
//   - Intake and claims need the partition's current fence. Answers need none.
//   - A ledger that is behind a count of its writes that was seen before has lost some.
//     It claims nothing until a recovery has ended.
//   - The counts of entries by state change in the same commit as the entries. Only reports read them.
//   - All times are the database's, so the instances' clocks need not agree.
package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// Ledger is one pipeline's ledger. It is safe for concurrent use.
type Ledger struct {
	db       *sql.DB
	pipeline int
	users    Users
	cache    laneCache
	witness  witness
}

// Source identifies the table that a pipeline executes.
type Source struct {
	Server, Table string
	// Users may be nil if each user has one spelling.
	Users Users
}

// Open returns the named pipeline's ledger, which it begins if there is none. db
// must be a state pool, migrated.
func Open(ctx context.Context, db *sql.DB, name string, source Source) (*Ledger, error) {
	l := &Ledger{db: db, users: source.Users}
	err := l.register(ctx, name, source)
	if refused(err, errorDuplicate) {
		err = l.register(ctx, name, source) // another process came first, and its row decides
	}
	if err != nil {
		return nil, err
	}
	return l, nil
}

// Find returns the ledger of a pipeline that has begun, without a word from its table. It knows
// no user's spellings, so it is only for steering.
func Find(ctx context.Context, db *sql.DB, name string) (*Ledger, error) {
	l := &Ledger{db: db}
	if err := db.QueryRowContext(ctx, "SELECT id FROM pipelines WHERE name = ?", name).Scan(&l.pipeline); err != nil {
		return nil, fmt.Errorf("open the ledger of %q: %w", name, err)
	}
	return l, nil
}

func (l *Ledger) register(ctx context.Context, name string, source Source) error {
	// Two ledgers for one table would each pay every transfer.
	var other string
	err := l.db.QueryRowContext(ctx, "SELECT name FROM pipelines WHERE source_server = ? AND source_table = ? AND name <> ?",
		source.Server, source.Table, name).Scan(&other)
	if err == nil {
		return fmt.Errorf("table %s already belongs to the pipeline %q, and a second would pay its transfers again: set name to %q", source.Table, other, other)
	}
	var known Source
	if errors.Is(err, sql.ErrNoRows) {
		known, err = l.findOrBegin(ctx, name, source)
	}
	if err == nil && known.Table != source.Table {
		return fmt.Errorf("the pipeline %q executes table %s, not %s: correct source.table, or give the new pipeline its own name", name, known.Table, source.Table)
	}
	if err == nil && known.Server != source.Server {
		_, err = l.db.ExecContext(ctx, "UPDATE pipelines SET source_server = ? WHERE id = ?", source.Server, l.pipeline)
	}
	if err != nil {
		return fmt.Errorf("open the ledger: %w", err)
	}
	return nil
}

func (l *Ledger) findOrBegin(ctx context.Context, name string, source Source) (known Source, err error) {
	find := func() error {
		return l.db.QueryRowContext(ctx, "SELECT id, source_server, source_table FROM pipelines WHERE name = ?", name).
			Scan(&l.pipeline, &known.Server, &known.Table)
	}
	if err = find(); !errors.Is(err, sql.ErrNoRows) {
		return known, err
	}
	_, err = l.db.ExecContext(ctx, "INSERT INTO pipelines (name, source_server, source_table) VALUES (?, ?, ?)", name, source.Server, source.Table)
	if err == nil {
		err = find()
	}
	return known, err
}

// Nudge makes a write that the relay counts as progress. If the state is on the
// source server, the relay's saved position otherwise stays just short of the
// binlog's end, which is its own last save.
func (l *Ledger) Nudge(ctx context.Context) error {
	_, err := l.db.ExecContext(ctx, "UPDATE pipelines SET nudges = nudges + 1 WHERE id = ?", l.pipeline)
	return err
}
