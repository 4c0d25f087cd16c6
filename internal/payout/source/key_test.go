package source_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/payout/source"
	"github.com/binlane/binlane/internal/platform/dbserver"
)

const (
	// otherColumns follow the key's own. n numbers the rows, for the tests' sake.
	otherColumns = ", n INT NOT NULL, user_id VARCHAR(20), status VARCHAR(20) NOT NULL, due DATETIME(6), amount INT NOT NULL DEFAULT 1"
	monthly      = "id BIGINT NOT NULL AUTO_INCREMENT, created DATETIME NOT NULL, PRIMARY KEY (id, created), KEY (status, due), KEY (status, due, id)"
	byMonth      = `ALTER TABLE transfers PARTITION BY RANGE (TO_DAYS(created)) (PARTITION jan VALUES LESS THAN (TO_DAYS('2027-02-01')),
		PARTITION feb VALUES LESS THAN (TO_DAYS('2027-03-01')), PARTITION later VALUES LESS THAN MAXVALUE)`
)

// keyCase is a way to identify rows. values are SQL for the columns in names, and idOf gives the id, both of the row numbered n.
type keyCase struct {
	columns, alter string
	id             []string
	names, values  string
	idOf           func(n int) string
}

var keyCases = map[string]keyCase{
	"a date and a number": {
		columns: "day DATE NOT NULL, seq INT NOT NULL, PRIMARY KEY (day, seq), KEY (status, due)", id: []string{"day", "seq"},
		names: "day, seq", values: "'2027-01-01' + INTERVAL n % 3 DAY, n DIV 3",
		idOf: func(n int) string { return fmt.Sprintf("2027-01-%02d/%d", 1+n%3, n/3) },
	},
	"three columns, not in the index's order": {
		columns: "shop VARCHAR(20) NOT NULL, kind ENUM('z', 'a') NOT NULL, seq INT NOT NULL, PRIMARY KEY (kind, seq, shop), KEY (status, due)", id: []string{"shop", "kind", "seq"},
		names: "shop, kind, seq", values: "CONCAT('가/%', n % 2), IF(n % 4 < 2, 'z', 'a'), n DIV 4",
		idOf: func(n int) string { return fmt.Sprintf("가%%2F%%25%d/%c/%d", n%2, "zzaa"[n%4], n/4) },
	},
	"a number and a TIMESTAMP": {
		columns: "id BIGINT NOT NULL, at TIMESTAMP(3) NOT NULL DEFAULT NOW(3), PRIMARY KEY (id, at), KEY (status, due), KEY (status, due, id, at)", id: []string{"id", "at"},
		alter: "ALTER TABLE transfers PARTITION BY RANGE (FLOOR(UNIX_TIMESTAMP(at))) (PARTITION a VALUES LESS THAN (1798761601), PARTITION b VALUES LESS THAN MAXVALUE)",
		names: "id, at", values: "n DIV 2, FROM_UNIXTIME(1798761600.25 + n % 2)",
		idOf: func(n int) string { return fmt.Sprintf("%d/2027-01-01T00:00:0%d.250Z", n/2, n%2) },
	},
	"monthly partitions": {
		columns: monthly, alter: byMonth, id: []string{"id"}, names: "id, created", values: "n, '2027-01-15' + INTERVAL n % 3 MONTH",
		idOf: func(n int) string { return fmt.Sprint(n) },
	},
	"a UUID beside the primary key": {
		columns: "serial_no BIGINT AUTO_INCREMENT PRIMARY KEY, uuid BINARY(16) NOT NULL UNIQUE, KEY (status, due, uuid)", id: []string{"uuid"},
		names: "uuid", values: "UNHEX(CONCAT('AB', LPAD(HEX(n), 30, '0')))",
		idOf: func(n int) string { return fmt.Sprintf("ab%030x", n) },
	},
}

// create makes the rows numbered 1 to count. status is SQL.
func (c keyCase) create(t *testing.T, server *stack.MySQL, count int, status string) *fixture {
	t.Helper()
	f := createOn(t, server, c.columns+otherColumns)
	f.config.ID = c.id
	f.dsn.Params = map[string]string{"time_zone": "'+09:00'"}
	if c.alter != "" {
		f.exec(c.alter)
	}
	digits := "(SELECT 0 AS d" + strings.Join(strings.Split(" 123456789", ""), " UNION ALL SELECT ")[1:] + ")"
	f.exec(fmt.Sprintf("INSERT INTO transfers (%s, n, user_id, status, due) SELECT %s, n, n %% 50, %s, '2020-01-01' FROM "+
		"(SELECT 1 + a.d + 10 * b.d + 100 * c.d + 1000 * e.d AS n FROM %[4]s AS a, %[4]s AS b, %[4]s AS c, %[4]s AS e) AS numbers WHERE n <= %d",
		c.names, c.values, status, digits, count))
	return f
}

