package main

import (
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestRowsThatOnlyAWiderSettingChoosesNeedAChoice(t *testing.T) {
	t.Parallel()
	const narrow, wide = "where: id <> 2", "trigger: [PREPARATION, DELAY]"
	for _, choice := range []string{"execute", "exclude"} {
		t.Run(choice, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, setting{mysql: stacktest.OwnMySQL(t, stack.MySQLOptions{}), source: narrow})
			use := func(source string) {
				s.source = source
				s.configure()
			}
			s.exec("CREATE TABLE {name}.beats (n INT)")
			p := s.serve("run")
			// 1 and 2 are old. The ledger has no entry for the first, and has skipped the second.
			s.insert("DELAY", 7)
			s.insert("PREPARATION", 7)
			s.awaitEntries("2", "skipped")
			s.awaitRelay()
			s.stop(p)
			// The former setting chooses 900, whose move no log shows. The relay has yet to read the move after it.
			s.exec("SET sql_log_bin = 0; INSERT INTO {table} (id, user_id, amount, account_no, status) SELECT 900, 8, amount, account_no, 'PREPARATION' FROM {table} WHERE id = 1; SET sql_log_bin = 1")
			s.expect(8, "900")
			s.book("DELAY", 9)

			use(wide)
			refused := s.launch("run")
			s.awaitExit(refused, exitUsage)
			wantWords(t, onlyError(t, refused), "(2)", "source.trigger", "source.where", "source.existing")
			wantWords(t, s.command(exitUsage, "sweep").Log(), "source.existing")
			use(wide + ", existing: " + choice)
			wantWords(t, s.command(0, "check").Output(), "up to 3", "will "+choice)
			if choice == "execute" {
				s.expect(7, "1", "2")
			}
			p = s.serve("run")
			wantWords(t, p.Log(), "says to "+choice, `"existing_rows":2`)
			s.drain(7, 8, 9)
			s.stop(p)

			// An instance that still has the former setting passes a move, which stays a live one.
			use(narrow)
			p = s.serve("run")
			s.book("DELAY", 9)
			s.awaitRelay()
			s.stop(p)
			use(wide + ", existing: " + choice)
			s.serve("run")
			s.asStatements("INSERT INTO {name}.beats VALUES (1)")
			s.drain(7, 8, 9)
			if choice == "exclude" {
				s.awaitEntries("1", "excluded")
				s.awaitEntries("2", "skipped,excluded")
				s.command(0, "retry", "2")
				s.expect(7, "2")
				s.drain(7)
			}
		})
	}
}

func TestDueRowsThatOnlyAWiderSettingChoosesNeedAChoice(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{source: "where: id > 2", sections: []string{withMarks, "schedule: {from: DELAY, due: execute_at, every: 100ms, time_zone: UTC}"}})
	bookAt := func(user int, due time.Duration) {
		_, err := s.app.Insert(t.Context(), "DELAY", time.Now().Add(due), user)
		must(t, err)
	}
	p := s.serve("run")
	// The scheduler passes over 1, and 2 is yet to fall due. The former setting chooses 3, which falls due during the stop.
	bookAt(7, -time.Hour)
	bookAt(8, 48*time.Hour)
	s.awaitRelay()
	s.stop(p)
	bookAt(9, -time.Hour)
	s.expect(9, "3")

	s.source = "where: id > 0"
	s.configure()
	wantWords(t, s.command(exitUsage, "sweep").Log(), "(1)", "source.where", "source.existing")
	s.source += ", existing: exclude"
	s.configure()
	s.serve("run")
	s.exec("UPDATE {table} SET execute_at = NOW() - INTERVAL 1 HOUR WHERE id = 2")
	s.expect(8, "2")
	s.awaitPaid()
	s.drain(7, 8, 9)
	s.wantCalls("1", 0)
}
