package source_test

import (
	"testing"

	"github.com/binlane/binlane/cdc/column"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

func TestWhereTakesOnlyTheRowsOwnColumns(t *testing.T) {
	for text, refusal := range map[string]string{
		"deleted = 0 AND NOT (kind IN ('a;b', 'it''s (', 'now()'))\n": "",
		"coalesce(`odd``name`, 0) = 0 AND 삭제 <> \"Y\"":                "",
		"doc->>'$.held' IS NULL AND `select` = 1":                     "",
		"user_id IN (select id FROM users)":                           "select may depend",
		"due < Now ()":                                                "NOW() may depend",
		"due < CURRENT_DATE":                                          "CURRENT_DATE may depend",
		"bank.`is_open`(id)":                                          "IS_OPEN() may depend",
		"deleted = @flag":                                             `"@"`,
		"deleted = 0;":                                                `";"`,
		`kind = 'it\'s'`:                                              "with '' for a quote",
		"deleted = 0 -- soft":                                         "comment",
		"deleted = 0) OR (1":                                          "parentheses",
		"(deleted = 0":                                                "parentheses",
	} {
		if _, err := source.ParseWhere(text); refusal == "" {
			must(t, err)
		} else {
			wantError(t, err, refusal)
		}
	}
}

func TestWhereMustFitTheTable(t *testing.T) {
	t.Parallel()
	f := create(t, usualColumns)
	for text, refusal := range map[string]string{
		"delted = 0": "Unknown column 'delted'", "amount >": "the server refuses", "status <> 'X'": "binlane itself writes", "1 = 1": "names no column",
	} {
		var err error
		f.config.Where, err = source.ParseWhere(text)
		must(t, err)
		_, err = f.tryOpen()
		wantError(t, err, "source.where", refusal)
	}
}

func TestEachKindOfVersionIsRaised(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := createOn(t, server, usualColumns+`, unset INT NULL, topped SMALLINT DEFAULT 32767, wide BIGINT UNSIGNED DEFAULT 9223372036854775807,
			digits DECIMAL(2) DEFAULT 99, seconds DATETIME DEFAULT '2026-03-01 10:00:00', micros DATETIME(6) DEFAULT '2026-03-01 10:00:00'`)
		f.exec(insertInto + "(1, 'a', 'DELAY', '2020-01-01')")
		for name, want := range map[string]string{
			"unset": "1", "topped": "0", "wide": "9223372036854775808", "digits": "0", "seconds": "2026-03-01 10:00:01", "micros": "2026-03-01 10:00:00.001000",
		} {
			f.config.Version = name
			f.exec("UPDATE transfers SET status = 'DELAY'")
			f.moveDue(f.open())
			equal(t, name, f.text("SELECT `"+name+"` FROM transfers"), want)
		}
	})
}

func TestLookalikes(t *testing.T) {
	const version, deletion, approval = source.PartVersion, source.PartDeletion, source.PartApproval
	for _, c := range []struct {
		column column.Column
		part   source.Part
		keeps  string
	}{
		{column.Column{Name: "OPTLOCK", Type: "int"}, version, ""},
		{column.Column{Name: "rowVer", Type: "bigint"}, version, ""},
		{column.Column{Name: "version_no", Type: "datetime"}, version, ""},
		{column.Column{Name: "deleted", Type: "bit", Length: 1}, deletion, "deleted = 0"},
		{column.Column{Name: "isDeleted", Type: "tinyint", Nullable: true}, deletion, "(isDeleted = 0 OR isDeleted IS NULL)"},
		{column.Column{Name: "DEL_YN", Type: "char", Length: 1}, deletion, "DEL_YN IN ('N', 'F', '0', '')"},
		{column.Column{Name: "deletedAt", Type: "timestamp", Nullable: true}, deletion, "deletedAt IS NULL"},
		{column.Column{Name: "deleted_at", Type: "datetime"}, deletion, ""},
		{column.Column{Name: "use_yn", Type: "enum", Labels: []string{"Y", "N"}}, deletion, "use_yn IN ('Y', 'T', '1')"},
		{column.Column{Name: "is_approved", Type: "tinyint"}, approval, "is_approved = 1"},
		{column.Column{Name: "receiver", Type: "bigint"}, "", ""},
		{column.Column{Name: "currency_conversion", Type: "decimal"}, "", ""},
		{column.Column{Name: "app_version", Type: "varchar"}, "", ""},
		{column.Column{Name: "deleted_by", Type: "bigint"}, "", ""},
		{column.Column{Name: "delay", Type: "int"}, "", ""},
	} {
		var want []source.Lookalike
		if c.part != "" {
			want = []source.Lookalike{{Name: c.column.Name, Part: c.part, Keeps: c.keeps}}
		}
		equal(t, c.column.Name, source.Lookalikes(&column.Layout{Columns: []column.Column{c.column}}), want)
	}
}

func TestARowOnWhichWhereFailsHasAProblemAndStopsNoOther(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := createOn(t, server, usualColumns+", cents BIGINT UNSIGNED DEFAULT 5, INDEX (status)")
		f.exec(insertInto + "(1, 'a', 'DELAY', '2020-01-01'), (2, 'b', 'DELAY', '2020-01-01'), (3, 'c', 'DELAY', '2020-01-01'), " +
			"(4, 'd', 'DELAY', '2020-01-01'), (5, 'e', 'DONE', '2020-01-01')")
		f.exec("UPDATE transfers SET cents = IF(id = 3, 1, 0) WHERE id IN (2, 3, 5)")
		var err error
		f.config.Where, err = source.ParseWhere("cents - 1 > 0")
		must(t, err)
		table := f.open()
		equal(t, "moved", f.moveDue(table), 3)
		equal(t, "swept", f.triggered(table), []string{"1", "2", "4"})
		walked, _, err := table.Chunk(t.Context(), "")
		must(t, err)
		equal(t, "walked", walked, []string{"1", "2", "4"})
		rows := f.lock(table, dbserver.ForWriting, "1", "2", "3").Rows
		must(t, rows["1"].Problem)
		wantError(t, rows["2"].Problem, "source.where fails")
		equal(t, "unwanted", []bool{rows["1"].Unwanted, rows["2"].Unwanted, rows["3"].Unwanted}, []bool{false, false, true})
	})
}
