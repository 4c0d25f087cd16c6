package source_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

// compute takes names and their SQL, in which "payees" is the fixture's table.
func (f *fixture) compute(pairs ...string) {
	f.t.Helper()
	f.config.Computed = nil
	for i := 0; i < len(pairs); i += 2 {
		value, err := source.ParseComputed(pairs[i], strings.ReplaceAll(pairs[i+1], "payees", f.config.Schema+".payees"))
		must(f.t, err)
		f.config.Computed = append(f.config.Computed, value)
	}
}

func ofPayee(name string) string { return "(SELECT p." + name + " FROM payees p WHERE p.id = t.id)" }

// withPayees has so many rows in the trigger status, each with a payee whose account is A and its id.
func withPayees(t *testing.T, server *stack.MySQL, columns string, rows int) *fixture {
	t.Helper()
	f := createOn(t, server, columns)
	f.insertMany(rows, "n", "'PREPARATION'", "NULL")
	f.exec("CREATE TABLE payees (id BIGINT, account TEXT, KEY (id)); INSERT INTO payees SELECT id, CONCAT('A', id) FROM transfers")
	f.compute("account", ofPayee("account"))
	return f
}

func accountOf(c *source.Checked, id string) string {
	return gjson.GetBytes(c.Rows[id].Fields, "account").String()
}

func TestComputedValuesLockNoOtherTableAndCostNoRoundTrip(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		// Each literal of this id gives MySQL 8 a warning, which is not about a value.
		f := withPayees(t, server, strings.Replace(usualColumns, "BIGINT", "VARCHAR(9) CHARACTER SET utf8", 1), 40)
		trips := f.countSending(f.config.Schema)
		table := f.open()
		ids := idsFrom(1, 40)
		held := f.begin("UPDATE payees SET account = 'uncommitted'")
		c := mark
		c.Budget = 30_000 // which the server has to check
		f.change(table, c, ids...)
		stacktest.Eventually(t, "two round trips", func() bool { // on a busy 5.7 the time limit may pass
			f.exec("UPDATE transfers SET status = 'PREPARATION'")
			trips.Store(0)
			for _, checked := range []*source.Checked{f.check(table, roomy, ids...), f.change(table, c, ids...)} {
				if len(checked.Rows) == len(ids) {
					equal(t, "the fields", string(checked.Rows["7"].Fields), `{"amount":"1.00","account":"A7"}`)
				}
			}
			return trips.Load() == 2
		})
		equal(t, "the marked rows", f.idsIn("PREPARATION"), "")
		must(t, held.Rollback())

		// Nor does the transaction that marks hold a payee, here after a missing row has made it take steps.
		f = withPayees(t, server, usualColumns, 1)
		var waited error
		f.beforeSending("UPDATE `", func() {
			_, waited = f.app.ExecContext(t.Context(), "SET innodb_lock_wait_timeout = 1; UPDATE payees SET account = 'B'")
		})
		table = f.open()
		stacktest.Eventually(t, "the mark", func() bool { return accountOf(f.change(table, mark, "1", "2"), "1") == "A1" })
		must(t, waited)
		equal(t, "the payee", f.text("SELECT account FROM payees"), "B")
	})
}

func TestAPayeeThatCommitsWithTheMoveIsSeen(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := withPayees(t, server, usualColumns, 1)
		table := f.open()
		for round := range 30 {
			account := fmt.Sprint("B", round)
			f.exec("UPDATE transfers SET status = 'DELAY'")
			move := f.begin("UPDATE payees SET account = '" + account + "'; UPDATE transfers SET status = 'PREPARATION'")
			committed := make(chan error)
			go func() { committed <- move.Commit() }()
			checked := f.check(table, roomy, "1")
			for checked.Rows["1"].Status != source.StatusTrigger {
				checked = f.check(table, roomy, "1")
			}
			must(t, <-committed)
			equal(t, "the account", accountOf(checked, "1"), account)
		}
	})
}

