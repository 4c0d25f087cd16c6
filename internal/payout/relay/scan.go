package relay

import (
	"context"
	"database/sql"
	"errors"
	"sync"

	"github.com/binlane/binlane/internal/platform/dbserver"
	"github.com/binlane/binlane/internal/platform/spool"
	"github.com/binlane/binlane/position"
)

const (
	batchRows  = 256
	batchBytes = 1 << 20
)

type foundRow struct {
	ID, User       string
	Status, Fields []byte
}

// errOtherServer is what a failover does to a scan. The demoted server may lack
// rows that are before the promoted one's position, and nothing would publish those.
var errOtherServer = errors.New("source.dsn led to another server during the scan of the table, as in a failover: try again")

// scan spools the rows that are in the trigger status, so that neither memory nor the application's table has to
// wait for Kafka. It reads only from the named server, whose binlog position the scan goes with.
func (r *Relay) scan(ctx context.Context, server string) (*spool.Spool[foundRow], error) {
	found, err := spool.New[foundRow]()
	if err != nil {
		return nil, err
	}
	if err := r.scanInto(ctx, found, server); err != nil {
		found.Close()
		return nil, err
	}
	return found, nil
}

func onServer(server string) dbserver.Fit {
	return func(ctx context.Context, tx *sql.Tx) error {
		answered, err := position.Identity(ctx, tx)
		if err == nil && answered != server {
			return errOtherServer
		}
		return err
	}
}

func (r *Relay) scanInto(ctx context.Context, found *spool.Spool[foundRow], server string) error {
	waiting := sync.OnceFunc(func() {
		r.Log.Warn().Msg("the scan of the table waits for an open transaction that has moved a row")
	})
	var batch []foundRow
	size := 0
	for row, err := range r.Binlog.Table.Triggered(ctx, onServer(server), waiting) {
		if err != nil {
			return err
		}
		batch = append(batch, foundRow{ID: row.ID, User: row.User, Status: row.StatusJSON, Fields: row.Fields})
		size += len(row.Fields)
		if len(batch) < batchRows && size < batchBytes {
			continue
		}
		if err := found.Add(batch); err != nil {
			return err
		}
		batch, size = batch[:0], 0
	}
	return found.Add(batch)
}
