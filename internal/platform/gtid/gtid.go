// Package gtid holds the global transaction ids of MySQL and of MariaDB, and sets of them.
//
// Invariants:
//   - A MariaDB set keeps the last number for each domain and server, not for each
//     domain. Two servers that diverged use the same numbers for different transactions.
//   - No input makes it panic.
package gtid

import (
	"fmt"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/google/uuid"
)

// ServerName is the SQL for what tells a server from the others that it replicates with.
// Each of the two kinds of server runs one comment and skips the other.
const ServerName = "/*!50700 @@server_uuid */ /*M! CONCAT('mariadb-', @@GLOBAL.server_id) */"

// ID names a transaction. The zero ID is that of a transaction without one.
type ID struct {
	// Source and Tag are MySQL's.
	Source uuid.UUID
	Tag    mysql.Tag
	// Origin counts only if MariaDB is set.
	MariaDB bool
	Origin  Origin
	Number  uint64
}

// Origin is where a MariaDB transaction was first committed.
type Origin struct{ Domain, Server uint32 }

// String returns the ID as its server prints it, or "" for the zero ID.
func (id ID) String() string {
	switch {
	case id.Number == 0:
		return ""
	case id.MariaDB:
		return fmt.Sprintf("%d-%d-%d", id.Origin.Domain, id.Origin.Server, id.Number)
	case id.Tag != mysql.Tag{}:
		return id.Source.String() + ":" + id.Tag.String() + ":" + strconv.FormatUint(id.Number, 10)
	}
	return id.Source.String() + ":" + strconv.FormatUint(id.Number, 10)
}
