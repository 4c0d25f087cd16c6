package cdc

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/binlane/binlane/cdc/internal/statement"
	"github.com/binlane/binlane/cdc/internal/wire"
	"github.com/binlane/binlane/internal/platform/gtid"
)

// group is the run of events that one GTID event opens: a transaction, or one
// statement that commits by itself.
type group struct {
	open        bool
	transaction bool // it was begun as one, so a statement does not end it
	id          gtid.ID
	// committedAt is in whole seconds, and a replica's own, unless it is exact.
	committedAt time.Time
	exact       bool
	withheld    bool   // the server did not send its first event, so its last one dates it
	xid         string // of an XA transaction, once the group ends
}

// ending is how a group ends.
type ending int

const (
	committed  ending = iota
	rolledBack        // and yet logged, because something in it cannot be undone
	prepared
	xaCommitted
	xaRolledBack
	abandoned   // the log has no end for it, as after a server crash
	interrupted // by the connection; it will come again
)

// apply handles one event of the log, or of a compressed transaction.
func (w *walker) apply(header *replication.EventHeader, body *wire.Body) error {
	switch header.EventType {
	case replication.GTID_EVENT, replication.ANONYMOUS_GTID_EVENT, replication.GTID_TAGGED_LOG_EVENT, replication.MARIADB_GTID_EVENT, wire.WithheldEvent:
		return w.begin(header, body.Head)
	case replication.PREVIOUS_GTIDS_EVENT, replication.MARIADB_GTID_LIST_EVENT:
		before, err := decodeGTIDs(header.EventType, body)
		if err != nil {
			return err
		}
		w.gtids.AddAll(before)
		return w.pass()
	case replication.STOP_EVENT, replication.MARIADB_BINLOG_CHECKPOINT_EVENT:
		return w.pass()
	case replication.INCIDENT_EVENT:
		if err := w.visit.event(header, body); err != nil {
			return err
		}
		return w.end(rolledBack)
	case replication.ROWS_QUERY_EVENT, replication.MARIADB_ANNOTATE_ROWS_EVENT, replication.INTVAR_EVENT, replication.RAND_EVENT,
		replication.USER_VAR_EVENT, replication.TRANSACTION_CONTEXT_EVENT, replication.VIEW_CHANGE_EVENT, replication.MARIADB_START_ENCRYPTION_EVENT:
		return nil // context for other events
	}
	switch {
	case header.EventType == replication.IGNORABLE_EVENT, header.Flags&replication.LOG_EVENT_IGNORABLE_F != 0:
		return w.pass() // such as a managed service's padding
	case !w.group.open:
		return w.gap(CauseUnreadable, "the position lies inside a transaction")
	}
	return w.applyInGroup(header, body)
}

// pass goes over an event that changes nothing.
func (w *walker) pass() error {
	if w.group.open {
		return nil
	}
	return w.settle()
}

func (w *walker) applyInGroup(header *replication.EventHeader, body *wire.Body) error {
	if w.group.withheld {
		w.group.committedAt = time.Unix(int64(header.Timestamp), 0)
	}
	switch header.EventType {
	case replication.XID_EVENT:
		return w.end(committed)
	case replication.QUERY_EVENT, replication.MARIADB_QUERY_COMPRESSED_EVENT, replication.EXECUTE_LOAD_QUERY_EVENT:
		return w.query(header, body)
	case replication.BEGIN_LOAD_QUERY_EVENT, replication.APPEND_BLOCK_EVENT, replication.DELETE_FILE_EVENT:
		return nil // the file of a LOAD DATA, whose statement follows if it changed anything
	case replication.XA_PREPARE_LOG_EVENT:
		return w.prepare(body.Head)
	case replication.TRANSACTION_PAYLOAD_EVENT:
		return w.payload.each(body, w.apply)
	}
	return w.visit.event(header, body)
}

func (w *walker) begin(header *replication.EventHeader, body []byte) error {
	if err := w.drop(abandoned); err != nil {
		return err
	}
	g, err := decodeGroup(header, body)
	if err != nil {
		return err
	}
	w.group = g
	return w.visit.began()
}

func (w *walker) query(header *replication.EventHeader, body *wire.Body) error {
	event, err := queryEvent(header.EventType, body)
	if errors.Is(err, errTooLarge) {
		return w.visit.event(header, body) // only a write can be that long
	} else if err != nil {
		return err
	}
	s, err := statement.Parse(event, w.source.server, w.loggedBy)
	if err != nil {
		return errDamaged
	}
	switch s.Kind {
	case statement.Begin:
		w.group.transaction = true
		return nil
	case statement.Commit:
		return w.end(committed)
	case statement.Rollback:
		return w.end(rolledBack)
	case statement.XACommit:
		w.group.xid = loggedXID(s.Name)
		return w.end(xaCommitted)
	case statement.XARollback:
		w.group.xid = loggedXID(s.Name)
		return w.end(xaRolledBack)
	default:
		w.logged = event
		defer func() { w.logged = nil }()
		other := s // so that only this case costs an allocation
		other.ThreadSpecific = header.Flags&replication.LOG_EVENT_THREAD_SPECIFIC_F != 0
		if err := w.visit.statement(&other); err != nil || w.group.transaction {
			return err
		}
		return w.end(committed)
	}
}

// keep returns a copy of the statement that is being visited, which outlasts its event.
func (w *walker) keep(s *statement.Statement) *statement.Statement {
	kept, _ := statement.Parse(bytes.Clone(w.logged), w.source.server, w.loggedBy) // as it did before
	kept.ThreadSpecific = s.ThreadSpecific
	return &kept
}

func (w *walker) prepare(body []byte) error {
	c := cursor{rest: body}
	onePhase, format := c.fixed(1) != 0, c.fixed(4)
	globalLength, branchLength := c.fixed(4), c.fixed(4)
	// This is how both servers spell it in the statement that decides it.
	w.group.xid = fmt.Sprintf("x'%x',x'%x',%d", c.bytes(globalLength), c.bytes(branchLength), format)
	switch {
	case c.short:
		return errDamaged
	case onePhase:
		return w.end(committed)
	}
	return w.end(prepared)
}

func (w *walker) end(how ending) error {
	if err := w.visit.ended(how); err != nil {
		return err
	}
	w.gtids.Add(w.group.id)
	w.group = group{}
	return w.settle()
}

// drop gives up a group that is open, and leaves the place where it is.
func (w *walker) drop(how ending) error {
	if !w.group.open {
		return nil
	}
	err := w.visit.ended(how)
	w.group = group{}
	return err
}
