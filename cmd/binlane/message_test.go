package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack/sidecar"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

// onlyError returns the one message above info in a log, whose every line must be JSON.
func onlyError(t *testing.T, p *sidecar.Process) string {
	t.Helper()
	var messages []string
	for line := range strings.Lines(p.Log()) {
		var entry struct{ Level, Time, Message string }
		if err := json.Unmarshal([]byte(line), &entry); err != nil || entry.Time == "" {
			t.Fatalf("not a log line: %s", line)
		}
		if entry.Level != "info" {
			messages = append(messages, entry.Message)
		}
	}
	if len(messages) != 1 || p.Output() != "" {
		t.Fatalf("want one message and no output, got %q and %q", messages, p.Output())
	}
	t.Log(messages[0])
	return messages[0]
}

func TestAMistakeGivesOneMessageWithTheFix(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		old, new, sql string
		exit          int
		words         []string
	}{
		"unknown key":          {old: "fields:", new: "feilds:", exit: exitUsage, words: []string{"binlane.yaml:2", "feilds", "fields"}},
		"unset variable":       {old: password, new: "${BINLANE_TEST_UNSET}", exit: exitUsage, words: []string{"BINLANE_TEST_UNSET"}},
		"wrong password":       {old: password, new: password + "x", exit: exitFailed, words: []string{"password", "source.dsn"}},
		"missing table":        {old: ".transfers", new: ".transferz", exit: exitFailed, words: []string{"source.table", "transferz"}},
		"missing column":       {sql: "ALTER TABLE {table} RENAME COLUMN user_id TO member_no", exit: exitFailed, words: []string{"source.columns.user", "user_id", "member_no"}},
		"missing field":        {old: "account_no", new: "acount_no", exit: exitFailed, words: []string{"source.fields", "acount_no", "account_no"}},
		"no replication grant": {sql: "REVOKE REPLICATION SLAVE ON *.* FROM {name}", exit: exitFailed, words: []string{"GRANT REPLICATION SLAVE"}},
		"no position grant":    {sql: "REVOKE REPLICATION CLIENT ON *.* FROM {name}", exit: exitFailed, words: []string{"GRANT REPLICATION CLIENT"}},
		"no update grant":      {sql: "REVOKE UPDATE ON {table} FROM {name}", exit: exitFailed, words: []string{"GRANT UPDATE"}},
		"no state grant":       {sql: "REVOKE ALL ON {name}_state.* FROM {name}", exit: exitFailed, words: []string{"GRANT ALL", "_state"}},
		"too many replicas":    {old: "session_timeout: 2s", new: "replication_factor: 3", exit: exitFailed, words: []string{"kafka.replication_factor"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, setting{sections: []string{withMarks}})
			if c.sql != "" {
				s.exec(c.sql)
			} else {
				s.configure(c.old, c.new)
			}
			p := s.launch("run")
			s.awaitExit(p, c.exit)
			wantWords(t, onlyError(t, p), c.words...)
		})
	}
}

func TestAnUnreachableServerGivesOneMessageAndTheProcessWaits(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{})
	for _, c := range []struct{ address, cause, key string }{
		{s.mysql.Addr(), "cannot reach MySQL", "source.dsn"},
		{s.kafka.Addr(), "cannot reach Kafka", "kafka.brokers"},
	} {
		dead := stacktest.ClosedAddress(t)
		s.configure(c.address, dead)
		p := s.launch("run")
		s.awaitNotReady(p, c.cause)
		wantWords(t, s.command(exitFailed, "sweep").Log(), c.cause, dead, c.key)
		s.stop(p)
		wantWords(t, onlyError(t, p), c.cause, dead, c.key)
	}

	// The first start took its position without Kafka, so this row does not count as existing.
	s.book("PREPARATION", 7)
	s.configure()
	s.serve("run")
	s.awaitPaid()
}

func TestASecondNameForOneTableIsRefused(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{})
	s.serve("relay")
	s.configure("name: "+s.name, "name: second")
	p := s.launch("run")
	s.awaitExit(p, exitFailed)
	wantWords(t, onlyError(t, p), "pay its transfers again", s.name)
}

func TestTheCommandLine(t *testing.T) {
	t.Parallel()
	s := newScene(t, setting{})
	if printed := s.command(0, "--version").Output(); len(strings.Fields(printed)) != 2 || !strings.HasPrefix(printed, "binlane ") {
		t.Errorf("--version printed %q", printed)
	}
	for line, words := range map[string]string{
		"swep":                        "sweep",
		"run --pause":                 "binlane run --help",
		"run --listen 7070":           "host:port",
		"run --config nowhere.yaml":   "nowhere.yaml",
		"schedule":                    "schedule.from",
		"replay":                      `"from"`,
		"position":                    "save NAME",
		"position shw":                "binlane position --help",
		"position save now":           "another name",
		"tail --from binlog.000001:x": "FILE:OFFSET",
		"tail --log-level loud":       "debug",
		"list --state doubt":          "in_doubt",
		"resolve 1 --as paid":         "not_executed",
	} {
		p := s.command(exitUsage, strings.Fields(line)...)
		wantWords(t, p.Log(), words)
		if p.Output() != "" {
			t.Errorf("%s printed a result: %s", line, p.Output())
		}
	}
}
