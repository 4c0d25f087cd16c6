package cdc

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/binlane/binlane/cdc/internal/catalog"
	"github.com/binlane/binlane/cdc/internal/statement"
	"github.com/binlane/binlane/cdc/internal/wire"
	"github.com/binlane/binlane/internal/platform/gtid"
	"github.com/binlane/binlane/position"
)

// Now returns a checkpoint at the end of the binlog, for following tables. db
// and server must lead to the same server.
//
// An XA transaction that is prepared at this moment has its rows before the
// checkpoint, so Follow yields them only with FindsPrepared. A locking read of the tables after
// Now waits for it, and so sees what it commits.
func Now(ctx context.Context, db *sql.DB, server *mysql.Config, tables ...Table) (position.Checkpoint, error) {
	s, err := openSource(ctx, db, server)
	if err != nil {
		return position.Checkpoint{}, err
	}
	names := make([]statement.Name, len(tables))
	for i, table := range tables {
		names[i] = statement.Name(table)
	}
	return s.now(ctx, names)
}

// End returns the end of the binlog, sooner than Now. Its GTIDs may lack those of commits that are under way.
func End(ctx context.Context, db *sql.DB, server *mysql.Config) (position.Position, error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		return position.Position{}, fmt.Errorf("read the binlog position: %w", err)
	}
	defer conn.Close()
	at, err := position.Current(ctx, conn)
	if err == nil {
		at.FileCreated, err = (&source{config: server, identity: at.Server}).created(ctx, at.File)
	}
	return at, err
}

func (s *source) now(ctx context.Context, tables []statement.Name) (position.Checkpoint, error) {
	at, present, err := s.snapshot(ctx, tables, s.exactEnd)
	if err != nil {
		return position.Checkpoint{}, err
	}
	known := layouts{Catalog: catalog.Unknown(tables...)}
	known.advance(present, at, at)
	return position.Checkpoint{Position: at, Layouts: known.encode()}, nil
}

// snapshot reads the end of the log between two equal readings of the tables. Loading
// waits for DDL that is under way, so a change logged before that place shows in
// the second. Holding a table's lock instead would deadlock: Load would queue
// behind an ALTER that waits for that lock.
func (s *source) snapshot(ctx context.Context, tables []statement.Name, end func(context.Context) (position.Position, error),
) (at position.Position, present *catalog.Catalog, err error) {
	for {
		before := present
		if present, err = catalog.Load(ctx, s.db, s.server, tables...); err != nil || present.Equal(before) {
			return at, present, err
		}
		if at, err = end(ctx); err != nil {
			return at, nil, err
		}
	}
}

// exactEnd returns the end of the log with all the GTIDs before it. The server
// counts a GTID only once its transaction has committed, which is after it was logged.
func (s *source) exactEnd(ctx context.Context) (position.Position, error) {
	first, err := s.current(ctx)
	if err != nil {
		return first, err
	}
	owned, err := s.gtids(ctx, "gtid_owned")
	if err != nil {
		return first, err
	}
	last, counted, err := s.awaitCounted(ctx, owned)
	if err != nil {
		return last, err
	}
	// All before first is in last's set now, and the log tells the rest.
	first.GTIDs = last.GTIDs
	if !counted {
		first.File, first.Offset = last.File, wire.FirstOffset
	}
	var between scan
	if err := between.run(ctx, s, first, last); err != nil {
		return last, err
	}
	last = between.place()
	if last.FileCreated == 0 {
		last.FileCreated, err = s.created(ctx, last.File)
	}
	return last, err
}

// awaitCounted gives transactions a second to commit, and returns the end of the log then.
func (s *source) awaitCounted(ctx context.Context, owned gtid.Set) (at position.Position, counted bool, err error) {
	for began := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		if at, err = s.current(ctx); err != nil {
			return at, false, err
		}
		executed, _ := gtid.Parse(at.GTIDs) // it was printed from a set
		counted = executed.HasAll(owned)
		if counted || time.Since(began) > time.Second {
			return at, counted, nil
		}
	}
}
