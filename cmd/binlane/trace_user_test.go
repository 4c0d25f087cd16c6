package main

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/sidecar"
	"github.com/binlane/binlane/internal/report/trace"
)

func linesOf(u trace.User) string {
	var lines []string
	for _, t := range u.Transfers {
		lines = append(lines, fmt.Sprint(t.TransferID, " ", t.State, " ", t.Payment))
	}
	return strings.Join(lines, ", ")
}

// wantUser requires that the command and the page give the same answer, and that each line agrees with its transfer's trace.
func (s *scene) wantUser(p *sidecar.Process, user, answer, lines string) trace.User {
	s.t.Helper()
	var served trace.User
	_, body := s.get(p, "/api/user?id="+url.QueryEscape(user))
	must(s.t, json.Unmarshal([]byte(body), &served))
	printed := ask[trace.User](s, "trace", "--user", user)
	for _, u := range []trace.User{served, printed} {
		if u.Answer != answer || linesOf(u) != lines {
			s.t.Errorf("user %s:\n got %s %s\nwant %s %s", user, u.Answer, linesOf(u), answer, lines)
		}
	}
	for _, line := range served.Transfers {
		var traced trace.Trace
		_, body := s.get(p, "/api/trace?id="+line.TransferID)
		must(s.t, json.Unmarshal([]byte(body), &traced))
		if traced.State != line.State || traced.Payment != line.Payment {
			s.t.Errorf("the list has %+v, but the trace is %s", line, body)
		}
	}
	return printed
}

func TestAUsersAnswerHasWhatIsUnsentFirst(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{
		bank:   firstCalls("4", bank.Reject()),
		source: `where: "approved = 1"`, sections: []string{withMarks, withSchedule},
	})
	s.exec("ALTER TABLE {table} MODIFY user_id VARCHAR(20) COLLATE utf8mb4_general_ci, ADD approved INT NOT NULL DEFAULT 1")
	add := func(rows string) {
		s.exec("INSERT INTO {table} (id, user_id, status, execute_at, approved) VALUES " + rows)
	}
	toKafka, err := stack.StartKafkaProxy(s.kafka.Addr(), stack.Imitation{})
	must(t, err)
	cutKafka := sync.OnceValue(toKafka.Close)
	t.Cleanup(func() { _ = cutKafka() })
	s.configure(s.kafka.Addr(), toKafka.Addr())
	p := s.serve("run")

	// A sweep while they wait leaves a second entry of each.
	s.command(0, "pause")
	add(`(1, 'kim', 'DELAY', NOW() + INTERVAL 7 DAY, 1), (2, 'kim', 'PREPARATION', NOW(), 1), (3, 'KIM', 'PREPARATION', NOW(), 1),
		(4, 'lee', 'PREPARATION', NOW(), 1), (5, 'lee', 'PREPARATION', NOW(), 1), (6, 'park', 'PREPARATION', NOW(), 1), (7, 'lee', 'PREPARATION', NOW(), 1)`)
	s.awaitEntries("7", "waiting")
	s.command(0, "sweep")
	s.awaitCount("state = 'waiting'", "12")
	s.exec("UPDATE {table} SET user_id = '2' WHERE id = 7")
	s.awaitEntries("7", "waiting,waiting,waiting")
	s.command(0, "resume")
	s.awaitCount("in_lane OR chore <> 'none'", "0")

	const noIndex = "the application's table cannot be searched by user."
	blind := s.wantUser(p, "park", "It is not known whether user park has an unpaid transfer, because "+noIndex, "6 succeeded paid")
	if blind.Complete || !strings.Contains(strings.Join(blind.Unread, ""), "ADD INDEX (`user_id`)") {
		t.Errorf("without an index: %+v", blind)
	}
	s.wantUser(p, "kim", "User kim has 1 transfer that is not paid yet. There may be more, because "+noIndex, "1 booked pending, 3 succeeded paid, 2 succeeded paid")
	_, body := s.get(p, "/api/search?id=6")
	wantWords(t, body, `"transfer":"yes","user":"unknown"`)

	s.exec("ALTER TABLE {table} ADD KEY (user_id)")
	s.wantUser(p, "park", "User park has 1 transfer, which was paid.", "6 succeeded paid")
	s.wantUser(p, "lee", "User lee has 1 transfer that was declined.", "4 rejected declined, 5 succeeded paid")
	s.wantUser(p, "choi", "User choi is not known: neither the application's table nor binlane's records have a transfer of theirs.", "")
	for id, want := range map[string]string{"2": `"yes","user":"yes"`, "6": `"yes","user":"no"`, "Lee": `"no","user":"yes"`, "choi": `"no","user":"no"`} {
		_, body := s.get(p, "/api/search?id="+id)
		wantWords(t, body, `"transfer":`+want)
	}
	wantWords(t, s.command(0, "trace", "2").Output(), "trace --user 2\n")

	must(t, cutKafka())
	add(`(8, 'Kim ', 'CANCELLED', NOW(), 1), (9, 'kim', 'PREPARATION', NOW(), 0), (10, 'kim', 'PREPARATION', NOW(), 1)`)
	s.move("4", "PREPARATION")
	var kim, lee trace.User
	for user, into := range map[string]*trace.User{"KIM": &kim, "lee": &lee} {
		_, body := s.get(p, "/api/user?id="+user)
		must(t, json.Unmarshal([]byte(body), into))
	}
	wantWords(t, kim.Answer+linesOf(kim), "User KIM has 2 transfers that are not paid yet and 2 that binlane has not sent."+
		"10 unseen pending, 1 booked pending, 9 other_status not_sent, 8 other_status not_sent, 3 succeeded paid, 2 succeeded paid")
	wantWords(t, lee.Answer+linesOf(lee), "User lee has 1 transfer that is not paid yet.4 rejected pending, 5 succeeded paid")
	wantWords(t, s.command(0, "trace", "--user", "kim").Output(), "Transfer 10 is not paid yet: ", "Kafka cannot be read",
		"it is booked for", "its status is CANCELLED", "does not meet the conditions for payment")
}
