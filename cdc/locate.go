package cdc

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/internal/platform/gtid"
	"github.com/binlane/binlane/position"
)

// PositionError says why the log cannot be read from a position.
type PositionError struct {
	Reason string
	// Nearest is a position that it can be read from.
	Nearest position.Position
}

func (e *PositionError) Error() string {
	return fmt.Sprintf("%s; the nearest usable position is %s", e.Reason, e.Nearest)
}

// Locate returns a checkpoint at a position, or a *PositionError. known gives the
// tables to follow, and what is known of their layouts; for a name, it must be the
// checkpoint that has the name. A time that has yet to come is the end of the log.
//
// Of the XA transactions that are undecided at the position, Follow yields those
// that were prepared in the same file, and those that known holds.
func Locate(ctx context.Context, db *sql.DB, server *mysql.Config, spec position.Spec, known position.Checkpoint) (position.Checkpoint, error) {
	past, err := pastOf(known)
	if err != nil {
		return known, err
	}
	s, err := openSource(ctx, db, server)
	if err != nil {
		return known, err
	}
	if spec.Form == position.FormNow {
		now, err := s.now(ctx, past.Catalog.Followed())
		if err != nil {
			return now, err
		}
		return Remember(now, known)
	}
	if spec.Form == position.FormName && known.Position.Server != s.identity {
		return s.relocate(ctx, known, nil)
	}
	l, err := s.survey(ctx)
	if err != nil {
		return known, err
	}
	if spec.Form == position.FormName {
		return known, l.verify(*cmp.Or(known.Prepared, &known.Position))
	}
	l.tables = tableSet{server: s.server, followed: past.Catalog.Followed()}
	at, handled, err := l.find(spec)
	checkpoint := position.Checkpoint{Position: at.Position, Prepared: at.prepared, Handled: beyond(handled, at.Position), Layouts: past.encode()}
	if held := known.Prepared; held != nil && held.Server == s.identity && cmp.Or(at.prepared, &at.Position).Reached(*held) {
		checkpoint.Prepared = held
	}
	if checkpoint.Prepared != nil && checkpoint.Prepared.Reached(at.Position) {
		checkpoint.Prepared = nil
	}
	return checkpoint, err
}

// find also returns the transactions that count as before the place, though some may be logged after it.
func (l *survey) find(spec position.Spec) (at found, handled gtid.Set, err error) {
	switch spec.Form {
	case position.FormOffset:
		at, err = l.seekOffset(spec.File, spec.Offset)
	case position.FormGTIDs:
		return l.seekGTIDs(spec.GTIDs)
	case position.FormTime:
		at, err = l.seekTime(spec.Time)
	default:
		at, err = l.head(0)
	}
	return at, handled, err
}

func (l *survey) seekGTIDs(text string) (at found, handled gtid.Set, err error) {
	set, err := gtid.Parse(text)
	switch {
	case err != nil:
		return at, handled, err
	case l.executed.Empty():
		return at, handled, &PositionError{Reason: "the server has no GTIDs: give a time or FILE:OFFSET", Nearest: l.end}
	case !l.executed.HasAll(set):
		return at, handled, &PositionError{Reason: "the server lacks transactions of the GTID set", Nearest: l.end}
	}
	// As a set, one GTID from a record would stand for the very start of the log.
	if id, only := set.Only(); only {
		at, err = l.seekAfter(id)
		return at, handled, err
	}
	set = set.AcrossServers(l.executed)
	at, err = l.seekSet(set)
	return at, set, err
}

// fileIndex finds a file among those that the server has.
func (l *survey) fileIndex(name string) (int, error) {
	if file := slices.IndexFunc(l.files, func(f logFile) bool { return f.name == name }); file >= 0 {
		return file, nil
	}
	if oldest := l.files[0].name; l.source.fileStart(oldest).Reached(l.source.fileStart(name)) {
		_, err := l.refusePurged("before " + oldest)
		return 0, err
	}
	return 0, &PositionError{Reason: fmt.Sprintf("the server has no binlog file %s, only %s to %s", name, l.files[0].name, l.end.File), Nearest: l.end}
}

func (l *survey) seekOffset(name string, offset uint64) (found, error) {
	file, err := l.fileIndex(name)
	if err != nil {
		return found{}, err
	}
	var passed position.Position // the start of the last group before the offset
	at, err := l.seek(file, func(w *walker) bool {
		if w.at.File != name || w.at.Offset >= offset {
			return true
		}
		passed = w.at
		return false
	})
	size := l.files[file].size
	if name == l.end.File {
		size = l.end.Offset
	}
	switch {
	case err != nil:
		return at, err
	case offset > size:
		return at, &PositionError{Reason: fmt.Sprintf("%s ends at offset %d", name, size), Nearest: at.Position}
	case passed.File != "" && offset < at.lastEnd:
		return at, &PositionError{Reason: fmt.Sprintf("%s:%d lies inside a transaction, which ends at offset %d", name, offset, at.lastEnd), Nearest: passed}
	}
	return at, nil
}

// verify refuses a place of this server's that is no longer in its log.
func (l *survey) verify(at position.Position) error {
	if _, err := l.fileIndex(at.File); err != nil {
		return err
	}
	created, err := l.source.created(l.ctx, at.File)
	if err != nil || created == at.FileCreated {
		return err
	}
	earliest, err := l.head(0)
	if err != nil {
		return err
	}
	return &PositionError{Reason: fmt.Sprintf("the binlog was reset: %s is not the file that it was", at.File), Nearest: earliest.Position}
}

// Distance returns how many bytes of the server's log lie between two places. It is
// negative if to comes first, and ok only if both are in the log as it is now.
//
// Unlike [position.Position.Reached], it also orders files that a long statement
// dated out of order.
func Distance(ctx context.Context, db *sql.DB, server *mysql.Config, from, to position.Position) (bytes int64, ok bool, err error) {
	s := &source{config: server, db: db}
	if s.identity, err = position.Identity(ctx, db); err != nil || from.Server != s.identity || to.Server != s.identity {
		return 0, false, err
	}
	files, err := listFiles(ctx, db)
	if err != nil {
		return 0, false, err
	}
	var absolute [2]int64
	for i, at := range []position.Position{from, to} {
		file := slices.IndexFunc(files, func(f logFile) bool { return f.name == at.File })
		if file < 0 {
			return 0, false, nil
		}
		if created, err := s.created(ctx, at.File); err != nil || at.FileCreated != 0 && created != at.FileCreated {
			return 0, false, err
		}
		absolute[i] = int64(at.Offset)
		for _, earlier := range files[:file] {
			absolute[i] += int64(earlier.size)
		}
	}
	return absolute[1] - absolute[0], true, nil
}
