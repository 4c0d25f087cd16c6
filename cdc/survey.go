package cdc

import (
	"context"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/binlane/binlane/cdc/internal/wire"
	"github.com/binlane/binlane/internal/platform/gtid"
	"github.com/binlane/binlane/position"
)

// survey is a source's log as it was at one moment, for finding a place in it.
type survey struct {
	ctx    context.Context
	source *source
	files  []logFile
	end    position.Position
	// tables are those whose prepared transactions matter.
	tables tableSet

	hasGTIDs bool
	// purged are the transactions that the server has run and does not have in its log.
	executed, purged gtid.Set
}

func (s *source) survey(ctx context.Context) (l *survey, err error) {
	l = &survey{ctx: ctx, source: s}
	if l.files, err = listFiles(ctx, s.db); err != nil {
		return nil, s.failed(err)
	}
	if l.end, err = s.current(ctx); err != nil {
		return nil, err
	}
	if l.executed, err = gtid.Parse(l.end.GTIDs); err != nil {
		return nil, err
	}
	if l.purged, err = s.gtids(ctx, "gtid_purged"); err != nil {
		return nil, err
	}
	err = s.db.QueryRowContext(ctx, "SELECT TRUE /*!50700 AND @@GLOBAL.gtid_mode = 'ON' */ LIMIT 1").Scan(&l.hasGTIDs)
	return l, s.failed(err)
}

// found is a place that a search ended at.
type found struct {
	position.Position
	// prepared is where the oldest XA transaction of this file begins that is undecided here, or nil.
	prepared *position.Position
	// undecided has all of this file's that are, whichever tables they changed.
	undecided []undecided
	// next is the group that begins here. It is not open at the end of the log.
	next group
	// lastEnd is the offset at which the last group before it ended.
	lastEnd uint64
}

// seek walks from the start of a file to the first group that stop accepts, or to the end of the log.
func (l *survey) seek(file int, stop func(*walker) bool) (found, error) {
	var (
		s       scan
		ours    bool
		open    []undecided
		lastEnd uint64
	)
	s.onBegin = func() error {
		ours = false
		if stop(&s.walker) {
			return errReachedEnd
		}
		return nil
	}
	s.onEvent = func(header *replication.EventHeader, body *wire.Body) error {
		if header.EventType != replication.TABLE_MAP_EVENT || ours {
			return nil
		}
		_, schema, name, _, err := mappedTable(body.Head)
		_, ours = l.tables.find(schema, name)
		return err
	}
	s.onEnd = func(how ending) error {
		lastEnd = s.offset
		switch how {
		case prepared:
			open = append(open, undecided{xid: s.group.xid, start: s.place(), ours: ours})
		case xaCommitted, xaRolledBack:
			open = slices.DeleteFunc(open, func(p undecided) bool { return p.xid == s.group.xid })
		default:
		}
		return nil
	}
	from := l.source.fileStart(l.files[file].name)
	from.GTIDs = l.purged.String() // a file's own list leaves out what was never in the log
	err := s.run(l.ctx, l.source, from, l.end)
	result := found{Position: s.place(), next: s.group, lastEnd: lastEnd, undecided: open}
	if i := slices.IndexFunc(open, func(p undecided) bool { return p.ours }); i >= 0 {
		result.prepared = &open[i].start
	}
	return result, err
}

// head returns the place of the first transaction in or after a file.
func (l *survey) head(file int) (found, error) {
	return l.seek(file, func(*walker) bool { return true })
}

// lastFile returns the last file whose head is before the place sought, or -1 if none is.
func (l *survey) lastFile(before func(head found) bool) (file int, err error) {
	return sort.Search(len(l.files), func(file int) bool {
		var head found
		if err == nil {
			head, err = l.head(file)
		}
		return err != nil || !before(head)
	}) - 1, err
}

// refusePurged names the earliest place as the nearest.
func (l *survey) refusePurged(what string) (found, error) {
	earliest, err := l.head(0)
	if err != nil {
		return earliest, err
	}
	return earliest, &PositionError{Reason: "the server has purged its binlog " + what, Nearest: earliest.Position}
}

// lastFileByGTIDs is lastFile for a place that the GTIDs before a file tell. sought names it if it was purged.
func (l *survey) lastFileByGTIDs(sought string, before func(gtid.Set) bool) (int, error) {
	file, err := l.lastFile(func(head found) bool {
		logged, _ := gtid.Parse(head.GTIDs) // it was printed from a set
		return before(logged)
	})
	if err == nil && file < 0 {
		_, err = l.refusePurged("of " + sought)
	}
	return file, err
}

// seekSet finds the first transaction that a set lacks.
func (l *survey) seekSet(set gtid.Set) (found, error) {
	file, err := l.lastFileByGTIDs("transactions that the GTID set lacks", set.HasAll)
	if err != nil {
		return found{}, err
	}
	return l.seek(file, func(w *walker) bool { return !set.Has(w.group.id) })
}

// seekAfter finds the end of one transaction.
func (l *survey) seekAfter(id gtid.ID) (found, error) {
	file, err := l.lastFileByGTIDs("transaction "+id.String(), func(logged gtid.Set) bool { return !logged.Has(id) })
	if err != nil {
		return found{}, err
	}
	return l.seek(file, func(w *walker) bool { return w.gtids.Has(id) })
}

// seekTime finds the first transaction from a time on.
func (l *survey) seekTime(at time.Time) (found, error) {
	file, err := l.lastFile(func(head found) bool { return head.next.open && !head.next.isFrom(at) })
	if err != nil {
		return found{}, err
	}
	// A log that was never purged reaches back to any time.
	if oldest := l.files[0].name; file < 0 && !strings.HasSuffix(oldest, ".000001") {
		created, err := l.source.created(l.ctx, oldest)
		if err != nil {
			return found{}, err
		}
		if at.Unix() < created {
			return l.refusePurged("from before " + time.Unix(created, 0).UTC().Format(time.RFC3339))
		}
	}
	return l.seek(max(file, 0), func(w *walker) bool { return w.group.isFrom(at) })
}

// isFrom reports whether the group may have been committed at or after a time.
func (g *group) isFrom(at time.Time) bool {
	if !g.exact {
		at = at.Truncate(time.Second)
	}
	return !g.committedAt.Before(at)
}
