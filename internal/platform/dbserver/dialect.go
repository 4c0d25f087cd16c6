package dbserver

import (
	"fmt"
	"strings"
)

// Dialect is a family of servers that lock rows in the same way.
type Dialect int

// The dialects.
const (
	MySQL8  Dialect = iota // and later
	MySQL57                // has no way to ask for a lock without waiting
	MariaDB
)

// DialectOf reads what VERSION() returns.
func DialectOf(version string) Dialect {
	switch {
	case strings.Contains(version, "MariaDB"):
		return MariaDB
	case strings.HasPrefix(version, "5."):
		return MySQL57
	}
	return MySQL8
}

// ExtendsIndexes reports whether a query can use the rest of the primary key, with which InnoDB ends each index.
func (d Dialect) ExtendsIndexes(partitioned bool) bool { return d != MariaDB || !partitioned }

// TimeLimited completes a SELECT that the server itself cuts short. One that its client gave up on would run to its end.
func (d Dialect) TimeLimited(seconds int, rest string) string {
	if d == MariaDB {
		return fmt.Sprintf("SET STATEMENT max_statement_time = %d FOR SELECT %s", seconds, rest)
	}
	return "SELECT " + TimeLimit(1000*seconds) + rest
}

// UsableIndex returns the condition on information_schema.STATISTICS that a query may use the index.
func (d Dialect) UsableIndex() string {
	return [...]string{MySQL8: "IS_VISIBLE = 'YES'", MySQL57: "TRUE", MariaDB: "IGNORED = 'NO'"}[d]
}
