package main

import (
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestReadingNeedsOnlySelectAndNoCommandMigrates(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{sections: []string{withMarks}, bank: firstCalls("1", bank.Reject())})
	s.exec(textUsers)
	p := s.serve("run")
	s.save("start")
	s.insert("PREPARATION", 7)
	s.drain(7)
	s.awaitStatus("1", "FAILED")
	s.awaitStatus("2", "DONE")
	s.awaitCount("chore <> 'none'", "0")
	s.stop(p)
	s.insert("PREPARATION", 8)

	s.exec("REVOKE UPDATE ON {table} FROM {name}; REVOKE ALL ON {name}_state.* FROM {name}; GRANT SELECT ON {name}_state.* TO {name}")
	for _, command := range []string{
		"list", "trace 1", "audit", "export", "position show", "position list", "tail --from start --to now",
		"retry 1 --dry-run", "exclude 3 --dry-run", "retry --state rejected --dry-run", "pause --dry-run", "resume --dry-run",
		"sweep --dry-run", "replay --from start --dry-run", "position set start --dry-run", "repartition 5 --dry-run",
		"recover --dry-run --since " + time.Now().Format(time.RFC3339),
	} {
		s.command(0, strings.Fields(command)...)
	}

	// Another server with a table of that name must not become the pipeline's.
	s.exec("GRANT ALL ON {name}_state.* TO {name}")
	other := stacktest.MySQLWithGTIDs(t)
	copied := stacktest.Open(t, other)
	stacktest.Exec(t, copied, s.sql("CREATE SCHEMA {name}; CREATE TABLE {table} (id BIGINT PRIMARY KEY, user_id BIGINT, status VARCHAR(16), amount INT, account_no TEXT)"))
	s.configure(`source: {dsn: "`+s.dsn(), `source: {dsn: "`+other.DSN())
	s.command(0, "list")
	s.configure("name: "+s.name, "name: second")
	wantWords(t, s.command(exitFailed, "relay", "--listen", "127.0.0.1:0").Log(), "already belongs to the pipeline")

	s.configure()
	s.exec("UPDATE {name}_state.schema_versions SET version_id = 7 WHERE version_id > 7")
	for _, command := range []string{"list", "trace 1", "pause", "position save again", "route sweep orders"} {
		wantWords(t, s.command(exitFailed, strings.Fields(command)...).Log(), "version 7", "42b3e96")
	}
	s.awaitQuery("SELECT MAX(version_id) FROM {name}_state.schema_versions", "7")
	s.serve("relay")
	s.command(0, "list")
}
