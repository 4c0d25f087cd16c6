package source

import (
	"cmp"
	"context"
	"slices"
	"sync"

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
	// mostTries bounds the round trips, since the server reveals only one locked row in each.
	mostTries = 40
	// rememberedLocks bounds a lockMemory.
	rememberedLocks = 1 << 14
)

func batchHint(rows int) string { return dbserver.TimeLimit(batchLimit + rows/rowsPerMillisecond) }

// lockMemory has the ids whose rows were found locked. They are tried last, so that however many they are, the others are reached.
type lockMemory struct {
	mu    sync.Mutex
	count int
	at    map[string]int // the count when each was last found locked
}

func (m *lockMemory) note(id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.at == nil || len(m.at) >= rememberedLocks {
		m.at = map[string]int{}
	}
	m.count++
	m.at[id] = m.count
}

// sort puts first the ids that it does not know, and then those that were tried longest ago.
// Waiting with rows in hand can deadlock. Between instances it rarely does if all go the index's way, as this does for most ids.
func (m *lockMemory) sort(ids []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	slices.SortFunc(ids, func(a, b string) int {
		return cmp.Or(cmp.Compare(m.at[a], m.at[b]), cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	})
}

// lockWithTimeLimit tries the rows together. Of those that did not arrive in time, it tries one alone,
// and after one that was free, twice as many. What it has no tries left for is busy.
func (l *Locked) lockWithTimeLimit(ctx context.Context, ids []string, mode dbserver.Mode) error {
	together := func(ids []string) error { return l.read(ctx, batchHint(len(ids)), ids, string(mode)) }
	if err := together(ids); !mysqlerr.Is(err, mysqlerr.TimeLimit) {
		return err
	}
	rest := l.lacking(ids)
	l.table.lockedBefore.sort(rest)
	size := 1
	for try := 0; try < mostTries && len(rest) > 0; try++ {
		some := rest[:min(size, len(rest))]
		var err error
		if len(some) == 1 {
			err = l.lockAlone(ctx, some[0], mode)
		} else {
			err = together(some)
		}
		switch {
		case err == nil:
			rest = rest[len(some):]
			size *= 2
		case mysqlerr.Is(err, mysqlerr.TimeLimit):
			rest = l.lacking(rest)
			size = 1
		default:
			return err
		}
	}
	l.takeAsBusy(rest)
	return nil
}

func (l *Locked) lockAlone(ctx context.Context, id string, mode dbserver.Mode) error {
	ids := []string{id}
	err := l.read(ctx, dbserver.TimeLimit(1), ids, string(mode))
	for limit := 2; limit <= longestLimit && len(l.Busy) < fewBusy && mysqlerr.Is(err, mysqlerr.TimeLimit); limit *= 2 {
		err = l.read(ctx, dbserver.TimeLimit(limit), l.lacking(ids), string(mode))
	}
	if mysqlerr.Is(err, mysqlerr.TimeLimit) {
		l.takeAsBusy(ids)
		l.table.lockedBefore.note(id)
	}
	return err
}