func TestAComputedValueHasTheFormOfItsColumn(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		samples := [][2]string{
			{"DECIMAL(30,10)", "-12345678901234567890.0100000000"}, {"BIGINT UNSIGNED", "18446744073709551615"}, {"INT", "-7"}, {"INT(8) ZEROFILL", "42"},
			{"DOUBLE", "0.1e0 + 0.2e0"}, {"FLOAT", "1.1"}, {"BIT(1)", "1"}, {"BIT(20)", "70000"}, {"YEAR", "2027"},
			{"BINARY(4)", "X'00ff'"}, {"VARBINARY(9)", "X'3a80'"}, {"BLOB", "''"},
			{"DATE", "'2027-01-02'"}, {"DATETIME(3)", "'2027-01-02 03:04:05.600'"}, {"TIMESTAMP(6) NULL", "FROM_UNIXTIME(1800000000.000001)"}, {"TIME(1)", "'-01:02:03.4'"},
			{"VARCHAR(9) CHARACTER SET euckr", "'김 '"}, {"CHAR(9) CHARACTER SET latin1", "'é€'"}, {"TEXT CHARACTER SET utf16", `'😀"'`}, {"VARCHAR(9)", "'007'"},
			{"ENUM('a','b')", "'b'"}, {"SET('a','b')", "'a,b'"}, {"JSON", `'{"a": [1, "x"]}'`},
		}
		if server.Version() == stack.MariaDB {
			samples = append(samples, [2]string{"UUID", "'123e4567-e89b-12d3-a456-426655440000'"}, [2]string{"INET6", "'::1'"})
		}
		var columns, values string
		var pairs, names []string
		for i, sample := range samples {
			name := fmt.Sprint("c", i)
			columns += ", " + name + " " + sample[0]
			values += ", " + name + " = " + sample[1]
			names = append(names, name)
			pairs = append(pairs, "own_"+name, "t."+name, "other_"+name, ofPayee(name))
		}
		f := createOn(t, server, usualColumns+columns)
		f.exec("INSERT INTO transfers SET id = 1, status = 'PREPARATION', amount = 12.34" + values + "; CREATE TABLE payees LIKE transfers; INSERT INTO payees SELECT * FROM transfers")
		f.config.Fields, f.config.MaxFieldsBytes = names, roomy
		f.dsn.Params = map[string]string{"time_zone": "'+09:00'"}
		f.compute(append(pairs, "third", "t.amount / 3", "cents", "CAST(t.amount * 100 AS SIGNED)", "fallback", "COALESCE(t.user_id, '')")...)
		row := f.check(f.open(), roomy, "1").Rows["1"]
		must(t, row.Problem)
		for i, name := range names {
			for _, computed := range []string{"own_" + name, "other_" + name} {
				if got, want := gjson.GetBytes(row.Fields, computed).Raw, gjson.GetBytes(row.Fields, name).Raw; got != want {
					t.Errorf("%s, a %s, is %s, want %s", computed, samples[i][0], got, want)
				}
			}
		}
		equal(t, "the expressions", gjson.GetBytes(row.Fields, "[third,cents,fallback]").Raw, `["4.113333","1234",""]`)
	})
}

func TestARowWhoseComputedValueFailsStopsNoOther(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := withPayees(t, server, usualColumns+", fee VARCHAR(9) DEFAULT '5'", 12)
		f.compute("fee_won", "CAST(t.fee AS SIGNED)", "account", ofPayee("account"), "rest", "CAST(11 AS UNSIGNED) - t.id")
		f.exec(`DELETE FROM payees WHERE id = 2; INSERT INTO payees VALUES (3, 'secret'); UPDATE transfers SET fee = '12,000' WHERE id = 5;
			UPDATE payees SET account = REPEAT('x', 2000) WHERE id = 7; UPDATE payees SET account = REPEAT('x', 990) WHERE id = 8`)
		table := f.open()
		f.check(table, roomy, "1")
		problems := map[string]string{
			"2": "source.computed.account is NULL", "3": "source.computed.account fails on its values, with a subquery that gives more than one row",
			"5": "source.computed.fee_won fails on its values, with a warning", "7": "more than 1 KB", "8": "more than 1 KB", "12": "source.computed.rest fails on its values, with MySQL error 1690",
		}
		for _, ids := range [][]string{idsFrom(1, 12), {"4", "5"}} {
			var checked *source.Checked
			stacktest.Eventually(t, "all rows", func() bool {
				checked = f.change(table, mark, ids...)
				return len(checked.Rows) == len(ids)
			})
			for id, row := range checked.Rows {
				if problems[id] != "" {
					wantError(t, row.Problem, problems[id])
				} else {
					must(t, row.Problem)
					equal(t, "the account", accountOf(checked, id), "A"+id)
				}
			}
		}
	})
}

func TestComputedValuesCountInTheBudget(t *testing.T) {
	t.Parallel()
	f := withPayees(t, stacktest.MySQL(t), usualColumns, 10)
	f.exec("UPDATE payees SET account = REPEAT('x', 900)")
	c := mark
	c.Budget = 2000
	for _, read := range []func(*source.Table) *source.Checked{
		func(table *source.Table) *source.Checked { return f.check(table, c.Budget, idsFrom(1, 10)...) },
		func(table *source.Table) *source.Checked { return f.change(table, c, idsFrom(1, 10)...) },
	} {
		f.exec("INSERT INTO transfers (id, status) VALUES (11, '') ON DUPLICATE KEY UPDATE id = 11")
		table := f.open()
		f.check(table, roomy, "11") // so that the types are known, and the rows are taken to be small
		checked := read(table)
		equal(t, "the rows that are kept and left", []int{len(checked.Rows), len(checked.Left)}, []int{2, 8})
	}
	equal(t, "the marked rows", f.text("SELECT COUNT(*) FROM transfers WHERE status = 'PROCESSING'"), "2")
}

