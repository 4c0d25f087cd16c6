package cdc

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/binlane/binlane/position"
)

// preparedGroup holds the rows of an XA transaction. They are logged at XA
// PREPARE, and may yet be rolled back.
type preparedGroup struct {
	xid   string
	start position.Position
	rows  *rowsBuffer
}

// loggedXID spells an id from the statement that decides it as its prepare does,
// which has only the low 32 bits of the format.
func loggedXID(spelled string) string {
	cut := strings.LastIndexByte(spelled, ',') + 1
	ids, format := spelled[:cut], spelled[cut:]
	if number, err := strconv.ParseUint(format, 10, 64); err == nil {
		format = strconv.FormatUint(number&math.MaxUint32, 10)
	}
	return strings.ToLower(ids) + format
}

func (f *follower) keepPrepared() error {
	// The server takes an id again only once it is free, so the rows held under it are another transaction's.
	if i := f.findPrepared(); i >= 0 {
		if !f.work.old {
			return f.gap(CauseUnreadable, "the log does not show whether the XA transaction that was prepared at %s was committed, and another has its id now",
				f.prepared[i].start)
		}
		f.release(i)
	}
	if rows := f.work.rows; rows.size() > 0 || rows.flaw != nil || rows.doubt != nil {
		f.prepared = append(f.prepared, &preparedGroup{xid: f.group.xid, start: f.place(), rows: rows})
		f.work.rows = &rowsBuffer{}
	} else {
		f.noteForeign(f.group.xid)
	}
	return nil
}

// decide handles XA COMMIT and XA ROLLBACK. An unknown xid changed none of our
// tables, or was prepared before the first checkpoint.
func (f *follower) decide(commit bool) error {
	i := f.findPrepared()
	if i < 0 {
		return f.decideUnheld(commit)
	}
	if commit {
		if err := f.handOver(f.prepared[i].rows); err != nil {
			return err
		}
	}
	f.release(i)
	return nil
}

// findPrepared returns the index of the transaction with the open group's id, or -1.
func (f *follower) findPrepared() int {
	return slices.IndexFunc(f.prepared, func(p *preparedGroup) bool { return p.xid == f.group.xid })
}

func (f *follower) release(i int) {
	f.prepared[i].rows.reset()
	f.prepared = slices.Delete(f.prepared, i, i+1)
}
