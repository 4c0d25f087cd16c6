package source_test

import (
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

func TestOpenNamesTheKeyAndTheFix(t *testing.T) {
	const labels = "ENUM('DELAY','PREPARATION','PROCESSING','DONE','FAILED')"
	for name, c := range map[string]struct {
		sql    string
		change func(*source.Config)
		want   []string
	}{
		"no table":       {change: func(c *source.Config) { c.Table = "x`; DROP TABLE transfers" }, want: []string{"source.table", "no such table"}},
		"no schema":      {change: func(c *source.Config) { c.Schema += "_not" }, want: []string{"source.table", "no such table"}},
		"view":           {sql: "CREATE VIEW v AS SELECT * FROM transfers", change: func(c *source.Config) { c.Table = "v" }, want: []string{"source.table", "is a view"}},
		"MyISAM":         {sql: "ALTER TABLE transfers ENGINE=MyISAM", want: []string{"source.table", "ENGINE=InnoDB"}},
		"no user column": {change: func(c *source.Config) { c.User = "owner" }, want: []string{"source.columns.user", `"owner"`, "id, user_id, status, due, amount"}},
		"no id column":   {change: func(c *source.Config) { c.ID = []string{"no"} }, want: []string{"source.columns.id", `"no"`}},
		"no field":       {change: func(c *source.Config) { c.Fields = []string{"amount", "memo"} }, want: []string{"source.fields", `"memo"`}},
		"float user":     {sql: "ALTER TABLE transfers MODIFY user_id DOUBLE", want: []string{"source.columns.user", "DOUBLE"}},
		"number as due":  {change: func(c *source.Config) { c.Due = "amount" }, want: []string{"schedule.due", "DECIMAL"}},
		"no zone":        {change: func(c *source.Config) { c.Zone = nil }, want: []string{"schedule.time_zone", "DATETIME"}},
		"long id":        {sql: "ALTER TABLE transfers MODIFY id VARCHAR(256)", want: []string{"source.columns.id", "255 characters"}},
		"id not unique":  {sql: "ALTER TABLE transfers DROP PRIMARY KEY, ADD KEY (id)", want: []string{"source.columns.id", "does not identify"}},
		"id in a pair":   {sql: "ALTER TABLE transfers DROP PRIMARY KEY, ADD PRIMARY KEY (id, amount)", want: []string{"does not identify"}},
		"nullable id":    {sql: "ALTER TABLE transfers DROP PRIMARY KEY, MODIFY id BIGINT NULL UNIQUE", want: []string{"does not identify"}},
		"invisible key":  {sql: "ALTER TABLE transfers DROP PRIMARY KEY, ADD PRIMARY KEY (id, amount), ADD UNIQUE (id) INVISIBLE", want: []string{"does not identify"}},
		"unknown label":  {sql: "ALTER TABLE transfers MODIFY status ENUM('DELAY','PREPARATION','DONE','FAILED')", want: []string{"writeback.claimed", `"PROCESSING"`}},
		"long status":    {sql: "ALTER TABLE transfers MODIFY status VARCHAR(10)", want: []string{"source.trigger", "longer than the column"}},
		"word for a number": {
			sql: "ALTER TABLE transfers MODIFY status INT", want: []string{"source.trigger", "not a whole number"},
		},
		"one label by name and by number": {
			sql:    "ALTER TABLE transfers MODIFY status " + labels,
			change: func(c *source.Config) { c.Statuses[source.StatusRejected] = []string{"1"} },
			want:   []string{"writeback.rejected", "schedule.from", "same"},
		},
		"one status under the collation": {
			change: func(c *source.Config) { c.Statuses[source.StatusClaimed] = []string{"préparation"} },
			want:   []string{"writeback.claimed", "source.trigger", "same"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := create(t, usualColumns)
			if c.sql != "" {
				f.exec(c.sql)
			}
			if c.change != nil {
				c.change(&f.config)
			}
			_, err := f.tryOpen()
			wantError(t, err, c.want...)
		})
	}
}

func TestBothOutcomesMayShareAStatus(t *testing.T) {
	t.Parallel()
	f := create(t, usualColumns)
	f.config.Statuses[source.StatusRejected] = []string{"DONE"}
	_, err := f.tryOpen()
	must(t, err)
}

func TestEachReadUsesThePresentLayout(t *testing.T) {
	t.Parallel()
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		f := createOn(t, server, usualColumns)
		f.exec(insertInto + "(1, 'a', 'PREPARATION', NULL)")
		table := f.open()

		f.exec("ALTER TABLE transfers MODIFY amount INT NOT NULL, MODIFY status VARCHAR(20) CHARACTER SET latin1 NOT NULL")
		locked := f.lock(table, dbserver.ForReading, "1")
		equal(t, "the fields", string(locked.Rows["1"].Fields), `{"amount":1}`)
		equal(t, "the status", locked.Rows["1"].Status, source.StatusTrigger)
		locked.Release()

		f.exec("ALTER TABLE transfers CHANGE amount won INT")
		_, err := table.Lock(t.Context(), []string{"1"}, dbserver.ForReading)
		wantError(t, err, "source.fields", `"amount"`)
	})
}

func TestAStatusNumberNeverPassesToAnotherLabel(t *testing.T) {
	t.Parallel()
	const others = "'PREPARATION','PROCESSING','DONE','FAILED'"
	f := create(t, usualColumns)
	f.config.Statuses[source.StatusBooked] = []string{"1"}
	f.exec("ALTER TABLE transfers MODIFY status ENUM('DELAY'," + others + ",'CANCELLED')")
	f.exec(insertInto + "(1, 'a', 'CANCELLED', '2020-01-01'), (2, 'a', 'DELAY', '2020-01-01')")
	table := f.open()
	for _, definition := range []string{"ENUM('CANCELLED'," + others + ",'DELAY')", "VARCHAR(20)"} {
		f.exec("ALTER TABLE transfers MODIFY status " + definition)
		_, _, err := f.tryMoveDue(table)
		wantError(t, err, "schedule.from", `"DELAY"`, "restart")
	}
	f.exec("ALTER TABLE transfers MODIFY status ENUM('DELAY','CANCELLED'," + others + ")")
	f.moveDue(table)
	equal(t, "the rows that moved", f.idsIn("PREPARATION"), "2")
}
