package check_test

import (
	"strings"
	"testing"
	"time"

	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/report/check"
)

func (f *fixture) schedule() {
	f.Table.Due, f.Table.Zone = "due", time.UTC
	f.Table.Statuses[source.StatusBooked] = []string{"DELAY"}
}

func TestADueFormatIsWrongOnlyIfNoRowHasIt(t *testing.T) {
	t.Parallel()
	f := granted(t, stacktest.MySQL(t), "("+strings.Replace(usualColumns, "TIMESTAMP", "BIGINT", 1)+")")
	f.schedule()
	var err error
	f.Table.DueFormat, err = source.ParseDueFormat("unix_millis")
	must(t, err)
	f.exec("INSERT INTO {table} (id, status, due) VALUES (1, 'DELAY', NULL), (2, 'DELAY', 0)")
	f.check().wantWrong().want("due_format", check.OK, "no sampled row")
	f.exec("INSERT INTO {table} (id, status, due) VALUES (3, 'DELAY', 1798902000)")
	f.check().wantWrong("due_format").want("due_format", check.Wrong, `"unix_seconds"`)
	f.exec("INSERT INTO {table} (id, status, due) VALUES (4, 'DONE', 1798902000000)")
	f.check().wantWrong().want("due_format", check.Advice, "has it: 1")
}

func TestTheSchedulersIndexEndsWithTheKey(t *testing.T) {
	t.Parallel()
	const others = ", user_id BIGINT, status VARCHAR(20) NOT NULL, amount INT, due DATE NOT NULL, KEY (status, due)"
	f := granted(t, stacktest.MySQL(t), "(seq INT NOT NULL"+others+", PRIMARY KEY (due, seq))")
	f.schedule()
	f.Table.ID = []string{"seq", "due"}
	f.check().wantWrong().want("index", check.OK, "(status, due, seq)")

	const partitioned = "(id INT AUTO_INCREMENT" + others + ", PRIMARY KEY (id, due)) PARTITION BY HASH (MONTH(due)) PARTITIONS 2"
	f = granted(t, stacktest.MySQL(t), partitioned)
	f.schedule()
	f.check().wantWrong().want("index", check.OK)
	f = granted(t, stacktest.SharedMySQL(t, "mariadb-10.11", false), partitioned)
	f.schedule()
	f.cure(f.check().want("index", check.Advice, "(status, due, id)"))
}
