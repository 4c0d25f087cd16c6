package outbox

import (
	"cmp"
	"context"
	"encoding/binary"
	"sync"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/spool"
	"github.com/binlane/binlane/internal/route"
)

// ahead knows what the log after a runner's position says of the outbox's rows.
type ahead struct {
	*outbox
	lookout *route.Lookout
	// shape is for the lookout's reading alone.
	shape *shape

	mu sync.Mutex
	// due has the messages that the log will bring, for as long as sweeping is set.
	due      spool.Index
	sweeping bool
	// exclusions has where each message was last excluded, and latest is the last of those places.
	exclusions spool.Index
	latest     route.Place
}

// lookAhead returns nil if there is neither a sweep nor a status, since nothing ahead matters then.
func (o *outbox) lookAhead(runner *route.Runner, sweeping bool) *ahead {
	a := &ahead{outbox: o, sweeping: sweeping}
	if !a.sweeping && o.Columns.Status == "" {
		return nil
	}
	a.lookout = runner.Look(func(tx *cdc.Transaction) error {
		return a.eachChange(tx, func(change cdc.Change, place route.Place) error {
			if !runner.Follows(change.Table, tx) {
				return nil
			}
			return a.note(tx, change, place)
		})
	}, a.forget)
	return a
}

func (a *ahead) forget() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.due.Reset()
	a.exclusions.Reset()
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

// eachChange binds the shape for each change that it visits.
func (a *ahead) eachChange(tx *cdc.Transaction, visit func(cdc.Change, route.Place) error) error {
	place := route.PlaceOf(tx)
	for change, err := range tx.Changes() {
		if err == nil {
			err = a.follow(tx, cmp.Or(change.After, change.Before).Layout())
		}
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

func (a *ahead) follow(tx *cdc.Transaction, layout *column.Layout) (err error) {
	if a.shape == nil || a.shape.layout != layout {
		a.shape, err = a.bind(layout, tx)
	}
	if err != nil {
		a.shape = nil
	}
	return err
}

func (a *ahead) note(tx *cdc.Transaction, change cdc.Change, place route.Place) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	s := a.shape
	if a.sweeping {
		due, err := s.isDue(tx, change)
		if err == nil && due && s.identifies(change.After) {
			err = a.due.Put(s.identityOf(change.After).key(), spool.Numbers{})
		}
		if err != nil {
			return err
		}
	}
	// The image before counts too: the log may not show the exclusion itself, or the row may get another id with it.
	excludes := s.isExcluded(change.After)
	if s.identifies(change.Before) && (s.isExcluded(change.Before) || excludes && s.identifies(change.After) && s.sameMessage(change)) {
		if err := a.exclude(change.Before, place); err != nil {
			return err
		}
	}
	if excludes && s.identifies(change.After) {
		return a.exclude(change.After, place)
	}
	return nil
}

func (a *ahead) exclude(row *column.Row, place route.Place) error {
	a.latest = place
	return a.exclusions.Put(a.shape.identityOf(row).key(), spool.Numbers(place))
}

func (s *shape) identifies(row *column.Row) bool {
	return row != nil && row.Has(s.id) && row.Has(s.messageID)
}

func (s *shape) isExcluded(row *column.Row) bool {
	return row != nil && s.status >= 0 && row.Has(s.status) && s.statusOf(row) == statusExcluded
}

func (i identity) key() []byte {
	return append(append(binary.AppendUvarint(nil, uint64(len(i.row))), i.row...), i.message...)
}

// unlogged returns those of a sweep's messages that the log does not bring. The others would overtake what comes before them there.
func (a *ahead) unlogged(ctx context.Context, messages []*route.Message) ([]*route.Message, error) {
	if len(messages) == 0 {
		return nil, nil
	}
	if err := a.lookout.Await(ctx); err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return withoutFound(&a.due, messages, func(*route.Message, route.Place) bool { return true })
}

// unexcluded returns the messages that the log does not exclude after it has brought them. They must be the next to be published.
// If each has a row that waits, a lookout that keeps up is not waited for.
func (a *ahead) unexcluded(ctx context.Context, messages []*route.Message, allWait bool) ([]*route.Message, error) {
	if len(messages) == 0 {
		return nil, nil
	}
	if !allWait || !a.lookout.KeepsUp() {
		if err := a.lookout.Await(ctx); err != nil {
			return nil, err
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.latest.Before(messages[0].Place) {
		a.exclusions.Reset()
	}
	return withoutFound(&a.exclusions, messages, func(m *route.Message, excluded route.Place) bool { return m.Place.Before(excluded) })
}

func withoutFound(index *spool.Index, messages []*route.Message, omit func(*route.Message, route.Place) bool) (rest []*route.Message, err error) {
	if index.Empty() {
		return messages, nil
	}
	for _, m := range messages {
		place, found, err := index.Get(identify(m).key())
		if err != nil {
			return nil, err
		}
		if !found || !omit(m, route.Place(place)) {
			rest = append(rest, m)
		}
	}
	return rest, nil
}
