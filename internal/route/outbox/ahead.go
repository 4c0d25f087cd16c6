package outbox

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"sync"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/spool"
	"github.com/binlane/binlane/internal/platform/table"
	"github.com/binlane/binlane/internal/route"
)

// ahead knows what the log after a runner's position says of the outbox's rows.
type ahead struct {
	*outbox
	lookout *route.Lookout
	// shape, and the columns of the table's row key in its layout, are for the lookout's reading alone.
	shape  *shape
	rowKey []int

	mu sync.Mutex
	// due has the messages that the log will bring, for as long as sweeping is set.
	due        spool.Index
	sweeping   bool
	exclusions exclusions
}

// lookAhead returns nil if there is neither a sweep nor a status, since nothing ahead matters then.
func (o *outbox) lookAhead(ctx context.Context, runner *route.Runner, sweeping bool) *ahead {
	a := &ahead{outbox: o, sweeping: sweeping}
	if !a.sweeping && o.Columns.Status == "" {
		return nil
	}
	a.lookout = runner.Look(func(lookout *route.Lookout, tx *cdc.Transaction) error { return a.commit(ctx, lookout, tx) }, a.forget)
	return a
}

func (a *ahead) commit(ctx context.Context, lookout *route.Lookout, tx *cdc.Transaction) error {
	a.mu.Lock()
	a.exclusions.prune(func(place route.Place) bool { return lookout.Precedes(place, lookout.Ended()) })
	a.mu.Unlock()
	return eachChange(tx, func(change cdc.Change, place route.Place) error {
		err := a.follow(ctx, tx, change)
		if err == nil {
			err = a.note(tx, change, place)
		}
		if _, atGap := errors.AsType[*cdc.Gap](err); atGap {
			return nil // the route stops there only if it needs the change
		}
		return err
	})
}

func (a *ahead) forget() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.due.Reset()
	a.exclusions.reset()
}

// endSweep may be called on nil.
func (a *ahead) endSweep() {
	if a == nil {
		return
	}
	if a.Columns.Status == "" {
		a.lookout.Close()
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.sweeping = false
	a.due.Reset()
}

func eachChange(tx *cdc.Transaction, visit func(cdc.Change, route.Place) error) error {
	place := route.PlaceOf(tx.Start)
	for change, err := range tx.Changes() {
		if err == nil {
			err = visit(change, place)
		}
		if err != nil {
			return err
		}
		place = place.Next()
	}
	return nil
}

// follow binds the layout of a change.
func (a *ahead) follow(ctx context.Context, tx *cdc.Transaction, change cdc.Change) error {
	layout := cmp.Or(change.After, change.Before).Layout()
	if a.shape != nil && a.shape.layout == layout {
		return nil
	}
	bound, err := a.bind(layout, tx)
	if err != nil {
		return err
	}
	a.shape, a.rowKey = bound, layout.Key
	if len(a.rowKey) > 0 {
		return nil
	}
	return route.Briefly(ctx, a.findStandIn)
}

// findStandIn takes the unique key that stands in for a primary one from the table as it is now, since no layout tells of it.
func (a *ahead) findStandIn(ctx context.Context) error {
	tx, err := a.table.Begin(ctx, sql.LevelDefault)
	if table.IsMissing(err) {
		return nil
	} else if err != nil {
		return err
	}
	tx.Release()
	var columns []int
	for _, present := range tx.RowKey.Columns() {
		i, found := a.shape.layout.Find(tx.Layout.Columns[present].Name)
		if !found {
			return nil
		}
		columns = append(columns, i)
	}
	a.rowKey = columns
	return nil
}

// note tells the exclusions first, which must also follow a change that isDue takes for a gap.
func (a *ahead) note(tx *cdc.Transaction, change cdc.Change, place route.Place) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	s := a.shape
	if a.Columns.Status != "" {
		if err := a.exclusions.note(s, a.rowKey, change, place); err != nil {
			return err
		}
	}
	if !a.sweeping {
		return nil
	}
	due, err := s.isDue(tx, change)
	if err != nil || !due || !s.identifies(change.After) {
		return err
	}
	return a.due.Put(digestOf(s.identityOf(change.After)).key(), spool.Numbers{})
}

func (s *shape) identifies(row *column.Row) bool {
	return row != nil && row.Has(s.id) && row.Has(s.messageID)
}

// shows is false for a row that was logged without its status.
func (s *shape) shows(row *column.Row, is status) bool {
	return row != nil && s.status >= 0 && row.Has(s.status) && s.statusOf(row) == is
}

// unlogged returns those of a sweep's messages that the log does not bring. The others would overtake what comes before them there.
func (a *ahead) unlogged(ctx context.Context, messages []*route.Message) ([]*route.Message, error) {
	return a.sift(ctx, messages, func(m *route.Message) (bool, error) {
		_, found, err := a.due.Get(digestOf(identify(m)).key())
		return found, err
	})
}

// unexcluded returns the messages that the log does not exclude after it has brought them.
func (a *ahead) unexcluded(ctx context.Context, messages []*route.Message) ([]*route.Message, error) {
	return a.sift(ctx, messages, func(m *route.Message) (bool, error) {
		return a.exclusions.has(m, func(place route.Place) bool { return a.lookout.Precedes(m.Place, place) })
	})
}

// sift leaves some messages out, by all that is committed now.
func (a *ahead) sift(ctx context.Context, messages []*route.Message, omit func(*route.Message) (bool, error)) (rest []*route.Message, err error) {
	if len(messages) == 0 {
		return nil, nil
	}
	if err := a.lookout.Await(ctx, messages); err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, m := range messages {
		omitted, err := omit(m)
		if err != nil {
			return nil, err
		}
		if !omitted {
			rest = append(rest, m)
		}
	}
	return rest, nil
}
