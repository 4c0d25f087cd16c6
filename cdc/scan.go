package cdc

import (
	"context"
	"errors"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/binlane/binlane/cdc/internal/statement"
	"github.com/binlane/binlane/cdc/internal/wire"
	"github.com/binlane/binlane/internal/platform/gtid"
	"github.com/binlane/binlane/position"
)

// scan is a walk that hands over no rows. Its hooks may be nil, and may end it with errReachedEnd.
type scan struct {
	walker
	to position.Position
	// skip holds the transactions whose statements are passed over.
	skip gtid.Set

	onBegin     func() error
	onEvent     func(*replication.EventHeader, *wire.Body) error
	onStatement func(*statement.Statement) error
	onEnd       func(ending) error
	onSettle    func()
}

// run walks from a place to one that the log has already reached, unless a hook ends it sooner.
func (s *scan) run(ctx context.Context, source *source, from, to position.Position) error {
	to.FileCreated = 0 // both are in the log as it is now, so the files' numbers give their order
	s.walker, s.to = walker{source: source, visit: s}, to
	if err := s.start(from); err != nil || from.Reached(to) {
		return err
	}
	if err := s.walk(ctx); !errors.Is(err, errReachedEnd) {
		return err
	}
	return nil
}

func (s *scan) opened() error  { return nil }
func (s *scan) leaving() error { return nil }

func (s *scan) began() error {
	if s.onBegin == nil {
		return nil
	}
	return s.onBegin()
}

func (s *scan) event(header *replication.EventHeader, body *wire.Body) error {
	if s.onEvent == nil {
		return nil
	}
	return s.onEvent(header, body)
}

func (s *scan) statement(logged *statement.Statement) error {
	if s.onStatement == nil || s.skip.Has(s.group.id) {
		return nil
	}
	return s.onStatement(logged)
}

func (s *scan) ended(how ending) error {
	if s.onEnd == nil {
		return nil
	}
	return s.onEnd(how)
}

func (s *scan) settled() error {
	if s.onSettle != nil {
		s.onSettle()
	}
	if s.at.Reached(s.to) {
		return errReachedEnd
	}
	return nil
}

// passed keeps a scan from waiting for an end that a reset has taken away.
func (s *scan) passed(heartbeat bool) error {
	if heartbeat && !s.group.open {
		return s.gap(CauseReset, "the binlog ends before %s, so it was reset", s.to)
	}
	return nil
}

// fileStart returns the place where one of a source's files begins.
func (s *source) fileStart(name string) position.Position {
	return position.Position{Server: s.identity, File: name, Offset: wire.FirstOffset}
}
