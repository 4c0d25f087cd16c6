package ledger_test

import (
	"database/sql"
	"errors"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/ledger"
)

func TestASecondNameThatLosesARaceIsToldWhy(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		db, name := pool(t, server), stacktest.Name(t)
		winner, err := stacktest.Open(t, server).BeginTx(t.Context(), nil)
		must(t, err)
		stacktest.Exec(t, winner, "INSERT INTO "+schema+".pipelines (name, source_server, source_table) VALUES (?, 'server', ?)", name, name)
		opened := make(chan error, 1)
		go func() {
			_, err := ledger.Open(t.Context(), db, name+"2", ledger.Source{Server: "server", Table: name})
			opened <- err
		}()
		stacktest.Eventually(t, "the second name to reach its insert", func() (waits bool) {
			must(t, db.QueryRowContext(t.Context(), "SELECT COUNT(*) > 0 FROM information_schema.PROCESSLIST WHERE INFO LIKE ?", "INSERT%"+name+"2%").Scan(&waits))
			return waits
		})
		must(t, winner.Commit())
		wantError(t, <-opened, "set name to "+strconv.Quote(name))
	})
}

func TestInstancesBeginOnePipelineTogether(t *testing.T) {
	t.Parallel()
	db, name := pool(t, stacktest.MySQL(t)), stacktest.Name(t)
	failures := make([]error, 6)
	var instances sync.WaitGroup
	for i := range failures {
		instances.Go(func() {
			_, failures[i] = ledger.Open(t.Context(), db, name, ledger.Source{Server: "server", Table: name})
		})
	}
	instances.Wait()
	must(t, errors.Join(failures...))
}

func TestANameIsNeverCutToFit(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		db, table := pool(t, server), stacktest.Name(t)
		if _, err := ledger.Open(t.Context(), db, table+strings.Repeat("x", 64), ledger.Source{Server: "server", Table: table}); err == nil {
			t.Fatal("a name that is too long was taken")
		}
		_, err := ledger.Open(t.Context(), db, table, ledger.Source{Server: "server", Table: table})
		must(t, err)
	})
}

func TestATableHasOnePipelineAndAPipelineOneTable(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		db, name, table := pool(t, server), stacktest.Name(t), stacktest.Name(t)
		open := func(name, server, table string) error {
			_, err := ledger.Open(t.Context(), db, name, ledger.Source{Server: server, Table: table})
			return err
		}
		must(t, open(name, "primary", table))
		must(t, open(name, "primary", table))
		wantError(t, open(name+"2", "primary", table), "set name to "+strconv.Quote(name))
		wantError(t, open(name, "primary", table+"2"), "correct source.table")

		// A table of that name on another server is another table.
		must(t, open(name+"3", "shard", table))
		wantError(t, open(name, "shard", table), "set name to "+strconv.Quote(name+"3"))

		// After a failover the name goes with the table.
		must(t, open(name, "promoted", table))
		wantError(t, open(name+"2", "promoted", table), "set name to "+strconv.Quote(name))
	})
}

func TestFindBeginsNoPipelineAndKeepsToItsTableAndIDColumn(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		name := in.rules.Name
		find := func(name string, source ledger.Source) error {
			_, err := ledger.Find(in.ctx(), in.db, name, source)
			return err
		}
		equal(t, "there is no other", errors.Is(find(name+"2", ledger.Source{}), sql.ErrNoRows), true)
		wantError(t, find(name, ledger.Source{Table: "other"}), "correct source.table")

		source := ledger.Source{Server: "server", Table: name, ID: []string{"id"}, HasColumn: func(string) bool { return true }}
		got(ledger.Open(in.ctx(), in.db, name, source))
		source.ID = []string{"uuid"}
		wantError(t, find(name, source), "set source.columns.id to id")
		_, err := ledger.Open(in.ctx(), in.db, name, source)
		wantError(t, err, "set source.columns.id to id")

		source.HasColumn = func(string) bool { return false } // it was renamed
		source.ID = []string{"day", "uuid"}
		wantError(t, find(name, source), "again by [day, uuid]")
		source.ID = []string{"uuid"}
		got(ledger.Open(in.ctx(), in.db, name, source))
		source.HasColumn = func(string) bool { return true }
		must(t, find(name, source))
	})
}

func TestALedgerKeepsOneIdentity(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		identity := got(in.Identity(in.ctx()))
		equal(t, "the identity in another process", got(in.process(nil).Identity(in.ctx())), identity)
		if other := got(startOn(t, in.server, 1).Identity(in.ctx())); other == identity {
			t.Errorf("two ledgers are %q", identity)
		}
	})
}

func TestANudgeChangesARow(t *testing.T) {
	onEach(t, func(t *testing.T, in *instance) {
		must(t, in.Nudge(in.ctx()))
		equal(t, "the nudges", in.stored("pipelines", "nudges"), "1")
	})
}
