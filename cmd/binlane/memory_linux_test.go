package main

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/binlane/binlane/internal/stack"
	"github.com/binlane/binlane/internal/stack/sidecar"
	"github.com/binlane/binlane/internal/stack/stacktest"
)

func TestAMillionMovesInOneTransactionAfterAGigabyteOfOthers(t *testing.T) {
	t.Parallel()
	const moves, limit = 1_000_000, 150_000_000
	s := newScene(t, setting{mysql: stacktest.OwnMySQL(t, stack.MySQLOptions{Flags: []string{"--innodb-buffer-pool-size=512M", "--skip-innodb-doublewrite"}})})
	s.program.Path = filepath.Join(t.TempDir(), "binlane") // the race detector multiplies memory
	must(t, sidecar.Build(t.Context(), s.program.Path))
	const thousand = "WITH RECURSIVE k (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM k WHERE n < 999) "
	s.exec("ALTER TABLE {table} DROP KEY status")
	s.exec("CREATE TABLE {name}.scans (n INT, image LONGBLOB AS (REPEAT('x', 1075000)))") // logged, but quick since not stored
	s.exec("SET sql_log_bin = 0; INSERT INTO {table} (id, user_id, status) " + thousand +
		"SELECT a.n * 1000 + b.n, a.n * 1000 + b.n, 'DELAY' FROM k a, k b ORDER BY 1; SET sql_log_bin = 1")
	p := s.serve("relay")

	const gigabyte = "INSERT INTO {name}.scans (n) " + thousand + "SELECT n FROM k"
	s.exec(gigabyte)
	s.exec("SET binlog_transaction_compression = ON; " + gigabyte + "; SET binlog_transaction_compression = OFF")
	s.awaitQuery("SELECT COUNT(*) FROM performance_schema.binary_log_transaction_compression_stats WHERE COMPRESSION_TYPE = 'ZSTD' AND UNCOMPRESSED_BYTES_COUNTER > 1 << 30", "1")
	s.exec("UPDATE {table} SET status = 'PREPARATION'")
	s.awaitRelay()
	peak, err := p.PeakMemory()
	must(t, err)
	if t.Logf("the peak of resident memory: %d MB", peak/1e6); peak > limit {
		t.Errorf("that is over %d MB", int(limit/1e6))
	}

	seen := make([]bool, moves)
	for partition := range 3 {
		s.eachValue(partition, func(value []byte) {
			_, rest, _ := bytes.Cut(value, []byte(`"transfer_id":"`))
			id, _ := strconv.Atoi(string(rest[:bytes.IndexByte(rest, '"')]))
			seen[id] = true
		})
	}
	if id := slices.Index(seen, false); id >= 0 {
		t.Errorf("the topic lacks transfer %d", id)
	}
}

// eachValue reads a partition that is too large for messages.
func (s *scene) eachValue(partition int, visit func([]byte)) {
	conn := s.leader(partition)
	defer conn.Close()
	end, err := conn.ReadLastOffset()
	must(s.t, err)
	for next := int64(0); next < end; {
		batch := conn.ReadBatch(1, 16<<20)
		for m, err := batch.ReadMessage(); !errors.Is(err, io.EOF); m, err = batch.ReadMessage() {
			must(s.t, err)
			visit(m.Value)
			next = m.Offset + 1
		}
		must(s.t, batch.Close())
	}
}
