package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/binlane/binlane/internal/dev/bank"
	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestAMillionMovesInOneTransactionAfterAGigabyteOfOthers(t *testing.T) {
	t.Parallel()
	const moves, changedTwice = 1_000_000, 100_000
	s := newScene(t, setting{mysql: stacktest.OwnMySQL(t, stack.MySQLOptions{Flags: []string{"--innodb-buffer-pool-size=512M", "--performance-schema=ON"}})})
	const thousand = "WITH RECURSIVE k (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM k WHERE n < 999) "
	s.exec("ALTER TABLE {table} DROP KEY status")
	s.exec("CREATE TABLE {name}.scans (n INT, image LONGBLOB AS (REPEAT('x', 1075000)))") // logged, but quick since not stored
	p := s.serve("relay")
	peaksUnder := func(megabytes int) {
		t.Helper()
		s.awaitRelay()
		peak, err := p.PeakMemory()
		must(t, err)
		t.Logf("the peak of resident memory: %d MB", peak/1e6)
		if peak > megabytes*1e6 {
			t.Errorf("that is over %d MB", megabytes)
		}
	}

	const gigabyte = "INSERT INTO {name}.scans (n) " + thousand + "SELECT n FROM k"
	s.exec(gigabyte)
	s.exec("SET binlog_transaction_compression = ON; " + gigabyte + "; SET binlog_transaction_compression = OFF")
	s.awaitQuery("SELECT COUNT(*) FROM performance_schema.binary_log_transaction_compression_stats WHERE COMPRESSION_TYPE = 'ZSTD' AND UNCOMPRESSED_BYTES_COUNTER > 1 << 30", "1")
	insert := func(first, count int, status string) string {
		return fmt.Sprintf("INSERT INTO {table} (id, user_id, status) %sSELECT %d + a.n * 1000 + b.n, a.n * 1000 + b.n, '%s' FROM k a, k b WHERE a.n < %d ORDER BY 1",
			thousand, first, status, count/1000)
	}
	s.exec(insert(0, moves, "PREPARATION"))
	peaksUnder(100)
	// The fold has to hold such moves, and these are more than it holds at once.
	s.exec(fmt.Sprintf("BEGIN; %s; UPDATE {table} SET status = 'PREPARATION' WHERE id >= %d; COMMIT", insert(moves, changedTwice, "DELAY"), moves))
	peaksUnder(150)

	seen := make([]bool, moves+changedTwice)
	s.eachValue(func(value []byte) {
		_, rest, _ := bytes.Cut(value, []byte(`"transfer_id":"`))
		id, _ := strconv.Atoi(string(rest[:bytes.IndexByte(rest, '"')]))
		seen[id] = true
	})
	if id := slices.Index(seen, false); id >= 0 {
		t.Errorf("the topic lacks transfer %d", id)
	}
}

func TestLargeFieldsInEverySlotArePaidInLittleMemoryAndBinlog(t *testing.T) {
	t.Parallel()
	const rows, most = 300, 200e6
	s := newScene(t, setting{
		mysql: stacktest.OwnMySQL(t, stack.MySQLOptions{}), executor: "max_in_flight: 300, timeout: 5m",
		bank: bank.Options{Latency: func(bank.Call) time.Duration { return time.Second }},
	})
	s.exec("ALTER TABLE {table} ADD scan MEDIUMBLOB")
	s.configure("fields: [amount,", "fields: [scan, amount,")
	p := s.serve("run", "--paused")
	file := s.binlogEnd().File
	scan := make([]byte, 200_000)
	for user := 1; user <= rows; user++ {
		rand.Read(scan)
		s.exec("INSERT INTO {table} (id, user_id, status, scan) VALUES (?, ?, 'PREPARATION', ?)", user, user, scan)
		s.expect(user, strconv.Itoa(user))
	}
	s.awaitCount("state = 'waiting'", strconv.Itoa(rows))
	s.command(0, "resume")
	s.awaitPaid()
	s.awaitCount("state = 'succeeded'", strconv.Itoa(rows))

	peak, err := p.PeakMemory()
	must(t, err)
	end := s.binlogEnd()
	logged := end.Offset
	t.Logf("%d MB of memory, and %d MB of binlog with the application's own", peak/1e6, logged/1e6)
	if peak > most || logged > most || end.File != file {
		t.Errorf("want at most %.0f MB of each, in one binlog file", most/1e6)
	}
	if sent := len(s.wantCalls("1", 1)[0].Body); sent < len(scan) {
		t.Errorf("a body of %d bytes lacks the field", sent)
	}
}

// eachValue reads a topic of three partitions that is too large for messages.
func (s *scene) eachValue(visit func([]byte)) {
	var unread int
	for partition := range 3 {
		conn := s.leader(partition)
		end, err := conn.ReadLastOffset()
		must(s.t, errors.Join(err, conn.Close()))
		unread += int(end)
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(s.kafka.Addr()), kgo.ConsumeTopics(s.topic()))
	must(s.t, err)
	defer client.Close()
	for unread > 0 {
		waiting, cancel := context.WithTimeout(s.t.Context(), time.Minute)
		fetched := client.PollFetches(waiting)
		cancel()
		must(s.t, fetched.Err())
		fetched.EachRecord(func(record *kgo.Record) { visit(record.Value) })
		unread -= fetched.NumRecords()
	}
}
