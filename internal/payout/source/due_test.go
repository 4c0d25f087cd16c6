package source_test

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/source"
)

func dueFormat(t *testing.T, written string) source.DueFormat {
	t.Helper()
	format, err := source.ParseDueFormat(written)
	must(t, err)
	return format
}

func createWithDue(t *testing.T, server *stack.MySQL, column, format string) *fixture {
	t.Helper()
	f := createOn(t, server, strings.Replace(usualColumns, "DATETIME(6)", column, 1))
	f.config.DueFormat = dueFormat(t, format)
	return f
}

func TestAPatternMustSortAsTimeDoes(t *testing.T) {
	for written, want := range map[string]string{
		"%d%m%Y": "%d in the place of %Y", "%y%m%d": "no century", "%Y%c%d": "no leading zero", "%Y%m%d%h%i": "twelve hours", "%Y-%b-%d": "is a name",
		"%Y%m%d%H%M%S": "%M is a name", "%Y%m%d%H%m": "%m in the place of %i", "%Y%m": "at least", "%Y%m%d%": "no letter", "%Y%m%d000000": "digit",
		"%Y%m%d%T%f%f": "after the smallest", "yyyyMMdd": "unix_seconds, unix_millis", "unix": "no format", "%Y%m%d%가": "%가 in the place",
	} {
		_, err := source.ParseDueFormat(written)
		wantError(t, err, want)
	}
}

func TestOnlyAValueOfTheFormatFallsDue(t *testing.T) {
	t.Parallel()
	seoul := time.FixedZone("", 9*3600)
	past := time.Date(2024, 2, 29, 23, 59, 58, 0, seoul)
	cases := []struct {
		column, format string
		// due stands for the time past, and never for none.
		due   string
		never []string
	}{
		{"INT", "unix_seconds", "1709218798", []string{"-1", "1", "20240229"}},
		{"BIGINT UNSIGNED", "unix_seconds", "1709218798", []string{"1709218798000"}},
		{"DECIMAL(13, 3)", "unix_seconds", "1709218798.250", []string{"0.5"}},
		{"BIGINT", "unix_millis", "1709218798000", []string{"1709218798", "202402292359", "20240229235958"}},
		{"VARCHAR(20)", "unix_seconds", "1709218798", []string{"", "15", "1709218798000", "170921879x", "1709218.98", " 709218798"}},
		{"CHAR(14)", "%Y%m%d%H%i%s", "20240229235958", []string{
			"", "00000000000000", "19700101000000", "20240229", "2024022923595", "20230229000000", "20240431000000", "20240100000000",
			"20240001000000", "20241301000000", "20240229240000", "20240229236000", "20240229235960", "2024022923595x", "2024-02-29 235", "2024 229235958", "２0240229235958",
		}},
		{"BIGINT(16) ZEROFILL", "%Y%m%d%H%i%S", "20240229235958", []string{"20240229", "1709218798000", "20230229000000", "20240229240000"}},
		{"VARCHAR(30) CHARACTER SET euckr", "%Y년 %m월 %d일 %T", "2024년 02월 29일 23:59:58 ", []string{"2024년 2월 29일 23:59:58", "2024년 02월 29일"}},
		{"VARCHAR(30)", "%Y-%m-%dT%H:%i:%s.%f", "2024-02-29T23:59:58.000000", []string{"2024-02-29t23:59:58.000000", "2024-02-29T23:59:58.5", "2024-02-29T23:59:58.000000Z"}},
	}
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		for _, c := range cases {
			t.Run(c.column+" "+c.format, func(t *testing.T) {
				f := createWithDue(t, server, c.column, c.format)
				f.config.Zone = seoul
				format := f.config.DueFormat
				// More than a batch of rows with no due time come first, and all rows have one user.
				f.insertMany(300, "'a'", "'DELAY'", "0")
				now := time.Now().In(seoul)
				values := append([]string{c.due, format.Format(now.Add(-time.Minute)), format.Format(now.Add(30 * time.Minute))}, c.never...)
				ids := []string{"1"}
				for i, value := range values {
					f.exec(insertInto+"(?, 'a', 'DELAY', ?)", 1001+i, value)
					ids = append(ids, fmt.Sprint(1001+i))
				}
				f.exec(insertInto + "(999, 'a', 'DELAY', NULL)")
				table := f.open()
				var refusal, err error
				var reads int
				stacktest.Eventually(t, "the due rows to move", func() bool { // on 5.7 a slow read counts as a locked row
					reads = countReads(t, table)(func() { _, refusal, err = f.tryMoveDue(table) })
					must(t, err)
					return strings.Contains(f.idsIn("PREPARATION"), "1002")
				})
				equal(t, "moved", f.idsIn("PREPARATION"), "1001,1002")
				if reads > 150 {
					t.Errorf("the round took %d reads", reads)
				}
				if c.never[0] != "0.5" {
					wantError(t, refusal, "never falls due", c.format)
				}
				rows, _, err := table.Committed(t.Context(), ids, false)
				must(t, err)
				equal(t, "the due time", rows["1001"].Due, past)
				for i, value := range c.never {
					equal(t, "the due time of "+value, rows[fmt.Sprint(1004+i)].Due, time.Time{})
				}
			})
		}
	})
}

