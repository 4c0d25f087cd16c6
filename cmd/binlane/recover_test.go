package main

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

// backup copies the state, and returns the time of that. restore puts the copy back in one commit.
func (s *scene) backup() (at string, restore func()) {
	at = time.Now().Format(time.RFC3339)
	tables := strings.Split(s.query(`SELECT GROUP_CONCAT(TABLE_NAME ORDER BY TABLE_NAME = 'pipelines' DESC)
		FROM information_schema.TABLES WHERE TABLE_SCHEMA = '{name}_state'`), ",")
	save, load := "BEGIN", "BEGIN"
	for _, table := range tables {
		columns := s.query(`SELECT GROUP_CONCAT(COLUMN_NAME) FROM information_schema.COLUMNS
			WHERE TABLE_SCHEMA = '{name}_state' AND TABLE_NAME = ? AND GENERATION_EXPRESSION = ''`, table)
		s.exec("CREATE TABLE {name}.saved_" + table + " AS SELECT " + columns + " FROM {name}_state." + table + " LIMIT 0")
		save += "; INSERT INTO {name}.saved_" + table + " SELECT " + columns + " FROM {name}_state." + table
		load += "; DELETE FROM {name}_state." + table + "; INSERT INTO {name}_state." + table + " (" + columns + ") SELECT * FROM {name}.saved_" + table
	}
	s.exec(save + "; COMMIT")
	return at, func() { s.exec(load + "; COMMIT") }
}

func (s *scene) wantHeld(ids ...string) {
	s.t.Helper()
	var held []string
	for _, e := range ask[listResult](s, "list", "--state", "held,in_doubt") {
		held = append(held, e.TransferID)
	}
	slices.Sort(held)
	held = slices.Compact(held)
	if !slices.Equal(held, ids) {
		s.t.Fatalf("held: %v, want %v", held, ids)
	}
}

func TestALedgerThatWasRestoredWhileAllWereDownStopsUntilRecover(t *testing.T) {
	t.Parallel()
	// The bank would pay a repeat again, as one does that has forgotten its keys.
	s := newScene(t, setting{executor: "idempotent: true"})
	p := s.serve("run")
	s.drain(1)
	s.command(0, "pause", "--wait")
	s.book("PREPARATION", 2) // waits in the backup
	s.awaitEntries("2", "waiting")
	s.stop(p)
	s.command(0, "resume")
	since, restore := s.backup()
	p = s.serve("run")
	s.drain(2, 3) // the backup knows nothing of these
	s.stop(p)
	restore()
	unsent := s.insert("PREPARATION", 3)

	p = s.launch("run")
	s.awaitNotReady(p, "binlane recover")
	s.awaitCount("state = 'waiting'", "4")
	if r := ask[recoverResult](s, "recover", "--since", since, "--dry-run"); r.Held != 4 {
		t.Errorf("a dry run gave %+v", r)
	}
	wantWords(t, s.command(0, "resume").Output(), "stopped until binlane recover")
	p.Kill()
	p = s.launch("run")
	s.awaitNotReady(p, "binlane recover")
	s.awaitCount("state = 'waiting'", "4")

	s.command(0, "recover", "--since", since)
	s.awaitReady(p)
	s.drain(1, 4)
	s.wantHeld("2", "3", "4", "5")
	wantWords(t, s.command(1, "retry", "--state", "held").Output(), "decided 0, and left 4", "may have been sent")
	s.command(0, "resolve", "2", "3", "4", "--as", "succeeded")
	s.command(0, "resolve", "--state", "held", "--as", "not_executed")
	s.expect(3, unsent...)
	s.drain(2, 3)

	// The recovery satisfies the witness for good.
	s.stop(p)
	s.serve("run")
	s.drain(1)
}

func TestRecoverHoldsWhatIsTakenInAfterIt(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{sections: []string{withMarks}})
	p := s.serve("run")
	s.stop(p)
	since, restore := s.backup()
	p = s.serve("run")
	s.drain(1, 2, 3)
	s.awaitQuery("SELECT COUNT(*) FROM {table} WHERE status = 'DONE'", "3")
	s.stop(p)
	restore()
	// One row is as it was when it was called, and one has lost its outcome.
	s.exec("SET sql_log_bin = 0; UPDATE {table} SET status = IF(id = 1, 'PREPARATION', 'PROCESSING') WHERE id < 3; SET sql_log_bin = 1")

	s.command(0, "recover", "--since", since)
	s.serve("run")
	s.drain(3) // its paid transfer's row has moved on, so the lane is free
	s.move("3", "PREPARATION")
	s.command(0, "sweep")
	s.awaitEntries("3", "skipped,held,held")
	s.awaitCount("chore = 'decide'", "3")
	s.wantHeld("1", "2", "3")
	s.command(0, "resolve", "--state", "held", "--as", "succeeded")
	s.drain(1, 2, 3)
	s.awaitQuery("SELECT COUNT(*) FROM {table} WHERE status <> 'DONE'", "0")
}

