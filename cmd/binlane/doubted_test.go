package main

import (
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/transfer"
)

// asStatements has the server log SQL as it is, as pt-table-checksum does.
// The scene needs a server of its own, since every relay on that server would compare its table with its ledger.
func (s *scene) asStatements(statements string) {
	s.t.Helper()
	s.exec("SET binlog_format = STATEMENT; " + statements + "; SET binlog_format = ROW")
}

// wantNoGap checks that the relay has never halted.
func (s *scene) wantNoGap(log string) {
	s.t.Helper()
	if strings.Contains(log, "gap at") {
		s.t.Errorf("there was a gap:\n%s", log)
	}
}

func TestAStatementAboutAnotherTableStopsNothingAndHidesNothing(t *testing.T) {
	t.Parallel()
	const checksum = "REPLACE INTO {name}.sums SELECT 'transfers', BIT_XOR(CRC32(amount)) FROM {table}"
	for _, version := range []string{"8.4", stack.MariaDB11} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, setting{mysql: stacktest.OwnMySQL(t, stack.MySQLOptions{Version: version}), bank: firstCalls("1", bank.Reject())})
			s.exec(`CREATE TABLE {name}.sums (name CHAR(9) PRIMARY KEY, sum BIGINT); CREATE TABLE {name}.approvals (id BIGINT);
				CREATE TRIGGER {name}.approve AFTER INSERT ON {name}.approvals FOR EACH ROW UPDATE {table} SET status = 'PREPARATION' WHERE id = NEW.id`)
			p := s.serve("run")
			s.save("start")
			s.insert("PREPARATION", 7)
			s.awaitEntries("1", "rejected")
			s.asStatements(checksum)
			s.drain(7)
			s.awaitRelay() // or the next comparison would be at this statement's place
			s.stop(p)
			s.wantNoGap(p.Log())

			// The trigger's move is not in the log. It keeps its place, and so do those that are.
			s.insert("DELAY", 7, 7, 7, 7)
			s.move("6", "PREPARATION")
			s.asStatements("INSERT INTO {name}.approvals VALUES (5)")
			s.move("4", "PREPARATION")
			s.asStatements(checksum)
			s.move("3", "PREPARATION")
			s.expect(7, "6", "5", "4", "3")
			p = s.serve("run")
			s.drain(7)
			s.wantCalls("1", 1)
			s.awaitEntries("2", "succeeded")
			s.awaitEntries("4", "succeeded")
			s.awaitLog(p, "compared the table with the ledger")
			s.wantNoGap(p.Log())
			wantTransfers(t, s.command(0, "tail", "--from", "start", "--to", "now").Output(), "1 2 6 4 3 7")
		})
	}
}

func TestManyComparisonsRepeatABacklogInKafkaOnlyOnce(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{mysql: stacktest.OwnMySQL(t, stack.MySQLOptions{})})
	s.exec("CREATE TABLE {name}.beats (n INT)")
	s.serve("relay")
	s.insert("PREPARATION", 7)
	for range 3 {
		s.asStatements("INSERT INTO {name}.beats VALUES (1)")
		end := s.binlogEnd()
		stacktest.Eventually(t, "the relay to pass the statement", func() bool {
			return s.query("SELECT JSON_EXTRACT(CONVERT(checkpoint USING utf8mb4), '$.position.offset') >= ? FROM {name}_state.checkpoints", end.Offset) == "1"
		})
	}
	if records := len(s.messages(3)); records != 2 {
		t.Errorf("the topic has %d records, want the move's and one comparison's", records)
	}
}

func TestARowThatMovedOnlyInASwappedCopyIsPaidOnceAndInItsPlace(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{})
	p := s.serve("run")
	s.drain(7)
	for _, swap := range []struct{ copy, statement string }{
		{"transfers_new", "RENAME TABLE {table} TO {name}.former, {name}.transfers_new TO {table}"},
		{"staging", "DROP TABLE {table}; RENAME TABLE {name}.staging TO {table}"},
	} {
		ids := s.insert("DELAY", 7, 7)
		s.expect(7, ids[1], ids[0])
		s.exec(strings.ReplaceAll(`CREATE TABLE {copy} LIKE {table}; INSERT INTO {copy} SELECT * FROM {table};
			UPDATE {copy} SET status = 'PREPARATION' WHERE id = `+ids[1]+"; "+swap.statement, "{copy}", "{name}."+swap.copy))
		s.move(ids[0], "PREPARATION")
		s.drain(7)
	}
	s.wantNoGap(p.Log())

	// A table whose ids are written differently would be paid all over again.
	s.exec(`CREATE TABLE {name}.padded LIKE {table}; ALTER TABLE {name}.padded MODIFY id DECIMAL(12, 2); INSERT INTO {name}.padded SELECT * FROM {table};
		RENAME TABLE {table} TO {name}.unpadded, {name}.padded TO {table}`)
	s.awaitNotReady(p, "(ids)")
}

func TestARestartWithAnotherGTIDModeLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{mysql: stacktest.OwnMySQL(t, stack.MySQLOptions{})})
	p := s.serve("run")
	s.drain(7)
	must(t, s.mysql.Restart(t.Context(), "--gtid-mode=ON", "--enforce-gtid-consistency=ON"))
	s.drain(7)
	s.stop(p)
	s.wantNoGap(p.Log())

	s.insert("DELAY", 7, 7)
	s.move("4", "PREPARATION")
	s.move("3", "PREPARATION")
	s.expect(7, "4", "3")
	must(t, s.mysql.Restart(t.Context(), "--gtid-mode=OFF"))
	s.serve("run")
	s.drain(7)
}

func TestASwapThatRenumbersRowsPaysNoneAgain(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ copy, newID, before string }{
		"a copy":                            {"transfers_new", "id + 10", "DO 0"},
		"a stranger, after another's doubt": {"staging", "id + 1", "INSERT INTO {name}.beats VALUES (1)"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, setting{mysql: stacktest.OwnMySQL(t, stack.MySQLOptions{})})
			p := s.serve("run")
			s.drain(7)
			s.drain(7)
			s.stop(p)
			s.exec("CREATE TABLE {name}.beats (n INT)")
			s.asStatements(c.before)
			s.exec(strings.ReplaceAll(`CREATE TABLE {copy} LIKE {table}; INSERT INTO {copy} SELECT * FROM {table};
				UPDATE {copy} SET status = 'PREPARATION' WHERE id = 2; UPDATE {copy} SET id = `+c.newID+` ORDER BY id DESC;
				RENAME TABLE {table} TO {name}.former, {copy} TO {table}`, "{copy}", "{name}."+c.copy))
			p = s.launch("run")
			stacktest.Eventually(t, "a gap or a third call", func() bool { return strings.Contains(p.Log(), "(ids)") || len(s.bank.Calls()) > 2 })
			if calls := s.calledIDs(); calls != "1 2" {
				t.Errorf("the calls are %s, want 1 2", calls)
			}
			for _, m := range s.messages(3) { // the restart may repeat a record
				if m.record.Source.Kind != transfer.KindBinlog {
					t.Errorf("transfer %s was published without a logged move", m.record.TransferID)
				}
			}
		})
	}
}

func TestASwapWhileRecordsWaitInKafkaIsNoGapThoughPaidRowsAreGone(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{})
	p := s.serve("run")
	s.drain(7)
	s.stop(p)
	s.book("PREPARATION", 7)
	s.exec(`CREATE TABLE {name}.transfers_new LIKE {table}; INSERT INTO {name}.transfers_new SELECT * FROM {table} WHERE id > 1;
		RENAME TABLE {table} TO {name}.former, {name}.transfers_new TO {table}`)
	p = s.launch("relay")
	stacktest.Eventually(t, "the relay to wait or halt", func() bool {
		return strings.Contains(p.Log(), "reads on once") || strings.Contains(p.Log(), "gap at")
	})
	if s.wantNoGap(p.Log()); t.Failed() {
		return
	}
	s.serve("run")
	s.awaitLog(p, "compared the table with the ledger")
	s.awaitEntries("2", "succeeded")
	s.wantNoGap(p.Log())
}

func TestARowThatAStatementGivesAnotherUserIsPaid(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{mysql: stacktest.OwnMySQL(t, stack.MySQLOptions{})})
	s.exec(`CREATE TABLE {name}.merges (id BIGINT);
		CREATE TRIGGER {name}.merge AFTER INSERT ON {name}.merges FOR EACH ROW UPDATE {table} SET user_id = 8 WHERE id = NEW.id`)
	s.stop(s.serve("run"))
	s.asStatements("INSERT INTO {name}.merges VALUES (0)")
	s.expect(8, s.insert("PREPARATION", 7)...)
	s.asStatements("INSERT INTO {name}.merges VALUES (1)")
	s.serve("run")
	s.drain(8)
}
