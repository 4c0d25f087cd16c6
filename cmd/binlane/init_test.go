package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/binlane/binlane/internal/config"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/report/check"
)

// unconfigured is a scene without a file or a variable, and the DSN of its account.
func unconfigured(t *testing.T) (s *scene, dsn string) {
	s = newScene(t, setting{sections: []string{withMarks}})
	must(t, os.Remove(s.program.Config))
	s.program.Env = append(s.program.Env, "MYSQL_DSN=", "BINLANE_MYSQL_DSN=")
	return s, fmt.Sprintf("%s:%s@tcp(%s)/", s.name, password, s.mysql.Addr())
}

func (s *scene) writtenFile() string {
	s.t.Helper()
	text, err := os.ReadFile(s.program.Config)
	must(s.t, err)
	return string(text)
}

func TestFromInitThroughCheckAndTailToAPayment(t *testing.T) {
	t.Parallel()
	s, dsn := unconfigured(t)
	s.exec("ALTER TABLE {table} ADD account_pin CHAR(4), MODIFY status ENUM('DELAY', 'PREPARATION', 'PROCESSING', 'DONE', 'FAILED') NOT NULL")
	said := s.command(0, "init", "--dsn", dsn+s.name, "--table", "transfers", "--name", s.name, "--brokers", s.kafka.Addr()).Output()
	wantWords(t, said, "sure: the primary key", "amount, account_no", "secrets: account_pin", "export MYSQL_DSN='"+strings.Replace(dsn, password, "PASSWORD", 1)+s.name+"'")
	file := s.writtenFile()
	if strings.Contains(said+file, password) {
		t.Errorf("the password is in:\n%s\n%s", said, file)
	}
	wantWords(t, s.command(exitUsage, "check").Log(), "source.dsn", "environment")

	s.program.Env = append(s.program.Env, "MYSQL_DSN="+dsn)
	wantWords(t, s.command(exitFailed, "check").Output(), "WRONG", "run:    GRANT ALL ON `binlane`.* TO `"+s.name+"`@`%`;", "1 wrong")
	tail := s.watch(s.program.Start("tail"))
	s.awaitLog(tail, "following the binlog")
	s.insert("PREPARATION", 7)
	stacktest.Eventually(t, "a record", func() bool {
		return strings.Contains(tail.Output(), `"fields":{"amount":"10500.00","account_no":"`+account+`"}`)
	})
	s.stop(tail)

	file += "state: {schema: " + s.name + "_state}\n"
	must(t, os.WriteFile(s.program.Config, []byte(file), 0o600))
	var report checkResult
	must(t, json.Unmarshal([]byte(s.command(exitFailed, "check", "--json").Output()), &report))
	if report.OK || report.count(check.Wrong) != 1 {
		t.Errorf("only the row in the trigger status is wrong, but got %+v", report)
	}
	file = strings.Replace(file, "# existing:", "existing:", 1)
	must(t, os.WriteFile(s.program.Config, []byte(file), 0o600))
	wantWords(t, s.command(0, "check").Output(), "no executor yet", "0 wrong")

	file = regexp.MustCompile(`(?m)^# (executor:|schedule:|  )`).ReplaceAllString(file, "$1")
	must(t, os.WriteFile(s.program.Config, []byte(regexp.MustCompile(`http://[^"]+`).ReplaceAllLiteralString(file, s.bank.URL())), 0o600))
	booked := s.book("DELAY", 8)
	if !ask[checkResult](s, "check").OK {
		t.Error("the whole file is not ok")
	}
	s.serve("run")
	s.awaitStatus(booked[0], "DONE")
	s.awaitPaid()
	if !ask[checkResult](s, "check").OK {
		t.Error("a running pipeline is not ok")
	}
}

