package main

import (
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// initRoute has init write the file for a table of the schema {name}, and returns what it said.
func (s *scene) initRoute(table string, more ...string) string {
	s.t.Helper()
	args := []string{"init", "--force", "--table", s.name + "." + table, "--name", s.name, "--brokers", s.kafka.Addr()}
	said := s.command(0, append(args, more...)...).Output()
	s.writeConfig(s.writtenFile() + s.sql("state: {schema: {name}_state}\n"))
	return said
}

// uncomment takes up what the file offers.
func (s *scene) uncomment(key string) {
	s.writeConfig(strings.Replace(s.writtenFile(), "# "+key+":", key+":", 1))
}

func TestInitRecognizesTheDocumentedOutbox(t *testing.T) {
	e := newExample(t, "outbox.md")
	e.exec(e.blocks[0])
	wantWords(t, e.initRoute("outbox"), "for the outbox", e.name+".{type}", "binlane tail --route outbox")
	e.command(0, "check")

	for _, block := range e.blocks {
		if strings.HasPrefix(block, "ALTER TABLE") {
			e.exec(block)
		}
	}
	e.exec("INSERT INTO {name}.outbox (message_id, message_type, status) VALUES ('a', 'paid', 'DONE'), ('b', 'paid', 'WAITING')")
	wantWords(t, e.initRoute("outbox"), "columns.status", "columns.failures", "columns.sent_at", "columns.failed_at", "columns.remark")
	e.command(0, "check")
	e.serve("run")
	e.awaitQuery("SELECT GROUP_CONCAT(status, sent_at IS NULL ORDER BY id) FROM {name}.outbox", "DONE1,DONE0")
	e.wantMessages("id=b")
}

func TestInitRecognizesDebeziumsOutboxAndAsksAboutItsRows(t *testing.T) {
	t.Parallel()
	s := newRouteScene(t, setting{})
	s.exec(`CREATE TABLE {name}.outboxevent (id CHAR(36) PRIMARY KEY, aggregatetype VARCHAR(255) NOT NULL, aggregateid VARCHAR(255) NOT NULL,
			type VARCHAR(255) NOT NULL, payload JSON, status VARCHAR(9) DEFAULT 'NEW');
		INSERT INTO {name}.outboxevent VALUES ('u-1', '{name}', '42', 'OrderPaid', '{"total": 5}', 'NEW')`)
	said := s.initRoute("outboxevent")
	wantWords(t, said, "outbox.event.{topic}", "First decide outboxes[].existing")
	if strings.Contains(said, "columns.status") {
		t.Errorf("binlane would write to the application's own status:\n%s", said)
	}
	wantWords(t, s.command(exitFailed, "check").Output(), "outboxevent: existing", "1 wrong")
	s.uncomment("existing")
	s.command(0, "check")
	s.serve("run")
	r := s.awaitTopic("outbox.event.{name}", 1)[0]
	if got := string(r.key) + " " + r.headers + " " + gjson.GetBytes(r.value, "total").Raw; got != "42 id=u-1 type=OrderPaid 5" {
		t.Errorf("the record has %s", got)
	}
}

func TestInitWritesAFeedWithoutSecretsAndAsksAboutACascade(t *testing.T) {
	t.Parallel()
	s := newRouteScene(t, setting{})
	s.exec(`CREATE TABLE {name}.users (id INT PRIMARY KEY);
		CREATE TABLE {name}.logins (token_id INT PRIMARY KEY, ` + "`a,b` INT, `no` INT," + ` password_hash TEXT, FOREIGN KEY (no) REFERENCES {name}.users (id) ON DELETE CASCADE);
		INSERT INTO {name}.users VALUES (7); INSERT INTO {name}.logins VALUES (1, 2, 7, 'x')`)
	s.initRoute("users", "--kind", "feed")
	s.command(0, "check")

	wantWords(t, s.initRoute("logins", "--kind", "feed"), "may hold secrets: password_hash", "First decide feeds[].on_gap")
	wantWords(t, s.command(exitFailed, "check").Output(), "logins: foreign_keys", "1 wrong")
	s.uncomment("on_gap")
	s.command(0, "check")
	s.serve("run")
	if row := gjson.GetBytes(s.awaitTopic("{name}.logins", 1)[0].value, "after").Raw; row != `{"token_id":1,"a,b":2,"no":7}` {
		t.Errorf("the row is %s", row)
	}
}

func TestInitNamesTheFlagsThatARouteNeeds(t *testing.T) {
	t.Parallel()
	s := newRouteScene(t, setting{})
	must(t, os.Remove(s.program.Config))
	s.exec("CREATE TABLE {name}.mail (seq INT PRIMARY KEY, event_type TEXT, order_no INT, body TEXT); CREATE TABLE {name}.heap (a INT, b INT)")
	for flags, words := range map[string]string{
		"mail":                                   "--kind outbox or --kind feed",
		"mail --kind queue":                      "give transfers, outbox or feed",
		"mail --kind outbox":                     "give --outbox-columns key=COLUMN",
		"mail --outbox-columns key=nr":           "no column nr",
		"mail --outbox-columns status=body":      "give any of id, message_id",
		"mail --kind outbox --trigger GO":        "--trigger is not for the kind outbox",
		"mail --kind feed --existing all":        "give publish or skip",
		"mail --kind feed --topic a/b":           "not a valid name",
		"mail --kind feed --fields bdy":          "no column bdy",
		"heap --kind feed":                       "give --id-column",
		"transfers --topic t --trigger PREPARED": "--topic is not for the kind transfers",
	} {
		wantWords(t, s.command(exitUsage, strings.Fields("init --table "+s.name+"."+flags)...).Log(), words)
		if _, err := os.Stat(s.program.Config); err == nil {
			t.Fatalf("%s left a file", flags)
		}
	}
	for _, flags := range []string{"mail --outbox-columns key=order_no --topic mail --existing skip", "heap --kind feed --id-column a,b", "mail --kind feed --fields body"} {
		s.initRoute(strings.Fields(flags)[0], strings.Fields(flags)[1:]...)
		s.command(0, "check")
	}
	wantWords(t, s.writtenFile(), "columns: [seq, body]")
}