func TestAnAlterOfTheOtherTableChangesNoValue(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := withPayees(t, server, usualColumns, 1)
		f.exec("UPDATE payees SET account = 123; ALTER TABLE payees MODIFY account INT")
		f.config.Fields = nil
		table := f.open()
		fields := func(read func() *source.Checked) (fields string) {
			stacktest.Eventually(t, "the row", func() bool {
				fields = string(read().Rows["1"].Fields)
				return fields != ""
			})
			return fields
		}
		check := func() *source.Checked { return f.check(table, roomy, "1") }
		equal(t, "a number", fields(check), `{"account":123}`)
		f.exec("ALTER TABLE payees MODIFY account VARCHAR(9); UPDATE payees SET account = '00123'")
		equal(t, "a text", fields(func() *source.Checked { return f.change(table, mark, "1") }), `{"account":"00123"}`)

		f.exec("ALTER TABLE payees DROP account")
		stacktest.Eventually(t, "the check to fail", func() bool {
			_, err := table.Check(t.Context(), []string{"1"}, roomy)
			return err != nil && strings.Contains(err.Error(), "source.computed cannot be read")
		})
		stacktest.Eventually(t, "the outcome, which needs no value", func() bool {
			f.change(table, success(nil), "1")
			return f.idsIn("DONE") == "1"
		})
	})
}

func TestComputedValuesAreNoTermsAndReachNoRecord(t *testing.T) {
	t.Parallel()
	f := withPayees(t, stacktest.MySQL(t), usualColumns, 1)
	table := f.open()
	sent := f.check(table, roomy, "1").Rows["1"].Fields
	f.exec("UPDATE payees SET account = 'B'")
	equal(t, "another payment", table.OtherTerms(sent, f.check(table, roomy, "1").Rows["1"].Fields), false)
	var swept []string
	for row, err := range table.Triggered(t.Context(), dbserver.Primary, func() {}) {
		must(t, err)
		swept = append(swept, string(row.Fields))
	}
	equal(t, "a sweep's fields", swept, []string{`{"amount":"1.00"}`})

	f.config.Fields = nil
	f.compute("amount", "t.amount * 100")
	_, summed, err := f.open().WithNumber(t.Context(), "amount")
	must(t, err)
	equal(t, "the audit knows that a call's amount is not the column", summed.Unsent, true)
}

func TestComputedSQLIsOneExpressionThatOnlyReads(t *testing.T) {
	for text, want := range map[string]string{
		"1); DELETE FROM t; SELECT (1":            "parentheses",
		"1) FROM x WHERE (1":                      "parentheses",
		"1; SELECT 2":                             `";"`,
		"1 -- )":                                  "comment",
		"1 /*!, 2 */":                             "comment",
		`'a\', 1) -- '`:                           "quote",
		"@a := 1":                                 `"@"`,
		"(SELECT a FROM b.c for\nupdate)":         "FOR UPDATE would do more",
		"(SELECT a FROM b.c LOCK IN SHARE MODE)":  "LOCK IN would",
		"`sleep` (9)":                             "SLEEP would",
		"SUBSTRING('for update; #' FROM 1 FOR 3)": "",
		"t.doc->>'$.a'":                           "",
	} {
		_, err := source.ParseComputed("x", text)
		if want == "" {
			must(t, err)
		} else {
			wantError(t, err, want)
		}
	}
}

func TestValuesInOracleModeWhereConcatSkipsNull(t *testing.T) {
	t.Parallel()
	f := withPayees(t, stacktest.SharedMySQL(t, stack.MariaDB, false), usualColumns+", note VARCHAR(40)", 2)
	f.exec("DELETE FROM payees WHERE id = 2")
	f.dsn.Params = map[string]string{"sql_mode": "'ORACLE'"}
	f.config.Set.Always = f.assign("note", "at {now|unix_seconds}")
	table := f.open()
	for range 2 { // in steps, and then in one packet
		f.exec("UPDATE transfers SET status = 'PREPARATION', note = NULL")
		checked := f.change(table, mark, "1", "2")
		equal(t, "the account", accountOf(checked, "1"), "A1")
		wantError(t, checked.Rows["2"].Problem, "is NULL")
		equal(t, "the notes", f.text("SELECT SUM(note LIKE 'at 1%') FROM transfers"), "2")
	}
}

func TestValuesWithACompositeID(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := createOn(t, server, "day DATE, id INT, user_id INT, status VARCHAR(20), due DATETIME, amount INT, ref VARCHAR(20), PRIMARY KEY (day, id), KEY (ref)")
		f.exec("INSERT INTO transfers (day, id, status) VALUES ('2027-01-02', 1, 'PREPARATION'), ('2027-01-03', 1, 'PREPARATION')")
		f.config.ID = []string{"day", "id"}
		f.config.Set.Succeeded = f.assign("ref", "{id}")
		f.compute("account", "CONCAT(t.id, '@', t.day)")
		table := f.open()
		ids := []string{"2027-01-02/1", "2027-01-03/1"}
		stacktest.Eventually(t, "the marks", func() bool {
			checked := f.change(table, mark, ids...)
			return accountOf(checked, ids[0])+accountOf(checked, ids[1]) == "1@2027-01-021@2027-01-03"
		})
		f.succeed(table, nil, ids...)
		equal(t, "the references", f.text("SELECT GROUP_CONCAT(ref ORDER BY day) FROM transfers"), strings.Join(ids, ","))
	})
}
