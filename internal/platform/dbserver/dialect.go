package dbserver

import "strings"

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

// UsableIndex returns the condition on information_schema.STATISTICS that a query may use the index.
func (d Dialect) UsableIndex() string {
	return [...]string{MySQL8: "IS_VISIBLE = 'YES'", MySQL57: "TRUE", MariaDB: "IGNORED = 'NO'"}[d]
}
