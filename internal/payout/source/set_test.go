package source_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/payout/template"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// assign takes columns and their templates, or "null".
func (f *fixture) assign(pairs ...string) (assignments []source.Assignment) {
	f.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		value, err := template.Parse(pairs[i+1], template.Scope{Kinds: []template.Kind{template.Now, template.Answer, template.ID}})
		must(f.t, err)
		a := source.Assignment{Column: pairs[i]}
		if pairs[i+1] != "null" {
			a.Value = &value
		}
		assignments = append(assignments, a)
	}
	return assignments
}

// answers are texts by id and by path.
type answers map[string]map[string]string

func success(given answers) source.Change {
	results := source.Results{}
	for id, answer := range given {
		object, _ := json.Marshal(answer)
		results[id] = template.Values{Answer: object}
	}
	return source.Change{From: source.StatusClaimed, To: source.StatusSucceeded, Results: results}
}

// succeed writes until no row is left, and returns the columns that were left out, with the reasons.
func (f *fixture) succeed(table *source.Table, given answers, ids ...string) map[string]map[string]string {
	f.t.Helper()
	omitted := map[string]map[string]string{}
	stacktest.Eventually(f.t, "the successes", func() bool {
		changed := f.change(table, success(given), ids...)
		equal(f.t, "the rows that were not written", len(changed.Unwritten), 0)
		for id, omissions := range changed.Omitted {
			omitted[id] = map[string]string{}
			for _, o := range omissions {
				omitted[id][o.Column] = o.Why
			}
		}
		return len(changed.Busy)+len(changed.Left) == 0
	})
	return omitted
}

func TestEachRowGetsItsResultInTheOneUpdate(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := createOn(t, server, usualColumns+", ref VARCHAR(40) CHARACTER SET utf8, reason VARCHAR(9) DEFAULT 'old', `by` VARCHAR(9), writes INT DEFAULT 0, KEY (ref)")
		f.insertMany(3, "n", "IF(n = 3, 'CANCELLED', 'PROCESSING')", "NULL")
		// The trigger's own warnings are about no value of binlane's.
		f.exec(`CREATE TABLE history (note CHAR(1) PRIMARY KEY); CREATE TRIGGER counting BEFORE UPDATE ON transfers FOR EACH ROW BEGIN
			DECLARE none INT; SET NEW.writes = OLD.writes + 1; SELECT 1 INTO none FROM history WHERE FALSE; INSERT IGNORE INTO history VALUES ('a'); END`)
		f.config.Set = source.Set{Always: f.assign("by", "binlane", "REASON", "pending"), Succeeded: f.assign("ref", "{id}:{answer.ref}", "reason", "null")}
		trips := f.countSending(f.config.Schema)
		table := f.open()
		given := answers{"1": {"ref": `'); DROP TABLE x -- \`}, "2": {"ref": "{now}"}, "3": {"ref": "R3"}}
		stacktest.Eventually(t, "one round trip", func() bool { // on a busy 5.7 the time limit may pass
			f.exec("UPDATE transfers SET status = 'PROCESSING', ref = NULL WHERE id < 3")
			before := f.text("SELECT writes + 1 FROM transfers WHERE id = 1")
			trips.Store(0)
			equal(t, "what is left out", len(f.succeed(table, given, "1", "2", "3")), 0)
			equal(t, "the row's updates", f.text("SELECT writes FROM transfers WHERE id = 1"), before)
			return trips.Load() == 1
		})
		equal(t, "the rows", f.text("SELECT GROUP_CONCAT(CONCAT_WS('|', status, ref, reason, `by`) ORDER BY id) FROM transfers"),
			`DONE|1:'); DROP TABLE x -- \|binlane,DONE|2:{now}|binlane,CANCELLED|old`)
	})
}

