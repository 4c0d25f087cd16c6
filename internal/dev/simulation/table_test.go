package simulation

import (
	"strconv"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

type status string

const (
	statusAbsent    status = "absent"
	statusBooked    status = "booked"
	statusTrigger   status = "trigger"
	statusClaimed   status = "claimed"
	statusSucceeded status = "done"
	statusRejected  status = "failed"
	statusCancelled status = "cancelled"
)

// values are what a read of a row gives, and what a backup keeps.
type values struct {
	status            status
	user, destination string
	amount            int
	due               time.Time
	// moved is the log's offset of the row's latest move, and movedAs its user then.
	moved   uint64
	movedAs string
	// stayed means that the move was only a change of user.
	stayed bool
	// foreign means that another system has set the claimed status.
	foreign bool
}

func (v values) asks() bool { return v.status == statusTrigger || v.status == statusClaimed }

type row struct {
	values
	id   string
	lock *lock
	account
}

// lock is a transaction's hold on rows. The server ends one that is left open.
type lock struct{ until time.Duration }

// table is the application's, with its binlog.
type table struct {
	w    *world
	rows []*row
	end  position.Position
}

func newTable(w *world) *table {
	t := &table{w: w, end: position.Position{Server: "first", File: "binlog.000001", Offset: 1}}
	for i := range w.transfers {
		t.rows = append(t.rows, &row{id: strconv.Itoa(i), values: values{status: statusAbsent}})
	}
	return t
}

func (t *table) row(id string) *row {
	i, _ := strconv.Atoi(id)
	return t.rows[i]
}

func (t *table) pick() *row { return pick(t.w, t.rows...) }

func (t *table) locked(r *row) bool { return r.lock != nil && r.lock.until > t.w.clock }

// set commits a status.
func (t *table) set(r *row, to status) {
	from := r.status
	t.w.judge.written(r, to)
	r.status, r.foreign = to, false
	t.w.note("row %s: %s -> %s, user %s", r.id, from, to, r.user)
	if to == statusTrigger {
		t.log(r, from)
	}
}

func (t *table) log(r *row, from status) {
	r.moved, r.movedAs, r.stayed = t.end.Offset, r.user, from == statusTrigger
	if r.firstMove == 0 {
		r.firstMove = r.moved
	}
	t.w.relay.read(record{
		transfer: r.id, user: r.user, event: "move " + strconv.FormatUint(r.moved, 10), stayed: r.stayed,
		move: attempt.Move{Kind: transfer.KindBinlog, At: t.w.now.Add(t.w.skew), Start: t.end, Scheduled: from == statusBooked},
	})
	t.end.Offset++
}

// check is the locking read of consumer's step.
func (t *table) check(r *row, user string) attempt.Row {
	switch {
	case t.locked(r):
		return attempt.Row{Finding: attempt.RowLocked, Checked: t.end}
	case r.status == statusAbsent:
		return attempt.Row{Finding: attempt.RowGone, Checked: t.end}
	}
	found := attempt.Row{
		Finding: attempt.RowElsewhere, User: r.user, ChangedUser: r.user != user,
		Fields: []byte(strconv.Itoa(r.amount)), Destination: r.destination, Due: r.due, Checked: t.end,
	}
	switch r.status {
	case statusTrigger:
		found.Finding = attempt.RowTriggered
	case statusClaimed:
		found.Finding = attempt.RowClaimed
	}
	return found
}
