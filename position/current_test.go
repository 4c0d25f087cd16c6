package position_test

import (
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/position"
)

func TestCurrentLiesBetweenTheCommitsAroundIt(t *testing.T) {
	const foreign = "3e11fa47-71ca-11e1-9e33-c80aa9429562"
	session, err := stacktest.Open(t, stacktest.MySQLWithGTIDs(t)).Conn(t.Context())
	must(t, err)
	defer session.Close()
	commit := func(gtid string) position.Position {
		stacktest.Exec(t, session, "SET gtid_next = '"+gtid+"'; BEGIN; COMMIT; SET gtid_next = AUTOMATIC")
		p, err := position.Current(t.Context(), session)
		must(t, err)
		return p
	}
	var server string
	must(t, session.QueryRowContext(t.Context(), "SELECT @@server_uuid").Scan(&server))
	tagged := foreign + ":" + stacktest.Name(t)
	commit(server + ":" + stacktest.Name(t) + ":1") // with a second source, the server prints the set on two lines
	before, after := commit(tagged+":1"), commit(tagged+":2")

	equal(t, "server", before.Server, server)
	equal(t, "order", [2]bool{after.Reached(before), before.Reached(after)}, [2]bool{true, false})
	equal(t, "the set is one line", strings.Contains(before.GTIDs, "\n"), false)
	replica := position.Position{Server: "replica"}
	equal(t, "precedes the commit before", before.Precedes(replica, tagged+":1"), false)
	equal(t, "precedes the commit after", before.Precedes(replica, tagged+":2"), true)
}

func TestCurrentNamesAMissingBinlog(t *testing.T) {
	db := stacktest.Open(t, stacktest.OwnMySQL(t, stack.MySQLOptions{Flags: []string{"--skip-log-bin"}}))
	if _, err := position.Current(t.Context(), db); err == nil || !strings.Contains(err.Error(), "log_bin") {
		t.Errorf("got %v, want an error that names log_bin", err)
	}
}

func TestCurrentOnEachServer(t *testing.T) {
	stacktest.EachVersion(t, func(t *testing.T, version string) {
		db := stacktest.Open(t, stacktest.SharedMySQL(t, version, true))
		stacktest.Schema(t, db)
		before, err := position.Current(t.Context(), db)
		must(t, err)
		stacktest.Schema(t, db)
		after, err := position.Current(t.Context(), db)
		must(t, err)
		server, err := position.Identity(t.Context(), db)
		must(t, err)

		equal(t, "server", after.Server, server)
		equal(t, "order", [2]bool{after.Reached(before), before.Reached(after)}, [2]bool{true, false})
		after.Server = "a replica"
		equal(t, "order by GTIDs", [2]bool{after.Reached(before), before.Reached(after)}, [2]bool{true, false})
	})
}
