package cdc

import (
	"cmp"
	"errors"
	"slices"

	"github.com/binlane/binlane/position"
)

// errReread ends a follower that has to read a prepared transaction's rows from before its checkpoint.
var errReread = errors.New("a prepared transaction must be read again")

// undecided is an XA transaction that a search has seen prepared, and not yet decided.
type undecided struct {
	xid   string
	start position.Position
	// ours means that it changed a followed table.
	ours bool
}

// noteForeign remembers a prepared transaction that changed none of the tables, so that its commit needs no search.
func (f *follower) noteForeign(xid string) {
	if !f.reader.FindsPrepared {
		return
	}
	if f.foreign == nil {
		f.foreign = map[string]bool{}
	}
	f.foreign[xid] = true
}

// decideUnheld handles the decision of a transaction whose rows are not held. It returns errReread if it has some further back.
func (f *follower) decideUnheld(commit bool) error {
	xid := f.group.xid
	defer func() { delete(f.foreign, xid) }()
	if !commit || f.work.old || !f.reader.FindsPrepared || f.foreign[xid] {
		return nil
	}
	prepare, err := f.findPrepare(xid)
	if _, atGap := errors.AsType[*Gap](err); atGap {
		return nil // that part of the log is as good as purged
	}
	// What lies after the place where this reading began has been read.
	if err != nil || !prepare.ours || prepare.start.Reached(*cmp.Or(f.from.Prepared, &f.from.Position)) {
		return err
	}
	f.earlier = &prepare.start
	return errReread
}

// findPrepare looks through one file after another, from the open group back. It returns the zero value if none has the prepare.
func (f *follower) findPrepare(xid string) (undecided, error) {
	l, err := f.source.survey(f.ctx)
	if err != nil {
		return undecided{}, err
	}
	l.tables = tableSet{server: f.source.server, followed: f.tables.followed}
	here := slices.IndexFunc(l.files, func(file logFile) bool { return file.name == f.at.File })
	for file := here; file >= 0; file-- {
		at, err := l.seek(file, func(w *walker) bool {
			return w.at.File != l.files[file].name || file == here && w.at.Offset >= f.at.Offset
		})
		if err != nil {
			return undecided{}, err
		}
		for _, other := range at.undecided {
			if file == here && !other.ours {
				f.noteForeign(other.xid)
			}
		}
		if i := slices.IndexFunc(at.undecided, func(u undecided) bool { return u.xid == xid }); i >= 0 {
			return at.undecided[i], nil
		}
	}
	return undecided{}, nil
}
