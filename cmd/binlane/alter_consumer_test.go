package main

import (
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/bank"
)

// heldScene returns a scene whose bank keeps the first call for transfer 1 at the gate.
func heldScene(t *testing.T, given setting) (*scene, barrier) {
	g := newGate(t)
	given.bank, given.executor = g.holding("1", bank.Pay()), "timeout: 5m"
	return newScene(t, given), g
}

func TestWaitingTransfersOutlastAlterations(t *testing.T) {
	t.Parallel()
	s, g := heldScene(t, setting{sections: []string{withMarks, withSchedule}})
	s.exec(textUsers + ", MODIFY status ENUM('DELAY','PREPARATION','PROCESSING','DONE','FAILED') NOT NULL, ADD fee INT DEFAULT 1")
	p := s.serve("run")
	ids := s.bookText("Kim", "kim")
	s.awaitCall("1")

	s.exec(`CREATE TABLE {name}._transfers_gho LIKE {table};
		ALTER TABLE {name}._transfers_gho DROP fee, ADD memo TEXT FIRST, MODIFY amount DECIMAL(20,4) NOT NULL DEFAULT 10500 AFTER memo,
			MODIFY status ENUM('FAILED','DONE','DELAY','PROCESSING','PREPARATION') NOT NULL, MODIFY user_id VARCHAR(40) COLLATE utf8mb4_0900_ai_ci;
		INSERT INTO {name}._transfers_gho (id, user_id, status) SELECT id, user_id, CONCAT(status) FROM {table};
		RENAME TABLE {table} TO {name}._transfers_del, {name}._transfers_gho TO {table}`)
	ids = append(ids, s.bookText("kim")...)
	s.exec("INSERT INTO {table} (id, user_id, status) VALUES (4, 'KIM', 'DELAY')")
	s.app.Expected["KIM"], ids = []string{"4"}, append(ids, "4")
	s.awaitEntries("4", "waiting")

	// No row can be checked or written back until the configuration follows a rename.
	s.exec("ALTER TABLE {table} RENAME COLUMN user_id TO owner")
	g.open()
	s.awaitEntries("1", "succeeded")
	wantWords(t, s.awaitNotReady(p, "lanes"), "source.columns.user", "owner", "restart")
	s.stop(p)
	s.source = "columns: {user: owner}"
	s.configure()
	s.serve("run")
	s.awaitPaid()
	s.wantOneLane(ids)
	s.awaitQuery("SELECT COUNT(*) FROM {table} WHERE status = 'DONE'", "4")
	wantWords(t, s.wantCalls("2", 1)[0].Body, `{"amount":"10500.0000","account_no":"`+account+`"}`)
}

func TestNewUsersAreSweptButNewIDsWaitForAnOperator(t *testing.T) {
	t.Parallel()
	s, g := heldScene(t, setting{source: "on_gap: sweep"})
	s.exec("ALTER TABLE {table} ADD owner BIGINT DEFAULT 9")
	p := s.serve("run")
	ids := s.insert("PREPARATION", 7, 7, 7)
	s.awaitCall("1")
	s.exec("ALTER TABLE {table} RENAME COLUMN user_id TO former, RENAME COLUMN owner TO user_id")
	s.awaitEntries("3", "waiting,waiting")
	g.open()
	s.app.Expected = map[string][]string{"7": ids[:1], "9": ids[1:]}
	s.awaitPaid()
	s.wantOneLane(ids)

	s.exec("ALTER TABLE {table} MODIFY id VARBINARY(20)")
	wantWords(t, s.awaitNotReady(p, "gap at"), "binlane exclude", "only then run binlane sweep")
	for _, id := range []string{"31", "32", "33"} {
		s.command(0, "exclude", id)
	}
	if swept := ask[sweepResult](s, "sweep"); swept.Published != 0 || swept.Gap == nil || !strings.Contains(swept.Gap.Detail, "new ids") {
		t.Errorf("the sweep: %+v", swept)
	}
}

func TestALoggedRespellingKeepsItsTurn(t *testing.T) {
	t.Parallel()
	s, g := heldScene(t, setting{})
	s.exec(textUsers)
	s.serve("run")
	ids := s.bookText("kim", "kim", "kim")
	s.awaitCall("1")
	s.exec("UPDATE {table} SET user_id = 'KIM' WHERE id = 2")
	s.awaitEntries("2", "waiting,waiting")
	g.open()
	s.app.Expected = map[string][]string{"kim": {"1", "3"}, "KIM": {"2"}}
	s.awaitPaid()
	s.wantOneLane(ids)
}