func (c keyCase) ids(numbers ...int) []string {
	ids := make([]string, len(numbers))
	for i, n := range numbers {
		ids[i] = c.idOf(n)
	}
	return ids
}

// every returns the numbers from first to last, in steps.
func every(first, last, step int) (numbers []int) {
	for n := first; n <= last; n += step {
		numbers = append(numbers, n)
	}
	return numbers
}

func eachKey(t *testing.T, test func(*testing.T, *stack.MySQL, keyCase)) {
	stacktest.EachServer(t, func(t *testing.T, server *stack.MySQL) {
		for name, c := range keyCases {
			t.Run(name, func(t *testing.T) { test(t, server, c) })
		}
	})
}

// countReads leaves the table one connection, and returns what counts the rows and index entries that work reads on it.
func countReads(t *testing.T, table *source.Table) func(work func()) int {
	db := table.Session()
	db.SetMaxOpenConns(1)
	db.SetConnMaxLifetime(0)
	total := func() (sum int) {
		counters, err := db.QueryContext(t.Context(), "SHOW SESSION STATUS LIKE 'Handler_read%'")
		must(t, err)
		defer counters.Close()
		for counters.Next() {
			var count int
			must(t, counters.Scan(new(string), &count))
			sum += count
		}
		must(t, counters.Err())
		return sum
	}
	return func(work func()) int {
		first := total()
		before := total()
		work()
		return total() - before - (before - first) // on some servers the counting itself reads
	}
}

func TestEachKindOfKeyFindsItsRowsThroughTheIndex(t *testing.T) {
	t.Parallel()
	const rows, booked = 3000, 220
	eachKey(t, func(t *testing.T, server *stack.MySQL, c keyCase) {
		f := c.create(t, server, rows, fmt.Sprintf("CASE WHEN n <= %d THEN 'DELAY' WHEN n %% 200 = 0 THEN 'RETRY' WHEN n %% 100 = 0 THEN 'PREPARATION' ELSE 'DONE' END", booked))
		f.config.Statuses[source.StatusTrigger] = []string{"PREPARATION", "RETRY"}
		table := f.open()
		reads := countReads(t, table)
		// On 5.7 a slow read counts as a locked row, so work is repeated until it is done.
		within := func(what string, most int, work func() (done bool)) {
			t.Helper()
			var got int
			stacktest.Eventually(t, what, func() (done bool) {
				got = reads(func() { done = work() })
				return done
			})
			t.Logf("%s: %d reads", what, got)
			if got < 1 || got > most {
				t.Errorf("%s took %d reads, want at most %d", what, got, most)
			}
		}
		ids := c.ids(every(300, rows, 100)...)
		sorted := slices.Sorted(slices.Values(ids))

		for _, some := range [][]string{ids[:1], ids[:2], ids} {
			within("a check", 20*len(some), func() bool {
				checked, err := table.Check(t.Context(), some, 1<<20)
				must(t, err)
				return slices.Equal(slices.Sorted(maps.Keys(checked.Rows)), slices.Sorted(slices.Values(some)))
			})
		}
		same := func(what string, found []string) bool {
			equal(t, what, slices.Sorted(slices.Values(found)), sorted)
			return true
		}
		within("a sweep", 30*len(ids), func() bool { return same("swept", f.triggered(table)) })
		f.exec("ANALYZE TABLE transfers") // an index that covers a query is read whole while the table is thought to be empty
		within("the audit's list", 5*len(ids), func() bool {
			unfinished, _, err := table.Unfinished(t.Context(), rows)
			must(t, err)
			return same("unfinished", unfinished)
		})
		within("the audit's walk", 3*rows, func() bool {
			var walked []string
			for from, more := "", true; more; more = from != "" {
				chunk, next, err := table.Chunk(t.Context(), from)
				must(t, err)
				walked, from = append(walked, chunk...), next
			}
			return same("walked", walked)
		})
		within("a mark", 50*len(ids), func() bool {
			changed, err := table.Change(t.Context(), ids, source.Change{From: source.StatusTrigger, To: source.StatusClaimed, Budget: 1 << 20})
			must(t, err)
			return len(changed.Rows) == len(ids)
		})
		equal(t, "marked", f.text("SELECT CONCAT(COUNT(*), ' ', SUM(n % 100)) FROM transfers WHERE status = 'PROCESSING'"), fmt.Sprint(len(ids), " 0"))
		within("the scheduler", 50*booked, func() bool {
			f.moveDue(table)
			return f.text("SELECT COUNT(*) FROM transfers WHERE status = 'PREPARATION'") == fmt.Sprint(booked)
		})

		// The largest batch of outcomes must not be too much for the range optimizer.
		most := c.ids(every(1, 2048, 1)...)
		plan := func(ids []string) int {
			return reads(func() {
				found, _, err := table.Committed(t.Context(), ids, false)
				must(t, err)
				equal(t, "found", len(found), len(ids))
			})
		}
		if few, all := plan(most[:256]), plan(most); all > 9*few {
			t.Errorf("%d ids took %d reads, and 256 took %d", len(most), all, few)
		}
	})
}

