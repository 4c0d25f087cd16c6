package main

import (
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestMariaDB11sOwnDefaultsLeaveTheMoneyAlone(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{mysql: stacktest.SharedMySQL(t, stack.MariaDB11, true), sections: []string{withMarks}})
	if got := s.query("SELECT CONCAT(@@innodb_snapshot_isolation, @@collation_server)"); got != "ONutf8mb4_uca1400_ai_ci" && got != "1utf8mb4_uca1400_ai_ci" {
		t.Fatalf("the server's defaults are %s", got)
	}
	s.exec("ALTER TABLE {table} MODIFY user_id VARCHAR(20) CHARACTER SET utf8mb4, ADD cents BIGINT AS (amount * 100) STORED")
	s.configure("account_no", "cents")
	wantWords(t, s.command(exitFailed, "check").Output(), "column cents is generated")

	s.configure()
	s.serve("relay")
	s.exec("INSERT INTO {table} (id, user_id, status) VALUES (1, 'René', 'DELAY'), (2, 'rene ', 'DELAY'), (3, 'RENE', 'DELAY')")
	s.exec("UPDATE {table} SET status = 'PREPARATION'")
	app := s.begin("UPDATE {table} SET amount = 2 WHERE id = 3") // a row that changes under binlane must not fail its read
	s.serve("consume")
	s.awaitStatus("2", "DONE")
	must(t, app.Commit())
	s.awaitStatus("3", "DONE")
	if lanes := s.query("SELECT COUNT(DISTINCT user_id) FROM {name}_state.entries"); lanes != "1" || len(s.bank.Calls()) != 3 {
		t.Errorf("one user's three transfers took %s lanes and %d calls", lanes, len(s.bank.Calls()))
	}
}
