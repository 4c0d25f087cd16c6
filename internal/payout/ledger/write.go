package ledger

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/gate"
	"github.com/binlane/binlane/internal/payout/journal"
	"github.com/binlane/binlane/internal/payout/machine"
	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/transfer"
)

// states are in the order of the column's labels.
var states = [...]transfer.State{
	transfer.StateWaiting, transfer.StateSending, transfer.StateAccepted, transfer.StateInDoubt, transfer.StateHeld,
	transfer.StateSucceeded, transfer.StateRejected, transfer.StateDeferred, transfer.StateSkipped, transfer.StateExcluded,
}

// usualShelf has the entries that are being sent or have succeeded, and of which there is no more to say.
// It is the last, since an index is filled best at its end.
const usualShelf = 255

func shelfOf(state transfer.State) int { return 1 + slices.Index(states[:], state) }

// row is what changes of an entry's row.
type row struct {
	state                   transfer.State
	chore                   attempt.Chore
	queue, destination      string
	shelf, part, call       int
	inLane, suspect, lifted bool
	holder                  gate.Holder
	dueAt                   time.Time
}

// writer turns steps into statements, which need stepTime to be set.
type writer struct {
	*Ledger
	skew   time.Duration
	hashed int
}

func (w writer) rowOf(e *attempt.Entry) row {
	r := row{
		state: e.State, shelf: shelfOf(e.State), inLane: e.InLane(), chore: e.Chore, queue: machine.QueueOf(e).Destination,
		dueAt: e.DueAt.Add(w.skew).UTC(), destination: e.Destination, call: e.Call, suspect: e.Suspect, lifted: e.Lifted,
	}
	if (e.State == transfer.StateSending || e.State == transfer.StateSucceeded) && !e.Suspect && e.Overturned == "" {
		r.shelf = usualShelf
	}
	if e.Finished() {
		r.dueAt = e.StateAt.UTC()
	}
	if e.Chore != attempt.ChoreNone {
		r.part = machine.Home(e.User, w.hashed)
	}
	if e.Chore == attempt.ChoreAwait {
		r.holder = gate.HolderOf(e.Claim)
	}
	return r
}

var rowColumns = [...]string{"state", "shelf", "in_lane", "chore", "queue", "part", "due_at", "holder", "destination", "last_call", "suspect", "lifted"}

type rowValues [len(rowColumns)]string

// values remembers the rows that it has spelled out, since most of a step's are alike.
type values map[row]*rowValues

func (v values) of(r row) *rowValues {
	if v[r] == nil {
		holder := "NULL"
		if r.holder != 0 {
			holder = number(r.holder)
		}
		v[r] = &rowValues{
			word(r.state), number(r.shelf), strconv.FormatBool(r.inLane), word(r.chore), dbserver.Literal(r.queue), number(r.part), timeLiteral(r.dueAt), holder,
			dbserver.Literal(r.destination), number(r.call), strconv.FormatBool(r.suspect), strconv.FormatBool(r.lifted),
		}
	}
	return v[r]
}

// statements fail with a duplicate key, or as dbserver.Require does, unless each entry is as the step found it.
func (w writer) statements(s machine.Step) []string {
	if len(s.Changes) == 0 {
		return nil
	}
	spelled := values{}
	return slices.Concat([]string{w.journal(s)}, w.inserts(s, spelled), w.updates(s, spelled))
}

func (w writer) journal(s machine.Step) string {
	step := journal.NewWriter(machine.Undated, len(s.Changes))
	for _, c := range s.Changes {
		e := *c.Entry
		shift(&e, w.skew)
		step.Entry(e)
		if e.PayloadStep == s.Numbers.Step && e.Fields != nil {
			step.Detail(journal.Detail{Kept: machine.Kept{Ref: e.Ref()}, IsPayload: true, CallBody: e.Body, Fields: e.Fields})
		}
	}
	for _, a := range s.Answers {
		if a.At.IsZero() {
			a.At = machine.Undated
		}
		step.Detail(journal.Detail{Kept: a})
	}
	entries, details := step.Columns()
	return fmt.Sprintf("INSERT INTO journal (pipeline, step, stepped_at, in_use_at, entries, details) VALUES (%d, %d, %s, %[3]s, %s, %s)",
		w.pipeline, s.Numbers.Step, stepTime, blobLiteral(entries), blobLiteral(details))
}

