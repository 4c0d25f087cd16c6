// Package outbox publishes the messages that an application inserts into a table.
//
// Invariants:
//   - A message is made from the row as the binlog has it, so the row may be gone by then.
//   - A row is set to done only after Kafka has acknowledged its message.
//   - A row's status is written only while it is locked, has the message's id, and is waiting, done or failed.
//   - A sweep leaves out each message that the log after the route's position brings, so it overtakes none.
//   - A message is left out if its row was excluded after it was logged, whatever became of the row since.
//   - No row is waited for while another is held.
package outbox

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/table"
	"github.com/binlane/binlane/internal/route"
)

// Existing says what becomes of the messages that are there at the outbox's first start. It is "" if nobody has chosen.
type Existing string

// The choices.
const (
	Publish Existing = "publish"
	Skip    Existing = "skip"
)

// Config describes one outbox.
type Config struct {
	route.Spec
	Columns  Columns
	Statuses Statuses
	Existing Existing
	// TimeZone is that of Columns.Time, or nil.
	TimeZone *time.Location
	// Reserved are the pipeline's other topics, which no type may lead to.
	Reserved []string
}

// Columns names the table's columns. Those from Topic on are "" if it has none.
type Columns struct {
	ID, MessageID, Type, Key, Payload string

	Topic, Time, Status, Failures, SentAt, FailedAt, Remark string
}

// Statuses are the values of Columns.Status.
type Statuses struct{ Waiting, Done, Failed, Excluded string }

type outbox struct {
	Config
	db    *sql.DB
	table *table.Table
	// noticed is the row that the route warns of, or nil. Only the runner's reader uses it.
	noticed *string
	// ahead returns the present runner's. It is set before that sends a message.
	ahead func() *ahead
}

// New returns the outbox as a route. db is the source's pool.
func New(config Config, db *sql.DB) *route.Route {
	o := &outbox{Config: config, db: db, table: table.New(db, config.Table.Schema, config.Table.Name)}
	r := &route.Route{Spec: config.Spec, Work: o, Open: o.open, SweepRepeats: config.Columns.Status == ""}
	if config.Existing == "" {
		r.Patience = patience
	}
	if config.Columns.Status != "" {
		r.SweepFirst = true
		r.StatusColumn = statusColumn{o}
	}
	return r
}

func (o *outbox) Verify(ctx context.Context, sweeping bool) error {
	server, err := dbserver.Inspect(ctx, o.db)
	if err != nil {
		return err
	}
	survey, err := server.Survey(ctx, o.Table.Schema, o.Table.Name)
	if err != nil {
		return err
	}
	s, err := o.bind(survey.Layout, nil)
	if err != nil {
		return err
	}
	if sweeping && !survey.Unique(o.Columns.ID) {
		return route.Unsweepable{Why: fmt.Sprintf("column %s of %s has no unique index of its own: add one, or correct columns.id", o.Columns.ID, o.Table)}
	}
	if s.status < 0 {
		return nil
	}
	tx, err := o.table.Begin(ctx, sql.LevelDefault)
	if err != nil {
		return err
	}
	defer tx.Release()
	if err := dbserver.Primary(ctx, tx.Tx); err != nil {
		return err
	}
	for _, assignments := range []string{s.doneAssignments(), s.failedAssignments("")} {
		if err := tx.Exec(ctx, "EXPLAIN UPDATE "+o.table.Quoted()+" SET "+assignments+" WHERE FALSE"); err != nil {
			return fmt.Errorf("the account of source.dsn cannot keep the statuses: run %s (%w)", server.Grant("UPDATE", survey.Name).SQL, err)
		}
	}
	return nil
}

// Run sweeps before it reads, so that the rows which were there come before those that follow.
func (o *outbox) Run(ctx context.Context, runner *route.Runner) error {
	note := runner.Note()
	looking := o.lookAhead(ctx, runner, note.Exclusion.Open || note.Sweep.Open)
	o.ahead = func() *ahead { return looking }
	if err := o.excludeExisting(ctx, runner); err != nil {
		return err
	}
	if err := o.sweep(ctx, runner); err != nil {
		return err
	}
	looking.endSweep()
	r := reader{outbox: o, runner: runner}
	return runner.Read(ctx, route.Reading{
		Commit:  func(tx *cdc.Transaction) error { return r.commit(ctx, tx) },
		Altered: func(a cdc.Alteration) error { return r.altered(ctx, a) },
	})
}
