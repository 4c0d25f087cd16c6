package faults

import (
	"context"
	"database/sql"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/binlane/binlane/internal/dev/rig"
	"github.com/binlane/binlane/internal/dev/stack"
)

// harness is the servers and the binary, which one run after another may use.
type harness struct {
	*rig.Rig
	*rig.Log
	mysql   *stack.MySQL
	toMySQL *stack.Proxy // for the instances; the application and the operator connect directly
	db      *sql.DB
	kafka   *stack.KafkaCluster
}

func startHarness(ctx context.Context, progress io.Writer) (*harness, error) {
	shared, err := rig.New("faults")
	if err != nil {
		return nil, err
	}
	h := &harness{Rig: shared, Log: rig.NewLog(progress)}
	h.Say("building binlane, and starting MySQL and three Kafka brokers")
	ctx = h.WithInstalls(ctx)
	var starts errgroup.Group
	starts.Go(func() error { return h.Build(ctx) })
	starts.Go(func() error { return h.startMySQL(ctx) })
	starts.Go(func() error { return h.startKafka(ctx) })
	if err := starts.Wait(); err != nil {
		h.Close()
		return nil, err
	}
	return h, nil
}

// With mysqlFlags a commit is written but not synced. That outlasts kill -9, and the machine itself never crashes.
var mysqlFlags = []string{
	"--sync-binlog=0", "--innodb-flush-log-at-trx-commit=2", "--skip-innodb-doublewrite", "--loose-innodb-log-writer-threads=OFF",
	"--innodb-buffer-pool-size=512M", "--skip-performance-schema", "--max-connections=1000",
}

func (h *harness) startMySQL(ctx context.Context) (err error) {
	if h.mysql, h.db, err = h.StartMySQL(ctx, stack.MySQLOptions{Flags: mysqlFlags}); err != nil {
		return err
	}
	h.db.SetMaxIdleConns(clerks + 2)
	h.toMySQL, err = h.StartProxy(h.mysql.Addr())
	return err
}

func (h *harness) startKafka(ctx context.Context) (err error) {
	if h.kafka, err = stack.StartKafkaCluster(ctx); err != nil {
		return err
	}
	h.OnClose(h.kafka.Close)
	return nil
}