// shift moves the times that an entry waits for between the server's clock and the steady one.
func shift(e *attempt.Entry, by time.Duration) {
	if e.Finished() {
		return
	}
	e.DueAt = e.DueAt.Add(by)
	if !e.Deadline.IsZero() {
		e.Deadline = e.Deadline.Add(by)
	}
}

func (w writer) inserts(s machine.Step, spelled values) []string {
	var rows strings.Builder
	for _, c := range s.Changes {
		e := c.Entry
		if c.Was != nil {
			continue
		}
		if rows.Len() > 0 {
			rows.WriteByte(',')
		}
		rows.WriteString("(" + number(w.pipeline) + "," + dbserver.Literal(e.Transfer) + "," + number(e.Ordinal) + "," + number(e.Seq) + "," + dbserver.Literal(e.User) + "," +
			timeLiteral(e.EnteredAt) + "," + number(e.Revision) + "," + number(s.Numbers.Step))
		for _, value := range spelled.of(w.rowOf(e)) {
			rows.WriteByte(',')
			rows.WriteString(value)
		}
		rows.WriteByte(')')
	}
	if rows.Len() == 0 {
		return nil
	}
	return []string{"INSERT INTO entries (pipeline, transfer_id, ordinal, seq, user_id, entered_at, revision, step, " + strings.Join(rowColumns[:], ", ") + ") VALUES " + rows.String()}
}

// update is what several entries have in common.
type update struct {
	ordinal, revision int
	// to is empty for a column that stays.
	to rowValues
}

// updates has one statement for the entries that change alike.
func (w writer) updates(s machine.Step, spelled values) (statements []string) {
	var order []update
	transfers := map[update][]string{}
	for _, c := range s.Changes {
		if c.Was == nil {
			continue
		}
		u := update{ordinal: c.Was.Ordinal, revision: c.Was.Revision, to: *spelled.of(w.rowOf(c.Entry))}
		for i, was := range spelled.of(w.rowOf(c.Was)) {
			if u.to[i] == was {
				u.to[i] = ""
			}
		}
		if transfers[u] == nil {
			order = append(order, u)
		}
		transfers[u] = append(transfers[u], c.Entry.Transfer)
	}
	for _, u := range order {
		set := "revision = " + number(u.revision+1) + ", step = " + number(s.Numbers.Step)
		for i, value := range u.to {
			if value != "" {
				set += ", " + rowColumns[i] + " = " + value
			}
		}
		statements = append(statements,
			fmt.Sprintf("UPDATE entries FORCE INDEX (PRIMARY) SET %s WHERE pipeline = %d AND transfer_id IN %s AND ordinal = %d AND revision = %d",
				set, w.pipeline, dbserver.List(transfers[u], dbserver.Literal), u.ordinal, u.revision),
			matchedRows(len(transfers[u])))
	}
	return statements
}

func matchedRows(count int) string { return dbserver.Require("ROW_COUNT() = " + number(count)) }

// progress returns what a step sets in the row that it goes by: a partition's, or else the pipeline's.
func (w writer) progress(s machine.Step) string {
	var tally [len(states)]int
	for _, c := range s.Changes {
		tally[shelfOf(c.Entry.State)-1]++
		if c.Was != nil {
			tally[shelfOf(c.Was.State)-1]--
		}
	}
	set := fmt.Sprintf("last_seq = %d, last_step = %d", s.Numbers.Entry, s.Numbers.Step)
	for i, change := range tally {
		if change != 0 {
			set += fmt.Sprintf(", count_%s = count_%[1]s + %d", states[i], change)
		}
	}
	return set
}

// moveOffsets returns no statement if there are none.
func (l *Ledger) moveOffsets(offsets map[int]int64) []string {
	if len(offsets) == 0 {
		return nil
	}
	var (
		cases      strings.Builder
		partitions []int
	)
	for partition, offset := range offsets {
		fmt.Fprintf(&cases, " WHEN %d THEN %d", partition, offset)
		partitions = append(partitions, partition)
	}
	return []string{fmt.Sprintf("UPDATE partitions SET next_offset = CASE part%s END WHERE pipeline = %d AND part IN %s", &cases, l.pipeline, dbserver.List(partitions, number))}
}
