package cdc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/cdc/internal/catalog"
	"github.com/binlane/binlane/cdc/internal/statement"
	"github.com/binlane/binlane/cdc/internal/wire"
	"github.com/binlane/binlane/internal/platform/gtid"
	"github.com/binlane/binlane/position"
)

// progressEvery is the least time between two calls to Progress.
const progressEvery = 100 * time.Millisecond

// follower is the state of one Follow on one server. It visits its own walker.
type follower struct {
	walker
	ctx    context.Context
	reader *Reader
	from   position.Checkpoint

	// known is as of the walker's place.
	known  layouts
	tables tableSet
	// recovered holds until the next statement that may define a table.
	recovered map[statement.Name]recovery
	// sketches stand in for the tables that could not be recovered whole, until those change.
	sketches map[statement.Name]*catalog.Table
	// programs is nil until a write is logged as a statement.
	programs *programs

	// rereading is set between from.Prepared and from.Position. There, and in the
	// transactions of handled, only the rows that were prepared are of interest.
	rereading bool
	handled   gtid.Set
	// reshapedBy is nil until a new change to a table comes while some of handled are ahead.
	reshapedBy map[statement.Name]gtid.ID
	// until holds the GTIDs of the reader's Until, if that is on another server.
	until gtid.Set

	work     work
	prepared []*preparedGroup // oldest first
	// foreign has the ids of prepared transactions that changed none of the tables. earlier is where to read again from, after errReread.
	foreign map[string]bool
	earlier *position.Position

	// handed, before and after are used again for each transaction and each change.
	handed        Transaction
	before, after column.Row

	connected bool // Connected has been called
	moved     bool
	reported  time.Time
	// through is when the group that has just ended was committed. It is zero if the place moves without one.
	through time.Time
}

// work is what the follower holds of the open group.
type work struct {
	// old is set if the group was read before.
	old        bool
	rows       *rowsBuffer
	savepoints savepoints
	// catalog is as the group's statements have left it, or nil if there were none.
	catalog *catalog.Catalog
	// quiet and other say which kinds of table the group changed.
	quiet, other bool
}

func newFollower(reader *Reader, s *source, from position.Checkpoint) (f *follower, err error) {
	f = &follower{reader: reader, recovered: map[statement.Name]recovery{}, work: work{rows: &rowsBuffer{}}}
	f.sketches = map[statement.Name]*catalog.Table{}
	f.walker = walker{source: s, visit: f, renewAfter: reader.renewAfter, drained: reader.Drained}
	if reader.Share != nil {
		f.sharing = &sharing{Share: reader.Share, leads: reader.Leads}
	}
	if f.known, err = decodeLayouts(from.Layouts); err != nil {
		return nil, err
	}
	f.tables = tableSet{server: s.server, followed: f.known.Catalog.Followed(), quiet: reader.Quiet, ids: map[uint64]int{}}
	return f, f.resume(from)
}

func (f *follower) resume(from position.Checkpoint) (err error) {
	if f.handled, err = gtid.Parse(from.Handled); err != nil {
		return fmt.Errorf("the checkpoint's GTID set is damaged: %w", err)
	}
	f.from, f.rereading = from, from.Prepared != nil
	return f.start(*cmp.Or(from.Prepared, &from.Position))
}

func (f *follower) follow(ctx context.Context) error {
	defer f.close()
	f.ctx = ctx
	err := f.arrive()
	if err == nil {
		err = f.findParents(false)
	}
	if err == nil {
		err = f.walk(ctx)
	}
	gap, atGap := errors.AsType[*Gap](err)
	if atGap && gap.Tables == nil {
		gap.Tables = f.tables.names()
	}
	switch {
	case errors.Is(err, errReachedEnd):
		f.moved = true // even if only by quiet tables
		return f.progress()
	case ctx.Err() != nil && !atGap:
		return ctx.Err()
	case atGap, errors.Is(err, wire.ErrConnection), errors.Is(err, errOtherServer), errors.Is(err, errReread):
		if err := f.progress(); err != nil {
			return fmt.Errorf("note the last position: %w", err)
		}
	}
	return err
}

func (f *follower) close() {
	f.work.rows.reset()
	for _, p := range f.prepared {
		p.rows.reset()
	}
}

func (f *follower) opened() error {
	if !f.connected && f.reader.Connected != nil {
		f.reader.Connected(f.from.Position)
	}
	f.connected = true
	return nil
}

func (f *follower) began() error {
	f.work.old = f.rereading || f.handled.Has(f.group.id)
	if end := f.reader.UntilTime; !end.IsZero() && !f.work.old && f.group.isFrom(end) {
		return errReachedEnd
	}
	return nil
}

