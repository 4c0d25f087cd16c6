// Package source holds all SQL on the application's table.
//
// Invariants:
//   - What decides on money is read with a locking read by id. The binlog shows a
//     commit before a plain SELECT can, so a plain read may be stale.
//   - No read waits for a row while others are held, so one locked row delays no
//     other; on MySQL 5.7 it waits some milliseconds. A write waits only for what its
//     indexes and triggers need, and briefly.
//   - A write first locks the row's entries in the indexes that it changes, without waiting. See writtenIndex.
//   - Check and Change are usually one packet, in which the server itself stops at anything unusual.
//     Such a Change learns of a new definition only after its write, and then reports no values.
//   - Each other transaction works with the table's present layout, and first proves that
//     its server is fit: a primary, or for a sweep the one whose binlog it goes with.
//   - A status is written only to a row that is locked, and was seen in the status
//     that it is expected to have. Every such write raises the row's version.
//   - No value of writeback.set keeps a status from being written, and none is stored otherwise than it is.
//   - No other table's row is locked to read source.computed. See computation.
//   - Values reach SQL only as numbers, dates and hex. No error holds one.
package source

import (
	"context"
	"database/sql"
	"sync"
	"sync/atomic"
	"time"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/table"
)

// Status is the part that a value of the status column plays.
type Status int

// The statuses.
const (
	StatusOther Status = iota
	StatusTrigger
	StatusBooked
	StatusClaimed
	StatusSucceeded
	StatusRejected
	// No Row has the statuses of source.final, which may also be those of writeback.
	StatusFinalSucceeded
	StatusFinalRejected
)

// Config describes the table.
type Config struct {
	Schema, Table string
	// ID is the columns whose values identify a transfer.
	ID           []string
	User, Status string
	Fields       []string
	// Computed are added to Fields by Check and Change, and by no other read.
	Computed []Computed
	Set      Set
	// Destination is the column that says where a transfer goes, or "".
	Destination string
	// Version is the column of the application's optimistic lock, or "".
	Version string
	Where   Where
	// Plain are the columns that only look like a version or a soft-delete flag.
	Plain []string
	// Statuses holds those that are configured, as they were written. StatusTrigger is required.
	// A row has a Status if it has any of its values, and the first is the one that is written.
	Statuses map[Status][]string
	// Due is the column with the due time, or "". Zone is its zone, unless it is a TIMESTAMP or a Unix time.
	Due       string
	DueFormat DueFormat
	Zone      *time.Location
	// MaxIDBytes and MaxFieldsBytes bound what a Row holds.
	MaxIDBytes, MaxFieldsBytes int
}

// Table is the application's table of transfers. It is safe for concurrent use.
type Table struct {
	db     *sql.DB
	config Config
	name   string // quoted
	// foldsNames means that the server takes a table's name in any case.
	foldsNames bool
	shapes     *table.Cache[shape]
	// reviewAt, unless nil, is when recentShape has to look at the table.
	reviewAt atomic.Pointer[time.Time]
	// altered means that the last transaction found another definition than its shape's.
	altered atomic.Bool
	// rowBytes is the mean size of Fields in the last check that read them.
	rowBytes atomic.Int64
	// computedTypes is nil until a check has seen those of Config.Computed.
	computedTypes atomic.Pointer[[]column.Column]
	// lockedBefore is for MySQL 5.7.
	lockedBefore lockMemory

	mu    sync.Mutex
	equal map[[2]string]bool // what the server said of two literals
}

// Open checks that the table can serve as configured.
func Open(ctx context.Context, db *sql.DB, config Config) (*Table, error) {
	t := &Table{
		db: db, config: config, equal: map[[2]string]bool{},
		name: column.QuoteName(config.Schema) + "." + column.QuoteName(config.Table),
	}
	t.shapes = &table.Cache[shape]{DB: db, Schema: config.Schema, Name: config.Table, Key: "source.table", Bind: t.bind}
	if err := t.shapes.Load(ctx); err != nil {
		return nil, err
	}
	if misfits := t.shapes.Latest().unusableTargets(); len(misfits) > 0 {
		return nil, misfits[0]
	}
	if err := db.QueryRowContext(ctx, "SELECT @@lower_case_table_names > 0").Scan(&t.foldsNames); err != nil {
		return nil, err
	}
	return t, nil
}

// String returns SCHEMA.TABLE.
func (t *Table) String() string { return t.config.Schema + "." + t.config.Table }

// Session is the table's server, for reading the binlog position.
func (t *Table) Session() *sql.DB { return t.db }

// CheckBinlog returns the table's server, or says why its binlog would not show the table's changes.
func (t *Table) CheckBinlog(ctx context.Context) (*dbserver.Server, error) {
	return dbserver.CheckBinlog(ctx, t.db, t.config.Schema)
}
