package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/sink"
)

const textUsers = "ALTER TABLE {table} MODIFY user_id VARCHAR(40) COLLATE utf8mb4_general_ci"

// bookText is book for users that are text. The bank takes each spelling for a user of its own.
func (s *scene) bookText(users ...string) []string {
	s.t.Helper()
	ids, rows := make([]string, len(users)), make([]string, len(users))
	for i, user := range users {
		s.app.LastID++
		ids[i], rows[i] = strconv.Itoa(s.app.LastID), fmt.Sprintf("(%d, '%s', 'PREPARATION')", s.app.LastID, user)
		s.app.Expected[user] = append(s.app.Expected[user], ids[i])
	}
	s.exec("INSERT INTO {table} (id, user_id, status) VALUES " + strings.Join(rows, ","))
	return ids
}

// wantOneLane fails unless the transfers were paid in this order, each after the one before had ended.
func (s *scene) wantOneLane(ids []string) {
	s.t.Helper()
	var order []string
	var ended time.Time
	for _, payment := range s.bank.Payments() {
		if slices.Contains(ids, payment.TransferID) {
			if payment.At.Before(ended) {
				s.t.Errorf("transfer %s began before the one before it had ended", payment.TransferID)
			}
			order, ended = append(order, payment.TransferID), payment.Ended
		}
	}
	if !slices.Equal(order, ids) {
		s.t.Errorf("paid in the order %v, want %v", order, ids)
	}
}

func TestTheSpellingsOfAUserShareALane(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{source: "existing: exclude", bank: bank.Options{Latency: func(bank.Call) time.Duration { return 10 * time.Millisecond }}})
	s.exec(textUsers + "; INSERT INTO {table} (id, user_id, status) VALUES (100, 'José', 'PREPARATION'), (101, 'JOSÉ', 'PREPARATION')")
	spellings := []string{"jose", "JOSE", "Jose ", "josé", "JOSE  ", "José"}
	p := s.serve("run")
	ids := s.bookText(slices.Repeat(spellings, 2)...)
	s.bookText("Lee")
	s.awaitPaid()
	s.stop(p)

	// A new process has only the directory to go by.
	s.serve("run")
	ids = append(ids, s.bookText(spellings[1:]...)...)
	s.awaitEntries(ids[len(ids)-1], "succeeded")
	s.command(0, "retry", "101")
	s.app.Expected["JOSÉ"], ids = []string{"101"}, append(ids, "101")
	s.awaitPaid()
	s.wantOneLane(ids)

	for _, m := range s.messages(3) {
		want := "José"
		if m.record.UserID == "Lee" {
			want = "Lee"
		}
		if m.key != want || m.partition != sink.Partition([]byte(want), 3) || !slices.Contains(s.app.Expected[m.record.UserID], m.record.TransferID) {
			t.Errorf("transfer %s of user %q has key %q on partition %d", m.record.TransferID, m.record.UserID, m.key, m.partition)
		}
	}
	listed := ask[listResult](s, "list", "--user", "jOsE")
	if len(listed) != len(ids)+2 || listed[1].UserID != "JOSÉ" {
		t.Errorf("listed under a new spelling: %v", listed)
	}
}

func TestARespellingIsNoChangeOfUser(t *testing.T) {
	t.Parallel()
	g := newGate(t)
	s := newScene(t, setting{bank: g.holding("1", bank.Pay()), executor: "timeout: 5m"})
	s.exec(textUsers)
	s.serve("run")
	ids := s.bookText("kim", "kim", "kim")
	s.awaitCall("1")
	// Unlogged, so that only the first records can have them paid.
	s.exec("SET sql_log_bin = 0; UPDATE {table} SET user_id = 'KIM' WHERE id < 3; SET sql_log_bin = 1")
	s.app.Expected = map[string][]string{"kim": {"1", "3"}, "KIM": {"2"}}
	if swept := ask[sweepResult](s, "sweep", "--dry-run"); len(swept.LeftOut) != 1 {
		t.Errorf("a sweep does not leave out the call in flight: %+v", swept)
	}
	g.open()
	s.awaitPaid()
	s.wantOneLane(ids)
}

