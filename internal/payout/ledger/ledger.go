// Package ledger keeps a pipeline's entries in MySQL. It is the consumer's only queue, and the memory of
// what has been paid. What may happen to an entry is decided in packages attempt and machine.
//
// Each commit is a step. The journal has the entries as each step left them, compressed, and a narrow
// row for each entry says which step was its latest, and finds it by lane, state and chore.
//
// Invariants:
//   - An Owner's step is one packet, which locks nothing that another owner needs. It fails unless the owner's
//     fence and each transfer's revision are the ones that the step began from.
//   - Any other change is an edit. It waits for the steps under way, and moves the fence of each owner whom it concerns.
//   - Nothing is taken in, claimed or decided on a read-only server, which after a
//     failover is the demoted one. A privileged account could, and it would be forgotten.
//   - Each user has one lane, which package spelling names. Its chores are one partition's.
//   - No transaction here waits for a call, or for the application's table.
//   - A ledger that is behind a count that was witnessed has lost writes. It claims nothing until a recovery has ended.
//   - All times are the database's, so the instances' clocks need not agree. Waits are stored on a clock that never steps.
package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"

	"github.com/binlane/binlane/internal/payout/spelling"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
)

// Ledger is one pipeline's ledger. It is safe for concurrent use.
type Ledger struct {
	// Directory names the lanes.
	Directory *spelling.Directory

	db       *sql.DB
	pipeline int

	looking sync.Mutex
	clock   *clock
}

// Source identifies the table that a pipeline executes.
type Source struct {
	Server, Table string
	// ID is the columns that identify a transfer, or none if that is not to be checked. It needs HasColumn.
	ID        []string
	HasColumn func(name string) bool
	// KeyOf is equal for the names that the server takes for one table. If it is nil, each has one name.
	KeyOf func(table string) string
	// Users may be nil if each user has one spelling.
	Users spelling.Users
}

// Open returns the named pipeline's ledger, which it begins if there is none, and binds it to the
// source's server. It is for a process that runs the pipeline. db must be a state pool, migrated.
func Open(ctx context.Context, db *sql.DB, name string, source Source) (*Ledger, error) {
	l := &Ledger{db: db}
	err := l.register(ctx, name, source)
	if mysqlerr.Is(err, mysqlerr.Duplicate) {
		err = l.register(ctx, name, source) // another process came first, and its row decides
	}
	if err == nil {
		err = l.pinIDColumn(ctx, name, source)
	}
	if err != nil {
		return nil, err
	}
	l.Directory = spelling.NewDirectory(db, l.pipeline, source.Users)
	return l, nil
}

// Find returns the ledger of a pipeline that has begun, and writes nothing. With the zero
// Source it knows no user's spellings, so it is then only for steering and for reports.
func Find(ctx context.Context, db *sql.DB, name string, source Source) (*Ledger, error) {
	l := &Ledger{db: db}
	known, err := l.find(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("open the ledger of %q: %w", name, err)
	}
	if source.Table != "" && known.Table != source.Table {
		return nil, otherTable(name, known, source)
	}
	l.Directory = spelling.NewDirectory(db, l.pipeline, source.Users)
	if len(source.ID) > 0 {
		err = CheckIDColumn(ctx, db, name, source)
	}
	return l, err
}

// PipelineID is what the state's tables know the pipeline by.
func (l *Ledger) PipelineID() int { return l.pipeline }

// OtherPipeline returns the name of another pipeline in the state that has the source's table, or "".
func OtherPipeline(ctx context.Context, db *sql.DB, name string, source Source) (string, error) {
	scan := func(rows *sql.Rows) (pair [2]string, err error) {
		err = rows.Scan(&pair[0], &pair[1])
		return pair, err
	}
	others, err := dbserver.Collect(ctx, db, scan, "SELECT name, source_table FROM pipelines WHERE source_server = ? AND name <> ?", source.Server, name)
	for _, other := range others {
		if other[1] == source.Table || source.KeyOf != nil && source.KeyOf(other[1]) == source.KeyOf(source.Table) {
			return other[0], nil
		}
	}
	return "", err
}

func (l *Ledger) register(ctx context.Context, name string, source Source) error {
	// Two ledgers for one table would each pay every transfer.
	other, err := OtherPipeline(ctx, l.db, name, source)
	if other != "" {
		return fmt.Errorf("table %s already belongs to the pipeline %q, and a second would pay its transfers again: set name to %q", source.Table, other, other)
	}
	var known Source
	if err == nil {
		known, err = l.findOrBegin(ctx, name, source)
	}
	if err == nil && known.Table != source.Table {
		return otherTable(name, known, source)
	}
	if err == nil && known.Server != source.Server {
		_, err = l.db.ExecContext(ctx, "UPDATE pipelines SET source_server = ? WHERE id = ?", source.Server, l.pipeline)
	}
	if err != nil {
		return fmt.Errorf("open the ledger: %w", err)
	}
	return nil
}

func otherTable(name string, known, given Source) error {
	return fmt.Errorf("the pipeline %q executes table %s, not %s: correct source.table, or give the new pipeline its own name", name, known.Table, given.Table)
}

func (l *Ledger) find(ctx context.Context, name string) (known Source, err error) {
	err = l.db.QueryRowContext(ctx, "SELECT id, source_server, source_table FROM pipelines WHERE name = ?", name).
		Scan(&l.pipeline, &known.Server, &known.Table)
	return known, err
}

func (l *Ledger) findOrBegin(ctx context.Context, name string, source Source) (known Source, err error) {
	if known, err = l.find(ctx, name); !errors.Is(err, sql.ErrNoRows) {
		return known, err
	}
	_, err = l.db.ExecContext(ctx, "INSERT INTO pipelines (name, source_server, source_table) VALUES (?, ?, ?)", name, source.Server, source.Table)
	if err != nil {
		return known, err
	}
	return l.find(ctx, name)
}

// Nudge makes a write that the relay counts as progress. If the state is on the
// source server, the relay's saved position otherwise stays just short of the
// binlog's end, which is its own last save.
func (l *Ledger) Nudge(ctx context.Context) error {
	_, err := l.db.ExecContext(ctx, "UPDATE pipelines SET nudges = nudges + 1 WHERE id = ?", l.pipeline)
	return err
}
