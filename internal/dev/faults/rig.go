package faults

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-sql-driver/mysql"
	"golang.org/x/sync/errgroup"

	"github.com/binlane/binlane/internal/dev/stack"
	"github.com/binlane/binlane/internal/dev/stack/sidecar"
)

// rig is the servers and the binary, which one run after another may use.
type rig struct {
	log     *log.Logger
	began   time.Time
	folder  string
	mysql   *stack.MySQL
	toMySQL *stack.Proxy // for the instances; the application and the operator connect directly
	db      *sql.DB
	kafka   *stack.KafkaCluster
	closers []func() error
}

func newRig(progress io.Writer) *rig { return &rig{log: log.New(progress, "", 0), began: time.Now()} }

func (r *rig) say(format string, args ...any) {
	r.log.Printf("%6.1fs  %s", time.Since(r.began).Seconds(), fmt.Sprintf(format, args...))
}

func (r *rig) binary() string { return filepath.Join(r.folder, "binlane") }

func (r *rig) start(ctx context.Context) (err error) {
	r.say("building binlane, and starting MySQL and three Kafka brokers")
	if r.folder, err = os.MkdirTemp("", "binlane-faults-"); err != nil {
		return err
	}
	r.closers = append(r.closers, func() error { return os.RemoveAll(r.folder) })
	var starts errgroup.Group
	starts.Go(func() error { return sidecar.Build(ctx, r.binary()) })
	starts.Go(func() error { return r.startMySQL(ctx) })
	starts.Go(func() (err error) {
		r.kafka, err = stack.StartKafkaCluster(ctx)
		return err
	})
	err = starts.Wait()
	if r.kafka != nil {
		r.closers = append(r.closers, r.kafka.Close)
	}
	return err
}

func (r *rig) startMySQL(ctx context.Context) (err error) {
	// A commit is written but not synced. That outlasts kill -9, and the machine itself never crashes.
	flags := []string{
		"--sync-binlog=0", "--innodb-flush-log-at-trx-commit=2", "--skip-innodb-doublewrite", "--loose-innodb-log-writer-threads=OFF",
		"--innodb-buffer-pool-size=512M", "--skip-performance-schema", "--max-connections=1000",
	}
	if r.mysql, err = stack.StartMySQL(ctx, stack.MySQLOptions{Flags: flags}); err != nil {
		return err
	}
	r.closers = append(r.closers, r.mysql.Close)
	if r.toMySQL, err = stack.StartProxy(r.mysql.Addr()); err != nil {
		return err
	}
	r.closers = append(r.closers, r.toMySQL.Close)
	config, err := mysql.ParseDSN(r.mysql.DSN() + "?multiStatements=true")
	if err != nil {
		return err
	}
	config.Logger = &mysql.NopLogger{} // each restart breaks connections
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return err
	}
	r.db = sql.OpenDB(connector)
	r.db.SetMaxIdleConns(clerks + 2)
	r.closers = append(r.closers, r.db.Close)
	return nil
}

func (r *rig) close() {
	for _, closeOne := range slices.Backward(r.closers) {
		_ = closeOne()
	}
}
