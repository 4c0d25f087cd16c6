package main

import (
	"slices"
	"testing"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

// partialMove moves a row in a way that the log does not show whole.
const partialMove = `SET SESSION binlog_row_image = MINIMAL; UPDATE {table} SET status = 'PREPARATION' WHERE id = 1; SET SESSION binlog_row_image = FULL`

func TestAGapHaltsTheRelayUntilASweep(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{sections: []string{withMarks}})
	p := s.serve("run")
	s.book("DELAY", 7)
	s.exec(partialMove)
	s.book("PREPARATION", 7, 8)
	wantWords(t, s.awaitNotReady(p, "partial_image"), "gap at binlog.", "binlane sweep")
	s.awaitLog(p, "binlane sweep")

	s.stop(p)
	p = s.launch("run")
	s.awaitNotReady(p, "partial_image")
	if dry := ask[sweepResult](s, "sweep", "--dry-run"); dry.Published != 3 || ask[positionResult](s, "position", "show").Gap == nil || len(s.bank.Calls()) > 0 {
		t.Fatalf("the dry run counted %d, or it or the restart got past the gap", dry.Published)
	}
	wantWords(t, s.command(0, "sweep").Output(), "published 3 records", "cleared the gap")
	s.awaitReady(p)
	s.drain(7, 8)
}

func TestOnGapSweepNeedsNobody(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{source: "on_gap: sweep"})
	p := s.serve("run")
	s.book("DELAY", 7)
	s.exec(partialMove)
	s.awaitPaid()
	s.exec("ALTER TABLE {table} ADD COLUMN memo TEXT FIRST")
	s.drain(7, 7)
	s.awaitReady(p)
	s.awaitLog(p, "partial_image")
}

func TestASweepAfterAPurgeGoesByDueTimeAndSparesWhatWasSent(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{mysql: stacktest.OwnMySQL(t, stack.MySQLOptions{}), bank: firstCalls("2", bank.Reject()), sections: []string{withSchedule}})
	p := s.serve("run")
	s.book("PREPARATION", 7)
	s.insert("PREPARATION", 7)
	s.awaitEntries("2", "rejected")
	s.stop(p)

	s.insert("PREPARATION", 7, 7, 7)
	s.exec("UPDATE {table} SET execute_at = NOW() - INTERVAL 1 HOUR WHERE id = 5; FLUSH BINARY LOGS")
	s.expect(7, "5", "3", "4")
	s.purge()
	p = s.launch("run")
	s.awaitNotReady(p, "purged")
	s.stop(p)

	swept := ask[sweepResult](s, "sweep")
	if want := []leftOut{{"1", "succeeded"}, {"2", "rejected"}}; swept.Published != 3 || !slices.Equal(swept.LeftOut, want) {
		t.Errorf("swept %+v", swept)
	}
	s.serve("run")
	s.drain(7)
	s.wantCalls("2", 1)
}

func TestMovesKeepTheirOrderWithRowChecksAcrossAReset(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{mysql: stacktest.OwnMySQL(t, stack.MySQLOptions{}), source: "on_gap: sweep", bank: bank.Options{Decide: func(call bank.Call) bank.Action {
		if call.Number == 1 && (call.TransferID == "1" || call.TransferID == "2") {
			return bank.Reject()
		}
		return bank.Pay()
	}}})
	s.exec("FLUSH BINARY LOGS; FLUSH BINARY LOGS")
	relay, consumer := s.serve("relay"), s.serve("consume")
	s.insert("PREPARATION", 7)
	s.awaitEntries("1", "rejected")
	s.stop(consumer)
	s.insert("PREPARATION", 8)
	s.exec("UPDATE {table} SET user_id = 9 WHERE id = 2; UPDATE {table} SET user_id = 8 WHERE id = 2")
	s.command(0, "sweep") // which waits until the relay has published those moves
	s.stop(relay)

	s.exec("DO SLEEP(1); RESET BINARY LOGS AND GTIDS") // a file's date is in seconds
	s.awaitLog(s.launch("run"), "swept the table")
	s.drain(8)
	s.wantCalls("2", 1) // its other moves have a higher file number than the check, but came before it

	s.move("1", "DELAY")
	s.move("1", "PREPARATION")
	s.book("PREPARATION", 7)
	s.awaitEntries("1", "rejected,succeeded") // a lower file number than the check, but after it
}

func TestASweepDoesNotOvertakeARelayThatIsBehind(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{})
	s.stop(s.serve("relay"))
	s.insert("DELAY", 7, 7, 7)
	s.move("3", "PREPARATION")
	s.move("2", "PREPARATION")
	s.exec("SET sql_log_bin = 0; UPDATE {table} SET status = 'PREPARATION' WHERE id = 1; SET sql_log_bin = 1")
	s.expect(7, "3", "2", "1")
	s.command(0, "sweep")
	s.serve("run")
	s.drain(7)
}

func TestRowsAtTheFirstStartNeedAChoice(t *testing.T) {
	t.Parallel()
	for choice, paid := range map[string][]string{"execute": {"1", "2"}, "exclude": nil} {
		t.Run(choice, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, setting{})
			s.insert("PREPARATION", 7, 7)
			refused := s.launch("run")
			s.awaitExit(refused, exitUsage)
			wantWords(t, onlyError(t, refused), "(2)", "source.existing", "execute", "exclude")

			s.source = "existing: " + choice
			s.configure()
			s.serve("run")
			s.expect(7, paid...)
			s.drain(7)
			s.command(0, "sweep")
			s.drain(7)
			if choice == "exclude" {
				s.command(0, "retry", "2")
				s.expect(7, "2")
				s.drain(7)
			}
		})
	}
}