func TestRowsWithNoDueTimeAreNoMistake(t *testing.T) {
	t.Parallel()
	f := createWithDue(t, stacktest.MySQL(t), "CHAR(8)", "%Y%m%d")
	f.exec(insertInto + "(1, 'a', 'DELAY', NULL), (2, 'a', 'DELAY', ''), (3, 'a', 'DELAY', '00000000'), (4, 'a', 'DELAY', '99991231'), (5, 'a', 'DELAY', UTC_DATE() + 0)")
	equal(t, "moved", f.moveDue(f.open()), 1)
}

func TestAPatternFollowsTheClockOfItsZone(t *testing.T) {
	t.Parallel()
	f := createWithDue(t, stacktest.MySQL(t), "CHAR(12)", "%Y%m%d%H%i")
	var err error
	f.config.Zone, err = time.LoadLocation("Europe/Berlin")
	must(t, err)
	// In March the clocks skip from 02:00 to 03:00, and in October they go back from 03:00 to 02:00.
	f.exec(insertInto + "(1, 'a', 'DELAY', '202603290230'), (2, 'a', 'DELAY', '202610250230'), (3, 'a', 'DELAY', '202610250300')")
	for _, step := range [][2]string{
		{"2026-03-29 00:59:59", ""}, {"2026-03-29 01:00:00", "1"}, {"2026-10-25 00:29:59", "1"},
		{"2026-10-25 00:30:00", "1,2"}, {"2026-10-25 01:59:59", "1,2"}, {"2026-10-25 02:00:00", "1,2,3"},
	} {
		now, err := time.Parse(time.DateTime, step[0])
		must(t, err)
		// Sessions from package connect cannot be given another time.
		db, err := sql.Open("mysql", fmt.Sprintf("%s?multiStatements=true&timestamp=%d", stacktest.MySQL(t).DSN(), now.Unix()))
		must(t, err)
		t.Cleanup(func() { _ = db.Close() })
		table, err := source.Open(t.Context(), db, f.config)
		must(t, err)
		f.moveDue(table)
		equal(t, "moved by "+step[0]+" UTC", f.idsIn("PREPARATION"), step[1])
	}
}

func TestAColumnMustFitItsDueFormat(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{"INT", "unix_millis", "cannot hold"}, {"CHAR(8)", "%Y%m%d%H%i%s", "cannot hold"}, {"BIGINT", "%Y-%m-%d", "cannot hold"},
		{"DATETIME", "unix_seconds", "needs no format"}, {"DOUBLE", "unix_seconds", "DOUBLE"}, {"CHAR(8)", "%Y%m%d", "schedule.time_zone"},
	} {
		f := createWithDue(t, stacktest.MySQL(t), c[0], c[1])
		f.config.Zone = nil
		_, err := f.tryOpen()
		wantError(t, err, "schedule.", c[2])
	}
}
