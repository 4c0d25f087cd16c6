package source

import (
	"cmp"
	"context"
	"slices"

	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/mysqlerr"
)

// MySQL 5.7 locks without waiting only under a dbserver.TimeLimit. Limits are in milliseconds.
const (
	// batchLimit grows by one for each rowsPerMillisecond.
	batchLimit         = 5
	rowsPerMillisecond = 20
	// A busy server may just be slow, so a row's limit is doubled from 1 up to
	// longestLimit. After fewBusy locked rows, the others' time matters more.
	longestLimit = 8
	fewBusy      = 4
)

// lockWithTimeLimit tries the rows together, and then one by one those that did not arrive in time.
func (l *Locked) lockWithTimeLimit(ctx context.Context, ids []string, mode dbserver.Mode) error {
	within := func(limit int, ids ...string) error {
		return l.read(ctx, dbserver.TimeLimit(limit), ids, string(mode))
	}
	if err := within(batchLimit+len(ids)/rowsPerMillisecond, ids...); !mysqlerr.Is(err, mysqlerr.TimeLimit) {
		return err
	}
	// Waiting with rows in hand can deadlock. Between instances it rarely does if all go the index's way, as this does for most ids.
	rest := l.lacking(ids)
	slices.SortFunc(rest, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
	for _, id := range rest {
		err := within(1, id)
		for limit := 2; limit <= longestLimit && len(l.Busy) < fewBusy && mysqlerr.Is(err, mysqlerr.TimeLimit); limit *= 2 {
			err = within(limit, id)
		}
		if _, arrived := l.Rows[id]; mysqlerr.Is(err, mysqlerr.TimeLimit) {
			if !arrived {
				l.Busy[id] = true
			}
		} else if err != nil {
			return err
		}
	}
	return nil
}
