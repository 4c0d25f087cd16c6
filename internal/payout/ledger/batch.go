package ledger

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
)

// batch is one transaction under the pipeline's lock.
type batch struct {
	tx       *sql.Tx
	pipeline int
	// now is the database's time, read under the lock, no earlier than the local time began.
	now, began time.Time

	readOnly bool // the server

	// row is the pipeline's, and stored is as MySQL has it.
	row, stored pipelineRow
	gates       gateSet
	tally       tally

	histories map[string]attempt.History
	entries   map[uint64]loaded
	touched   map[uint64]*attempt.Entry
}

// loaded is an entry, and a copy of it as MySQL has it, which is nil for a new one.
type loaded struct {
	*attempt.Entry
	stored *attempt.Entry
}

var errReadOnly = errors.New("the state's server is read-only, so it may be a replica: wait for the failover to end, or point state.dsn at a primary")

// transact runs work, stores what it changed, and commits. work is run again
// after a deadlock, which only another pipeline's transaction can cause.
func (l *Ledger) transact(ctx context.Context, work func(*batch) error) error {
	return l.prepare(ctx, func(b *batch) error {
		if b.readOnly {
			return errReadOnly
		}
		return work(b)
	})
}

// prepare is transact for a first start, which a relay may make on a replica.
func (l *Ledger) prepare(ctx context.Context, work func(*batch) error) error {
	for {
		if err := l.transactOnce(ctx, work); !refused(err, errorDeadlock) {
			return err
		}
	}
}

// rehearse runs work on one moment's state, and stores nothing. It takes no lock, so it needs only SELECT.
func (l *Ledger) rehearse(ctx context.Context, work func(*batch) error) error {
	tx, err := l.db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	b, err := l.begin(ctx, tx, "")
	if err != nil {
		return err
	}
	return work(b)
}

// transactUnless is transact, or for a dry run rehearse.
func (l *Ledger) transactUnless(ctx context.Context, dryRun bool, work func(*batch) error) error {
	if dryRun {
		return l.rehearse(ctx, work)
	}
	return l.transact(ctx, work)
}

// begin reads the pipeline's row with a locking clause, or with none.
func (l *Ledger) begin(ctx context.Context, tx *sql.Tx, locking string) (b *batch, err error) {
	witnessed := l.Witnessed() // before the read, or a later commit of this process would look lost
	b = &batch{tx: tx, pipeline: l.pipeline, histories: map[string]attempt.History{}, entries: map[uint64]loaded{}, touched: map[uint64]*attempt.Entry{}}
	if b.stored, err = scanPipeline(tx.QueryRowContext(ctx, "SELECT "+pipelineColumns+" FROM pipelines WHERE id = ?"+locking, l.pipeline)); err != nil {
		return nil, err
	}
	// A statement's time is its start, which for the one above may be long before it got the lock.
	b.row, b.began = b.stored, time.Now()
	if err := tx.QueryRowContext(ctx, "SELECT UTC_TIMESTAMP(6), @@GLOBAL.read_only").Scan(&b.now, &b.readOnly); err != nil {
		return nil, err
	}
	if b.row.writes < witnessed && !b.readOnly { // a replica may only be late
		b.row.writes, b.row.stoppedAt = witnessed, b.now
	}
	return b, nil
}

func (l *Ledger) transactOnce(ctx context.Context, work func(*batch) error) error {
	tx, err := l.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	b, err := l.begin(ctx, tx, " FOR UPDATE")
	if err != nil {
		return err
	}
	if err := work(b); err != nil {
		return err
	}
	for _, store := range []func(context.Context) error{b.flush, b.storeGates, b.storePipeline} {
		if err := store(ctx); err != nil {
			return err
		}
	}
	if err = tx.Commit(); err == nil {
		l.Witness(b.row.writes)
	}
	return err
}

// local returns the latest local time that is certainly not after a time of the database.
func (b *batch) local(at time.Time) time.Time { return b.began.Add(at.Sub(b.now)) }

// load reads the transfers' histories. It must come before any entry is changed.
func (b *batch) load(ctx context.Context, transfers []string) error {
	histories, err := readHistories(ctx, b.tx, b.pipeline, transfers)
	for id, h := range histories {
		b.histories[id] = h
		for _, e := range h {
			b.hold(e)
		}
	}
	return err
}

// hold notes that e is as MySQL has it.
func (b *batch) hold(e *attempt.Entry) { b.entries[e.Seq] = loaded{e, new(*e)} }

// entry returns a loaded entry, or nil. A restored ledger may have given the Seq to another transfer.
func (b *batch) entry(ref Ref) *attempt.Entry {
	if e := b.entries[ref.Seq].Entry; e != nil && e.Transfer == ref.Transfer {
		return e
	}
	return nil
}

// touch has the entry stored.
func (b *batch) touch(e *attempt.Entry) { b.touched[e.Seq] = e }

// add puts a new entry at the end of its lane.
func (b *batch) add(e *attempt.Entry) {
	b.row.lastSeq++
	e.Seq, e.DueAt = b.row.lastSeq, b.now
	b.histories[e.Transfer], b.entries[e.Seq] = append(b.histories[e.Transfer], e), loaded{Entry: e}
	b.touch(e)
}