func TestInitNamesTheFlagsThatItNeeds(t *testing.T) {
	t.Parallel()
	s, dsn := unconfigured(t)
	s.exec(`ALTER TABLE {table} RENAME COLUMN user_id TO member_seq, ADD cust_no INT, CHANGE status stat_cd TINYINT;
		INSERT INTO {table} (id, stat_cd) VALUES (1, 10), (2, 90)`)
	given := []string{"init", "--dsn", dsn, "--table", s.table}
	const enough = "--user-column cust_no --trigger 20 "
	for more, c := range map[string]struct {
		exit  int
		words []string
	}{
		"":                                       {exitUsage, []string{"give --user-column: it could be any of member_seq, cust_no", "give --trigger", "10, 90"}},
		enough + "--trigger GO --fields amout":   {exitUsage, []string{`source.trigger: "GO"`, `no column "amout"`}},
		enough + "--id-column amount --booked x": {exitUsage, []string{"does not identify a row", `schedule.from: "x"`}},
		enough + "--status-column stat":          {exitUsage, []string{`no column "stat"`, "stat_cd"}},
		enough + "--brokers kafka":               {exitUsage, []string{"kafka.brokers", "host:port"}},
		enough + "--version-column lok":          {exitUsage, []string{`no column "lok"`}},
		enough + "--where amount>RAND()":         {exitUsage, []string{"--where", "RAND()"}},
		enough + "--claimed BUSY":                {exitUsage, []string{`writeback.claimed: "BUSY"`}},
		enough + "--claimed 30 --without-claim":  {exitUsage, []string{"contradict"}},
		enough + "--schedule":                    {exitUsage, []string{"give --booked"}},
		"--table transfers":                      {exitUsage, []string{"--table", "no schema"}},
		"--dsn mysql://" + dsn:                   {exitUsage, []string{"--dsn", "URL"}},
		"--table " + s.name + ".nowhere":         {exitFailed, []string{"--table", "nowhere"}},
		"--dsn x" + dsn:                          {exitFailed, []string{"password", "--dsn"}},
	} {
		wantWords(t, s.command(c.exit, append(given, strings.Fields(more)...)...).Log(), c.words...)
		if _, err := os.Stat(s.program.Config); !errors.Is(err, fs.ErrNotExist) {
			t.Fatalf("%s left a file", more)
		}
	}

	given = append(given, strings.Fields(enough)...)
	must(t, os.WriteFile(s.program.Config, []byte("mine"), 0o600))
	wantWords(t, s.command(exitUsage, given...).Log(), "--force")
	printed := s.command(0, append(given, "--stdout", "--fields", "")...)
	wantWords(t, printed.Output(), `trigger: "20"`, "fields: []")
	wantWords(t, printed.Log(), "export MYSQL_DSN=")
	s.exec("ALTER TABLE {table} ADD edits INT, ADD gone INT, ADD archived INT, MODIFY execute_at DATETIME")
	const guards = "--stdout --version-column edits --where gone=0 --plain-columns archived " +
		"--without-claim --succeeded 90 --rejected 91 --schedule --booked 10 --time-zone Asia/Seoul"
	wantWords(t, s.command(0, append(given, strings.Fields(guards)...)...).Output(),
		"version: edits", `where: "gone=0"`, "plain_columns: [archived]",
		"without_claim: true", `succeeded: "90"`, `rejected: "91"`, "\nschedule:\n  from: \"10\"", `time_zone: "Asia/Seoul"`)
	s.exec("ALTER TABLE {table} DROP archived")
	if s.writtenFile() != "mine" {
		t.Fatal("the file was overwritten without --force")
	}

	// The variable leads to another server, so the file must not name it.
	s.program.Env = append(s.program.Env, "MYSQL_DSN=other@tcp(127.0.0.1:1)/")
	if export := ask[initResult](s, append(given, "--force")...).Export; export == nil || export.Variable != "BINLANE_MYSQL_DSN" {
		t.Errorf("the export is %+v", export)
	}
	wantWords(t, s.writtenFile(), "dsn: ${BINLANE_MYSQL_DSN}")

	s.program.Env = append(s.program.Env, "MYSQL_DSN="+dsn)
	if export := ask[initResult](s, append([]string{"init", "--force"}, given[3:]...)...).Export; export != nil {
		t.Errorf("the variable is set, but the export is %+v", export)
	}
	wantWords(t, s.writtenFile(), "dsn: ${MYSQL_DSN}")

	for wrong, exit := range map[string]int{"x" + dsn: exitFailed, "mysql://" + dsn: exitUsage} {
		s.program.Env = append(s.program.Env, "MYSQL_DSN="+wrong)
		wantWords(t, s.command(exit, "init", "--force", "--table", s.table).Log(), "MYSQL_DSN")
	}
}

func TestInitWritesAnyNameSoThatItIsReadBack(t *testing.T) {
	t.Parallel()
	s, _ := unconfigured(t)
	const table = "`이체.${HOME} #``1`"
	s.exec("CREATE TABLE {name}." + table + " (`no` INT PRIMARY KEY, `user's id` INT, `status: \"` ENUM('no', '#1', 'ready'), `amount, ${X}` INT, `금액` INT)")
	s.command(0, "init", "--dsn", s.mysql.DSN()+s.name, "--table", table, "--user-column", "user's id", "--trigger", "no")
	c, err := config.Load(s.program.Config) // a DSN without a password needs no variable
	must(t, err)
	if diff := cmp.Diff(
		[]string{s.name, "이체.${HOME} #`1", "no", "user's id", `status: "`, "no", "amount, ${X}", "금액"},
		append([]string{c.Source.Schema, c.Source.Table, c.Source.Columns.ID[0], c.Source.Columns.User, c.Source.Columns.Status, c.Source.Trigger[0]}, c.Source.Fields...),
	); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
