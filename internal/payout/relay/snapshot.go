package relay

import (
	"bufio"
	"context"
	"database/sql"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/binlane/binlane/position"
)

const (
	batchRows  = 256
	batchBytes = 1 << 20
)

// snapshot holds the rows that were in the trigger status, in a file without a
// name. So neither memory nor the application's table has to wait for Kafka.
type snapshot struct {
	file  *os.File
	count int
}

type foundRow struct {
	ID, User       string
	Status, Fields []byte
}

// errOtherServer is what a failover does to a scan. The demoted server may lack
// rows that are before the promoted one's position, and nothing would publish those.
var errOtherServer = errors.New("source.dsn led to another server during the scan of the table, as in a failover: try again")

// scan reads only from the named server, whose binlog position the scan goes with.
func (r *Relay) scan(ctx context.Context, server string) (*snapshot, error) {
	file, err := os.CreateTemp("", "binlane-sweep-")
	if err != nil {
		return nil, fmt.Errorf("a scan of the table needs a temporary file: set TMPDIR to a writable folder (%w)", err)
	}
	s := &snapshot{file: file}
	if err = os.Remove(file.Name()); err == nil {
		err = s.fill(ctx, r, server)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *snapshot) fill(ctx context.Context, r *Relay, server string) error {
	waiting := sync.OnceFunc(func() {
		r.Log.Warn().Msg("the scan of the table waits for an open transaction that holds a row in the trigger status")
	})
	sameServer := func(ctx context.Context, tx *sql.Tx) error {
		found, err := position.Identity(ctx, tx)
		if err == nil && found != server {
			return errOtherServer
		}
		return err
	}
	buffer := bufio.NewWriter(s.file)
	encoder := gob.NewEncoder(buffer)
	for row, err := range r.Binlog.Table.Triggered(ctx, sameServer, waiting) {
		if err == nil {
			err = encoder.Encode(foundRow{ID: row.ID, User: row.User, Status: row.StatusJSON, Fields: row.Fields})
		}
		if err != nil {
			return err
		}
		s.count++
	}
	return buffer.Flush()
}

// eachBatch visits the rows in the order of the scan.
func (s *snapshot) eachBatch(visit func([]foundRow) error) error {
	if _, err := s.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	decoder := gob.NewDecoder(s.file)
	for left := s.count; left > 0; {
		var rows []foundRow
		for size := 0; left > 0 && len(rows) < batchRows && size < batchBytes; left-- {
			var row foundRow
			if err := decoder.Decode(&row); err != nil {
				return err
			}
			rows, size = append(rows, row), size+len(row.Fields)
		}
		if err := visit(rows); err != nil {
			return err
		}
	}
	return nil
}

func (s *snapshot) close() { _ = s.file.Close() }
