package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/stacktest"
)

func TestAMillionMovesInOneTransactionAfterAGigabyteOfOthers(t *testing.T) {
	t.Parallel()
	const moves, changedTwice = 1_000_000, 100_000
	s := newScene(t, setting{mysql: stacktest.OwnMySQL(t, stack.MySQLOptions{Flags: []string{"--innodb-buffer-pool-size=512M", "--performance-schema=ON"}})})
	s.program.Path = plainBuild(t)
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
