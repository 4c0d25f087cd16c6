package feed

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/table"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/sink"
)

// longestTurn is how far a state can go back and pass for one that a crash has left. That matters
// only if the source goes back with it, and leaves no sign of that in its binlog.
const longestTurn = 30 * time.Second

// reader makes records from the binlog, for one runner.
type reader struct {
	*feed
	ctx    context.Context
	runner *route.Runner
	// headers are shared by a turn's records.
	headers   []sink.Header
	turnBegan time.Time
	// settings are those that decide which records a partition gets, and what they hold.
	settings string
	// began is closed once there is a place.
	began chan struct{}

	// mu puts the snapshot's records between two transactions.
	mu    sync.Mutex
	epoch int64
	at    position.Position
	// between is false from a transaction's first record until at has passed it.
	between bool
	// window is nil unless a snapshot is under way.
	window *window
	// undone is nil unless a snapshot begins by deleting what a restore has taken away.
	undone *undone
	// failure ends the reading, since a page that is published in part cannot be taken back.
	failure error

	shape         *shape
	before, after image
}

func newReader(ctx context.Context, f *feed, runner *route.Runner, partitions int) *reader {
	settings := sha256.Sum256(fmt.Appendf(nil, "%d %q %q %q %q %q %t", partitions, f.Topic, f.Columns, f.Key, f.WhenChanged, f.Rename, f.DebeziumValues))
	return &reader{feed: f, ctx: ctx, runner: runner, settings: fmt.Sprintf("%.8x", settings), began: make(chan struct{})}
}

// reach notes a place. Offsets have an order only in one server's log, and a partition's versions rise only under
// one choice of its records, so a change of either begins an epoch. Each file begins a turn.
func (r *reader) reach(at position.Position) error {
	if r.failure != nil {
		return r.failure
	}
	was := r.at
	if at.File == was.File && at.FileCreated == was.FileCreated && at.Server == was.Server {
		r.at = at
		return nil
	}
	base, _ := splitFile(at.File)
	basis := at.Server + " " + base + " " + r.settings
	// Should the save fail, no page is published before the runner has ended.
	r.between = false
	var err error
	if basis == r.runner.Note().Basis {
		err = r.beginTurn(at)
	} else {
		err = r.beginEpoch(at, basis)
	}
	if err != nil {
		return err
	}
	r.at = at
	if was.File == "" {
		close(r.began)
	}
	return nil
}

func (r *reader) beginEpoch(at position.Position, basis string) error {
	r.window.spoil()
	r.runner.Update(func(n *route.Note) { n.Epoch, n.EpochAt, n.Basis = following(n.Epoch), at, basis })
	return r.beginTurn(at)
}

// beginTurn saves the note, with a new number for the records that follow.
func (r *reader) beginTurn(at position.Position) error {
	turn := following(r.runner.Note().Turn)
	r.runner.Update(func(n *route.Note) { n.Turn, n.TurnAt = turn, at })
	r.headers, r.turnBegan = []sink.Header{{Name: TurnHeader, Value: strconv.AppendInt(nil, turn, 10)}}, time.Now()
	if err := r.runner.Sync(r.ctx); err != nil {
		return err
	}
	r.epoch = r.runner.Note().Epoch
	return nil
}

// following is the time, in case the state was lost or restored, unless a clock has gone back.
func following(stored int64) int64 { return max(stored+1, time.Now().UnixMilli()) }

func (r *reader) passed(at position.Position) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.reach(at); err != nil {
		return err
	}
	r.between = true
	return r.closeWindow()
}

func (r *reader) altered(a cdc.Alteration) error {
	if a.Emptied && a.Missing {
		return errors.Join(errDropped, &cdc.Gap{Cause: cdc.CauseLayout, Tables: []cdc.Table{a.Table}, At: a.At, Detail: a.Table.String() + " was dropped"})
	}
	if a.Emptied {
		return &cdc.Gap{Cause: cdc.CauseLayout, Tables: []cdc.Table{a.Table}, At: a.At,
			Detail: fmt.Sprintf("rows of %s were removed without being logged, as by TRUNCATE or DROP PARTITION", a.Table)}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.window.spoil()
	return nil
}

func (r *reader) commit(tx *cdc.Transaction) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.between = false
	if err := r.reach(tx.Start); err != nil {
		return err
	}
	if time.Since(r.turnBegan) > longestTurn {
		if err := r.beginTurn(tx.Start); err != nil {
			return err
		}
	}
	e, step := r.envelope(tx.Start, tx.GTID, tx.CommittedAt, false), stepFirstChange
	send := func(op Op, before, after *image) error {
		m := e.message(op, step, before, after)
		step++
		if err := r.undone.note(m.Key); err != nil {
			return err
		}
		return r.send(&m, op)
	}
	for change, err := range tx.Changes() {
		var before, after *image
		if err == nil {
			before, err = r.read(tx, change.Before, &r.before)
		}
		if err == nil {
			after, err = r.read(tx, change.After, &r.after)
		}
		if err == nil {
			r.window.follow(before, after)
			err = r.judge(before, after, send)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// judge sends what one change makes. A row that gets another key goes as a delete and a create, so that each key's records are complete.
func (r *reader) judge(before, after *image, send func(op Op, before, after *image) error) error {
	switch {
	case before == nil:
		return send(OpCreate, nil, after)
	case after == nil:
		return send(OpDelete, before, nil)
	case !bytes.Equal(before.id, after.id) || !bytes.Equal(before.key, after.key):
		if err := send(OpDelete, before, nil); err != nil {
			return err
		}
		return send(OpCreate, nil, after)
	case r.WhenChanged == nil || !bytes.Equal(before.watched, after.watched):
		return send(OpUpdate, before, after)
	}
	return nil
}

func (r *reader) send(m *route.Message, op Op) error {
	if op != OpDelete || !r.Tombstones || m.Flaw != nil {
		return r.runner.Send(r.ctx, m)
	}
	tombstone := r.tombstone(m) // the message belongs to the publisher once it is sent
	if err := r.runner.Send(r.ctx, m); err != nil {
		return err
	}
	return r.runner.Send(r.ctx, tombstone)
}

// read returns nil for no row.
func (r *reader) read(tx *cdc.Transaction, row *column.Row, into *image) (*image, error) {
	if row == nil {
		return nil, nil
	}
	if r.shape == nil || r.shape.layout != row.Layout() {
		bound, err := r.bind(row.Layout(), tx)
		if err != nil {
			return nil, r.runner.Misfit(r.ctx, err, func(ctx context.Context) error { return r.Verify(ctx, false) })
		}
		r.shape = bound
	}
	if err := table.Need(tx, r.Table, row, r.shape.needed...); err != nil {
		return nil, err
	}
	return into.read(r.shape, row), nil
}
