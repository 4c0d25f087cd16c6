package ledger_test

import (
	"errors"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/attempt"
	"github.com/binlane/binlane/internal/payout/ledger"
)

func TestATableHasOnePipelineAndAPipelineOneTable(t *testing.T) {
	t.Parallel()
	db, name, table := pool(t, stacktest.MySQL(t)), stacktest.Name(t), stacktest.Name(t)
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
}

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

func TestTheTopicIsPinnedOnce(t *testing.T) {
	in := start(t)
	must(t, in.PinTopic(t.Context(), "later", []int64{7, 7, 7}))
	topic, err := in.Topic(t.Context())
	must(t, err)
	equal(t, "the topic", topic, ledger.Topic{Name: "topic", Partitions: 2, Offsets: []int64{0, 0}})
	_, _, err = in.Take(t.Context(), 2)
	wantError(t, err, "no partition 2")
}

func TestANudgeChangesARow(t *testing.T) {
	in := start(t)
	must(t, in.Nudge(t.Context()))
	var nudges int
	must(t, in.db.QueryRowContext(t.Context(), "SELECT nudges FROM pipelines WHERE name = ?", in.rules.Name).Scan(&nudges))
	equal(t, "nudges", nudges, 1)
}

func TestADemotedServerTakesNoClaimEvenFromAnAccountThatCouldWrite(t *testing.T) {
	t.Parallel()
	in := startOn(t, stacktest.OwnMySQL(t, stack.MySQLOptions{Version: "5.7"}))
	in.enter("a1")
	stacktest.Exec(t, in.db, "SET GLOBAL read_only = ON")
	_, err := in.try(ledger.Work{Turns: in.turns(in.chores(attempt.ChoreCall))})
	wantError(t, err, "read-only")
	in.want("a1", "waiting")
}
