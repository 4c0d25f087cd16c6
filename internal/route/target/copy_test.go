package target

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
	"github.com/binlane/binlane/internal/route/feed"
)

// history returns the records of a table with the key (a, b), and its rows at the end. An update may change the key.
func history(random *rand.Rand, a int) (records []*record, rows []string) {
	now := map[string]string{}
	for n := range 30 {
		key, other := string(rune('p'+random.IntN(4))), string(rune('p'+random.IntN(4)))
		row := func(key string) string { return fmt.Sprintf(`{"a":%d,"b":%q,"v":%d}`, a, key, n) }
		was := now[key]
		delete(now, key)
		switch {
		case was == "":
			now[key], records = row(key), append(records, put(n, row(key)))
		case now[other] == "":
			now[other], records = row(other), append(records, made(feed.OpUpdate, n, was, row(other)))
		default:
			records = append(records, gone(n, was))
		}
	}
	return records, slices.Collect(maps.Values(now))
}

func TestAnyOrderAndRepetitionByTwoWritersEndsAsTheSource(t *testing.T) {
	t.Parallel()
	m := newMirror(t, stacktest.MySQL(t), "a INT, b VARCHAR(9), v INT, PRIMARY KEY (b, a)")
	var records []*record
	var want []string
	random := rand.New(rand.NewPCG(1, 1))
	for a := range 20 {
		some, rows := history(random, a)
		records, want = append(records, some...), append(want, rows...)
	}
	for range len(records) / 2 {
		again := *records[random.IntN(len(records))]
		records = append(records, &again)
	}
	random.Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
	first := m.tableCopy
	m.open(m.MySQL)
	var writers sync.WaitGroup
	for i, writer := range []*tableCopy{first, m.tableCopy} {
		writers.Go(func() {
			for call := range slices.Chunk(records[i*len(records)/2:(i+1)*len(records)/2], 10+40*i) {
				writer.deliver(t.Context(), call)
			}
		})
	}
	writers.Wait()
	for _, r := range records {
		must(t, r.err)
	}
	m.has(want...)
}

func TestALateRepeatDoesNotBringARowBack(t *testing.T) {
	t.Parallel()
	m := newMirror(t, stacktest.MySQL(t), "id INT PRIMARY KEY")
	const row = `{"id":1}`
	for _, r := range []*record{put(1, row), gone(2, row), put(1, row), read(1, row)} {
		m.takes(r)
	}
	m.has()
	m.takes(put(3, row))
	m.takes(gone(2, row))
	m.has(row)
}

func TestGeneratedAndExtraColumnsAreLeftAlone(t *testing.T) {
	t.Parallel()
	m := newMirror(t, stacktest.MySQL(t), "id INT, u INT UNIQUE, twice INT AS (2 * u), half INT AS (id DIV 2) STORED, extra INT DEFAULT 7, PRIMARY KEY (half)")
	m.takes(put(1, `{"ID":2,"u":1,"twice":2,"half":1}`))
	m.has(`{"id":2,"u":1,"twice":2,"half":1,"extra":7}`)
	m.exec("UPDATE copy SET extra = 8")
	m.takes(put(2, `{"id":2,"u":5,"twice":10,"half":1}`))
	m.fails(put(3, `{"id":4,"u":5,"twice":10,"half":2}`), "collides", true)
	m.has(`{"id":2,"u":5,"twice":10,"half":1,"extra":8}`)
}

func TestTwoRowsSwapAUniqueValue(t *testing.T) {
	t.Parallel()
	m := newMirror(t, stacktest.MySQL(t), "id INT PRIMARY KEY, u INT UNIQUE")
	m.takes(put(1, `{"id":1,"u":1}`), put(2, `{"id":2,"u":2}`))
	m.takes(put(3, `{"id":1,"u":0}`), put(4, `{"id":2,"u":1}`), put(5, `{"id":1,"u":2}`))
	m.has(`{"id":1,"u":2}`, `{"id":2,"u":1}`)

	// A snapshot lacks the step between.
	one, two := m.fails(read(7, `{"id":1,"u":1}`), "sweep", true), m.fails(read(7, `{"id":2,"u":2}`), "sweep", true)
	must(t, m.prune(t.Context(), version(6), []record{*one, *two}))
	m.takes(one, two)
	m.has(`{"id":1,"u":1}`, `{"id":2,"u":2}`)
}

