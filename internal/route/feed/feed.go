// Package feed publishes a table's changes in Debezium's envelope, and its rows in a snapshot.
//
// Invariants:
//   - Of two records of one row, the one with the later version has the later data. A change has the
//     same version whenever it is published, unless a new epoch began in between.
//   - An epoch and a turn are saved before a record has them, so a topic that has greater ones shows a restored state.
//   - After a restore of the source or the state, a new epoch and a snapshot follow. Before that
//     snapshot comes a delete for each key whose last record on the topic has a row that the table lacks.
//   - A snapshot's record has the row as it was at the place in the log where the record is put.
//   - Once a snapshot has ended, every row has a record whose version is later than its Since, and no earlier snapshot's is.
//   - A snapshot follows whatever changes a published value without a row event, be it DDL or a cascade.
//   - A snapshot takes no lock on any row.
package feed

import (
	"context"
	"database/sql"
	"fmt"
	"sync"

	"github.com/binlane/binlane/internal/platform/table"
	"github.com/binlane/binlane/internal/route"
)

// Config describes one feed.
type Config struct {
	route.Spec
	// Columns is nil for all that the table has.
	Columns []string
	// Rename has a field's name by its column's.
	Rename map[string]string
	// Key is nil for the primary key, or the unique one that stands in for it.
	Key []string
	// WhenChanged is nil unless an update counts only if it changes one of these columns.
	WhenChanged          []string
	Snapshot, Tombstones bool
	// DebeziumValues gives keys and rows Debezium's forms, in place of those of package column.
	DebeziumValues bool
}

// Origin is what each record says of who made it.
type Origin struct{ Pipeline, Release string }

type feed struct {
	Config
	origin Origin
	db     *sql.DB
	table  *table.Table
}

// New returns the feed as a route. db is a pool on the source whose sessions are in UTC.
func New(config Config, origin Origin, db *sql.DB) *route.Route {
	f := &feed{Config: config, origin: origin, db: db, table: table.New(db, config.Table.Schema, config.Table.Name)}
	return &route.Route{Spec: config.Spec, SweepFirst: config.Snapshot, Work: f}
}

func (f *feed) Verify(ctx context.Context, sweeping bool) error {
	tx, err := f.table.Begin(ctx, sql.LevelDefault)
	if err != nil {
		return err
	}
	tx.Release()
	s, err := f.fitPresent(tx)
	if err != nil {
		return err
	}
	c, err := f.readCascades(ctx, tx, s)
	if err != nil {
		return err
	}
	if err := s.scannable(); err != nil && (sweeping || len(c.parents) > 0) {
		return route.Unsweepable{Why: err.Error()}
	}
	return c.refusal(f.Spec)
}

// Bound leaves it to Run, since a snapshot overtakes no change wherever it ends.
func (f *feed) Bound(context.Context, *route.Sweep, string) {}

func (f *feed) Run(ctx context.Context, runner *route.Runner) error {
	partitions, err := runner.Partitions(ctx, f.Topic)
	if err != nil {
		return fmt.Errorf("topic %s: %w", f.Topic, err)
	}
	if err := f.noticeRestore(ctx, runner); err != nil {
		return err
	}
	return judgeEnd(ctx, runner, f.read(ctx, runner, partitions))
}

func (f *feed) read(ctx context.Context, runner *route.Runner, partitions int) error {
	ctx, stop := context.WithCancel(ctx)
	r := newReader(ctx, f, runner, partitions)
	var scanning sync.WaitGroup
	scanning.Go(r.snapshot)
	defer scanning.Wait()
	defer stop()
	w := &watch{reader: r}
	return runner.Read(ctx, route.Reading{Commit: w.commit, Altered: w.altered, Passed: w.passed, Parents: w.parents})
}
