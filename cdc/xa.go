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

func (f *follower) prepare(body []byte) error {
	if len(body) == 0 {
		return errDamaged
	}
	g := &f.group
	if onePhase := body[0] != 0; onePhase {
		return f.commit()
	}
	if g.rows.size() > 0 {
		f.prepared = append(f.prepared, &preparedGroup{xid: g.xid, start: f.place(), rows: g.rows})
		g.rows = &spool{}
	}
	return f.endGroup()
}

// decide handles XA COMMIT and XA ROLLBACK. An unknown xid changed none of our
// tables, or was prepared before Now.
func (f *follower) decide(xid string, commit bool) error {
	i := slices.IndexFunc(f.prepared, func(p *preparedGroup) bool { return p.xid == xid })
	if i < 0 {
		return f.endGroup()
	}
	rows := f.prepared[i].rows
	if commit {
		if err := f.handOver(rows); err != nil {
			return err
		}
	}
	rows.reset()
	f.prepared = slices.Delete(f.prepared, i, i+1)
	return f.endGroup()
}
