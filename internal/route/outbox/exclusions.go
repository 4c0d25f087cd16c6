package outbox

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"

	"github.com/binlane/binlane/cdc"
	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/platform/spool"
	"github.com/binlane/binlane/internal/route"
)

// digest stands for an identity, and has one size. A part is zero if it is not known.
type digest struct {
	row     uint64
	message [2]uint64
}

func digestOf(i identity) digest { return digest{sum([]byte(i.row))[0], sum([]byte(i.message))} }

func sum(text []byte) [2]uint64 {
	whole := sha256.Sum256(text)
	return [2]uint64{binary.BigEndian.Uint64(whole[:]), binary.BigEndian.Uint64(whole[8:])}
}

// with takes the parts that a logged row has.
func (d digest) with(s *shape, row *column.Row) digest {
	if row == nil {
		return d
	}
	logged := digestOf(s.identityOf(row))
	if row.Has(s.id) {
		d.row = logged.row
	}
	if row.Has(s.messageID) {
		d.message = logged.message
	}
	return d
}

func (d digest) key() (key []byte) {
	for _, number := range d.numbers() {
		key = binary.BigEndian.AppendUint64(key, number)
	}
	return key
}

func (d digest) numbers() spool.Numbers { return spool.Numbers{d.row, d.message[0], d.message[1]} }

// exclusions has where each message was last excluded.
type exclusions struct {
	places upcoming
	// held has each row's message by the row's key, which is all that a session with binlog_row_image=MINIMAL logs of the row as it was.
	held upcoming
}

// note must be given the changes in order. rowKey has the columns that tell the table's rows apart, if any do.
func (e *exclusions) note(s *shape, rowKey []int, change cdc.Change, place route.Place) error {
	keyBefore := keyOf(rowKey, change.Before, nil)
	before, err := e.before(s, keyBefore, change.Before)
	if err != nil {
		return err
	}
	after := before.with(s, change.After)

	// The image before counts too: the log may not show the exclusion itself, or the row may get another id with it.
	excludes := s.shows(change.After, statusExcluded)
	if s.shows(change.Before, statusExcluded) || excludes && change.Before != nil && before.message == after.message {
		err = e.places.put(before.key(), spool.Numbers(place), place)
	}
	if excludes && err == nil {
		err = e.places.put(after.key(), spool.Numbers(place), place)
	}
	if err != nil || change.After == nil {
		return err
	}
	keyAfter := keyOf(rowKey, change.After, change.Before)
	if keyAfter == nil || before == after && bytes.Equal(keyBefore, keyAfter) && !s.shows(change.After, statusWaiting) {
		return nil
	}
	return e.held.put(keyAfter, after.numbers(), place)
}

// before returns what is known of the message that a row held before a change.
func (e *exclusions) before(s *shape, key []byte, row *column.Row) (digest, error) {
	if row == nil {
		return digestOf(identity{}), nil
	}
	if s.identifies(row) || key == nil {
		return digest{}.with(s, row), nil
	}
	held, _, err := e.held.get(key)
	return digest{held[0], [2]uint64{held[1], held[2]}}.with(s, row), err
}

// keyOf takes a column that the row lacks from its former image. It returns nil if that lacks it too.
func keyOf(columns []int, row, former *column.Row) (key []byte) {
	for _, i := range columns {
		from := row
		if from != nil && !from.Has(i) {
			from = former
		}
		if from == nil || !from.Has(i) {
			return nil
		}
		value, _, err := from.AppendExactJSON(nil, i)
		if err != nil {
			return nil
		}
		key = append(column.AppendString(key, []byte(from.Layout().Columns[i].Name)), value...)
	}
	return key
}

// has reports whether a message was excluded at a place that counts. The log
// has not brought a sweep's, so an exclusion that knows only a part of its identity is of that message too.
func (e *exclusions) has(m *route.Message, counts func(route.Place) bool) (bool, error) {
	whole := digestOf(identify(m))
	names := []digest{whole}
	if m.Place == (route.Place{}) {
		names = append(names, digest{row: whole.row}, digest{message: whole.message})
	}
	for _, name := range names {
		place, found, err := e.places.get(name.key())
		if err != nil || found && counts(route.Place(place)) {
			return found, err
		}
	}
	return false, nil
}

func (e *exclusions) prune(passed func(route.Place) bool) {
	e.places.prune(passed)
	e.held.prune(passed)
}

func (e *exclusions) reset() {
	e.places.reset()
	e.held.reset()
}