func TestARefusedRecordStandsAloneUntilALaterOneFits(t *testing.T) {
	t.Parallel()
	m := newMirror(t, stacktest.MySQL(t), "id INT PRIMARY KEY, v TINYTEXT")
	bad := put(2, `{"id":2,"v":"`+strings.Repeat(secret, 50)+`"}`)
	call := []*record{put(1, `{"id":1,"v":""}`), bad, put(3, `{"id":3,"v":""}`), put(4, `{"id":4,"v":""}`)}
	m.deliver(t.Context(), call)
	for _, r := range call {
		equal(t, "whether version "+r.Version+" failed", r.err != nil, r == bad)
	}
	says(t, bad.err, "column `v`")
	m.takes(put(5, `{"id":2,"v":""}`))
	m.takes(bad)
	m.has(`{"id":1,"v":""}`, `{"id":2,"v":""}`, `{"id":3,"v":""}`, `{"id":4,"v":""}`)
}

func TestLargeRecordsAmongSmallOnesFitTheServersPackets(t *testing.T) {
	t.Parallel()
	m := newMirror(t, stacktest.SharedMySQL(t, "5.7", false), "id INT PRIMARY KEY, v LONGTEXT")
	var call []*record
	for id := range 40 {
		call = append(call, put(1, fmt.Sprintf(`{"id":%d,"v":"%s"}`, id, strings.Repeat("x", map[bool]int{true: 900 << 10}[id < 8]))))
	}
	m.takes(call...)
	var count int
	must(t, m.root.QueryRowContext(t.Context(), "SELECT COUNT(*) FROM "+m.table.Quoted()).Scan(&count))
	equal(t, "rows", count, len(call))
}

func TestATableThatCannotServeSaysWhyWithoutAValue(t *testing.T) {
	t.Parallel()
	m := newMirror(t, stacktest.MySQL(t), "id INT PRIMARY KEY, note TEXT")
	m.exec("ALTER TABLE copy DROP PRIMARY KEY, DROP note")
	r := put(1, `{"id":1,"note":"s3cret"}`)
	m.fails(r, "no primary key", false)
	m.exec("ALTER TABLE copy ADD other INT PRIMARY KEY")
	m.fails(r, "column other of its key is not among the feed's fields", false)
	m.exec("ALTER TABLE copy DROP PRIMARY KEY, ADD PRIMARY KEY (id)")
	m.fails(r, "no column note", false)
	m.exec("ALTER TABLE copy ADD note TEXT")
	m.fails(r, "'other' doesn't have a default", false)
	m.exec("ALTER TABLE copy DROP other; CREATE TRIGGER tell BEFORE INSERT ON copy FOR EACH ROW SIGNAL SQLSTATE '45000' SET MYSQL_ERRNO = 1048, MESSAGE_TEXT = NEW.note")
	m.fails(r, "refuses a row", true)
	m.exec("DROP TRIGGER tell")
	m.takes(r)
	m.has(`{"id":1,"note":"s3cret"}`)
}

func TestTheGrantsThatAnErrorNamesAreEnough(t *testing.T) {
	t.Parallel()
	m := newMirror(t, stacktest.MySQL(t), "id VARCHAR(9) PRIMARY KEY")
	config := MySQL{DSN: m.DSN.Clone(), Table: m.Table, Feed: m.Feed}
	config.DSN.User, config.DSN.Passwd = stacktest.Name(t), secret
	m.exec("CREATE USER " + config.DSN.User + " IDENTIFIED BY 's3cret'; GRANT SELECT ON copy TO " + config.DSN.User)
	t.Cleanup(func() { stacktest.Exec(t, m.root, "DROP USER "+config.DSN.User) })
	m.open(config)
	r := m.fails(put(1, `{"id":"s3cret"}`), "run GRANT", false)
	_, grants, _ := strings.Cut(r.err.Error(), "run ")
	grants, _, _ = strings.Cut(grants, " for it")
	for grant := range strings.SplitSeq(grants, " and ") {
		m.exec(grant + " TO " + config.DSN.User)
	}
	m.takes(r)
	m.has(`{"id":"s3cret"}`)
	must(t, m.prune(t.Context(), version(2), nil))
	m.has()
}