func TestAlwaysIsInEachWrite(t *testing.T) {
	t.Parallel()
	f := create(t, usualColumns+", touched BIGINT, ref VARCHAR(9), KEY (touched)")
	f.exec(insertInto + "(1, 'a', 'DELAY', '2020-01-01')")
	f.config.Set = source.Set{Always: f.assign("touched", "{now|unix_millis}"), Rejected: f.assign("ref", "no")}
	table := f.open()
	wrote := func(want string) {
		t.Helper()
		equal(t, "the row", f.text("SELECT CONCAT_WS('|', status, ref) FROM transfers WHERE touched > 0"), want)
		f.exec("UPDATE transfers SET touched = NULL, ref = NULL")
	}
	set := func(from, to source.Status) {
		locked := f.lock(table, dbserver.ForWriting, "1")
		_, err := locked.SetStatus(t.Context(), []string{"1"}, to, from)
		must(t, err)
		must(t, locked.Commit())
	}
	must(t, table.MoveDue(t.Context(), time.Minute, func(int) {}, func(error) {}))
	wrote("PREPARATION")
	f.change(table, mark, "1")
	wrote("PROCESSING")
	set(source.StatusClaimed, source.StatusRejected)
	wrote("FAILED|no")
	set(source.StatusRejected, source.StatusTrigger)
	wrote("PREPARATION")
}

func TestNowIsTheServersTimeInTheColumnsZone(t *testing.T) {
	t.Parallel()
	newYork, err := time.LoadLocation("America/New_York")
	must(t, err)
	start, end := time.Now().In(newYork).ZoneBounds()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := createOn(t, server, strings.Replace(usualColumns, "DATETIME(6)", "TIMESTAMP NULL", 1)+`, a DATETIME, b DATETIME(3), c TIMESTAMP NULL, d DATE, e TIME,
			f VARCHAR(19) CHARACTER SET utf16, g CHAR(14), h INT, i BIGINT, j TEXT CHARACTER SET euckr`)
		f.insertMany(2, "n", "'PROCESSING'", "NULL")
		f.config.Set.Always = f.assign("a", "{now}", "b", "{now}", "c", "{now}", "d", "{now}", "e", "{now}", "f", "{now}", "g", "{now}", "h", "{now|unix_seconds}", "i", "{now|unix_millis}")
		f.config.Set.Succeeded = f.assign("j", "{id} 완료 {now}")
		// The server's clock is on either side of both changes of daylight saving, and binlane's own is between them.
		for _, c := range []struct {
			zone *time.Location
			at   time.Time
		}{{nil, start}, {newYork, start.Add(-time.Second)}, {newYork, start}, {newYork, end.Add(-time.Second)}, {newYork, end}} {
			f.config.Zone = c.zone
			f.dsn.Params = map[string]string{"time_zone": fmt.Sprintf("'+09:00', timestamp = %d.75", c.at.Unix())}
			f.exec("UPDATE transfers SET status = 'PROCESSING'")
			equal(t, "what is left out", len(f.succeed(f.open(), nil, "1", "2")), 0)
			local := c.at.In(time.FixedZone("", 9*3600))
			if c.zone != nil {
				local = c.at.In(c.zone)
			}
			equal(t, "the times", f.text("SELECT CONCAT_WS('|', a, b, UNIX_TIMESTAMP(c), d, e, CONVERT(f USING utf8mb4), g, h, i, CONVERT(j USING utf8mb4)) FROM transfers WHERE id = 2"),
				fmt.Sprintf("%[1]s|%[1]s.750|%[2]d|%[3]s|%[4]s|%[1]s|%[5]s|%[2]d|%[2]d750|2 완료 %[1]s",
					local.Format(time.DateTime), c.at.Unix(), local.Format(time.DateOnly), local.Format(time.TimeOnly), local.Format("20060102150405")))
		}
	})
}

