package cdc

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/binlane/binlane/cdc/internal/statement"
	"github.com/binlane/binlane/internal/platform/gtid"
	"github.com/binlane/binlane/position"
)

// arrive finds the checkpoint's place in the log of the server that answers now.
func (f *follower) arrive() error {
	if f.from.Position.Server != f.source.identity {
		if err := f.failOver(); err != nil {
			return err
		}
	} else if err := f.failBack(); err != nil {
		return err
	}
	if until := f.reader.Until; until != nil && until.Server != f.source.identity {
		f.until, _ = gtid.Parse(until.GTIDs)
		if f.until.Empty() {
			return f.gap(CauseServer, "the end of the range belongs to server %s and has no GTIDs, but server %s answers now", until.Server, f.source.identity)
		}
		if !f.rereading && f.reachedUntil() {
			return errReachedEnd
		}
	}
	return nil
}

// failBack is for a checkpoint that this server kept while another took its place.
func (f *follower) failBack() error {
	furthest := f.reader.Furthest
	if furthest == nil || furthest.Server == f.source.identity {
		return nil
	}
	l, err := f.source.survey(f.ctx)
	if read, _ := gtid.Parse(furthest.GTIDs); err == nil && !l.executed.HasAll(read) {
		return &Gap{Cause: CauseServer, At: f.from.Position, Detail: fmt.Sprintf(
			"server %s answers again, and it lacks transactions that were already read from server %s", f.source.identity, furthest.Server)}
	}
	return err
}

func (f *follower) failOver() error {
	moved, err := f.source.relocate(f.ctx, f.from, f.reader.Furthest)
	if refusal, ok := errors.AsType[*PositionError](err); ok {
		return &Gap{Cause: CauseServer, At: f.from.Position, Detail: refusal.Reason}
	}
	if gap, ok := errors.AsType[*Gap](err); ok {
		gap.At = f.from.Position
	}
	if err != nil {
		return err
	}
	was := f.from
	if err := f.resume(moved); err != nil {
		return err
	}
	// A replica's table is often altered without a trace in any log, to be promoted afterwards.
	for _, table := range f.tables.followed {
		if err := f.recheck(table); err != nil {
			f.known, _ = decodeLayouts(was.Layouts) // as it did before
			return errors.Join(err, f.resume(was))
		}
	}
	f.moved = true
	return nil
}

// recheck prefers what this server's own table and log say to the checkpoint's layout.
func (f *follower) recheck(table statement.Name) error {
	known := f.known.Catalog.Table(table)
	_, present, err := f.present(table)
	if err != nil || known == nil || present == nil || present.Layout.Equal(known.Layout) {
		return err
	}
	own, _, err := f.fromLater(table, f.place())
	if own != nil && !own.Layout.Equal(known.Layout) {
		f.known.learn(table, own, f.place())
	}
	return err
}

// relocate returns the checkpoint of this source's log that is equal to one of another server's.
func (s *source) relocate(ctx context.Context, from position.Checkpoint, furthest *position.Position) (position.Checkpoint, error) {
	l, err := s.survey(ctx)
	if err != nil {
		return from, err
	}
	refuse := func(nearest position.Position, why string) (position.Checkpoint, error) {
		return from, &PositionError{Nearest: nearest, Reason: fmt.Sprintf("the position belongs to server %s, but server %s answers now, %s",
			from.Position.Server, s.identity, why)}
	}
	// A set that is damaged counts as none.
	read, _ := gtid.Parse(from.Position.GTIDs)
	if read.Empty() || !l.hasGTIDs {
		return refuse(l.end, "and without GTIDs on both it cannot be found there")
	}
	handled, _ := gtid.Parse(from.Handled)
	read.AddAll(handled)
	needed := read.Clone()
	if furthest != nil && furthest.Server != s.identity {
		further, _ := gtid.Parse(furthest.GTIDs)
		needed.AddAll(further)
	}
	if !l.executed.HasAll(needed) {
		return refuse(l.end, "and it lacks transactions that were already read")
	}
	start, _ := gtid.Parse(cmp.Or(from.Prepared, &from.Position).GTIDs)
	found, err := l.seekSet(start)
	if err == nil && s.server.MariaDB {
		err = s.verifyLogged(ctx, found.Position, start)
	}
	if refusal, ok := errors.AsType[*PositionError](err); ok {
		return refuse(refusal.Nearest, "and its binlog lacks transactions that have yet to be read: it purged them, or did not log them as a replica")
	}
	return position.Checkpoint{Position: found.Position, Handled: beyond(read, found.Position), Layouts: from.Layouts}, err
}

// verifyLogged refuses a MariaDB log that, from a place on, lacks transactions which follow
// a set. Unlike MySQL it keeps no list of those that it has from a backup, or applied
// without logging. They show only as numbers that are left out.
func (s *source) verifyLogged(ctx context.Context, from position.Position, read gtid.Set) error {
	applied, err := s.readSet(ctx, "gtid_slave_pos")
	if err != nil {
		return err
	}
	end, err := s.current(ctx)
	if err != nil {
		return err
	}
	var rest scan
	seen, refusal := read.Clone(), &PositionError{Reason: "the binlog leaves transactions out", Nearest: end}
	rest.onBegin = func() error {
		if seen.Skips(rest.group.id) {
			return refusal
		}
		seen.Add(rest.group.id)
		return nil
	}
	if err := rest.run(ctx, s, from, end); err != nil || seen.AcrossServers(applied).HasAll(applied) {
		return err
	}
	return refusal
}

// beyond returns a set as a checkpoint's Handled, which is empty if a place has all of it behind.
func beyond(set gtid.Set, at position.Position) string {
	if before, _ := gtid.Parse(at.GTIDs); before.HasAll(set) {
		return ""
	}
	return set.String()
}
