package dbserver

import "fmt"

// Mode says what a lock is for.
type Mode string

// The modes. Reading needs only the SELECT privilege.
const (
	ForReading Mode = " LOCK IN SHARE MODE"
	ForWriting Mode = " FOR UPDATE"
)

// locking returns the clause that SKIP LOCKED or NOWAIT may follow.
func (d Dialect) locking(mode Mode) string {
	if d == MySQL8 && mode == ForReading {
		return " FOR SHARE"
	}
	return string(mode)
}

// SkipLocked returns the clause that locks the rows which no other transaction holds. MySQL 5.7 has none.
func (d Dialect) SkipLocked(mode Mode) string { return d.locking(mode) + " SKIP LOCKED" }

// NoWait returns the clause that locks rows, or fails if another transaction holds one: with
// mysqlerr.LockedNow, or on MariaDB with mysqlerr.LockWait. On MySQL 5.7 it waits, so try the rows under a TimeLimit first.
func (d Dialect) NoWait(mode Mode) string {
	if d == MySQL57 {
		return string(mode)
	}
	return d.locking(mode) + " NOWAIT"
}

// TimeLimit returns the hint, to follow SELECT, with which MySQL ends a statement with mysqlerr.TimeLimit.
//
// MySQL 5.7 has neither SKIP LOCKED nor NOWAIT, and its shortest lock wait is a second. But
// the limit also ends a wait for a lock, and leaves the transaction and its other locks as they are.
func TimeLimit(milliseconds int) string {
	return fmt.Sprintf("/*+ MAX_EXECUTION_TIME(%d) */ ", milliseconds)
}