// lockAll tries until no row is busy, as a slow one is on 5.7.
func (f *fixture) lockAll(table *source.Table, ids []string) (locked *source.Locked) {
	f.t.Helper()
	stacktest.Eventually(f.t, "all the rows to be free", func() bool {
		if locked != nil {
			locked.Release()
		}
		locked = f.lock(table, dbserver.ForWriting, ids...)
		return len(locked.Busy) == 0
	})
	return locked
}

func TestEachKindOfKeyLocksOnlyItsRows(t *testing.T) {
	t.Parallel()
	eachKey(t, func(t *testing.T, server *stack.MySQL, c keyCase) {
		const rows = 36
		ours, missing := []int{1, 13, 14, 20, rows}, []int{21, rows + 1}
		f := c.create(t, server, rows, "'PREPARATION'")
		f.exec("DELETE FROM transfers WHERE n = 21")
		table := f.open()

		// The application holds every other row.
		others := slices.DeleteFunc(every(1, rows, 1), func(n int) bool { return slices.Contains(ours, n) })
		theirs := f.lockAll(f.open(), c.ids(others...))
		equal(t, "the others' rows", len(theirs.Rows), rows-len(ours)-1)
		locked := f.lockAll(table, c.ids(slices.Concat(ours, missing)...))
		equal(t, "locked", slices.Sorted(maps.Keys(locked.Rows)), slices.Sorted(slices.Values(c.ids(ours...))))
		unwritten, err := locked.SetStatus(t.Context(), c.ids(ours...), source.StatusClaimed, source.StatusTrigger)
		must(t, err)
		equal(t, "unwritten", len(unwritten), 0)
		theirs.Release()

		// No gap is locked, not even where a row was looked for.
		for _, n := range missing {
			f.exec(fmt.Sprintf("SET innodb_lock_wait_timeout = 1; INSERT INTO transfers (%s, n, status) SELECT %s, n, 'PREPARATION' FROM (SELECT %d AS n) AS one", c.names, c.values, n))
		}
		must(t, locked.Commit())
		equal(t, "written", f.text("SELECT GROUP_CONCAT(n ORDER BY n) FROM transfers WHERE status = 'PROCESSING'"), "1,13,14,20,36")
	})
}

func TestOnlyAnIDsOwnSpellingWritesItsRow(t *testing.T) {
	t.Parallel()
	f := create(t, "shop VARCHAR(9) NOT NULL, day DATETIME(3) NOT NULL, seq INT NOT NULL, PRIMARY KEY (shop, day, seq)"+otherColumns)
	f.config.ID = []string{"shop", "day", "seq"}
	f.exec("INSERT INTO transfers (shop, day, seq, n, status) VALUES ('a/b', '2027-01-02 03:04:05', 7, 1, 'PREPARATION')")
	table := f.open()
	const id = "a%2Fb/2027-01-02 03:04:05.000/7"
	for _, other := range []string{
		"A%2Fb/2027-01-02 03:04:05.000/7", "a%2fb/2027-01-02 03:04:05.000/7", "a%2Fb/2027-01-02 03:04:05/7", "a%2Fb/2027-01-02 03:04:05.000/07",
		"a/b/2027-01-02 03:04:05.000/7", "a%2Fb", "", "a%2Fb/' OR 1 = 1 -- /7",
	} {
		changed, err := table.Change(t.Context(), []string{other}, source.Change{From: source.StatusTrigger, To: source.StatusClaimed})
		must(t, err)
		_, found := changed.Rows[other]
		equal(t, other+" has a row", found, false)
		equal(t, "the status after "+other, f.text("SELECT status FROM transfers"), "PREPARATION")
	}
	equal(t, "an id as it is typed", table.ID("a%2fb/2027-01-02 03:04:05/007"), id)
	_, err := table.Change(t.Context(), []string{id}, source.Change{From: source.StatusTrigger, To: source.StatusClaimed})
	must(t, err)
	equal(t, "the status", f.text("SELECT status FROM transfers"), "PROCESSING")
}