func (f *follower) event(header *replication.EventHeader, body *wire.Body) (err error) {
	kind, compressed := rowsKind(header.EventType)
	switch {
	case kind != 0:
		if len(f.tables.parents) > 0 {
			err = f.watchParents(kind, compressed, body)
		}
		if err == nil {
			err = f.keepRows(kind, compressed, header.Timestamp, body)
		}
	case header.EventType == replication.TABLE_MAP_EVENT:
		err = f.mapTable(body)
	case header.EventType == replication.INCIDENT_EVENT:
		err = f.gap(CauseUnreadable, "the server logged an incident: it made changes that it could not log")
	case slices.Contains(opaqueWrites, header.EventType):
		err = f.doubtWrite("it is too long to read")
	default:
		err = f.gap(CauseUnreadable, "the log holds an event of type %d, which binlane does not know", header.EventType)
	}
	return f.deferGap(err)
}

// opaqueWrites reach the follower only if their statements are too long to read.
var opaqueWrites = []replication.EventType{replication.QUERY_EVENT, replication.MARIADB_QUERY_COMPRESSED_EVENT, replication.EXECUTE_LOAD_QUERY_EVENT}

// deferGap keeps a gap in a group that was read before, and may be from under an
// older layout, until its rows turn out to be needed.
func (f *follower) deferGap(err error) error {
	if err == nil || !f.work.old {
		return err
	}
	gap, atGap := errors.AsType[*Gap](err)
	if !atGap {
		return err
	}
	f.work.rows.flaw = cmp.Or(f.work.rows.flaw, gap)
	return nil
}

func (f *follower) statement(s *statement.Statement) error {
	if s.Kind == statement.Definition || s.Kind == statement.Write {
		clear(f.recovered)
	}
	switch {
	case s.Kind == statement.Savepoint:
		f.work.savepoints.set(s.Name, f.work.rows.size())
	case s.Kind == statement.RollbackTo:
		return f.deferGap(f.rollbackTo(s.Name))
	case f.work.old && s.Kind == statement.Write && f.reader.Doubted != nil: // which counts if it is prepared, and yet to be committed
		return f.doubtWrite("it was prepared before the reading began")
	case f.work.old:
	case s.Kind == statement.Write:
		if err := f.checkWrite(s); err != nil {
			return err
		}
		f.noteWrite(s)
		return f.define(s) // CREATE TABLE ... SELECT is both
	case s.Kind == statement.Definition, s.Kind == statement.Program:
		f.programs = f.programs.after(f.at)
		return f.define(s)
	}
	return nil
}

func (f *follower) ended(how ending) (err error) {
	switch how {
	case committed:
		err = f.handOver(f.work.rows)
	case prepared:
		err = f.keepPrepared()
	case xaCommitted, xaRolledBack:
		err = f.decide(how == xaCommitted)
	case abandoned:
		if f.work.rows.size() > 0 && !f.work.old { // nothing says whether its changes stand
			err = f.gap(CauseUnreadable, "a transaction has no end in the log")
		}
	case rolledBack, interrupted:
	}
	if err != nil {
		return err
	}
	if how != abandoned && how != interrupted {
		if f.work.catalog != nil {
			f.known.advance(f.work.catalog, f.place(), f.placeAfter())
		}
		f.tables.onlyQuiet, f.through = f.work.quiet && !f.work.other, f.group.committedAt
	}
	f.work.rows.reset()
	f.work = work{rows: f.work.rows}
	f.tables.forget(len(f.prepared) > 0)
	return nil
}

// placeAfter returns where the group ends that is ending.
func (f *follower) placeAfter() position.Position {
	at, gtids := f.at, f.gtids.Clone()
	gtids.Add(f.group.id)
	at.Offset, at.GTIDs = f.offset, gtids.String()
	return at
}

// handOver yields rows as the work of the open group.
func (f *follower) handOver(rows *rowsBuffer) error {
	switch {
	case f.work.old:
		return nil
	case rows.flaw != nil:
		rows.flaw.At = f.place()
		return rows.flaw
	case rows.doubt != nil:
		if err := f.raise(*rows.doubt); err != nil {
			return err
		}
	}
	if rows.size() == 0 {
		return nil
	}
	g, tx := &f.group, &f.handed
	*tx = Transaction{Start: f.at, GTID: g.id.String(), CommittedAt: g.committedAt.UTC(), rows: rows, follower: f}
	tx.Stamp = tx.CommittedAt
	if !g.exact {
		tx.Stamp = time.Unix(int64(rows.written), 0).UTC()
	}
	return f.reader.Commit(tx)
}