func TestRecordsWaitInOrderForALaneAndThePositionWithThem(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{})
	s.exec(textUsers)
	p := s.serve("run")
	ids := s.bookText("kim")
	s.awaitPaid()
	const lookups = " FROM information_schema.PROCESSLIST WHERE USER = '{name}' AND INFO LIKE 'INSERT IGNORE INTO lanes%'"
	stall := func(spelling string) (release func() error) {
		tx := s.begin("SELECT 1 FROM {name}_state.lanes FOR UPDATE") // its gap locks keep new users out
		// Only the last has a lane that the relay knows.
		ids = append(ids, s.bookText("new"+strconv.Itoa(s.app.LastID), spelling, "kim")[1:]...)
		s.awaitQuery("SELECT COUNT(*)"+lookups, "1")
		return tx.Rollback
	}

	release := stall("KIM")
	// A lookup that fails is tried again, and by then the relay has long read past the records.
	s.exec("KILL QUERY " + s.query("SELECT ID"+lookups))
	s.awaitNotReady(p, "lanes")
	s.awaitQuery("SELECT COUNT(*)"+lookups, "1")
	s.stop(p) // which saves all that it may
	must(t, release())
	s.serve("run")
	s.awaitPaid()

	must(t, stall("Kim")())
	s.awaitPaid()
	s.wantOneLane(ids)
}

func TestIDsUsersAndStatusesOfEveryType(t *testing.T) {
	t.Parallel()
	const highest, uuid = "18446744073709551615", "00ff5c2700004000800000000000a000"
	const dashed = "123e4567-e89b-12d3-a456-426614174000"
	for name, c := range map[string]struct {
		version, key, status string
		// Each of the two values is an id and a user, in SQL and as the bank gets it.
		sql, text [2]string
		// The statuses are the trigger, the mark and the outcomes.
		statuses [3]string
	}{
		"unsigned and ENUM": {
			"8.4", "BIGINT UNSIGNED", "ENUM('done','go','busy')",
			[2]string{highest, highest + " - 1"}, [2]string{highest, "18446744073709551614"}, [3]string{"go", "busy", "done"},
		},
		"string and number": {
			"8.4", "VARCHAR(20) CHARACTER SET euckr", "TINYINT",
			[2]string{`'김 ''1''/?'`, "'007'"}, [2]string{"김 '1'/?", "007"}, [3]string{"0", "-1", "2"},
		},
		"binary UUID and text": {
			"8.4", "BINARY(16)", "CHAR(4)",
			[2]string{"X'" + uuid + "'", "X'00'"}, [2]string{uuid, strings.Repeat("0", 32)}, [3]string{"준비", "진행", "완료"},
		},
		"MariaDB's UUID": {
			stack.MariaDB, "UUID", "VARCHAR(4)",
			[2]string{"'" + dashed + "'", "X'" + uuid + "'"}, [2]string{dashed, "00ff5c27-0000-4000-8000-00000000a000"}, [3]string{"go", "busy", "done"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, setting{
				mysql:    stacktest.SharedMySQL(t, c.version, false),
				source:   fmt.Sprintf("trigger: %q", c.statuses[0]),
				sections: []string{fmt.Sprintf("writeback: {claimed: %q, succeeded: %[2]q, rejected: %[2]q}", c.statuses[1], c.statuses[2])},
			})
			s.exec(fmt.Sprintf("ALTER TABLE {table} DROP id, DROP user_id; ALTER TABLE {table} ADD id %[1]s PRIMARY KEY, ADD user_id %[1]s, MODIFY status %s", c.key, c.status))
			p := s.serve("run")
			s.exec("INSERT INTO {table} (id, user_id, status) VALUES (IF(? = 'UUID', UUID(), '5'), NULL, ?)", c.key, c.statuses[0])
			for i, value := range c.sql {
				s.exec(fmt.Sprintf("INSERT INTO {table} (id, user_id, status) VALUES (%s, %s, ?)", value, c.sql[1-i]), c.statuses[0])
				s.app.Expected[c.text[1-i]] = []string{c.text[i]}
			}
			s.awaitPaid()
			s.awaitLog(p, "no usable user")
			s.awaitQuery("SELECT COUNT(*) FROM {table} WHERE user_id IS NOT NULL AND status = '"+c.statuses[2]+"'", "2")
			stacktest.Eventually(t, "three records", func() bool { return len(s.messages(3)) == 3 })
			for _, m := range s.messages(3) {
				if m.key != m.record.UserID {
					t.Errorf("user %q has the key %q", m.record.UserID, m.key)
				}
			}
		})
	}
}
