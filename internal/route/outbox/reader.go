package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/table"
	"github.com/binlane/binlane/internal/route"
)

var errOtherStatus = errors.New("a row was inserted with a status that is none of the outbox's four, and is not published: " +
	"correct its statuses, or set the row to the waiting one")

// reader makes messages from the binlog.
type reader struct {
	*outbox
	runner *route.Runner
	shape  *shape
}

// commit sends a message for each row that is inserted as waiting, or changes to that status.
func (r *reader) commit(ctx context.Context, tx *cdc.Transaction) error {
	return eachChange(tx, func(change cdc.Change, place route.Place) error { return r.read(ctx, tx, change, place) })
}

func (r *reader) read(ctx context.Context, tx *cdc.Transaction, change cdc.Change, place route.Place) error {
	if change.After == nil && r.noticed == nil {
		return nil // a delete matters only if it ends a warning
	}
	if err := r.follow(ctx, tx, cmp.Or(change.After, change.Before).Layout()); err != nil {
		return err
	}
	r.notice(change)
	due, err := r.shape.isDue(tx, change)
	if err != nil || !due {
		return err
	}
	if err := table.Need(tx, r.Table, change.After, r.shape.messageColumns()...); err != nil {
		return err
	}
	m := r.shape.message(change.After)
	m.Place = place
	return r.runner.Send(ctx, m)
}

// follow binds the layout of a transaction's rows.
func (r *reader) follow(ctx context.Context, tx *cdc.Transaction, layout *column.Layout) error {
	if r.shape != nil && r.shape.layout == layout {
		return nil
	}
	bound, err := r.bind(layout, tx)
	if err != nil {
		return r.runner.Misfit(ctx, err, r.fits)
	}
	r.shape = bound
	return nil
}

// altered holds the route before the statement that took its table away, until that is back. An outbox of the new name can go on from there.
func (r *reader) altered(ctx context.Context, a cdc.Alteration) error {
	if !a.Missing || a.Table != r.Table {
		return nil
	}
	return r.runner.Retry(ctx, route.PartHalted, func(ctx context.Context) error {
		err := r.fits(ctx)
		if err != nil {
			err = fmt.Errorf("%s was renamed or dropped: bring it back, or give the outbox the new table and a new name (%w)", r.Table, err)
		}
		return err
	})
}

func (r *reader) fits(ctx context.Context) error {
	tx, _, err := r.begin(ctx)
	if err == nil {
		tx.Release()
	}
	return err
}

// notice warns of the latest row that was inserted with an unknown status, until it has another or is gone.
func (r *reader) notice(change cdc.Change) {
	s := r.shape
	idOf := func(row *column.Row) string {
		if !row.Has(s.id) {
			return ""
		}
		id, _ := textOf(row, s.id) // it is only a label
		return string(id)
	}
	if change.After != nil && (s.status < 0 || !change.After.Has(s.status)) {
		return
	}
	switch isOther := change.After != nil && s.statusOf(change.After) == statusOther; {
	case isOther && change.Before == nil:
		r.noticed = new(idOf(change.After))
		r.runner.Block(route.PartNotice, errOtherStatus, "row "+*r.noticed)
	case !isOther && change.Before != nil && r.noticed != nil && idOf(change.Before) == *r.noticed:
		r.noticed = nil
		r.runner.Block(route.PartNotice, nil, "")
	}
}

func (s *shape) isDue(tx *cdc.Transaction, change cdc.Change) (bool, error) {
	if change.After == nil {
		return false, nil
	}
	if change.Before != nil && !change.After.Has(s.messageID) && (s.status < 0 || !change.After.Has(s.status)) {
		return false, nil // an update leaves out only what it did not set
	}
	if err := table.Need(tx, s.Table, change.After, s.status); err != nil {
		return false, err
	}
	if waits := s.statusOf(change.After) == statusWaiting; !waits || change.Before == nil {
		return waits, nil
	}
	if err := table.Need(tx, s.Table, change.Before, s.status, s.messageID); err != nil {
		return false, err
	}
	return s.statusOf(change.Before) != statusWaiting || !s.sameMessage(change), nil
}

// sameMessage is false if a row was used again for another message, as REPLACE may log it.
func (s *shape) sameMessage(change cdc.Change) bool {
	before, _ := textOf(change.Before, s.messageID) // the message has the flaw
	after, _ := textOf(change.After, s.messageID)
	return string(before) == string(after)
}
