package cdc

import (
	"slices"

	"github.com/binlane/binlane/position"
)

// preparedGroup holds the rows of an XA transaction. They are logged at XA
// PREPARE, and may yet be rolled back.
type preparedGroup struct {
	xid   string
	start position.Position
	rows  *spool
}

func (f *follower) keepPrepared() {
	if rows := f.work.rows; rows.size() > 0 || rows.flaw != nil {
		f.prepared = append(f.prepared, &preparedGroup{xid: f.group.xid, start: f.place(), rows: rows})
		f.work.rows = &spool{}
	}
}

// decide handles XA COMMIT and XA ROLLBACK. An unknown xid changed none of our
// tables, or was prepared before the first checkpoint.
func (f *follower) decide(commit bool) error {
	i := slices.IndexFunc(f.prepared, func(p *preparedGroup) bool { return p.xid == f.group.xid })
	if i < 0 {
		return nil
	}
	rows := f.prepared[i].rows
	if commit {
		if err := f.handOver(rows); err != nil {
			return err
		}
	}
	rows.reset()
	f.prepared = slices.Delete(f.prepared, i, i+1)
	return nil
}