func TestAValueIsStoredExactlyOrNotAtAll(t *testing.T) {
	t.Parallel()
	// Each column has the value that it had, one that fits with how it reads, and some that do not fit.
	samples := []struct {
		column, old, fits, reads string
		misfits                  []string
	}{
		{"VARCHAR(3)", "old", "😀 ", "😀 ", []string{"abcd", "abc "}},
		{"CHAR(3) CHARACTER SET latin1", "old", "é", "é", []string{"김", "a "}},
		{"TINYTEXT", "old", "", "", []string{strings.Repeat("김", 86)}},
		{"ENUM('1','x','2')", "x", "2", "2", []string{"3", "", "y"}},
		{"TINYINT UNSIGNED", "7", "true", "1", []string{"256", "-1", "1.5", "1a", ""}},
		{"DECIMAL(5,2)", "7.00", "-1.5", "-1.50", []string{"1.005", "1000", "1,000"}},
		{"DOUBLE(5,2) UNSIGNED", "7.00", "1.25", "1.25", []string{"1.255", "x", "-1", "1000"}},
		{"FLOAT", "7", "1.1", "1.1", []string{"16777217", "1e40"}},
		{"VARBINARY(3)", "old", "é", "é", []string{"éé"}},
		{"DATE", "2020-01-01", "2027-01-02", "2027-01-02", []string{"2027-02-30", "2027-01-02 03:04:05", "0000-00-00"}},
		{"DATETIME", "2020-01-01 00:00:00", "2027-01-02T09:00:00+09:00", "2027-01-02 00:00:00", []string{"2027-01-02 03:04:05.5", "today"}},
		{"TIMESTAMP(1) NULL", "2020-01-01 00:00:00.0", "2027-01-02 03:04:05.5", "2027-01-02 03:04:05.5", []string{"1960-01-01 00:00:00", "2999-01-01T00:00:00Z"}},
		{"TIME", "01:00:00", "23:04:05", "23:04:05", []string{"25", "01:02:03.5"}},
		{"JSON", "[1]", `{"a": 1}`, `{"a": 1}`, []string{"R1"}},
	}
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		columns, olds := usualColumns, "status = 'PROCESSING'"
		var pairs []string
		given := answers{}
		for _, id := range idsFrom(1, 6) {
			given[id] = map[string]string{}
		}
		for i, sample := range samples {
			name := fmt.Sprint("c", i)
			columns += ", " + name + " " + sample.column
			olds += ", " + name + " = '" + sample.old + "'"
			pairs = append(pairs, name, "{answer."+name+"}")
			for n, text := range append([]string{sample.fits}, sample.misfits...) {
				given[fmt.Sprint(n+1)][name] = text
			}
		}
		f := createOn(t, server, columns)
		f.insertMany(6, "n", "'PROCESSING'", "NULL")
		f.config.Set.Succeeded = f.assign(pairs...)
		for _, mode := range []string{"''", "'TRADITIONAL,ANSI,NO_BACKSLASH_ESCAPES'"} {
			f.exec("UPDATE transfers SET " + olds)
			f.dsn.Params = map[string]string{"sql_mode": mode}
			omitted := f.succeed(f.open(), given, idsFrom(1, 6)...)
			equal(t, "the successes", f.idsIn("DONE"), "1,2,3,4,5,6")
			for i, sample := range samples {
				name := fmt.Sprint("c", i)
				want := sample.reads + strings.Repeat("|"+sample.old, 5)
				if got := f.text("SELECT GROUP_CONCAT(CONVERT(" + name + " USING utf8mb4) ORDER BY id SEPARATOR '|') FROM transfers"); got != want {
					t.Errorf("in mode %s a %s has %s, want %s", mode, sample.column, got, want)
				}
				for id := range given {
					if why := omitted[id][name]; (why == "") != (id == "1") {
						t.Errorf("in mode %s, row %s's %s is left out for %q", mode, id, sample.column, why)
					}
				}
			}
		}
	})
}