func TestARowWhoseIDCannotBeNamedIsNotGone(t *testing.T) {
	t.Parallel()
	f := create(t, "day DATE NOT NULL, seq INT NOT NULL, PRIMARY KEY (day, seq)"+otherColumns)
	f.config.ID = []string{"day", "seq"}
	f.exec("SET sql_mode = ''; INSERT INTO transfers (day, seq, n, status) VALUES ('2027-00-00', 1, 1, 'PREPARATION'), (0, 1, 2, 'PREPARATION')")
	table := f.open()
	equal(t, "swept", f.triggered(table), []string{"0000-00-00/1", "2027-00-00/1"})
	locked := f.lock(table, dbserver.ForReading, "0000-00-00/1", "2027-00-00/1", "2027-01-01/x")
	equal(t, "found", slices.Collect(maps.Keys(locked.Rows)), []string{"0000-00-00/1"})
	equal(t, "unnamable", locked.Unnamable, map[string]bool{"2027-00-00/1": true})
}

func TestColumnsThatAreNoKeyAreRefused(t *testing.T) {
	t.Parallel()
	const pair = "a INT NOT NULL, b INT NOT NULL, c INT NOT NULL, PRIMARY KEY (a, b)"
	for name, c := range map[string]struct{ columns, id, want string }{
		"a part of the key":  {pair, "a", "a does not identify a row of"},
		"the key's name":     {pair, "b", "such as [a, b]"},
		"more than the key":  {pair, "a b c", "[a, b, c] does not identify"},
		"a nullable part":    {"a INT NOT NULL, b INT, UNIQUE (a, b)", "a b", "NOT NULL columns"},
		"the start of a key": {"a INT NOT NULL, b VARCHAR(9) NOT NULL, UNIQUE (a, b(2))", "a b", "does not identify"},
		"ON UPDATE":          {"a INT NOT NULL, b TIMESTAMP NOT NULL DEFAULT NOW() ON UPDATE NOW(), PRIMARY KEY (a, b)", "a b", "ON UPDATE"},
		"a float":            {"a INT NOT NULL, b DOUBLE NOT NULL, PRIMARY KEY (a, b)", "a b", "DOUBLE"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := create(t, c.columns+otherColumns)
			f.config.ID = strings.Fields(c.id)
			_, err := f.tryOpen()
			wantError(t, err, "source.columns.id", c.want)
		})
	}
}

func TestATimestampInAnIDNeedsASessionWithoutDaylightSaving(t *testing.T) {
	t.Parallel()
	f := keyCases["a number and a TIMESTAMP"].create(t, stacktest.MySQL(t), 1, "'DONE'")
	zone := stacktest.Name(t)
	f.exec(fmt.Sprintf(`INSERT INTO mysql.time_zone (Use_leap_seconds) VALUES ('N'); SET @zone = LAST_INSERT_ID();
		INSERT INTO mysql.time_zone_name VALUES ('%s', @zone);
		INSERT INTO mysql.time_zone_transition_type VALUES (@zone, 0, 0, 0, 'W'), (@zone, 1, 3600, 1, 'S');
		INSERT INTO mysql.time_zone_transition VALUES (@zone, UNIX_TIMESTAMP() - 2e7, 1), (@zone, UNIX_TIMESTAMP() - 1e7, 0)`, zone))
	f.dsn.Params["time_zone"] = "'" + zone + "'"
	_, err := f.tryOpen()
	wantError(t, err, "daylight saving", "time_zone=%27%2B00:00%27")
}
