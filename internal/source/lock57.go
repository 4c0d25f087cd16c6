package source

import (
	"context"
	"fmt"
	"slices"
)

// MySQL 5.7 has neither SKIP LOCKED nor NOWAIT, and its shortest lock wait is a
// second. But a SELECT's time limit also ends a wait for a lock, and leaves the
// transaction and its other locks as they are.
const (
	// briefWait, in milliseconds, is the limit for a few rows. It grows by one for each rowsPerMillisecond.
	briefWait          = 3
	rowsPerMillisecond = 20
	// briefTries is how often one row must run out of time to count as locked, since a busy server may just be slow.
	briefTries = 3
)

// lockBriefly halves the ids until it has found those that make it wait.
func (l *Locked) lockBriefly(ctx context.Context, ids []string, mode Mode, tries int) error {
	hint := fmt.Sprintf("/*+ MAX_EXECUTION_TIME(%d) */ ", briefWait+len(ids)/rowsPerMillisecond)
	if err := l.read(ctx, hint, ids, string(mode)); !refused(err, errorTimeLimit) {
		return err
	}
	// The rows before the locked one have arrived.
	switch rest := l.lacking(ids); {
	case len(rest) == 1 && len(ids) == 1 && tries+1 == briefTries:
		l.Busy[rest[0]] = true
	case len(rest) == 1 && len(ids) == 1:
		return l.lockBriefly(ctx, rest, mode, tries+1)
	case len(rest) > 0:
		for half := range slices.Chunk(rest, (len(rest)+1)/2) {
			if err := l.lockBriefly(ctx, half, mode, 0); err != nil {
				return err
			}
		}
	}
	return nil
}
