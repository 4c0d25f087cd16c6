package cdc

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	protocol "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/google/uuid"
)

// group is the run of events that one GTID event opens: a transaction, or one
// statement that commits by itself.
type group struct {
	open        bool
	transaction bool // BEGIN or XA START was seen, so a statement does not end the group
	gtid        replication.GTIDEvent
	committedAt time.Time
	xid         string
	rows        *spool
	savepoints  []savepoint
	// quiet and loud say which kinds of table the group changed.
	quiet, loud bool
}

// apply handles one event of the log, or of a compressed transaction.
func (f *follower) apply(header *replication.EventHeader, body []byte) error {
	switch header.EventType {
	case replication.GTID_EVENT, replication.ANONYMOUS_GTID_EVENT, replication.GTID_TAGGED_LOG_EVENT:
		return f.beginGroup(header, body)
	case replication.PREVIOUS_GTIDS_EVENT, replication.STOP_EVENT:
		if f.group.open {
			return nil
		}
		return f.settle(true)
	case replication.INCIDENT_EVENT:
		return f.gap(CauseUnreadable, "the server logged an incident: it made changes that it could not log")
	case replication.ROWS_QUERY_EVENT, replication.IGNORABLE_EVENT, replication.INTVAR_EVENT, replication.RAND_EVENT,
		replication.USER_VAR_EVENT, replication.TRANSACTION_CONTEXT_EVENT, replication.VIEW_CHANGE_EVENT:
		return nil // context for other events
	}
	if header.Flags&replication.LOG_EVENT_IGNORABLE_F != 0 {
		return nil
	}
	if !f.group.open {
		return f.gap(CauseUnreadable, "the position lies inside a transaction")
	}
	err := f.applyInGroup(header, body)
	if errors.Is(err, errDamaged) {
		return f.gap(CauseUnreadable, "a %s is damaged", header.EventType)
	}
	return err
}

func (f *follower) applyInGroup(header *replication.EventHeader, body []byte) error {
	switch header.EventType {
	case replication.TABLE_MAP_EVENT:
		return f.mapTable(body)
	case replication.WRITE_ROWS_EVENTv2, replication.UPDATE_ROWS_EVENTv2, replication.DELETE_ROWS_EVENTv2,
		replication.WRITE_ROWS_EVENTv1, replication.UPDATE_ROWS_EVENTv1, replication.DELETE_ROWS_EVENTv1,
		replication.PARTIAL_UPDATE_ROWS_EVENT:
		return f.keepRows(header.EventType, body)
	case replication.XID_EVENT:
		return f.commit()
	case replication.QUERY_EVENT:
		return f.query(body)
	case replication.XA_PREPARE_LOG_EVENT:
		return f.prepare(body)
	case replication.TRANSACTION_PAYLOAD_EVENT:
		return f.payload.each(body, f.apply)
	case replication.BEGIN_LOAD_QUERY_EVENT, replication.APPEND_BLOCK_EVENT, replication.EXECUTE_LOAD_QUERY_EVENT,
		replication.DELETE_FILE_EVENT:
		return f.statementGap()
	default:
		return f.gap(CauseUnreadable, "the log holds an event of type %d, which binlane does not know", header.EventType)
	}
}

func (f *follower) beginGroup(header *replication.EventHeader, body []byte) error {
	if err := f.abandonGroup(); err != nil {
		return err
	}
	g := &f.group
	if err := decodeGTID(header.EventType, body, &g.gtid); err != nil {
		return f.gap(CauseUnreadable, "a %s is damaged", header.EventType)
	}
	g.open = true
	g.committedAt = time.Unix(int64(header.Timestamp), 0)
	if micros := g.gtid.OriginalCommitTimestamp; micros != 0 {
		g.committedAt = time.UnixMicro(int64(micros))
	}
	return nil
}

func decodeGTID(kind replication.EventType, body []byte, into *replication.GTIDEvent) error {
	return guard(func() error {
		if kind != replication.GTID_TAGGED_LOG_EVENT {
			return into.Decode(body)
		}
		var tagged replication.GtidTaggedLogEvent
		err := tagged.Decode(body)
		*into = tagged.GTIDEvent
		return err
	})
}

// abandonGroup drops a group that never ended, as after a server crash. If it
// changed one of our tables, nothing says whether that change stands.
func (f *follower) abandonGroup() error {
	if f.group.open && f.group.rows.size() > 0 {
		return f.gap(CauseUnreadable, "a transaction has no end in the log")
	}
	f.resetGroup()
	return nil
}

func (f *follower) resetGroup() {
	f.group.rows.reset()
	f.group = group{rows: f.group.rows}
	f.tables.forgetIDs()
}

func (f *follower) commit() error {
	if err := f.handOver(f.group.rows); err != nil {
		return err
	}
	return f.endGroup()
}

// handOver yields rows as the work of the current group.
func (f *follower) handOver(rows *spool) error {
	if rows.size() == 0 || f.rereading {
		return nil
	}
	start := f.at
	start.GTIDs = ""
	return f.reader.Commit(&Transaction{
		Start: start, GTID: f.group.gtidText(), CommittedAt: f.group.committedAt.UTC(), rows: rows, tables: f.tables,
	})
}

func (f *follower) endGroup() error {
	g := &f.group
	if g.gtid.GNO != 0 {
		f.gtids.AddGTIDWithTag(uuid.UUID(g.gtid.SID), g.gtid.Tag, g.gtid.GNO)
	}
	counts := g.loud || !g.quiet
	f.resetGroup()
	return f.settle(counts)
}

func (g *group) gtidText() string {
	if g.gtid.GNO == 0 {
		return ""
	}
	source := uuid.UUID(g.gtid.SID).String()
	if g.gtid.Tag != protocol.NewTag("") {
		source += ":" + g.gtid.Tag.String()
	}
	return source + ":" + strconv.FormatInt(g.gtid.GNO, 10)
}

var errDamaged = errors.New("damaged event")

// guard runs one of the library's decoders, which index past the end of a short event.
func guard(decode func() error) (err error) {
	defer func() {
		if recover() != nil {
			err = errDamaged
		}
	}()
	if err := decode(); err != nil {
		return fmt.Errorf("%w: %w", errDamaged, err)
	}
	return nil
}