func TestALedgerThatIsRestoredUnderRunningInstancesStopsAndLosesNothing(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{})
	p := s.serve("run")
	s.stop(p)
	since, restore := s.backup()
	p = s.serve("run")
	s.drain(spread(12, 6)...)
	s.awaitCount("state = 'succeeded'", "12")
	restore()
	s.awaitNotReady(p, "binlane recover")
	s.awaitCount("state = 'waiting'", "12")
	s.command(0, "recover", "--since", since)
	s.drain(7)
	s.command(0, "resolve", "--state", "held", "--as", "succeeded")
	s.drain(spread(6, 6)...)
}

func TestRecoverHoldsARowWhoseRecordIsLostToo(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{sections: []string{withMarks}})
	p := s.serve("run")
	// Neither the ledger nor Kafka nor the binlog knows of these rows, which may have been paid.
	s.exec("SET sql_log_bin = 0; INSERT INTO {table} (id, user_id, status) VALUES (900, 1, 'PREPARATION'), (901, 2, 'PROCESSING'); SET sql_log_bin = 1")
	s.command(0, "recover", "--since", time.Now().Format(time.RFC3339))
	s.awaitReady(p)
	s.command(0, "sweep")
	s.awaitEntries("900", "skipped,held")
	s.move("901", "PREPARATION")
	s.awaitEntries("901", "skipped,held")
	s.awaitCount("chore = 'decide'", "2")
	s.wantCalls("900", 0)

	// A forgotten call's rejection replaces its mark.
	s.move("901", "PROCESSING")
	s.command(0, "resolve", "901", "--as", "rejected")
	s.awaitStatus("901", "FAILED")

	wantWords(t, s.command(2, "recover", "--since", "2999-03-01T15:30:00Z").Log(), "still to come")
}

// restoreAfterPaying pays a transfer of each user, and then puts back a state in which they all wait. No process runs afterwards.
func (s *scene) restoreAfterPaying(users ...int) (since string) {
	s.t.Helper()
	p := s.serve("run", "--paused")
	s.book("PREPARATION", users...)
	s.awaitCount("state = 'waiting'", strconv.Itoa(len(users)))
	s.stop(p)
	s.command(0, "resume")
	since, restore := s.backup()
	p = s.serve("run")
	s.awaitPaid()
	p.Kill() // so that it tells Kafka nothing more
	restore()
	return since
}

// wantStopUntilRecover requires that all transfers so far are held, and not paid again.
func (s *scene) wantStopUntilRecover(since string) {
	s.t.Helper()
	paid := s.app.LastID
	p := s.launch("run")
	s.awaitNotReady(p, "binlane recover")
	s.command(0, "recover", "--since", since)
	s.awaitCount("state = 'held'", strconv.Itoa(paid))
	s.drain(1000)
	if calls := len(s.bank.Calls()); calls != paid+1 {
		s.t.Errorf("%d transfers had %d calls", paid+1, calls)
	}
}

func TestARestoreAfterASingleClaimIsNoticed(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{})
	s.wantStopUntilRecover(s.restoreAfterPaying(1))
}

func TestARestoreWithTheGroupsOffsetsGoneStopsUntilRecover(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{})
	since := s.restoreAfterPaying(spread(20, 20)...)
	client := s.kafkaClient()
	stacktest.Eventually(t, "the group to be empty, and deleted", func() bool {
		deleted, err := client.DeleteGroups(t.Context(), &kafka.DeleteGroupsRequest{GroupIDs: []string{s.topic()}})
		return err == nil && deleted.Errors[s.topic()] == nil
	})
	s.wantStopUntilRecover(since)
}

func TestRecoverTakesNoTimeWithoutAZone(t *testing.T) {
	for since, refused := range map[string]bool{
		"2026-03-01": true, "2026-03-01 15:30": true,
		"2026-03-01T15:30:00Z": false, "2026-03-01T15:30:00.5+09:00": false, "2026-03-01 Asia/Seoul": false, "24h": false,
	} {
		cmd := new(cli).recoverCommand()
		must(t, cmd.Flags().Set("since", since))
		if err := cmd.PreRunE(cmd, nil); (err != nil) != refused {
			t.Errorf("--since %s gives %v", since, err)
		}
	}
}
