package check_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/report/check"
)

func TestOneRunShowsEveryMistakeInTheColumns(t *testing.T) {
	t.Parallel()
	f := granted(t, stacktest.MySQL(t), "(id BIGINT NOT NULL, member_no INT, status ENUM('READY', 'DONE'), amount INT) ENGINE=MyISAM")
	f.Table.Fields, f.Table.Statuses[source.StatusSucceeded] = []string{"amout", "amount", "memo"}, []string{"PAID"}
	found := f.check().wantWrong("engine", "columns", "columns", "columns", "statuses", "statuses", "key")
	found.want("columns", check.Wrong, "source.columns.user", "member_no")
	found.want("columns", check.Wrong, "source.fields", `"amout"`)
	found.want("columns", check.Wrong, "source.fields", `"memo"`)
	found.want("statuses", check.Wrong, "source.trigger", "PREPARATION")
	found.want("statuses", check.Wrong, "writeback.succeeded", "PAID")
	found.want("existing_rows", check.Unchecked)

	f.Table.ID, f.Table.Status, f.Writes = []string{"no"}, "state", true
	found = f.check()
	for _, name := range []string{"statuses", "key", "index", "grant_update", "existing_rows"} {
		found.want(name, check.Unchecked, "column")
	}
}

func TestAStatusThatRowsSpellAnotherWayIsAdvice(t *testing.T) {
	t.Parallel()
	f := granted(t, stacktest.MySQL(t), "("+usualColumns+") COLLATE utf8mb4_general_ci")
	f.exec("INSERT INTO {table} (id, status) VALUES (1, 'PAY_NOW'), (2, 'DONE')")
	for trigger, result := range map[string]check.Result{"pay_now": check.OK, "LATER": check.OK, "PAY NOW.": check.Advice, "ＰＡＹ_ＮＯＷ": check.Advice} {
		f.Table.Statuses[source.StatusTrigger] = []string{trigger}
		f.check().want("statuses", result, "PAY_NOW")
	}
	f.exec("ALTER TABLE {table} CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_bin")
	f.Table.Statuses[source.StatusTrigger] = []string{"pay_now"}
	f.check().want("statuses", check.Advice, `"pay_now"`, `"PAY_NOW"`)
}

func TestAnIndexMustBeginWithTheStatusAndTheDueTime(t *testing.T) {
	t.Parallel()
	for _, definition := range []string{
		usualColumns + ", KEY (due, status), KEY (status)",
		usualColumns + ", KEY (status, due) INVISIBLE",
		usualColumns + ", extra INT, KEY (status, due, extra)",
		usualColumns + ", KEY (status, due DESC)",
		usualColumns + ", KEY (status(3), due)",
		strings.Replace(usualColumns, "PRIMARY KEY", "NOT NULL UNIQUE", 1) + ", serial_no INT PRIMARY KEY, KEY (status, due)",
		strings.Replace(usualColumns, "VARCHAR(20)", "TEXT", 1),
		strings.Replace(usualColumns, "VARCHAR(20)", "VARCHAR(2000)", 1),
	} {
		f := granted(t, stacktest.MySQL(t), "("+definition+")")
		f.Table.Due, f.Table.Statuses[source.StatusBooked] = "DUE", []string{"DELAY"}
		f.cure(f.check().wantWrong().want("index", check.Advice, "scheduler"))
	}
}

func TestRowsInTheTriggerStatusNeedAChoiceOnlyBeforeTheFirstStart(t *testing.T) {
	t.Parallel()
	f := granted(t, stacktest.MySQL(t), "("+usualColumns+")")
	f.exec("INSERT INTO {table} (id, status) VALUES (0, 'DONE')")
	f.check().want("existing_rows", check.OK, "no row")

	f.exec("INSERT INTO {table} (id, status) VALUES (1, 'PREPARATION'), (2, 'preparation')")
	f.check().wantWrong("existing_rows").want("existing_rows", check.Wrong, "PREPARATION: 2", "source.existing")

	many := make([]string, 1000)
	for i := range many {
		many[i] = fmt.Sprintf("(%d, 'PREPARATION')", i+3)
	}
	f.exec("INSERT INTO {table} (id, status) VALUES " + strings.Join(many, ","))
	f.Existing = "exclude"
	f.check().wantWrong().want("existing_rows", check.OK, "more than 1000", "exclude")

	f.Existing = ""
	f.mustStart()
	f.check().wantWrong()
	f.exec("REVOKE ALL ON {name}_state.* FROM {name}")
	f.check().wantWrong("state").want("existing_rows", check.Unchecked, "first start")
}

func TestALockedTableIsNotWrong(t *testing.T) {
	t.Parallel()
	f := granted(t, stacktest.MySQL(t), "("+usualColumns+")")
	application, err := f.root.Conn(t.Context())
	must(t, err)
	defer application.Close()
	stacktest.Exec(t, application, "LOCK TABLES "+f.Table.Schema+".transfers WRITE")
	defer stacktest.Exec(t, application, "UNLOCK TABLES")
	f.check().wantWrong().want("table", check.Unchecked, "check again")
}

func TestWhatTheStateWouldRefuseIsWrong(t *testing.T) {
	t.Parallel()
	f := granted(t, stacktest.MySQL(t), "("+usualColumns+")")
	f.exec("REVOKE CREATE ON {name}_state.* FROM {name}")
	f.cure(f.check().wantWrong("state").want("state", check.Wrong, "lacks CREATE"))
	f.mustStart()
	f.exec("REVOKE CREATE ON {name}_state.* FROM {name}")
	if found := f.check().wantWrong().want("state", check.OK); strings.Contains(found.Found, "first start") {
		t.Errorf("a migrated schema gave %v", found)
	}

	first := f.Name
	f.Name = "second"
	f.check().wantWrong("name").want("name", check.Wrong, "pay its transfers again", first)
	f.wantRefusal("pay its transfers again")

	f.exec("CREATE TABLE {name}.other LIKE {table}; GRANT SELECT ON {name}.other TO {name}")
	f.Name, f.Table.Table = first, "other"
	f.check().wantWrong("name").want("name", check.Wrong, "source.table")
	f.wantRefusal("correct source.table")

	f.Table.Table = "transfers"
	f.exec("INSERT INTO {name}_state.schema_versions (version_id, is_applied) SELECT MAX(version_id) + 1, TRUE FROM {name}_state.schema_versions")
	f.check().wantWrong("state").want("state", check.Wrong, "upgrade binlane")
	f.wantRefusal("upgrade binlane")
}
