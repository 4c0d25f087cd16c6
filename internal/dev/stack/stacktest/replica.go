package stacktest

import (
	"database/sql"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
)

// Pair is a primary with GTIDs and its replica, for one test alone.
type Pair struct {
	Primary, Replica *stack.MySQL

	t                testing.TB
	primary, replica *sql.DB
	// words respells the statements for a server that has only their old names.
	words *strings.Replacer
}

// OwnPair starts both servers, and the replication. flags are more for the replica.
func OwnPair(t testing.TB, version string, flags ...string) *Pair {
	t.Helper()
	p := &Pair{t: t, words: strings.NewReplacer()}
	p.Primary = OwnMySQL(t, stack.MySQLOptions{Version: version, GTID: true})
	if version == "5.7" || p.Primary.IsMariaDB() {
		p.words = strings.NewReplacer("REPLICATION SOURCE", "MASTER", "SOURCE_", "MASTER_", "REPLICA", "SLAVE")
		flags = append([]string{"--log-slave-updates"}, flags...)
	}
	p.Replica = OwnMySQL(t, stack.MySQLOptions{Version: version, GTID: true, Flags: flags})
	p.primary, p.replica = Open(t, p.Primary), Open(t, p.Replica)
	byGTIDs := "SOURCE_AUTO_POSITION = 1"
	if p.Primary.IsMariaDB() {
		byGTIDs = "SOURCE_USE_GTID = slave_pos"
	}
	host, port, _ := net.SplitHostPort(p.Primary.Addr())
	p.OnReplica(fmt.Sprintf("CHANGE REPLICATION SOURCE TO SOURCE_HOST = '%s', SOURCE_PORT = %s, SOURCE_USER = 'root', SOURCE_CONNECT_RETRY = 1, %s; START REPLICA",
		host, port, byGTIDs))
	return p
}

// OnReplica runs statements, which are written with the present names of the replication's.
func (p *Pair) OnReplica(statements string) {
	p.t.Helper()
	Exec(p.t, p.replica, p.words.Replace(statements))
}

// Await waits until the replica has all that the primary has.
func (p *Pair) Await() {
	p.t.Helper()
	var done string
	if err := p.primary.QueryRow("SELECT /*!50700 @@GLOBAL.gtid_executed */ /*M! @@GLOBAL.gtid_binlog_pos */").Scan(&done); err != nil {
		p.t.Fatal(err)
	}
	Eventually(p.t, "the replica to have "+done, func() (has bool) {
		query := fmt.Sprintf("SELECT /*!50700 WAIT_FOR_EXECUTED_GTID_SET('%[1]s', 1) */ /*M! MASTER_GTID_WAIT('%[1]s', 1) */ = 0", done)
		return p.replica.QueryRow(query).Scan(&has) == nil && has
	})
}

// Promote lets the replica catch up, and then ends the replication.
func (p *Pair) Promote() {
	p.t.Helper()
	p.Await()
	p.OnReplica("STOP REPLICA")
}