func TestAValueThatTheServerRefusesStopsNoStatus(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := createOn(t, server, usualColumns+", ref VARCHAR(9) UNIQUE, code INT, note VARCHAR(9), CHECK (code <> 13)")
		f.exec(`CREATE TABLE codes (id INT PRIMARY KEY); INSERT INTO codes VALUES (1), (13); ALTER TABLE transfers ADD FOREIGN KEY (code) REFERENCES codes (id)`)
		f.insertMany(7, "n", "'PROCESSING'", "NULL")
		f.exec(`CREATE TRIGGER guard BEFORE UPDATE ON transfers FOR EACH ROW
			IF OLD.id = 7 OR OLD.id = 2 AND NEW.note IS NULL OR OLD.id = 5 AND NEW.code = 13 AND VERSION() LIKE '5.%' THEN SIGNAL SQLSTATE '45000'; END IF`)
		f.config.Set.Succeeded = f.assign("ref", "{answer.ref}", "code", "{answer.code}", "note", "paid")
		change := success(answers{
			"1": {"ref": "secret", "code": "1"}, "2": {"ref": "secret", "code": "1"}, "3": {"ref": "R3", "code": "2"},
			"4": {"ref": "secret", "code": "2"}, "5": {"ref": "R5", "code": "13"}, "6": {"ref": "R6", "code": "1"}, "7": {"ref": "R7", "code": "1"},
		})
		table := f.open()
		var told []string
		for pending := idsFrom(1, 7); len(pending) > 0; {
			changed := f.change(table, change, pending...)
			for _, id := range pending {
				for _, o := range changed.Omitted[id] {
					told = append(told, id+o.Column)
					if !strings.Contains(o.Why, "refused it, with MySQL error") || strings.Contains(o.Why, "secret") {
						t.Errorf("the reason is %q", o.Why)
					}
				}
				equal(t, "row "+id+" is refused", changed.Unwritten[id] != nil, id == "7" && !changed.Busy[id])
			}
			pending = idsOf(changed.Busy)
		}
		equal(t, "the rows", f.text("SELECT GROUP_CONCAT(CONCAT_WS('|', status, ref, code, note) ORDER BY id SEPARATOR ' ') FROM transfers"),
			"DONE|secret|1|paid DONE|1|paid DONE|R3|paid DONE|paid DONE|R5|paid DONE|R6|1|paid PROCESSING")
		slices.Sort(told)
		equal(t, "what is left out", told, []string{"2ref", "3code", "4code", "4ref", "5code"})
	})
}

func TestAnAlterOrALostGrantStopsNoStatusAndCutsNoValue(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := createOn(t, server, usualColumns+", ref VARCHAR(9), note VARCHAR(9)")
		f.insertMany(4, "n", "'PROCESSING'", "NULL")
		name := f.config.Schema
		f.exec("CREATE USER " + name + "; GRANT REPLICATION CLIENT ON *.* TO " + name + "; GRANT SELECT, UPDATE (status, ref, note) ON transfers TO " + name + "; GRANT LOCK TABLES ON " + name + ".* TO " + name)
		f.dsn.User, f.dsn.Passwd, f.dsn.Params = name, "", map[string]string{"sql_mode": "''"}
		f.config.Set.Succeeded = f.assign("ref", "{answer.ref}", "note", "paid")
		table := f.open()
		for i, c := range [][2]string{
			{"REVOKE UPDATE (ref) ON transfers FROM " + name, "the account may not write the column"},
			{"GRANT UPDATE (ref) ON transfers TO " + name + "; ALTER TABLE transfers MODIFY ref VARCHAR(3)", "longer than the column"},
			{"ALTER TABLE transfers DROP ref", "the table was altered"},
			{"ALTER TABLE transfers ADD ref VARCHAR(9)", ""},
		} {
			id := fmt.Sprint(i + 1)
			f.exec(c[0])
			why := f.succeed(table, answers{id: {"ref": "R12345"}}, id)[id]["ref"]
			if !strings.Contains(why, c[1]) {
				t.Errorf("after %s, the reason is %q", c[0], why)
			}
			if i == 1 {
				equal(t, "the references", f.text("SELECT COUNT(ref) FROM transfers"), "0")
			}
		}
		equal(t, "the rows", f.text("SELECT GROUP_CONCAT(CONCAT_WS('|', status, ref, note) ORDER BY id) FROM transfers"), "DONE|paid,DONE|paid,DONE|paid,DONE|R12345|paid")
	})
}

