package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
)

// edit is a change by anyone but a lane's owner. It locks the header, so that no owner's step comes between
// its reads and its commit, and moves the fence of each owner whom it concerns.
type edit struct {
	*Ledger
	header
	tx   *sql.Tx
	book *machine.Book
	// fenced are the holders whose memory it outdates, and deposed those that lose their partitions.
	fenced, deposed []gate.Holder
}

// editing says how an edit is made.
type editing struct {
	rules attempt.Rules
	// dryRun works on one moment's state, and stores nothing. It takes no lock, so it needs only SELECT.
	dryRun bool
	// onReplica is for a first start, which a relay may make there.
	onReplica bool
	// stored, unless nil, gets the step.
	stored *machine.Step
}

// edit runs work, stores what it changed, and commits. work is run again after a deadlock.
func (l *Ledger) edit(ctx context.Context, how editing, work func(*edit) error) error {
	for {
		if err := l.editOnce(ctx, how, work); !mysqlerr.Is(err, mysqlerr.Deadlock) {
			return err
		}
	}
}

func (l *Ledger) editOnce(ctx context.Context, how editing, work func(*edit) error) error {
	options, lock := &sql.TxOptions{}, writeLock
	if how.dryRun {
		options, lock = &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true}, unlocked
	}
	tx, err := l.db.BeginTx(ctx, options)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	e := &edit{Ledger: l, tx: tx}
	if e.header, err = l.readHeader(ctx, tx, lock, lock); err != nil {
		return err
	}
	if e.readOnly && !how.dryRun && !how.onReplica {
		return errReadOnly
	}
	e.book = machine.NewBook(how.rules, e.recoveredAt, e.numbers, e.topic.Partitions)
	if err := work(e); err != nil || how.dryRun {
		return err
	}
	s, err := e.store(ctx)
	if err != nil {
		return err
	}
	if how.stored != nil {
		*how.stored = s
	}
	return tx.Commit()
}

// load must come before anything is done to the transfers.
func (e *edit) load(ctx context.Context, transfers []string) error {
	return e.learn(ctx, machine.Wants{Transfers: transfers})
}

func (e *edit) learn(ctx context.Context, w machine.Wants) error {
	found, err := reader{Ledger: e.Ledger, session: e.tx}.read(ctx, w)
	if err == nil {
		e.book.Learn(w, found)
	}
	return err
}

func (e *edit) exec(ctx context.Context, statements ...string) error {
	if len(statements) == 0 {
		return nil
	}
	return dbserver.Send(ctx, e.tx, statements, func(*dbserver.Answers) error { return nil })
}

// fenceAll is for what bears on every call.
func (e *edit) fenceAll() { e.fenced = e.holders() }

func (e *edit) fence(partition int) {
	if partition >= len(e.partitions) {
		return
	}
	if holder := e.partitions[partition].holder; holder != 0 && !slices.Contains(e.fenced, holder) {
		e.fenced = append(e.fenced, holder)
	}
}

func (e *edit) store(ctx context.Context) (machine.Step, error) {
	for wants := range e.book.Lead() {
		if err := e.learn(ctx, wants); err != nil {
			return machine.Step{}, err
		}
	}
	s, w := e.book.Close(), writer{e.Ledger, e.skew, e.topic.Partitions}
	for _, c := range s.Changes {
		e.fence(machine.Home(c.Entry.User, e.topic.Partitions))
		// The clock may just have stepped ahead, unnoticed so far. What is due at once must not come to wait by that much.
		if latest := e.steadyAt.Add(-e.skew); !c.Entry.State.Ended() && c.Entry.DueAt.Equal(e.now) && !e.steadyAt.IsZero() && latest.Before(e.now) {
			c.Entry.DueAt = latest
		}
	}
	for _, destination := range s.Settled {
		e.board.Gates.Apply(gate.Event{Kind: gate.Settled, Destination: destination, At: e.now})
	}
	if err := e.exec(ctx, slices.Concat([]string{"SET " + stepTime + " = " + timeLiteral(e.now)}, w.statements(s), e.moveFences())...); err != nil {
		return s, mysqlerr.WithoutValues(err)
	}
	_, err := e.tx.ExecContext(ctx, "UPDATE pipelines SET writes = ?, stopped_at = ?, recovered_at = ?, skew = ?, board = ?, "+w.progress(s)+" WHERE id = ?",
		e.writes, nullTime(e.stoppedAt), nullTime(e.recoveredAt), e.skew.Microseconds(), encodeBoard(e.board), e.pipeline)
	s.Date(e.now)
	return s, err
}

func (e *edit) moveFences() (statements []string) {
	if len(e.fenced) > 0 {
		lowest := dbserver.List(e.fenced, func(h gate.Holder) string { return number(e.lowest(h)) })
		statements = append(statements, fmt.Sprintf("UPDATE partitions SET fence = %d WHERE pipeline = %d AND part IN %s", newFence(), e.pipeline, lowest))
	}
	if len(e.deposed) > 0 {
		statements = append(statements, fmt.Sprintf("UPDATE partitions SET holder = 0 WHERE pipeline = %d AND holder IN %s", e.pipeline, dbserver.List(e.deposed, number)))
	}
	return statements
}
