package outbox

import (
	"context"
	"errors"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/internal/route"
	"github.com/binlane/binlane/internal/table"
)

var errOtherStatus = errors.New("a row was inserted with a status that is none of the outbox's four, and is not published: " +
	"correct its statuses, or set the row to the waiting one")

// reader makes messages from the binlog.
type reader struct {
	*outbox
	turn  *route.Turn
	shape *shape
}

// commit sends a message for each row that is inserted as waiting, or moves to that status.
func (r *reader) commit(ctx context.Context, tx *cdc.Transaction) error {
	for change, err := range tx.Changes() {
		due := false
		if err == nil && change.After != nil {
			due, err = r.isDue(tx, change)
		}
		if due && err == nil {
			if err = table.Need(tx, r.Table, change.After, r.shape.messageColumns()...); err == nil {
				err = r.turn.Send(ctx, r.shape.message(change.After))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) isDue(tx *cdc.Transaction, change cdc.Change) (bool, error) {
	if layout := change.After.Layout(); r.shape == nil || r.shape.layout != layout {
		bound, err := r.bind(layout, tx)
		if err != nil {
			return false, err
		}
		r.shape = bound
	}
	s := r.shape
	if change.Before != nil && !change.After.Has(s.messageID) && (s.status < 0 || !change.After.Has(s.status)) {
		return false, nil // an update leaves out only what it did not set
	}
	if err := table.Need(tx, r.Table, change.After, s.status); err != nil {
		return false, err
	}
	switch is := s.statusOf(change.After); {
	case is == statusOther && change.Before == nil:
		id, _ := textOf(change.After, s.id) // it is only a label
		r.turn.Block(route.PartNotice, errOtherStatus, "row "+string(id))
	case is == statusWaiting && change.Before == nil:
		return true, nil
	case is == statusWaiting:
		if err := table.Need(tx, r.Table, change.Before, s.status, s.messageID); err != nil {
			return false, err
		}
		return s.statusOf(change.Before) != statusWaiting || !s.sameMessage(change), nil
	}
	return false, nil
}

// sameMessage is false if a row was used again for another message, as REPLACE may log it.
func (s *shape) sameMessage(change cdc.Change) bool {
	before, _ := textOf(change.Before, s.messageID) // the message has the flaw
	after, _ := textOf(change.After, s.messageID)
	return string(before) == string(after)
}
