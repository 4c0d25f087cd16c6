package simulation

import (
	"strconv"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/machine"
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
	// markedFor is the user in whose lane it was last marked.
	markedFor string
	// foreign means that another system has set the claimed status.
	foreign bool
}

func (v values) asks() bool { return v.status == statusTrigger || v.status == statusClaimed }

type row struct {
	values
	id string
	// lockedUntil is the end of the application's transaction that holds the row.
	lockedUntil time.Duration
	// insertedAfter is the last entry of the rows that had its id before.
	insertedAfter uint64
	account
}

// table is the application's, with its binlog.
type table struct {
	w    *world
	rows []*row
	// byUser has the rows that a user has ever had.
	byUser map[string][]*row
	end    position.Position
}

func newTable(w *world) *table {
	t := &table{w: w, byUser: map[string][]*row{}, end: position.Position{Server: "first", File: "binlog.000001", Offset: 1}}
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

func (t *table) locked(r *row) bool { return r.lockedUntil > t.w.clock }

func (t *table) now() time.Time { return t.w.now.Add(t.w.skew) }

func (t *table) give(r *row, user string) {
	r.user = user
	t.byUser[user] = append(t.byUser[user], r)
}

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
	t.w.relay.read(machine.Arrival{
		Transfer: r.id, User: r.user, Event: "move " + strconv.FormatUint(r.moved, 10),
		Move: attempt.Move{Kind: transfer.KindBinlog, At: t.now(), Start: t.end, Scheduled: from == statusBooked, Stayed: r.stayed, Inserted: from == statusAbsent, From: t.w.finalOf(from)},
	})
	t.end.Offset++
}

// mark writes the claimed status where it may, and reads the rows in the same transaction.
func (t *table) mark(c machine.Check) map[machine.Question]attempt.Row {
	w, found, blocked := t.w, map[machine.Question]attempt.Row{}, false
	for _, q := range c.Marks {
		r := t.row(q.Transfer)
		found[q] = t.check(q)
		switch {
		case found[q].Finding != attempt.RowTriggered:
		case t.now().After(c.MarkBy):
			w.reach(reachedStaleMark, true)
		case blocked:
			found[q] = attempt.Row{Finding: attempt.RowPassedOver}
		case w.strikes(faultBlockedMark, 5):
			found[q], blocked = attempt.Row{Finding: attempt.RowBlocked}, true
		default:
			w.judge.marking(r)
			t.set(r, statusClaimed)
			r.markedFor = q.User
			found[q] = t.check(q)
		}
	}
	return found
}

// check is the locking read.
func (t *table) check(q machine.Question) attempt.Row {
	r := t.row(q.Transfer)
	switch {
	case t.locked(r):
		return attempt.Row{Finding: attempt.RowLocked, Checked: t.end}
	case r.status == statusAbsent:
		return attempt.Row{Finding: attempt.RowGone, Checked: t.end}
	}
	found := attempt.Row{
		Finding: attempt.RowElsewhere, User: r.user, ChangedUser: r.user != q.User,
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
