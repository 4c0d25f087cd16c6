package main

import (
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestSchemaChangesAreFollowedLiveWhileStoppedAndOnReplay(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{sections: []string{withMarks}})
	p := s.serve("run")
	s.save("start")
	first := s.binlogEnd()
	change := func(statement string) {
		s.exec(statement)
		id := s.book("DELAY", 7)[0]
		s.exec("UPDATE {table} SET status = 'PREPARATION', amount = id WHERE id = ?", id)
	}
	changes := []string{
		"ALTER TABLE {table} ADD payee_id BIGINT DEFAULT 99 AFTER id",
		"ALTER TABLE {table} MODIFY user_id BIGINT AFTER id", // which no table map shows
		"ALTER TABLE {table} MODIFY status ENUM('DELAY', 'PREPARATION', 'PROCESSING', 'DONE', 'FAILED') NOT NULL",
		"ALTER TABLE {table} MODIFY status ENUM('PREPARATION', 'DELAY', 'FAILED', 'DONE', 'PROCESSING') NOT NULL",
		"CREATE TABLE {name}._transfers_gho LIKE {table}; ALTER TABLE {name}._transfers_gho DROP payee_id, MODIFY status VARCHAR(16) NOT NULL; " +
			"INSERT INTO {name}._transfers_gho SELECT id, user_id, status, amount, account_no, execute_at FROM {table}; " +
			"RENAME TABLE {table} TO {name}._transfers_del, {name}._transfers_gho TO {table}; DROP TABLE {name}._transfers_del",
	}
	for _, statement := range changes {
		change(statement)
		s.awaitPaid()
		s.awaitQuery("SELECT COUNT(*) FROM {table} WHERE status <> 'DONE'", "0") // this copy is not kept in step, as gh-ost's is
	}
	s.stop(p)
	for _, statement := range changes {
		change(statement)
	}
	// No log may repeat this.
	s.exec("CREATE TABLE {name}.cards (number VARCHAR(20) DEFAULT '" + account + "', shape POINT, pin INT INVISIBLE)")
	s.serve("run")
	s.awaitPaid()

	published := map[string]bool{}
	for _, m := range s.messages(3) {
		published[m.value] = true
		if want := `{"amount":"` + m.record.TransferID + `.00","account_no":"` + account + `"}`; m.key != "7" || string(m.record.Fields) != want {
			t.Errorf("misread: %s", m.value)
		}
	}
	for _, from := range []string{"start", first.String()} {
		printed := s.command(0, "tail", "--from", from, "--to", "now").Output()
		wantTransfers(t, printed, "1 2 3 4 5 6 7 8 9 10")
		for line := range strings.Lines(printed) {
			if !published[strings.TrimSpace(line)] {
				t.Errorf("from %s, tail has a record that the topic lacks: %s", from, line)
			}
		}
	}
}

func TestAGapGivesItsCausePositionAndCommandButNoStatement(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{mysql: stacktest.OwnMySQL(t, stack.MySQLOptions{})})
	p := s.serve("run")
	for cause, statement := range map[string]string{
		"statement": "SET SESSION binlog_format = STATEMENT; UPDATE {table} SET account_no = '" + account + "'; SET SESSION binlog_format = ROW",
		"layout":    "ALTER TABLE {table} CHANGE status former VARCHAR(16), ADD status VARCHAR(16) NOT NULL DEFAULT 'DONE' COMMENT '" + account + "'",
	} {
		s.drain(7)
		s.exec(statement)
		s.book("PREPARATION", 7)
		wantWords(t, s.awaitNotReady(p, "("+cause+")"), "gap at binlog.000001:", "binlane sweep")
		s.command(0, "sweep")
		s.awaitReady(p)
	}
	s.drain(7)
}
