// Package cdc reads the binlog of MySQL or MariaDB as the committed row changes of chosen tables.
//
// Invariants:
//   - A transaction is handed over only after its commit, without the changes that
//     it rolled back. A large one waits on disk, not in memory.
//   - Rows are read with the layout that their table had then, which is verified
//     against the table map in the log. Today's layout serves only where the log
//     shows that it has not changed since.
//   - Rows of other tables are never decoded.
//   - Whatever cannot be read with certainty ends the reading with a *Gap, or is
//     handed over as a Doubt. Nothing is skipped or guessed, and no error holds a row
//     value or a statement.
package cdc

import (
	"context"
	"errors"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/cdc/internal/wire"
	"github.com/binlane/binlane/position"
)

// Table names a table.
type Table struct {
	Schema string `json:"schema"`
	Name   string `json:"name"`
}

// String returns SCHEMA.NAME.
func (t Table) String() string { return t.Schema + "." + t.Name }

var (
	// ErrNoReplicationGrant means that the account may not read the binlog.
	ErrNoReplicationGrant = wire.ErrNoGrant
	// ErrConnection is in the errors that trying again may cure.
	ErrConnection = wire.ErrConnection
)

// Reader reads the binlog at one address. Set its fields, then call Follow.
type Reader struct {
	// Server gives the address, the account and TLS. The account needs REPLICATION
	// SLAVE, REPLICATION CLIENT, and SELECT on the tables. If it says nothing of TLS, a
	// connection over TCP is encrypted whenever the server offers that, and not verified.
	// A TLSConfig of "false" turns that off.
	Server *mysql.Config
	// Until, if set, makes Follow return nil at that position.
	Until *position.Position
	// UntilTime, if set, makes it return nil at the first transaction from that time
	// on, or when that time has passed without one.
	UntilTime time.Time
	// Furthest, if set, is a place past the checkpoint that has been read too. A server
	// that takes another's place must have all before it.
	Furthest *position.Position
	// Quiet lists tables whose changes are no reason to call Progress, such as the
	// one that Progress writes to. An empty Schema stands for every schema.
	Quiet []Table
	// Share, if set, lets this reader use one connection with the others that have it. One that Leads
	// always keeps its own, so no other can delay it.
	Share *Share
	Leads bool
	// FindsPrepared has the reader go back in the log for the rows of an XA transaction that was prepared before its
	// first checkpoint, once that commits. It may read a whole file for one that was prepared before any checkpoint.
	FindsPrepared bool
	// Connected, if set, is called once a server has accepted the checkpoint, with the
	// place in that server's log.
	Connected func(position.Position)
	// Commit is called for each committed transaction that changed a table of the
	// checkpoint. The transaction is valid only during the call.
	Commit func(*Transaction) error
	// Altered, if set, is called for each statement that changed such a table's
	// definition, or removed rows from it unlogged.
	Altered func(Alteration) error
	// Doubted, if set, is called at the commit of a transaction that may have changed the tables unseen, ahead of
	// Commit. The reading goes on if it returns nil. Without it, a copy is trusted and any other doubt is a gap.
	Doubted func(Doubt) error
	// Parents, if set, returns the tables whose changes may cascade unlogged. Each such change is a Doubt. It is called when the reading
	// begins on a server, and after DDL on a followed table or a parent, which added says to have made a foreign key that cascades.
	Parents func(added bool) ([]Parent, error)
	// Progress, if set, is given a checkpoint after every transaction handed to
	// Commit so far. It is called within half a second of the position moving, also
	// when only other tables change, and once more before Follow returns at its end, at
	// a gap or for a failed connection.
	Progress func(position.Checkpoint) error
	// Passed, if set, is called after every transaction of any table, and five times a second while there is none.
	// It is given the place, without GTIDs, and the time of that commit, or the time at which the server had no more.
	Passed func(at position.Position, through time.Time) error
	// Drained, if set, is a hint for a caller that gathers its output: the reader has caught
	// up with what the server sent, and is about to wait. It can be missed, so act on Progress too.
	Drained func()

	renewAfter time.Duration // in place of the constant, if set
}

// Follow reads from a checkpoint that Now, Locate or Progress gave. If another
// server answers at the address, it goes on there by GTIDs. It returns a *Gap, an
// error from a callback, ctx's error, or the connection's; after the last, call it
// again with the latest checkpoint. The callbacks are called one at a time, and
// never after Follow has returned.
func (r *Reader) Follow(ctx context.Context, from position.Checkpoint) error {
	db := openPool(r.Server)
	defer db.Close()
	for r.Until == nil || !from.Position.Reached(*r.Until) {
		s, err := openSource(ctx, db, r.Server)
		if err != nil {
			return err
		}
		f, err := newFollower(r, s, from)
		if err != nil {
			return err
		}
		switch err := f.follow(ctx); {
		case errors.Is(err, errReread):
			from = f.checkpoint()
			from.Prepared = f.earlier
		case errors.Is(err, errOtherServer):
			from = f.checkpoint()
			forgetConnections(db)
		default:
			return err
		}
	}
	return nil
}
