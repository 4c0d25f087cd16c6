package source

import "strings"

// dialect is a family of servers that lock rows in the same way.
type dialect int

const (
	mysql8  dialect = iota // and later
	mysql57                // has no way to ask for a lock without waiting
	mariaDB
)

// dialectOf reads what VERSION() returns.
func dialectOf(version string) dialect {
	switch {
	case strings.Contains(version, "MariaDB"):
		return mariaDB
	case strings.HasPrefix(version, "5."):
		return mysql57
	}
	return mysql8
}

// locking returns the clause that SKIP LOCKED or NOWAIT may follow.
func (d dialect) locking(mode Mode) string {
	if d == mysql8 && mode == ForReading {
		return " FOR SHARE"
	}
	return string(mode)
}

// usableIndex returns the condition on information_schema.STATISTICS that a query may use the index.
func (d dialect) usableIndex() string {
	return [...]string{mysql8: "IS_VISIBLE = 'YES'", mysql57: "TRUE", mariaDB: "IGNORED = 'NO'"}[d]
}
