package upgrade_test

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/ledger"
	"github.com/binlane/binlane/internal/payout/upgrade"
	"github.com/binlane/binlane/internal/platform/state"
	"github.com/binlane/binlane/position"
	"github.com/binlane/binlane/transfer"
)

func TestAReleasedStateBecomesLikeANewOne(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		const kept = "audits checkpoint_layouts checkpoints collations decisions instance_heartbeats lanes named_checkpoints route_topics targets"
		f := loadState(t, server, released)
		before := f.checksums(kept)
		wantError(t, state.Migrate(t.Context(), f.db), "version 7")
		f.upgrade()
		must(t, state.Migrate(t.Context(), f.db))
		equal(t, "the rows of the tables that stay", f.checksums(kept), before)

		fresh := emptyState(t, server)
		must(t, upgrade.Run(t.Context(), fresh.db, func(upgrade.Progress) { t.Error("a new state was converted") }))
		must(t, state.Migrate(t.Context(), fresh.db))
		equal(t, "a fresh schema beside the migrated one", fresh.definitions(), f.definitions())

		wantReleasedLedger(t, f.db)
		wantReleasedCheckpoints(t, f.db)
	})
}

func wantReleasedLedger(t *testing.T, db *sql.DB) {
	l, err := ledger.Find(t.Context(), db, "released", ledger.Source{})
	must(t, err)
	census, err := l.Census(t.Context())
	must(t, err)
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

func TestAVersionThatNoReleaseHadIsRefused(t *testing.T) {
	t.Parallel()
	for version, want := range map[string]string{
		"6": "the state has version 6 and this binlane needs version 7 or later: start binlane run of the release 42b3e96 once",
		"8": "the state has version 8 and this binlane needs version 7 or 10: no release had that version",
	} {
		f := loadState(t, stacktest.MySQL(t), released)
		f.exec("UPDATE schema_versions SET version_id = " + version + " WHERE version_id = 7")
		before := f.definitions()
		must(t, upgrade.Run(t.Context(), f.db, func(upgrade.Progress) {}))
		wantError(t, state.Migrate(t.Context(), f.db), want)
		wantError(t, state.Require(t.Context(), f.db), want)
		equal(t, "the tables", f.definitions(), before)
		equal(t, "the version", f.lines("SELECT MAX(version_id) FROM schema_versions"), []string{version})
	}
}
