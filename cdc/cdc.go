// Package cdc reads a MySQL binlog as the committed row changes of chosen tables.
//
// Invariants:
//   - A transaction is handed over only after its commit, without the changes that
//     it rolled back. A large one waits on disk, not in memory.
//   - Rows are read with the layouts in the checkpoint, never with today's, and
//     each layout is verified against the table map in the log.
//   - Rows of other tables are never decoded.
//   - Whatever cannot be read with certainty ends the reading with a *Gap. Nothing
//     is skipped or guessed, and no error holds a row value or a statement.
package cdc

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/position"
)

// Table names a table.
type Table struct {
	Schema string `json:"schema"`
	Name   string `json:"name"`
}

// String returns SCHEMA.NAME.
func (t Table) String() string { return t.Schema + "." + t.Name }

// Reader reads one server's binlog. Set its fields, then call Follow.
type Reader struct {
	// Server gives the address, the account and TLS. The account needs
	// REPLICATION SLAVE.
	Server *mysql.Config
	// Until, if set, makes Follow return nil at that position.
	Until *position.Position
	// Quiet lists tables whose changes are no reason to call Progress, such as the
	// one that Progress writes to. An empty Schema stands for every schema.
	Quiet []Table
	// Connected, if set, is called once the server has accepted the checkpoint.
	Connected func()
	// Commit is called for each committed transaction that changed a table of the
	// checkpoint. The transaction is valid only during the call.
	Commit func(*Transaction) error
	// Progress, if set, is given a checkpoint after every transaction handed to
	// Commit so far. It is called within half a second of the position moving, also
	// when only other tables change, and once more before Follow returns at Until, at
	// a gap or for a failed connection.
	Progress func(position.Checkpoint) error

	renewAfter time.Duration // in place of the constant, if set
}

// progressEvery is the least time between two calls to Progress.
const progressEvery = 100 * time.Millisecond

var errReachedEnd = errors.New("reached the end of the range")

// Follow reads from a checkpoint that Now or Progress gave, on one connection at
// a time. It returns a *Gap, an error from a callback, ctx's error, or the
// connection's; after the last, call it again with the latest checkpoint. The
// callbacks are called one at a time, and never after Follow has returned.
func (r *Reader) Follow(ctx context.Context, from position.Checkpoint) error {
	if r.Until != nil && from.Position.Reached(*r.Until) {
		return nil
	}
	f, err := newFollower(r, from)
	if err != nil {
		return err
	}
	defer f.close()

	err = f.run(ctx)
	if errors.Is(err, errReachedEnd) {
		f.moved = true // even if only by quiet tables
		return f.progress()
	}
	if _, gap := errors.AsType[*Gap](err); gap || errors.Is(err, errConnection) {
		if err := f.progress(); err != nil {
			return fmt.Errorf("note the last position: %w", err)
		}
	}
	return err
}
