package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/transfer"
)

// Chosen is an entry as it was when a filter chose it.
type Chosen struct {
	Ref
	// User names the lane.
	User  string
	State transfer.State
	Call  int
	// Destination is the stored one.
	Destination string
}

// A transfer can be in a lane twice, as after a sweep. It then has the place of the first.
const placeInLane = `CAST(COALESCE((SELECT MIN(seq) FROM entries twin FORCE INDEX (transfer_lock)
	WHERE pipeline = e.pipeline AND transfer_id = e.transfer_id AND user_id = e.user_id
	AND (turn IS NOT NULL AND e.turn IS NOT NULL OR state = 'excluded' AND e.state = 'excluded' AND NOT lifted)), e.seq) AS SIGNED)`

// Choose visits one entry of each transfer that the filter chooses: the open attempt, or else the
// latest, and a skipped one only if there is no other. It is one statement, so all are as of one moment.
//
// They come oldest first. For VerbExclude a lane comes from its end, since excluding
// its head lets the next one go.
func (l *Ledger) Choose(ctx context.Context, filter Filter, verb Verb, visit func(Chosen) error) error {
	where, values, err := l.condition(ctx, filter)
	if err != nil {
		return err
	}
	order := placeInLane
	if verb == VerbExclude {
		order += " * IF(e.turn IS NULL, 1, -1)" // an ended one gets a new entry, which must keep its place for a retry
	}
	rows, err := l.db.QueryContext(ctx, "SELECT seq, transfer_id, user_id, state, last_call, destination FROM entries e WHERE "+where+
		" AND NOT EXISTS (SELECT 1 FROM entries other FORCE INDEX (transfer_lock) WHERE transfer_id = e.transfer_id AND "+where+
		" AND (turn <=> 0, state <> 'skipped', seq) > (e.turn <=> 0, e.state <> 'skipped', e.seq)) ORDER BY "+order, slices.Concat(values, values)...)
	if err != nil {
		return fmt.Errorf("read the ledger: %w", err)
	}
	defer rows.Close()
	for rows.Next() {
		var c Chosen
		if err := rows.Scan(&c.Seq, &c.Transfer, &c.User, &c.State, &c.Call, &c.Destination); err != nil {
			return err
		}
		if err := visit(c); err != nil {
			return err
		}
	}
	return rows.Err()
}

// standsFor fails unless the entry is unchanged, and is still what its transfer has come to.
func (c *Chosen) standsFor(h attempt.History) error {
	e := h.Find(func(e *attempt.Entry) bool { return e.Seq == c.Seq })
	switch {
	case e == nil:
		return errors.New("the ledger has lost its entry since it was chosen")
	case e.Call != c.Call:
		return fmt.Errorf("call number %d was made since it was chosen, and it is now %s", e.Call, e.State)
	case e.State != c.State:
		return fmt.Errorf("it was %s when it was chosen, and is now %s", c.State, e.State)
	}
	if other := h.Find(func(other *attempt.Entry) bool { return other != e && outdates(other, e) }); other != nil {
		return fmt.Errorf("its %s entry %d no longer stands for it: entry %d is %s", e.State, e.Seq, other.Seq, other.State)
	}
	return nil
}

// outdates reports whether other, and not e, says where their transfer stands.
func outdates(other, e *attempt.Entry) bool {
	switch {
	case other.State == transfer.StateSkipped && other.Attempt == 0:
		return false // repeats and sweeps leave such entries behind any ending
	case e.State == transfer.StateSkipped:
		// Or retrying a repeat that was skipped would send a rejected or excluded transfer.
		return other.Seq > e.Seq || other.State != transfer.StateSkipped && !other.Lifted
	case e.State.Ended():
		return other.Seq > e.Seq
	case e.State == transfer.StateWaiting && other.Seq > e.Seq && other.User != e.User:
		return true
	}
	return other.State.Open()
}
