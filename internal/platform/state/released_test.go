package state_test

import (
	"database/sql"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/platform/state"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// releasedState returns a pool for a copy of a state that the first release wrote.
func releasedState(t *testing.T, server *stack.MySQL) *sql.DB {
	t.Helper()
	dump, err := os.ReadFile("testdata/42b3e96.sql")
	must(t, err)
	schema := emptySchema(t, server)
	stacktest.Exec(t, stacktest.Open(t, server), "USE "+schema+";\n"+string(dump))
	return pool(t, server, schema)
}

func tables(t *testing.T, db *sql.DB) []string {
	t.Helper()
	return slices.DeleteFunc(strings.Fields(text(t, db, listTables)), func(table string) bool { return table == "schema_versions" })
}

var nextID = regexp.MustCompile(` AUTO_INCREMENT=\d+`)

// definitions returns what the server shows of each of binlane's own tables.
func definitions(t *testing.T, db *sql.DB) string {
	t.Helper()
	var all strings.Builder
	for _, table := range tables(t, db) {
		var definition string
		must(t, db.QueryRowContext(t.Context(), "SHOW CREATE TABLE "+table).Scan(&table, &definition))
		all.WriteString(nextID.ReplaceAllString(definition, "") + "\n")
	}
	return all.String()
}

func checksums(t *testing.T, db *sql.DB, tables []string) map[string]int64 {
	t.Helper()
	sums := map[string]int64{}
	for _, table := range tables {
		var sum int64
		must(t, db.QueryRowContext(t.Context(), "CHECKSUM TABLE "+table).Scan(new(string), &sum))
		sums[table] = sum
	}
	return sums
}

func TestAReleasedStateOpensUnchanged(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		db := releasedState(t, server)
		released := tables(t, db)
		before := checksums(t, db, released)
		migrate(t, db)
		must(t, state.Require(t.Context(), db))
		equal(t, "the released tables' rows", checksums(t, db, released), before)

		fresh := pool(t, server, emptySchema(t, server))
		migrate(t, fresh)
		equal(t, "a fresh schema beside the migrated one", definitions(t, fresh), definitions(t, db))

		wantReleasedLedger(t, db)
		wantReleasedCheckpoints(t, db)
	})
}

func wantReleasedLedger(t *testing.T, db *sql.DB) {
	l, err := ledger.Find(t.Context(), db, "released", ledger.Source{})
	must(t, err)
	census, err := l.Census(t.Context())
	must(t, err)
	equal(t, "the counts add up", census.Sound, true)
	for i, want := range []transfer.State{"held", "succeeded", "rejected", "deferred", "in_doubt", "waiting", "skipped", "excluded", "sending"} {
		story, err := l.Story(t.Context(), fmt.Sprint(i+1))
		must(t, err)
		if len(story.Entries) != 1 || story.Entries[0].State != want || census.Counts[want] != 1 {
			t.Errorf("transfer %d has %+v, and %d are counted as %s", i+1, story.Entries, census.Counts[want], want)
		}
	}

	recoveredAt := time.Date(2027, 1, 2, 9, 54, 29, 655470000, time.UTC)
	standing, err := l.Standing(t.Context())
	must(t, err)
	equal(t, "the recovery", standing.RecoveredAt, recoveredAt)
	losses, err := l.Losses(t.Context())
	must(t, err)
	equal(t, "the losses", losses, []ledger.Loss{{Since: recoveredAt, Until: recoveredAt}})
	forgotten, err := l.Forgotten(t.Context(), 10)
	must(t, err)
	equal(t, "the transfers that the recovery holds", forgotten, []string{"1"})
}

func wantReleasedCheckpoints(t *testing.T, db *sql.DB) {
	store := position.NewStore(db, "released")
	live, err := store.Take(t.Context())
	must(t, err)
	equal(t, "the checkpoint", live.Checkpoint.Position.String(), "binlog.000001:85244")
	equal(t, "it has the table's layout", strings.Contains(string(live.Checkpoint.Layouts), `"user_id"`), true)
	must(t, store.Save(t.Context(), live.Fence, live.Checkpoint))
	named, err := store.LoadNamed(t.Context(), "start")
	must(t, err)
	equal(t, "the named checkpoint", named.Position.String(), "binlog.000001:27283")
}

func TestAStateFromBeforeTheFirstReleaseIsRefused(t *testing.T) {
	t.Parallel()
	db := releasedState(t, stacktest.MySQL(t))
	stacktest.Exec(t, db, "DELETE FROM schema_versions WHERE version_id = 7")
	stacktest.Exec(t, db, "DROP TABLE route_topics, targets")
	before := definitions(t, db)
	for _, err := range []error{state.Migrate(t.Context(), db), state.Require(t.Context(), db)} {
		const want = "the state has version 6 and this binlane needs version 7 or later: start binlane run of the release 42b3e96 once"
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	equal(t, "the tables", definitions(t, db), before)
	equal(t, "the version", text(t, db, "SELECT MAX(version_id) FROM schema_versions"), "6")
}