func TestLargeValuesFitTheSmallestPacket(t *testing.T) {
	t.Parallel()
	f := createOn(t, stacktest.SharedMySQL(t, "5.7", false), usualColumns+", body MEDIUMTEXT")
	f.insertMany(30, "n", "'PROCESSING'", "NULL")
	f.config.Set.Succeeded = f.assign("body", "{id}{answer.text}")
	given := answers{}
	for _, id := range idsFrom(1, 29) {
		given[id] = map[string]string{"text": strings.Repeat("x", 100_000)}
	}
	given["30"] = map[string]string{"text": strings.Repeat("x", 300_000)}
	equal(t, "what is left out", f.succeed(f.open(), given, idsFrom(1, 30)...), map[string]map[string]string{"30": {"body": "the row's values would take more than 256 KB together"}})
	equal(t, "the rows", f.text("SELECT CONCAT(SUM(status = 'DONE'), ' ', SUM(body = CONCAT(id, REPEAT('x', 100000)))) FROM transfers"), "30 29")
}

func TestAColumnThatIsUnsafeToWriteIsRefused(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := createOn(t, server, `seq INT AUTO_INCREMENT, part INT, id INT NOT NULL UNIQUE, user_id INT, status VARCHAR(20), due DATETIME, amount INT, version INT, bank INT,
			gone INT, raw INT, half INT AS (raw DIV 2), kept INT AS (half + 1), strict INT NOT NULL, short VARCHAR(5), at DATETIME, flags SET('a'), PRIMARY KEY (seq, part)`)
		where, err := source.ParseWhere("gone = 0 AND kept > 0")
		must(t, err)
		f.config.Version, f.config.Destination, f.config.Where = "version", "bank", where
		for _, c := range [][3]string{
			{"ID", "1", "source.columns.id"}, {"user_id", "1", "source.columns.user"}, {"status", "1", "source.columns.status"}, {"version", "1", "source.columns.version"},
			{"bank", "1", "source.columns.destination"}, {"due", "{now}", "schedule.due"}, {"gone", "1", "in source.where"}, {"part", "1", "primary key"},
			{"seq", "1", "generates"}, {"half", "1", "generates"}, {"raw", "1", "column kept is generated from it"}, {"nowhere", "1", "has no column"}, {"flags", "a", "SET cannot"},
			{"strict", "null", "NOT NULL"}, {"short", "sixsix", "longer than the column"}, {"short", "{now}", "19 characters"},
			{"strict", "{now}", "{now|unix_seconds}"}, {"strict", "{now|unix_millis}", "BIGINT"}, {"at", "{now|unix_seconds}", "use {now}"}, {"at", "{now}Z", "whole value"},
		} {
			f.config.Set.Rejected = f.assign(c[0], c[1])
			_, err := f.tryOpen()
			wantError(t, err, "writeback.set: "+c[0], c[2])
		}
	})
}

func TestAWrittenFieldIsNoTerm(t *testing.T) {
	t.Parallel()
	f := create(t, usualColumns+", ref VARCHAR(9), short_ref VARCHAR(3) AS (LEFT(ref, 3))")
	f.config.Fields = []string{"amount", "ref", "short_ref"}
	f.config.Set.Succeeded = f.assign("ref", "{answer.ref}")
	equal(t, "the terms", f.open().Terms(), []source.Field{{Key: "amount", Number: true, Scale: 2}})
}