func TestACopyNeverWritesOverTheTableWhoseNameItHas(t *testing.T) {
	t.Parallel()
	m := newMirror(t, stacktest.MySQL(t), "id INT PRIMARY KEY")
	gone := stacktest.Open(t, stacktest.MySQL(t))
	must(t, gone.Close())

	m.original = &original{source: gone}
	m.fails(put(1, `{"id":1}`), "the source cannot be asked", false)
	m.original.source = stacktest.Open(t, stacktest.SharedMySQL(t, stack.MariaDB, false))
	m.takes(put(2, `{"id":2}`))
	m.original.source = gone
	m.takes(put(3, `{"id":3}`))
	m.original.source = m.root // as after a failover to the copy's server
	m.fails(put(4, `{"id":4}`), "the application's own table", false)
	m.has(`{"id":2}`, `{"id":3}`)
}

func TestHostileNamesAndKeysStayText(t *testing.T) {
	t.Parallel()
	m := newMirror(t, stacktest.MySQL(t), "`k``%s?` VARCHAR(99) PRIMARY KEY, `a.b'` INT")
	kept, hostile := "{\"k`%s?\":\"kept\",\"a.b'\":1}", "{\"k`%s?\":\"\\\\' OR 1=1 -- \\u0000\",\"a.b'\":2}"
	m.takes(put(1, kept), put(2, hostile))
	m.takes(put(3, hostile))
	m.has(kept, hostile)
	m.takes(gone(4, hostile))
	m.has(kept)
}

func TestPruningRemovesOnlyWhatItWroteAndTheSnapshotLacks(t *testing.T) {
	t.Parallel()
	m := newMirror(t, stacktest.MySQL(t), "id INT PRIMARY KEY, v TINYINT")
	row := func(id, v int) string { return fmt.Sprintf(`{"id":%d,"v":%d}`, id, v) }
	var old []string
	for id := range copyRecords + 100 {
		old = append(old, row(id, 0))
	}
	m.takes(each(put, 1, old)...)
	m.exec("INSERT INTO copy VALUES (-1, 0)")
	stale := m.fails(put(2, row(4, 999)), "refuses", true)
	m.takes(read(6, row(1, 1)), put(7, row(2, 1)))
	live := m.fails(read(6, row(3, 999)), "refuses", true)
	must(t, m.prune(t.Context(), version(5), []record{*stale, *live}))
	m.takes(put(4, row(5, 1)), put(8, row(6, 1)), stale)
	m.has(row(-1, 0), row(1, 1), row(2, 1), row(3, 0), row(6, 1))
}

func TestPruningKeepsARowWhoseKeyGainedDigits(t *testing.T) {
	t.Parallel()
	m := newMirror(t, stacktest.MySQL(t), "day DATETIME(3), span TIME(3), PRIMARY KEY (day, span)")
	const row = `{"day":"2026-03-01 00:00:00.000","span":"10:00:00.000"}`
	m.takes(put(1, `{"day":"2026-03-01","span":"10:00:00"}`))
	m.takes(read(3, row))
	must(t, m.prune(t.Context(), version(2), nil))
	m.has(row)
}

func BenchmarkCopy(b *testing.B) {
	root := stacktest.Open(b, stacktest.MySQL(b))
	for _, key := range []string{"BIGINT", "VARCHAR(20)"} {
		b.Run(key, func(b *testing.B) {
			config := copyIn(b, stacktest.MySQL(b), root)
			stacktest.Exec(b, root, "CREATE TABLE "+config.Table.String()+" (id "+key+" PRIMARY KEY, status VARCHAR(10), total DECIMAL(10,2), at DATETIME, note TEXT)")
			stacktest.Exec(b, root, "CREATE TABLE "+config.Feed.Table.String()+" LIKE "+config.Table.String())
			c, err := newCopy(config, "owner", NewOriginReader(config.Feed, root, nil, pipeline))
			must(b, err)
			defer c.close()
			var n int
			for call := make([]*record, copyRecords); b.Loop(); {
				for i := range call {
					n++
					call[i] = put(n, fmt.Sprintf(`{"id":"%d","status":"PAID","total":"19.90","at":"2026-03-01 10:00:00","note":"ring twice"}`, n))
				}
				c.deliver(b.Context(), call)
				must(b, call[0].err)
			}
			b.ReportMetric(float64(n)/b.Elapsed().Seconds(), "records/s")
		})
	}
}
