package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/binlane/binlane/internal/attempt"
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

	histories map[string]attempt.History
	changed   map[uint64]*attempt.Entry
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

func (l *Ledger) transactOnce(ctx context.Context, work func(*batch) error) error {
	tx, err := l.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	witnessed := l.Witnessed() // before the read, or a later commit of this process would look lost
	b := &batch{tx: tx, pipeline: l.pipeline, histories: map[string]attempt.History{}, changed: map[uint64]*attempt.Entry{}}
	if b.stored, err = readPipeline(ctx, tx, l.pipeline, " FOR UPDATE"); err != nil {
		return err
	}
	// A statement's time is its start, which for the one above may be long before it got the lock.
	b.row, b.began = b.stored, time.Now()
	if err := tx.QueryRowContext(ctx, "SELECT UTC_TIMESTAMP(6), @@GLOBAL.read_only").Scan(&b.now, &b.readOnly); err != nil {
		return err
	}
	if b.row.writes < witnessed && !b.readOnly { // a replica may only be late
		b.row.writes, b.row.stoppedAt = witnessed, b.now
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

// load reads the transfers' histories.
func (b *batch) load(ctx context.Context, transfers []string) error {
	if len(transfers) == 0 {
		return nil
	}
	histories, err := readHistories(ctx, b.tx, b.pipeline, transfers)
	maps.Copy(b.histories, histories)
	return err
}

// entry returns a loaded entry, or nil.
func (b *batch) entry(ref Ref) *attempt.Entry {
	return b.histories[ref.Transfer].Find(func(e *attempt.Entry) bool { return e.Seq == ref.Seq })
}

// touch has the entry stored.
func (b *batch) touch(e *attempt.Entry) { b.changed[e.Seq] = e }

// add puts a new entry at the end of its lane.
func (b *batch) add(e *attempt.Entry) {
	b.row.lastSeq++
	e.Seq, e.DueAt = b.row.lastSeq, b.now
	b.histories[e.Transfer] = append(b.histories[e.Transfer], e)
	b.touch(e)
}

func (b *batch) flush(ctx context.Context) error {
	// An attempt must close before the unique keys let the next one open.
	entries := slices.SortedFunc(maps.Values(b.changed), func(x, y *attempt.Entry) int {
		if x.State.Open() != y.State.Open() {
			if x.State.Open() {
				return 1
			}
			return -1
		}
		return cmp.Compare(x.Seq, y.Seq)
	})
	clear(b.changed)
	return b.writeEntries(ctx, entries)
}
